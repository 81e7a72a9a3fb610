"""Reading JSON and Python literals. Only packaging is forgiven: nothing is ever completed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from .escapes import unescaped
from .values import Bare, Conflicting, Number, TooDeep, Unreadable, literal_object, number

CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
# The inside of a string. An apostrophe, as in 'it's', does not end one.
STRING_BODIES = {
    '"': re.compile(r'[^"\\]*(?:\\.[^"\\]*)*', re.DOTALL),
    "'": re.compile(r"[^'\\]*(?:(?:\\.|'(?=\w))[^'\\]*)*", re.DOTALL),
    '"""': re.compile(r'[^"\\]*(?:(?:\\.|"(?=[^"]|"[^"]))[^"\\]*)*', re.DOTALL),
    "'''": re.compile(r"[^'\\]*(?:(?:\\.|'(?=[^']|'[^']))[^'\\]*)*", re.DOTALL),
}
_SPACE = re.compile(r"\s*")
_KEY = re.compile(r"[^\s\"'{}\[\]():=,<>][^\"'{}\[\]():=,<>\n]*")
_WORD = re.compile(r"[\w.+-]+")
_LEADING_ZERO = re.compile(r"0[0-9]+")
_CLOSERS = {"{": "}", "[": "]", "(": ")"}


def _refuse(constant: str) -> None:
    raise ValueError(constant)


_STRICT = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=_refuse, object_pairs_hook=literal_object
)
_ANY_JSON = json.JSONDecoder(parse_int=len)  # only the extent matters, and `int` refuses long digits


def decode(text: str, is_python: bool = False) -> tuple[Any, bool]:
    """The value, and whether it was plain JSON. `is_python` says how to read a string in double quotes."""
    try:
        try:
            return _STRICT.decode(text), True
        except ValueError:
            return LiteralReader(text, is_python).whole(), False
    except RecursionError:
        raise TooDeep from None


def json_length(text: str, start: int = 0) -> int:
    """The length of the plain JSON value that begins at `start`, or 0."""
    try:
        return _ANY_JSON.raw_decode(text, start)[1] - start
    except (ValueError, RecursionError):
        return 0


def arguments_in(value: Any) -> dict[str, Any]:
    """The arguments object, which models also write as null or as JSON inside a string."""
    while type(value) is str:
        value = decode(value)[0] if value.strip() else None
    if isinstance(value, Conflicting) or not isinstance(value, dict | None):
        raise Unreadable
    return value or {}


class LiteralReader:
    """JSON as models write it: with Python's strings and constants, bare keys and trailing commas."""

    def __init__(self, text: str, is_python: bool) -> None:
        self._text = text
        self._is_python = is_python
        self._at = 0

    def whole(self) -> Any:
        return self._at_end(self._value())

    def keywords(self) -> dict[str, Any]:
        """The whole text as `(a=1, b=2)`."""
        members: dict[str, Any] = self._at_end(self._object())
        return members

    def _at_end(self, value: Any) -> Any:
        if self._next():
            raise Unreadable
        return value

    def _next(self) -> str:
        self._take(_SPACE)
        return self._text[self._at : self._at + 1]

    def _take(self, regex: re.Pattern[str]) -> str:
        found = regex.match(self._text, self._at)
        if not found:
            raise Unreadable
        self._at = found.end()
        return found[0]

    def _pass(self, *characters: str) -> None:
        if self._next() not in characters:
            raise Unreadable
        self._at += 1

    def _value(self) -> Any:
        character = self._next()
        if (string := self._string()) is not None:
            return string
        if character == "{":
            return self._object()
        if character in ("[", "("):
            items = [self._value() for _ in self._entries()]
            return items[0] if self._was_in_parentheses(items) else items
        word = self._take(_WORD)
        if word in CONSTANTS:
            return CONSTANTS[word]
        if _LEADING_ZERO.fullmatch(word):
            return Bare(word)
        if (digits := number(word)) is None:
            raise Unreadable
        return digits

    def _was_in_parentheses(self, items: list[Any]) -> bool:
        """`(5)` is a number, and `(5,)` a list."""
        if len(items) != 1 or self._text[self._at - 1] != ")":
            return False
        before = self._at - 2
        while self._text[before].isspace():
            before -= 1
        return self._text[before] != ","

    def _string(self) -> str | None:
        text, at = self._text, self._at
        mark = text[at : at + 3] if text[at : at + 3] in STRING_BODIES else text[at : at + 1]
        if mark not in STRING_BODIES:
            return None
        self._at += len(mark)
        body = self._take(STRING_BODIES[mark])
        if not text.startswith(mark, self._at):
            raise Unreadable
        self._at += len(mark)
        return unescaped(body, is_python=self._is_python or mark != '"')

    def _entries(self) -> Iterator[int]:
        """Pass the bracket that stands here, stop at each entry for the caller to read it, and pass the closer."""
        closer = _CLOSERS[self._next()]
        self._at += 1
        index = 0
        while self._next() != closer:
            yield index
            index += 1
            if self._next() != closer:
                self._pass(",")
        self._at += 1

    def _object(self) -> dict[str, Any]:
        return literal_object([(self._key(), self._value()) for _ in self._entries()])

    def _key(self) -> str:
        key = self._string()
        if key is None:
            key = self._take(_KEY).rstrip()
        self._pass(":", "=")
        return key
