"""A scripted server with a toy chat template and a toy model, in which each known defect can be switched on."""

import json
from dataclasses import dataclass, replace

from tests.support.follow_ups import as_text
from tests.support.model_server import Reply

THOUGHT = "Let me see what is asked here, and work it out."
CALL = ("get_tide", {"port": "Brest"})
LEADS = {"block": f"<think>{THOUGHT}</think>", "open": f"{THOUGHT}</think>", "empty": "<think>\n\n</think>\n"}


@dataclass(frozen=True)
class Deployment:
    """Call it with a request's body."""

    reasoning: str = "field"
    """Or `block`, `open`, `empty` or `none`."""
    tools: str = "parsed"
    """Or `text`, `refused`, `dropped`, or `twice`: a server's call has its arguments twice."""
    has_system_role: bool = True
    late_system: str = "kept"
    """Or `refused` or `dropped`."""
    drops_old_calls: bool = False
    drops_results: bool = False
    repeats_calls: bool = False
    ignores_tool_choice: bool = False
    ignores_switch: bool = False
    refuses_prefill: bool = False
    before_echo: str | None = None
    """If set, it repeats a prefill, after this text."""
    lacks_jinja: bool = False
    """As llama.cpp then does, it refuses tools and closes a prefill."""
    counts_tokens: bool = True
    context_size: int | None = None
    """A longer prompt is cut in silence."""
    strict_context: int | None = None
    """A request whose prompt and limit pass it is refused."""
    model_is_weak: bool = False
    write_call: object = as_text

    def __call__(self, body):
        messages = body["messages"]
        has_late_system = any(message["role"] == "system" for message in messages[1:])
        if body.get("tools") and self.tools == "refused":
            return Reply(status=400, error="registry.test/m does not support tools")
        if body.get("tools") and self.lacks_jinja:
            return Reply(status=500, error="tools param requires --jinja flag")
        if not self.has_system_role and any(message["role"] == "system" for message in messages):
            return Reply(status=400, error="System role not supported")
        if has_late_system and self.late_system == "refused":
            return Reply(status=500, error="System message must be at the beginning.")
        if messages[-1]["role"] == "assistant" and self.refuses_prefill:
            return Reply(status=400, error="The last message must be the user's")
        prompt = self.rendered(body)
        if self.strict_context and len(prompt) // 4 + body["max_tokens"] > self.strict_context:
            return Reply(status=400, error=f"This model's maximum context length is {self.strict_context} tokens.")
        count = min(len(prompt) // 4, self.context_size or len(prompt)) if self.counts_tokens else 0
        reply = Reply("", finish_reason="length") if body["max_tokens"] <= 16 else self.generated(body, prompt)
        return replace(reply, usage=(count, 9))

    def rendered(self, body):
        lines = [json.dumps(body["tools"])] if body.get("tools") and self.tools != "dropped" else []
        for place, message in enumerate(body["messages"]):
            if message["role"] == "tool" and self.drops_results:
                continue
            if not (place and message["role"] == "system" and self.late_system == "dropped"):
                calls = None if self.drops_old_calls else message.get("tool_calls")
                lines.append(f"<|{message['role']}|>\n{message['content']}{json.dumps(calls) if calls else ''}")
        return "\n".join(lines)

    def generated(self, body, prompt):
        last = body["messages"][-1]
        if last["role"] == "assistant" and self.lacks_jinja:
            return Reply("user\nGo on.")
        if last["role"] == "assistant":
            echo = "" if self.before_echo is None else self.before_echo + last["content"]
            return Reply(echo + (" 5, 6" if last["content"].endswith(",") else "42"))
        is_off = body.get("chat_template_kwargs", {}).get("enable_thinking") is False and not self.ignores_switch
        kind = "none" if is_off else self.reasoning
        lead = LEADS.get(kind, "")
        reply = Reply(lead + "42", THOUGHT if kind == "field" else None)
        is_forced = body.get("tool_choice") == "required" and not self.ignores_tool_choice
        is_told = any(words in prompt for words in ("Use the tool", "must call")) and not self.model_is_weak
        if CALL[0] not in prompt or not (is_forced or is_told):
            return reply
        if self.tools == "text" or not body.get("tools"):
            return replace(reply, content=lead + self.write_call(*CALL))
        arguments = json.dumps(CALL[1]) * (2 if self.tools == "twice" else 1)
        calls = [{"name": CALL[0], "arguments": arguments}] * (2 if self.repeats_calls else 1)
        return replace(reply, content=lead, tool_calls=calls, finish_reason="tool_calls")
