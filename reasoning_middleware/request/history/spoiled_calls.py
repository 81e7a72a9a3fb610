"""A call that failed as it streamed stays in the client's message. Servers refuse one that nothing has answered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...checks import Json
from ...fields import without
from ...messages.roles import NO_ANSWER, field_of, has_no_answer
from ...messages.spoiling import is_spoiled
from ...schema import listed


def without_spoiled_calls(messages: Sequence[Any]) -> list[Any]:
    """An answered call stays, or its result would have no call. Its arguments are not even read."""
    kept = list(messages)
    answered: set[str] = set()  # before the next message with calls, which may use the same ids
    for at in reversed(range(len(kept))):
        if result_id := field_of(kept[at], "tool_call_id"):
            answered.add(str(result_id))
        elif given := field_of(kept[at], "tool_calls"):
            calls = listed(given)
            wanted = [call for call in calls if str(field_of(call, "id")) in answered or not _is_spoiled(call)]
            if len(wanted) < len(calls) and isinstance(kept[at], dict):
                kept[at] = _with_only(kept[at], wanted)
            answered.clear()
    return kept


def _is_spoiled(call: Any) -> bool:
    arguments = field_of(field_of(call, "function"), "arguments")
    return isinstance(arguments, str) and is_spoiled(arguments)


def _with_only(message: Json, calls: list[Any]) -> Json:
    message = without(message, "tool_calls") | ({"tool_calls": calls} if calls else {})  # an empty list is refused
    return {**message, "content": NO_ANSWER} if has_no_answer(message) else message
