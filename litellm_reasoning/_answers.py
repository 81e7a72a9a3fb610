"""Whether a reply that LiteLLM is about to cache has an answer or a call, in each of the forms that it stores."""

from __future__ import annotations

import json
import re
from typing import Any

from reasoning_middleware.adapter import field_of, is_spoiled, listed

STREAM_EVENTS = "litellm_cached_anthropic_sse_events"
_REASONING = ("thinking", "redacted_thinking", "reasoning", "thinking_delta", "signature_delta")
_OTHER_OUTPUT = ("function_call", "refusal", "audio", "images")
_INLINED_REASONING = re.compile(r"\A<think>.*?</think>", re.DOTALL)  # merge_reasoning_content_in_choices


def has_answer(reply: Any) -> bool:
    """True for what is no reply of a chat model. Of several choices, each must have one."""
    if isinstance(reply, str):
        reply = _parsed(reply)
    if choices := listed(field_of(reply, "choices")):
        return all(_is_answer(field_of(choice, "message")) for choice in choices)
    if frames := listed(field_of(reply, STREAM_EVENTS)):
        events = (_parsed(str(frame).partition("data:")[2]) for frame in frames)
        return any(_is_output(field_of(event, "content_block") or _block_delta(event)) for event in events)
    parts = field_of(reply, "output") or field_of(reply, "content")
    return not isinstance(parts, list) or any(map(_is_output, parts))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _block_delta(event: Any) -> Any:
    return field_of(event, "delta") if field_of(event, "type") == "content_block_delta" else None


def _is_answer(message: Any) -> bool:
    content = field_of(message, "content")
    if _INLINED_REASONING.sub("", content).strip() if isinstance(content, str) else content:
        return True
    calls = (field_of(call, "function") for call in listed(field_of(message, "tool_calls")))
    return any(map(_is_call, calls)) or any(field_of(message, name) for name in _OTHER_OUTPUT)


def _is_call(call: Any) -> bool:
    arguments = field_of(call, "arguments")
    return not (isinstance(arguments, str) and is_spoiled(arguments))


def _is_output(part: Any) -> bool:
    """Of a Messages block or its delta, or of a Responses item or its part."""
    kind = field_of(part, "type")
    if kind == "message":
        return any(map(_is_output, listed(field_of(part, "content"))))
    if kind in ("text", "text_delta", "output_text"):
        return bool((field_of(part, "text") or "").strip())
    return part is not None and kind not in _REASONING and _is_call(part)
