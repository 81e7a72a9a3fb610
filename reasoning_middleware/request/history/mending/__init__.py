"""Mending a history that a strict template or API would refuse.

No text is lost, except old arguments that cannot be read. A message is mended from what comes before it, or from the
rest of its own turn, so the mended history only grows as the conversation does, and prompt caches hold.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from ....checks import Json
from ....messages.roles import result_ids
from ....profiles.family_spec import Fault
from ....profiles.strictness import REFUSAL_TEXTS
from ....report import Note
from . import calls, turns

# In order: a step may leave a fault that a later one mends.
_STEPS: dict[Fault, Callable[[list[Json]], list[Json]]] = {
    "unreadable arguments": calls.with_readable_arguments,
    "call with no result": calls.with_every_call_answered,
    "result with no call": calls.with_stray_results_as_text,
    "id not numbered by function": calls.with_kimi_ids,
    "id not of nine characters": calls.with_nine_character_ids,
    "developer role": turns.with_developer_as_system,
    "repeated system message": turns.with_one_leading_system,
    "late system message": turns.with_late_system_as_user,
    "system role": turns.with_system_as_user,
    "no user message": turns.with_a_user_message,
    "assistant speaks first": turns.with_user_first,
    "same role twice": turns.with_runs_merged,
    "empty assistant message": turns.with_no_empty_answer,
    "user message after a result": turns.with_answer_after_results,
}


def mended(messages: list[Any], faults: Collection[Fault], note: Note) -> list[Any]:
    """The same list if it has none of `faults`. A changed message is a copy that keeps its unknown keys."""
    if not faults or not all(map(_is_chat_message, messages)):
        return messages
    found = []
    for fault, step in _STEPS.items():
        if fault in faults and (changed := step(messages)) != messages:
            messages = changed
            found.append(fault)
    if found:
        note("history_mended", ", ".join(found))
    return messages


def is_history_refusal(error_text: str) -> bool:
    """Whether an error says that the history has a fault of a kind that can be mended."""
    text = error_text.lower()
    return any(words in text for words in REFUSAL_TEXTS)


def _is_chat_message(message: Any) -> bool:
    """In OpenAI's shape. Anthropic's and Bedrock's hold their results in a user message."""
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        return False
    return not (message["role"] == "user" and isinstance(message.get("content"), list) and result_ids(message))
