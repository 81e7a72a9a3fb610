"""Which of a follow-up's calls corrects which faulty one. Told not to, models still repeat and reword the others."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import Any

from .pieces import Call

MOST_CALLS = 64
"""Matching takes the cube of this. A reply with more is not corrected."""
_WORD = re.compile(r"[^\W_]+")
_LEAST_SHARE_OF_A_REPEAT = 0.6


def corrections(
    calls: list[Call], written: list[Call], offered: Container[str], surplus: list[Call]
) -> dict[Call, Call]:
    """For each slot among `calls` that can be filled, the one of the follow-up's `written` calls that fills it.

    The `surplus` calls were left out of the first reply, and must not come back by way of a slot.
    """
    slots, standing = [call for call in calls if is_slot(call)], [call for call in calls if not is_slot(call)]
    standing += surplus[:MOST_CALLS]
    candidates = [call for call in written[: 2 * MOST_CALLS] if call.is_sound]
    words = {call: _words_of(call) for call in (*slots, *standing, *candidates)}

    def likeness(pair: tuple[Call, Call]) -> tuple[int, bool, bool]:
        slot, candidate = pair
        is_new = not any(call.name == candidate.name and words[call] == words[candidate] for call in standing)
        has_its_place = len(written) == len(calls) and written.index(candidate) == calls.index(slot)
        return len(words[candidate] & words[slot]), is_new, has_its_place

    def is_repeat(candidate: Call, slot: Call) -> bool:
        """It has most of its words from a call that stands, and no value that only the slot has."""
        telling = words[candidate] - _words_in(_retyped_values(candidate, slot))
        values = _values_from(slot, words[slot], candidate)
        others = (words[call] for call in (*standing, *filled.values()) if call.name == candidate.name)
        return any(
            telling & other - words[slot]
            and all(value <= other for value in values)
            and len(telling & other) >= _LEAST_SHARE_OF_A_REPEAT * len(telling)
            for other in others
        )

    def mends_a_sent_call(candidate: Call, slot: Call) -> bool:
        """A long call may have streamed with its fault. What the model adds to it may look like the slot's."""
        sent = (words[call] for call in standing if call.fault and call.name == candidate.name)
        return any(other <= words[candidate] and other - words[slot] for other in sent)

    filled: dict[Call, Call] = {}
    pairs = [(slot, each) for slot in slots for each in candidates if _may_be_same_tool(each, slot, offered)]
    for slot, candidate in sorted(pairs, key=likeness, reverse=True):
        is_free = slot not in filled and candidate not in filled.values()
        is_spare = any(call.name == candidate.name for call in standing) and not words[candidate]
        is_old = is_free and (is_repeat(candidate, slot) or mends_a_sent_call(candidate, slot))
        if is_free and not is_old and not (is_spare and candidate.name not in str(slot)):
            filled[slot] = candidate
    return filled


def is_copy(unreadable: Call, call: Call) -> bool:
    """Whether markup that we cannot read is the text of a call that the server's parser could."""
    return call.name in unreadable.markup and _words_of(call) <= _words_of(unreadable)


def is_slot(call: Call) -> bool:
    return bool(call.fault) and call.index is None and not call.is_cut


def _may_be_same_tool(candidate: Call, slot: Call, offered: Container[str]) -> bool:
    if slot.markup:
        named = [name for name in re.findall(r"[\w.:-]+", slot.markup) if name in offered]
        return not named or candidate.name in named
    return candidate.name == slot.name or slot.name not in offered


def _values_from(slot: Call, slots_words: frozenset[str], candidate: Call) -> list[frozenset[str]]:
    """The words of each of the candidate's values that the slot has too: under the same key, if it can be read."""
    before = slot.loaded_arguments
    values = {key: _words_in([value]) for key, value in (candidate.loaded_arguments or {}).items()}
    if before is None:
        return [value for value in values.values() if value <= slots_words]
    return [value for key, value in values.items() if key in before and value <= _words_in([before[key]])]


def _retyped_values(candidate: Call, slot: Call) -> list[Any]:
    """Those that have become a number, say: their words were never going to be the slot's."""
    before = slot.loaded_arguments or {}
    after = (candidate.loaded_arguments or {}).items()
    retyped = (value for key, value in after if key in before and type(value) is not type(before[key]))
    return [value for value in retyped if not isinstance(value, (str, list, dict))]


def _words_of(call: Call) -> frozenset[str]:
    arguments = call.loaded_arguments
    return _words_in([call.markup or call.arguments] if arguments is None else arguments.values())


def _words_in(values: Iterable[Any]) -> frozenset[str]:
    words: set[str] = set()
    unread = list(values)
    while unread:
        value = unread.pop()
        if isinstance(value, (dict, list)):
            unread += value.values() if isinstance(value, dict) else value
        else:
            text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
            words.update(_WORD.findall(text.casefold()))
    return frozenset(words)
