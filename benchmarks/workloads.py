"""The work that users have. Each request comes with the model's reply, and with what the client must get."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from tests.support.model_server import Reply

from .texts import MARKDOWN, THINKING

Json = dict[str, Any]
OPEN_MODEL, CLOSED_MODEL = "hosted_vllm/Qwen/Qwen3-8B", "openai/gpt-4o"
ANSWER_CHUNKS = 600


class Workload(NamedTuple):
    name: str
    model: str
    request: Json
    reply: Reply
    reasoning: str = ""
    answer: str = ""
    arguments: Json | None = None

    def check(self, message: Json, is_normalized: bool) -> None:
        calls = [json.loads(call["function"]["arguments"]) for call in message.get("tool_calls") or ()]
        got = message.get("reasoning_content") or "", message.get("content") or "", calls
        if is_normalized or self.model == CLOSED_MODEL:
            is_right = got == (self.reasoning, self.answer, [self.arguments] if self.arguments else [])
        else:  # stock LiteLLM takes the first block out of a whole reply
            is_right = got[1] in (self.reply.content, str(self.reply.content).partition("</think>")[2])
        if not is_right:
            raise AssertionError(f"{self.name} came back as {message}")


def _tool(name: str) -> Json:
    properties = {
        "path": {"type": "string", "description": "The file's path, from the root of the repository."},
        "text": {"type": "string", "description": "What to write, or to look for."},
        "lines": {"type": "array", "items": {"type": "integer"}, "description": "The first line and the last."},
        "mode": {"type": "string", "enum": ["create", "append", "replace"]},
    }
    parameters = {"type": "object", "properties": properties, "required": ["path"], "additionalProperties": False}
    return {"type": "function", "function": {"name": name, "description": THINKING, "parameters": parameters}}


def _agent_step(number: int) -> list[Json]:
    function = {"name": f"tool_{number % 29}", "arguments": json.dumps({"path": f"src/rows_{number}.py"})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": "I will read it.", "reasoning_content": THINKING, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": MARKDOWN * 3 + THINKING},
    ]


_TASK = [{"role": "system", "content": MARKDOWN}, {"role": "user", "content": "Sort my rows."}]
_SHORT = {"messages": _TASK[1:], "tools": [_tool("write_file")]}
_AGENT = {
    "messages": [*_TASK, *(message for number in range(39) for message in _agent_step(number))],
    "tools": [_tool("write_file"), *(_tool(f"tool_{number}") for number in range(29))],
}
_ARGUMENTS = {"path": "rows.py", "text": "for i in range(n):\n    pass\n"}
_CALL = {"name": "write_file", "arguments": _ARGUMENTS}
_THOUGHT = THINKING.strip()
_CALLING = Reply(f"<think>\n{_THOUGHT}\n</think>\n\n<tool_call>\n{json.dumps(_CALL)}\n</tool_call>", usage=(25_000, 90))
_LONG_THOUGHT = f"{THINKING}Once more. {_THOUGHT}"
_ANSWER = (MARKDOWN * 10)[: ANSWER_CHUNKS * Reply.chunk_size].strip()

SHORT_TURN = Workload("A short turn with a call", OPEN_MODEL, _SHORT, _CALLING, _THOUGHT, arguments=_ARGUMENTS)
AGENT_TURN = SHORT_TURN._replace(name="A coding agent's turn", request=_AGENT)
STREAM = Workload(
    "A stream",
    OPEN_MODEL,
    {**_SHORT, "stream": True},
    Reply(f"<think>\n{_LONG_THOUGHT}\n</think>\n\n{_ANSWER}", usage=(300, 720)),
    _LONG_THOUGHT,
    _ANSWER,
)
CLOSED_TURN = Workload(
    "A closed model's turn", CLOSED_MODEL, _SHORT, Reply(tool_calls=[_CALL], finish_reason="tool_calls")
)._replace(arguments=_ARGUMENTS)
CLOSED_STREAM = Workload("A closed model's stream", CLOSED_MODEL, STREAM.request, Reply(_ANSWER), answer=_ANSWER)
