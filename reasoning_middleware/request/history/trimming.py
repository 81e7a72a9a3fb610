"""Shortening a history without splitting a call from its results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate, pairwise
from math import ceil
from typing import Any, NamedTuple, TypeVar

from ...diagnostics import Diagnostic, diagnose
from ...messages.reasoning import is_reasoning_part, is_text_part
from ...messages.roles import (
    SOURCE_KEY,
    call_ids,
    field_of,
    is_blank,
    is_run_by_provider,
    is_user_message,
    result_ids,
    role_of,
    with_only_calls,
    with_only_results,
)
from ...options import check_limit
from ...report import Note, Reporter
from ...schema import listed

Message = TypeVar("Message")

_SHARE_OF_REMINDERS = 0.25
_CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4
_CHARACTERS_PER_IMAGE = 4000
_MEDIA = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")
_UNCOUNTED_KEYS = ("role", "signature", "encrypted_content", SOURCE_KEY)
_COUNTED_FIELDS = ("content", "tool_calls", "additional_kwargs")


class _Budget(NamedTuple):
    limit: int
    sizes: list[int]
    """Of each message."""

    def size_of(self, places: Iterable[int]) -> int:
        return sum(self.sizes[at] for at in places)


def trim_history(
    messages: Iterable[Message],
    max_messages: int | None = None,
    max_tokens: int | None = None,
    count_tokens: Callable[[Message], int] | None = None,
    *,
    on_diagnostic: Callable[[Diagnostic], object] | None = None,
) -> list[Message]:
    """A new, valid list within the limits: system messages, then whole turns, newest last.

    `count_tokens` counts one message; the default takes four characters for a token. The cut moves by half the limit
    at a time, so that prompt caches survive. If nothing valid fits, the smallest valid history is returned.
    """
    if isinstance(messages, (str, Mapping)) or not isinstance(messages, Iterable):
        raise TypeError(f"messages must be a list of messages, not {type(messages).__name__}")
    reporter = Reporter("", on_diagnostic)
    limits = check_limit("max_messages", max_messages), check_limit("max_tokens", max_tokens)
    return trimmed(list(messages), *limits, count_tokens, lambda kind, text: reporter.tell(diagnose(kind, "", text)))


def trimmed(
    messages: list[Any],
    max_messages: int | None,
    max_tokens: int | None,
    count: Callable[[Any], int] | None,
    note: Note,
    keeps_later_system: bool = True,
) -> list[Any]:
    messages = _without_broken_pairs(_without_repeated_prompt(messages), note)
    budgets = [_Budget(max_messages, [1] * len(messages))] if max_messages else []
    if max_tokens:
        budgets.append(_Budget(max_tokens, list(map(count or estimate_tokens, messages))))
    prompt = range(_prompt_length(messages))
    reminders = [at for at in range(len(prompt), len(messages)) if role_of(messages[at]) == "system"]
    if not keeps_later_system:
        reminders = []
    elif any(budget.size_of(reminders) > budget.limit * _SHARE_OF_REMINDERS for budget in budgets):
        reminders = reminders[-1:]  # the others go with their turns

    users = [at for at, message in enumerate(messages) if is_user_message(message)]
    pinned = set(prompt)
    cut = max((_cut(budget, pinned, reminders, 0, users) for budget in budgets), default=0)
    if cut >= len(messages) > 0:
        # The last turn is too long by itself: keep its task, and its newest calls with their results.
        first = users[-1] + 1 if users else 0
        steps = [at for at in range(first, len(messages)) if role_of(messages[at]) == "assistant"]
        pinned.update(users[-1:], _last_step_with_user_text(messages, steps))
        cut = max(_cut(budget, pinned, reminders, first, steps) for budget in budgets)
        cut = min(cut, steps[-1] if steps else len(messages))
    kept = sorted({*pinned, *reminders, *range(cut, len(messages))})
    for budget in budgets:
        if (size := budget.size_of(kept)) > budget.limit:
            note("history_over_budget", f"{size} is over the limit of {budget.limit}")
    return [messages[at] for at in kept]


def _prompt_length(messages: list[Any]) -> int:
    """How many system messages the history begins with."""
    return next((at for at, message in enumerate(messages) if role_of(message) != "system"), len(messages))


def _without_repeated_prompt(messages: list[Any]) -> list[Any]:
    """Some clients put their system message in front of the stored history again on each turn."""
    length = _prompt_length(messages)
    firsts: dict[str, Any] = {}
    for message in messages[:length]:
        firsts.setdefault(str(field_of(message, "content") or message), message)
    return [*firsts.values(), *messages[length:]]


def _last_step_with_user_text(messages: list[Any], steps: list[int]) -> range:
    """In Anthropic's and Bedrock's shape, a user who interrupts a loop speaks in the message that holds a result."""

    def holds_user_text(message: Any) -> bool:
        parts = listed(field_of(message, "content")) if role_of(message) == "user" else []
        return any(is_text_part(part) or (isinstance(part, dict) and part.keys() == {"text"}) for part in parts)

    for start, end in reversed(list(pairwise([*steps, len(messages)]))):
        if any(map(holds_user_text, messages[start:end])):
            return range(start, end)
    return range(0)


def _cut(budget: _Budget, pinned: set[int], reminders: list[int], first: int, places: list[int]) -> int:
    """Which of `places` to keep from; the length of the history if none leaves little enough.

    What is dropped is a whole number of strides, counted from `first`. A history that has grown therefore gets the
    same cut until it has grown by a stride, with no state kept. Reminders come and go, so they do not set the stride.
    """
    staying = pinned.union(reminders)
    sizes = (0 if at in staying or at < first else size for at, size in enumerate(budget.sizes))
    dropped_before = [0, *accumulate(sizes)]
    excess = budget.size_of(staying) + dropped_before[-1] - budget.limit
    if excess <= 0:
        return first
    stride = max(1, ceil((budget.limit - budget.size_of(pinned)) / 2))
    wanted = ceil(excess / stride) * stride
    enough = [place for place in places if dropped_before[place] >= excess]
    if not enough:
        return len(budget.sizes)
    return next((place for place in enough if dropped_before[place] >= wanted), enough[-1])


def _without_broken_pairs(messages: list[Any], note: Note) -> list[Any]:
    valid: list[Any] = []
    at = 0
    while at < len(messages):
        is_call = bool(call_ids(messages[at]))
        end = at + is_call
        for later in range(end, len(messages)):
            if result_ids(messages[later]):
                end = later + 1
            elif not (is_call and role_of(messages[later]) == "system"):  # agents put reminders before a result
                break
        if end == at:
            valid.append(messages[at])
        else:
            valid += _paired(messages[at] if is_call else None, messages[at + is_call : end], note)
        at = max(end, at + 1)
    return valid


def _paired(caller: Any, answers: list[Any], note: Note) -> list[Any]:
    calls = Counter(call_ids(caller))
    results = Counter(found for answer in answers for found in result_ids(answer))
    results += Counter(call for call in calls if is_run_by_provider(call) and call not in results)
    if calls == results:
        return [caller, *answers]
    note("broken_tool_pair", ", ".join(map(str, (calls - results) + (results - calls))))
    whole = calls & results
    kept = []
    if caller is not None:
        caller = caller if whole == calls else with_only_calls(caller, whole)
        content = field_of(caller, "content")
        said = [part for part in content if not is_reasoning_part(part)] if isinstance(content, list) else content
        kept += [caller] if whole or not is_blank(said) else []
    for answer in answers:
        own = Counter(result_ids(answer))
        is_whole = all(whole[found] >= times for found, times in own.items())
        answer = answer if is_whole else with_only_results(answer, whole)
        kept += [] if answer is None else [answer]
        whole.subtract(own)
    return kept


def estimate_tokens(message: Any) -> int:
    plain = isinstance(message, (Mapping, str, tuple))
    parts = message if plain else [field_of(message, name) for name in _COUNTED_FIELDS]
    return _TOKENS_PER_MESSAGE + _characters(parts) // _CHARACTERS_PER_TOKEN


def _characters(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, Mapping):
        if value.get("type") in _MEDIA or "image" in value:  # its bytes say nothing of its cost
            return _CHARACTERS_PER_IMAGE
        return sum(_characters(member) for key, member in value.items() if key not in _UNCOUNTED_KEYS)
    return sum(map(_characters, value)) if isinstance(value, (list, tuple)) else len(str(value or ""))
