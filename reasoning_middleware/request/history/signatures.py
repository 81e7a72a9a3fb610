"""Gemini's thought signatures. LiteLLM keeps them on each call, and again at the end of the call's id."""

from __future__ import annotations

from typing import Any

from ...checks import Json
from ...schema import listed

_ID_SUFFIX = "__thought__"
_ID_KEYS = ("id", "tool_call_id")
_SIGNATURES = frozenset(("thought_signature", "thought_signatures"))
_HOLDER = "provider_specific_fields"
_GOOGLE_HOLDER = "extra_content"  # where Google's OpenAI-style endpoint puts them


def has_gemini_signature(message: Json) -> bool:
    return without_gemini_signatures(message) != message


def without_gemini_signatures(message: Json) -> Json:
    """For a call or its result alike, so that their ids still match."""
    calls = message.get("tool_calls")
    if not (calls or _HOLDER in message or "tool_call_id" in message):
        return message
    if not (_may_be_signed(message) or (calls and any(map(_may_be_signed, listed(calls))))):
        return message
    changed: Json = _unsigned(message)
    if calls:
        changed["tool_calls"] = list(map(_unsigned, listed(calls)))
    return changed


def _may_be_signed(item: Any) -> bool:
    """A message, a call, or a call's function."""
    while isinstance(item, dict):
        if _HOLDER in item or _GOOGLE_HOLDER in item:
            return True
        for key in _ID_KEYS:
            if key in item and _ID_SUFFIX in str(item[key]):
                return True
        item = item.get("function")
    return False


def _unsigned(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    changed = dict(item)
    for key in _ID_KEYS:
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
