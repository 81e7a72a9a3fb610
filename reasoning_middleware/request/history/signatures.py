"""Gemini's thought signatures. LiteLLM keeps them on each call, and again at the end of the call's id."""

from __future__ import annotations

from typing import Any

from ...checks import Json
from ...schema import listed

_ID_SUFFIX = "__thought__"
_SIGNATURES = frozenset(("thought_signature", "thought_signatures"))
_HOLDER = "provider_specific_fields"
_GOOGLE_HOLDER = "extra_content"  # where Google's OpenAI-style endpoint puts them


def has_gemini_signature(message: Json) -> bool:
    return without_gemini_signatures(message) != message


def without_gemini_signatures(message: Json) -> Json:
    """For a call or its result alike, so that their ids still match."""
    if not (_HOLDER in message or message.get("tool_calls") or "tool_call_id" in message):
        return message
    changed: Json = _unsigned(message)
    if calls := listed(message.get("tool_calls")):
        changed["tool_calls"] = list(map(_unsigned, calls))
    return changed


def _unsigned(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    changed = dict(item)
    for key in ("id", "tool_call_id"):
        if isinstance(item.get(key), str):
            changed[key] = item[key].partition(_ID_SUFFIX)[0]
    if isinstance(extras := item.get(_HOLDER), dict) and any(map(extras.get, _SIGNATURES)):
        changed[_HOLDER] = {key: value for key, value in extras.items() if key not in _SIGNATURES}
        if not changed[_HOLDER]:
            del changed[_HOLDER]
    if isinstance(extras := item.get(_GOOGLE_HOLDER), dict) and "google" in extras:
        del changed[_GOOGLE_HOLDER]
    if "function" in item:
        changed["function"] = _unsigned(item["function"])
    return changed
