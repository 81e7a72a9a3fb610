"""The keys of tagged arguments."""

from __future__ import annotations

import re

from ....schema import Schema
from ..syntax import Syntax

_WORD = re.compile(r"[\w-]+")


def key_of(tag: re.Match[str], syntax: Syntax) -> str:
    key = tag["key"].strip(" \t")
    if len(key) > 2 and key[0] == key[-1] == "'":
        key = key[1:-1]
    plain = {escape: character for character, escape in syntax.calls.key_escapes}
    return re.sub("|".join(map(re.escape, plain)), lambda escape: plain[escape[0]], key) if plain else key


class Keys:
    """The keys that a call has given so far, beside those that its tool declares."""

    def __init__(self, schema: Schema) -> None:
        self._declared = schema.properties
        self._given: set[str] = set()
        self.has_undeclared = False

    def add(self, key: str) -> None:
        self._given.add(key)
        self.has_undeclared |= bool(self._declared) and key not in self._declared

    def lacks(self, key: str) -> bool:
        return key in self._declared and key not in self._given

    def expects(self, key: str) -> bool:
        """A tool that declares no keys may take any."""
        return self.lacks(key) if self._declared else key not in self._given

    def are_named_in(self, text: str) -> bool:
        """Whether a key that the call still lacks is a word of this text."""
        return any(map(self.lacks, _WORD.findall(text)))

    @property
    def are_complete(self) -> bool:
        return bool(self._given) and self._given == self._declared.keys()
