"""What history and replies share: where LangChain keeps reasoning, calls and the end of a reply."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage

from reasoning_middleware.adapter import ALL_REASONING_FIELDS, SOURCE_KEY, Json

NORMALIZED = "reasoning_normalized"
"""In `response_metadata`, so that a second surface does not read the reply again."""
DIAGNOSTICS = "reasoning_diagnostics"
"""Not `diagnostics`, where Anthropic puts data of its own."""

FINISH_KEYS = ("normalized_finish_reason", "finish_reason", "done_reason", "stop_reason", "stopReason")
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_call": "tool_calls",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_length": "length",
    "context_exceeded": "length",
    "model_context_window_exceeded": "length",
}
_SPELLINGS = {
    "finish_reason": {"stop": "stop", "tool_calls": "tool_calls", "length": "length"},
    "normalized_finish_reason": {"stop": "stop", "tool_calls": "tool_call"},
    "done_reason": {"stop": "stop", "tool_calls": "stop", "length": "length"},
    "stop_reason": {"stop": "end_turn", "tool_calls": "tool_use"},
}
"""How each key says the core's finish reasons."""


def reasoning_fields(message: BaseMessage) -> Json:
    extras = message.additional_kwargs
    # Under the same name, the Responses API's oldest format keeps a whole item, which only its own client can read.
    return {name: extras[name] for name in ALL_REASONING_FIELDS if isinstance(extras.get(name), (str, list))}


def with_reasoning_fields(message: BaseMessage, source: Mapping[str, Any]) -> Json:
    """The message's `additional_kwargs`, with the reasoning fields of `source` in place of its own."""
    own = reasoning_fields(message)
    extras = {name: value for name, value in message.additional_kwargs.items() if name not in own}
    return extras | {name: source[name] for name in ALL_REASONING_FIELDS if source.get(name) is not None}


def openai_call(call: Mapping[str, Any]) -> Json:
    """A valid call, an invalid one or a piece of one, in the core's shape."""
    arguments = call.get("args") or ""
    if isinstance(call.get("args"), dict):
        arguments = json.dumps(call["args"], ensure_ascii=False, default=str)
    return {"id": call.get("id"), "type": "function", "function": {"name": call.get("name"), "arguments": arguments}}


def langchain_call(call: Json) -> Json:
    """One of the core's calls. If it is still the call that it was made from, that keeps its values and other keys."""
    if (source := call.get(SOURCE_KEY)) and openai_call(source)["function"] == call["function"]:
        return {**source, "id": call["id"]}
    name, text = call["function"]["name"], call["function"]["arguments"]
    if (arguments := parse_arguments(text)) is None:
        return {"name": name, "args": text, "id": call["id"], "error": None, "type": "invalid_tool_call"}
    return {"name": name, "args": arguments, "id": call["id"], "type": "tool_call"}


def parse_arguments(text: str | None) -> Json | None:
    try:
        arguments = json.loads(text or "{}", strict=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def finish_reason_in(metadata: Mapping[str, Any]) -> str | None:
    """Why the reply ended, in OpenAI's words."""
    for key in FINISH_KEYS:
        if (reason := metadata.get(key)) and reason != "other":
            reason = str(reason).lower()
            return _FINISH_REASONS.get(reason, reason)
    return "length" if metadata.get("incomplete_details") else None  # all that older Responses clients say


def ending(metadata: Mapping[str, Any], choice: Mapping[str, Any]) -> Json:
    """What the core's choice changes in a reply's metadata."""
    changes: Json = {}
    reason = choice.get("finish_reason")
    if reason:
        spellings = {key: words[reason] for key, words in _SPELLINGS.items() if reason in words}
        changes = {key: word for key, word in spellings.items() if metadata.get(key) not in (None, word)}
    if found := choice.get("diagnostics"):
        earlier = diagnostics_in(metadata)
        told = {(each.get("kind"), each.get("excerpt")) for each in earlier}
        new = [each for each in found if (each["kind"], each["excerpt"]) not in told]
        changes[DIAGNOSTICS] = [*earlier, *new]
    return changes


def diagnostics_in(metadata: Mapping[str, Any]) -> list[Json]:
    return list(metadata.get(DIAGNOSTICS) or ())


def in_step_with(info: Json | None, message: BaseMessage) -> Json | None:
    """A generation's info, with the message's value wherever both have one."""
    return info and {key: message.response_metadata.get(key, value) for key, value in info.items()}
