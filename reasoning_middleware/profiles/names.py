"""Model names as people spell them, and the small language in which the tables match them.

A rule is a list of terms that must all hold. A term is a word (`coder`), a word with a version (`qwen>=3.5`,
`opus=4.1`, `llama<4`), a size in billions (`size<=2`), the name's start (`^step`), alternatives (`qwq|qvq`) or a
negation (`!instruct`).
Words and versions match only whole: `opus=5` is not Opus 5.5, and in `qwen3-8b` the 8 is no version.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Protocol, TypeVar

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "=": operator.eq,
    "<": operator.lt,
}
_VERSION = r"[-.]?[vkm]?(\d{1,2})(?!\d|\.?\d*b(?![a-z]))(?:\.(\d\d?)(?!\d)|-([1-9]\d?|0)(?![\da-z]|\.\d))?"
_LONGEST_NAME = 256


class _Row(Protocol):
    @property
    def models(self) -> str: ...


Row = TypeVar("Row", bound=_Row)


def normalize(name: str) -> str:
    """One spelling for `Qwen3_5:9B`, `qwen3p5-9b` and `qwen3.5-9b`."""
    name = re.sub(r"(?<=\d)[p_](?=\d\d?(?![\db]))", ".", name.strip().lower()[-_LONGEST_NAME:])
    name = re.sub(r"[-_:@\s]+", "-", name)
    name = name.replace("deepseek-chat-v", "deepseek-v")
    # Claude's tier stands on either side of its version.
    return re.sub(r"claude-(\d(?:[-.]\d)?)-(opus|sonnet|haiku)", r"claude-\2-\1", name)


def matches(rule: str, name: str) -> bool:
    return all(_holds(term, name) for term in rule.split())


def has_word(name: str, word: str) -> bool:
    return re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z{'0-9' if word[-1:].isdigit() else ''}])", name) is not None


def first_row(table: Iterable[Row], name: str) -> Row | None:
    return next((row for row in table if matches(row.models, name)), None)


@lru_cache(maxsize=8192)
def _holds(term: str, name: str) -> bool:
    if term.startswith("!"):
        return not _holds(term[1:], name)
    if term.startswith("^"):
        return name.startswith(term[1:])
    if "|" in term:
        return any(_holds(choice, name) for choice in term.split("|"))
    word, *bound = re.split(r"(>=|<=|=|<)", term)
    if word == "size":
        size = re.search(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b(?![a-z])", name)
        return size is not None and _COMPARE[bound[0]](float(size[1]), float(bound[1]))
    if word not in name:
        return False
    if not bound:
        return has_word(name, word)
    found = re.search(rf"(?<![a-z]){re.escape(word)}{_VERSION}", name)
    major, _, minor = bound[1].partition(".")
    return found is not None and _COMPARE[bound[0]](_version(found), (int(major), int(minor or 0)))


def _version(found: re.Match[str]) -> tuple[int, int]:
    major, minor = found[1], found[2] or found[3]
    has_lost_its_dot = len(major) == 2 and minor is None and not major.endswith("0")  # `qwen25-7b`, `deepseek-v32`
    return (int(major[0]), int(major[1])) if has_lost_its_dot else (int(major), int(minor or 0))
