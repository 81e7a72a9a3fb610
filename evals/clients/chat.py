"""Takes a task through a chat completions endpoint, as a plain agent loop on OpenAI's SDK would."""

from collections.abc import Sequence

from openai import APIError, AsyncOpenAI

from evals.arms import Arm
from evals.setting import Setting
from evals.task import Call, Json, Task, Turn
from tests.support.cases import fold

TIMEOUT_SECONDS = 3600  # a request may wait in line behind others on a slow CPU


def connect(base_url: str, key: str) -> AsyncOpenAI:
    return AsyncOpenAI(base_url=base_url, api_key=key, max_retries=0, timeout=TIMEOUT_SECONDS)


async def converse(client: AsyncOpenAI, arm: Arm, setting: Setting, task: Task) -> list[Turn]:
    messages: list[Json] = [*task.history, {"role": "user", "content": task.question}]
    if system := arm.system_for(task):
        messages.insert(0, {"role": "system", "content": system})
    request: Json = {"model": setting.model, "messages": messages, "extra_body": arm.settings_for(task)}
    if task.tools:
        request["tools"] = task.tools

    turns = []
    for _ in range(task.max_turns):
        turn = await _ask(client, request, setting.stream)
        turns.append(turn)
        if not turn.calls or not task.functions:
            break
        calls = turn.calls if task.runs_every_call or arm.every_call else turn.calls[:1]
        messages.append(_as_message(turn.content, calls))
        for call in calls:
            result = task.run_call(call.name, call.parsed_arguments())
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return turns


async def _ask(client: AsyncOpenAI, request: Json, stream: bool) -> Turn:
    try:
        if stream:
            chunks = await client.chat.completions.create(
                **request, stream=True, stream_options={"include_usage": True}
            )
            return _as_turn(fold([chunk.model_dump() async for chunk in chunks]))
        reply = await client.chat.completions.create(**request)
        return _as_turn(reply.choices[0].model_dump())
    except (APIError, ValueError) as error:  # the second is a stream out of order
        return Turn(error=str(error))


def _as_turn(choice: Json) -> Turn:
    message = choice["message"]
    calls = [
        Call(call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls") or []
    ]
    return Turn(message.get("content") or "", message.get("reasoning_content") or "", calls, choice["finish_reason"])


def _as_message(content: str, calls: Sequence[Call]) -> Json:
    made = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in calls
    ]
    return {"role": "assistant", "content": content, "tool_calls": made}
