"""Finding markers in text that may stop anywhere: a set of literal markers, and templates with slots."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

WINDOW = 256
"""How far we look for the rest of a piece of markup."""
LONG_TEXT = 4096
_LONGEST_LEAP = 1 << 16
_NEEDLE_LENGTH = 12
_MOST_NEEDLES = 4


class Wake:
    """What a waiting reader must see. Text in which the regex finds nothing can pass it by."""

    def __init__(self, regex: re.Pattern[str], beginnings: Container[str] = (), starts: Iterable[str] = "") -> None:
        self.regex = regex
        others = set(starts).difference("<[]") or set(starts) & {"<"}
        self.odd_start = others.pop() if len(others) == 1 else ""
        """Each match starts with this or one of `<[]`. If there is no such character, it is empty, and in any text."""
        self.beginnings = beginnings
        """Matches that may only be the start of something, if the text ends with them."""


class Markers:
    """Literal markers. The longest one at a position wins."""

    def __init__(self, markers: Iterable[str]) -> None:
        self.all = frozenset(markers)
        self.width = max(map(len, self.all), default=0)
        self._prefixes = {marker[:end] for marker in self.all for end in range(1, len(marker))}
        self.regex = re.compile(_trie_regex(self.all, r"\Z"))
        """Matches a marker, or the start of one at the end of the text."""
        self.wake = Wake(self.regex, self._prefixes, {marker[0] for marker in self.all})

    def find(self, text: str, start: int, ended: bool) -> tuple[int, str | None]:
        """Where the next marker is, and which. With None, the text is plain up to there and undecided after."""
        if len(text) - start > LONG_TEXT and not self.regex.search(text, start, start + WINDOW):
            start = self._leap(text, start)
        while found := self.regex.search(text, start):
            if self.may_grow(found) and not ended:
                return found.start(), None
            if marker := self.longest(found[0]):
                return found.start(), marker
            start = found.start() + 1
        return len(text), None

    def _leap(self, text: str, start: int) -> int:
        """Pass over text that holds no marker, in growing stretches so that a near marker costs little.

        A search for one string or first character runs five to fifty times as fast as one for a set of them.
        """
        size = LONG_TEXT
        while start < (end := min(start + size, len(text) - self.width)):
            needles, regexes = self._quick_searches
            stop = end + self.width
            places = [text.find(needle, start, stop) for needle in needles if text.find(needle[0], start, stop) >= 0]
            places += [found.start() for regex in regexes if (found := regex.search(text, start, stop))]
            if (first := min((place for place in places if place >= 0), default=end)) < end:
                return first
            start, size = end, min(2 * size, _LONGEST_LEAP)
        return start

    @cached_property
    def _quick_searches(self) -> tuple[list[str], list[re.Pattern[str]]]:
        needles: list[str] = []
        regexes = []
        for _, group in groupby(sorted(self.all), key=itemgetter(0)):
            markers = list(group)
            heads = {marker[:_NEEDLE_LENGTH] for marker in markers}
            if len(heads) <= _MOST_NEEDLES:
                needles += heads
            else:
                regexes.append(re.compile(any_of(markers)))
        return needles, regexes

    def may_grow(self, found: re.Match[str]) -> bool:
        return found.end() == len(found.string) and found[0] in self._prefixes

    def longest(self, text: str) -> str:
        while text and text not in self.all:
            text = text[:-1]
        return text


def any_of(markers: Iterable[str]) -> str:
    """A regex for whole markers only."""
    return _trie_regex(markers, "")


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


_SPACE = rf"\s{{0,{WINDOW}}}"
_QUOTE = "[\"']?"
_SLOTS = {
    "{name}": r"\w[\w.:/-]{0,127}",
    "{id}": r"[\w-]{1,64}",
    "{index}": r"\d{1,9}",
    "{key}": r'[^<>"\n/][^<>"\n]{0,127}?',
    "{type}": r"\w{1,16}",
}
_TOKEN = re.compile("|".join([*map(re.escape, _SLOTS), r"\s+", "."]), re.DOTALL)


def lead(template: str) -> str:
    """The literal text by which a template is found."""
    literal = re.split(r"\{(?:name|id|index|key|type|value)\}|\n", template.strip())[0]
    return re.sub(r'(?<=\w)\s+\w+="$|"$', "", literal).strip() if literal != template.strip() else literal


class Pattern:
    """Templates such as `<invoke name="{name}">`, tried in order, and lenient about whitespace and quote marks."""

    def __init__(self, templates: Iterable[str]) -> None:
        self.templates = tuple(dict.fromkeys(template.strip() for template in templates))
        self.leads = [text for text in map(lead, self.templates) if text]

    def __bool__(self) -> bool:
        return bool(self.templates)


@cache
def compile_template(template: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Regexes for the template, and for text that ends before it can be told. All repeats are bounded."""
    atoms: list[tuple[str, str]] = []

    def add(*patterns: str) -> None:
        for pattern in patterns:
            # Two optional parts of a kind in a row would only add backtracking.
            if pattern not in (_SPACE, _QUOTE) or pattern not in (atom for atom, _ in atoms[-1:]):
                atoms.append((pattern, ""))

    tokens = _TOKEN.findall(template)
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in _SLOTS:
            add(*([_SPACE] if before and before != '"' else []), _QUOTE if token != "{key}" or before != "<" else "")
            first_use = token[1:-1] not in (slot for _, slot in atoms)
            atoms.append((_SLOTS[token], token[1:-1] if first_use else ""))
            add(_QUOTE, *([_SPACE] if after else []))
        elif token.isspace():
            add(_SPACE)
        elif token == '"' and (before in _SLOTS or after in _SLOTS):
            continue
        elif token == "=" and after:
            add(_SPACE, "=", _SPACE)
        elif token == ">" and (before in _SLOTS or before == '"'):
            add("/?", ">")
        else:
            add(*([_SPACE] if before + token == "><" else []), re.escape(token))
    whole = "".join(f"(?P<{slot}>{pattern})" if slot else pattern for pattern, slot in atoms)
    growing = atoms if tokens[-1] in _SLOTS or tokens[-1] == '"' else atoms[:-1]
    return re.compile(whole), re.compile("".join(rf"(?:{pattern}|\Z)" for pattern, _ in growing) + r"\Z")
