"""Finding literal markers in text that may stop anywhere."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Container, Iterable
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

WINDOW = 256
"""How far we look for the rest of a piece of markup."""
LONG_TEXT = 4096
_HEAD_LENGTH = 6
"""Regexes look only for this much of each marker. For whole markers they take ten times as long to compile."""
_LONGEST_LEAP = 1 << 16
_KEY_LENGTH = 4


class Wake(NamedTuple):
    """What a waiting reader must see. Text in which the regex finds nothing can pass it by."""

    regex: re.Pattern[str]
    beginnings: Container[str] = ()
    """Texts that may be the start of something, which only the next chunk can decide."""
    rare_start: str = ""
    """The one character but `<`, `[` and `]` with which a match can begin. If unknown: empty, which any text holds."""


class Beginnings:
    """The texts that are the start of a marker, and not all of it."""

    def __init__(self, markers: Iterable[str]) -> None:
        self._markers = sorted(markers)

    def __contains__(self, text: object) -> bool:
        after = bisect_right(self._markers, str(text))
        return after < len(self._markers) and self._markers[after].startswith(str(text))


class Markers:
    """Literal markers. The longest one at a position wins."""

    def __init__(self, markers: Iterable[str]) -> None:
        self.all = frozenset(markers)
        self.width = max(map(len, self.all), default=0)
        self._first_characters = frozenset(marker[0] for marker in self.all)

    def __contains__(self, marker: str) -> bool:
        return marker in self.all

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """Matches wherever a marker may begin, also one that the text's end cuts short."""
        return re.compile(_trie_regex((marker[:_HEAD_LENGTH] for marker in self.all), early_end=r"\Z"))

    @cached_property
    def beginnings(self) -> Beginnings:
        return Beginnings(self.all)

    @cached_property
    def wake(self) -> Wake:
        rare_starts = sorted(self._first_characters - set("<[]")) or ["<"]
        return Wake(self.regex, self.beginnings, rare_starts[0] if len(rare_starts) == 1 else "")

    def at(self, text: str, position: int) -> str:
        """The marker that stands at this position, if any."""
        if text[position : position + 1] in self._first_characters:
            lengths = self._lengths_by_start
            for length in lengths.get(text[position : position + _KEY_LENGTH]) or lengths[""]:
                if (candidate := text[position : position + length]) in self.all:
                    return candidate
        return ""

    @cached_property
    def _lengths_by_start(self) -> dict[str, list[int]]:
        """The lengths that a marker with this start can have, longest first. Very short ones can have any start."""
        short = {len(marker) for marker in self.all if len(marker) < _KEY_LENGTH}
        groups = groupby(sorted(self.all), key=itemgetter(slice(_KEY_LENGTH)))
        return {start: sorted({*short, *map(len, group)}, reverse=True) for start, group in chain(groups, [("", ())])}

    def may_grow(self, text: str, position: int) -> bool:
        """Whether the text ends within what may be a marker that begins at this position."""
        return len(text) - position < self.width and text[position:] in self.beginnings

    def cut_at_end(self, text: str) -> str:
        """The end of a text, if that is the start of a marker and not just of a word."""
        places = range(max(0, len(text) - self.width), len(text))
        return next((text[at:] for at in places if not text[at].isalnum() and self.may_grow(text, at)), "")

    def find(self, text: str, start: int, ended: bool) -> tuple[int, str | None]:
        """Where the next marker is, and which. With None, the text is plain up to there and undecided after."""
        if len(text) - start > LONG_TEXT and not self.regex.search(text, start, start + WINDOW):
            start = self._leap(text, start)
        while found := self.regex.search(text, start):
            if not ended and self.may_grow(text, found.start()):
                return found.start(), None
            if marker := self.at(text, found.start()):
                return found.start(), marker
            start = found.start() + 1
        return len(text), None

    def split(self, text: str) -> tuple[list[str], str]:
        """The markers in a whole text, and the text without them."""
        markers, plain, position = [], [], 0
        while position < len(text):
            end, marker = self.find(text, position, ended=True)
            plain.append(text[position:end])
            markers += [marker] if marker else []
            position = end + len(marker or "")
        return markers, "".join(plain)

    def _leap(self, text: str, start: int) -> int:
        """Pass over text that holds no marker, in growing stretches so that a near marker costs little.

        A search for one first character runs many times as fast as one for a set of them, and faster still if the
        character is not there at all.
        """
        size = LONG_TEXT
        while start < (end := min(start + size, len(text) - self.width)):
            searches, lead_in = self._quick_searches
            stop = end + self.width
            hits = (
                regex.search(text, at, stop) for first, regex in searches if (at := text.find(first, start, stop)) >= 0
            )
            if (earliest := min((hit.start() - lead_in for hit in hits if hit), default=end)) < end:
                return max(start, earliest)
            start, size = end, min(2 * size, _LONGEST_LEAP)
        return start

    @cached_property
    def _quick_searches(self) -> tuple[list[tuple[str, re.Pattern[str]]], int]:
        """A regex for each first character, and how far before a match its marker may begin.

        A marker with a `<` inside it is looked for from there, which saves a pass over the text.
        """
        skips = {marker: max(0, marker[:-_KEY_LENGTH].find("<")) for marker in self.all}
        heads = sorted(marker[skip : skip + _HEAD_LENGTH] for marker, skip in skips.items())
        searches = [(first, re.compile(any_of(group))) for first, group in groupby(heads, key=itemgetter(0))]
        return searches, max(skips.values(), default=0)


def any_of(markers: Iterable[str]) -> str:
    """A regex for whole markers only."""
    return _trie_regex(markers, early_end="")


def _trie_regex(markers: Iterable[str], early_end: str) -> str:
    trie: dict[str, Any] = {}
    for marker in sorted(markers):
        node = trie
        for character in marker:
            node = node.setdefault(character, {})
        node[""] = {}

    def after(node: dict[str, Any]) -> str:
        choices = [re.escape(character) + after(child) for character, child in node.items() if character]
        if "" in node:
            choices.append("")
        elif early_end:
            choices.append(early_end)
        return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"

    return "|".join(re.escape(character) + after(child) for character, child in trie.items()) or "(?!)"


def lead(template: str) -> str:
    """The marker by which a template such as `<invoke name="{name}">` is found: here `<invoke`."""
    literal = re.split(r"\{(?:name|id|index|key|type|value)\}|\n", template.strip())[0]
    return re.sub(r'(?<=\w)\s+\w+="$|"$', "", literal).strip() if literal != template.strip() else literal
