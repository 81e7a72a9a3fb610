"""One whole reply through the core."""

from __future__ import annotations

from typing import Any

from langchain_core.messages import AIMessage

from reasoning_middleware.checks import Json
from reasoning_middleware.diagnostics import diagnose
from reasoning_middleware.messages.roles import field_of
from reasoning_middleware.schema import listed

from ._blocks import blocks_of, call_id_of, is_call, is_standard, reasoning_block
from ._exchange import LangChainExchange
from ._messages import (
    NORMALIZED,
    ending,
    finish_reason_in,
    openai_call,
    parse_arguments,
    reasoning_fields,
    with_reasoning_fields,
)


def normalize_message(
    exchange: LangChainExchange, message: AIMessage, info: Json | None = None, *, maybe_streamed: bool = True
) -> AIMessage:
    """A normalized copy, or after a fault of ours the message itself.

    `maybe_streamed` says that LangChain may have put it together from chunks, which completes cut-off arguments.
    """
    try:
        return _normalize(exchange, message, {**(info or {}), **message.response_metadata}, maybe_streamed)
    except Exception as error:
        exchange.reporter.failure(error)
        return message


def _normalize(exchange: LangChainExchange, message: AIMessage, metadata: Json, maybe_streamed: bool) -> AIMessage:
    finish_reason = finish_reason_in(metadata)
    calls = [openai_call(call) for call in (*message.tool_calls, *message.invalid_tool_calls)]
    cut = calls.pop() if calls and finish_reason == "length" and _last_call_is_cut(message, maybe_streamed) else None
    content: Any = message.content
    if isinstance(content, list):
        content = [block for block in blocks_of(message) if not (cut and _repeats(block, cut))]
    raw = {"role": "assistant", "content": content, **reasoning_fields(message)}
    if calls:
        raw["tool_calls"] = calls
    body = exchange.normalize({"choices": [{"index": 0, "message": raw, "finish_reason": finish_reason}]})
    choice = body["choices"][0]
    if cut:
        written = f"{cut['function']['name']}({cut['function']['arguments']})"
        diagnostic = exchange.reporter.tell(diagnose("call_cut_off", exchange.reporter.model, written))
        choice = {**choice, "diagnostics": [*choice.get("diagnostics", ()), diagnostic.to_dict()]}
    changes = _payload(message, choice["message"], calls_changed=bool(cut)) if cut or choice["message"] != raw else {}
    changes["response_metadata"] = {**message.response_metadata, **ending(metadata, choice), **exchange.mark}
    return message.model_copy(update=changes)


def _last_call_is_cut(message: AIMessage, maybe_streamed: bool) -> bool:
    """Whether the token limit may have ended the reply inside its last call, whose text is no longer there to see."""
    if message.invalid_tool_calls:
        return True
    if NORMALIZED in message.response_metadata:
        return False
    if written := listed(message.additional_kwargs.get("tool_calls")):  # some models keep the text
        arguments = field_of(field_of(written[-1], "function"), "arguments")
        if isinstance(arguments, str):
            return not arguments or parse_arguments(arguments) is None
    if isinstance(message.content, list):  # such servers parse arguments themselves, and hand over what they had
        return maybe_streamed or not message.content or is_call(message.content[-1])
    return maybe_streamed or not message.tool_calls[-1]["args"]


def _repeats(block: Json, call: Json) -> bool:
    return is_call(block) and call_id_of(block) == call["id"]


def _payload(message: AIMessage, clean: Json, calls_changed: bool) -> Json:
    """The fields of `message` that hold its text, reasoning and calls, as the core left them."""
    known: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    unchanged = {_identity(openai_call(call)): call for call in known}
    calls = [unchanged.get(_identity(call)) or _langchain_call(call) for call in clean.get("tool_calls") or []]
    extras = with_reasoning_fields(message, clean)
    if calls_changed or calls != known:
        extras.pop("tool_calls", None)
    content = clean.get("content") or message.content[:0]
    if is_standard(message):
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        shown = {call_id_of(block) for block in blocks if is_call(block)}
        reasoning = [reasoning_block(text)] if (text := extras.get("reasoning_content")) else []
        content = [*reasoning, *blocks, *(dict(call) for call in calls if call["id"] not in shown)]
    return {
        "content": content,
        "additional_kwargs": extras,
        "tool_calls": [call for call in calls if isinstance(call["args"], dict)],
        "invalid_tool_calls": [call for call in calls if not isinstance(call["args"], dict)],
    }


def _identity(call: Json) -> tuple[object, ...]:
    """Some servers give all calls one id, or none."""
    return call["id"], call["function"]["name"], call["function"]["arguments"]


def _langchain_call(call: Json) -> Json:
    name, text = call["function"]["name"], call["function"]["arguments"]
    if (arguments := parse_arguments(text)) is None:
        return {"name": name, "args": text, "id": call["id"], "error": None, "type": "invalid_tool_call"}
    return {"name": name, "args": arguments, "id": call["id"], "type": "tool_call"}
