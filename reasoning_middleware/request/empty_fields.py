"""Empty lists and an empty last message. They mean nothing, and strict servers refuse every request that has one."""

from __future__ import annotations

from typing import Any

from ..checks import Json
from ..fields import server_field, without
from ..messages.reasoning import reasoning_of
from ..messages.roles import has_no_answer, role_of
from ..schema import listed

TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")


def without_empty_fields(request: Json, edits_messages: bool) -> Json:
    """The same object if it has none."""
    if request.get("tools") == []:
        request = without(request, *TOOL_FIELDS)
    if not (edits_messages and isinstance(messages := request.get("messages"), list)):
        return request
    if _ends_in_empty_turn(request):
        messages = messages[:-1]
    if any(map(_has_empty_calls, messages)):
        messages = [without(message, "tool_calls") if _has_empty_calls(message) else message for message in messages]
    return request if messages is request["messages"] else {**request, "messages": messages}


def _has_empty_calls(message: Any) -> bool:
    return isinstance(message, dict) and message.get("tool_calls") == []


def _ends_in_empty_turn(request: Json) -> bool:
    """Some clients add one for the reply to come, and servers take it for a prefill."""
    *earlier, last = listed(request.get("messages"))[-2:] or [None]
    if not (earlier and isinstance(last, dict) and role_of(last) == "assistant"):
        return False
    is_meant = server_field(request, "continue_final_message") or last.get("prefix") or last.get("partial")
    return has_no_answer(last) and not last.get("content") and not (reasoning_of(last) or is_meant)
