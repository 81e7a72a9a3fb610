"""Argument values: read from JSON, Python or Gemma literals, and written as JSON.

Only packaging is forgiven. Nothing is ever completed, and a number keeps the digits it was written with.
"""

from __future__ import annotations

import json
import math
import re
from json.encoder import encode_basestring
from typing import Any

DEEPEST = 128


class Unreadable(Exception):
    """The text is not a call, or not a value."""


class TooDeep(Unreadable):
    pass


class Number(str):
    """A JSON number, as written."""


class Bare(str):
    """A string that had no quotes."""


def _refuse(constant: str) -> None:
    raise ValueError(constant)


class Conflicting(dict[str, Any]):
    """An object in which one key had two values. As in JSON, it holds the last."""


def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    is_conflicting = len(members) < len(pairs) and any(members[key] != value for key, value in pairs)
    return Conflicting(members) if is_conflicting else members


_STRICT = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=_refuse, object_pairs_hook=as_object)
_ANY_JSON = json.JSONDecoder(parse_int=len)
_NUMBER = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?")
_CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_SPACE = re.compile(r"\s*")
_KEY = re.compile(r"[^\s\"'{}\[\]():=,][^\"'{}\[\]():=,\n]*")
_WORD = re.compile(r"[\w.+-]+")
_BARE_MEMBER = re.compile(r"[^{}\[\]]*?(?=,\s*(?:(?:[\w-]+|\"[^\"]*\")\s*[:=]|\})|\)\Z|\})")
_BARE_ITEM = re.compile(r"[^{}\[\],]*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|.)", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_CLOSERS = {"{": "}", "[": "]", "(": ")"}

# The inside of a string. An apostrophe, as in 'it's', does not end one.
STRING_BODIES = {
    '"': re.compile(r'[^"\\]*(?:\\.[^"\\]*)*', re.DOTALL),
    "'": re.compile(r"[^'\\]*(?:(?:\\.|'(?=\w))[^'\\]*)*", re.DOTALL),
    '"""': re.compile(r'[^"\\]*(?:(?:\\.|"(?=[^"]|"[^"]))[^"\\]*)*', re.DOTALL),
    "'''": re.compile(r"[^'\\]*(?:(?:\\.|'(?=[^']|'[^']))[^'\\]*)*", re.DOTALL),
}


def decode(text: str, quote: str = "", keywords: bool = False) -> tuple[Any, bool]:
    """The value, and whether it was plain JSON. With `keywords`, `(a=1)` is an object; `quote` is Gemma's mark."""
    try:
        try:
            return _STRICT.decode(text), True
        except ValueError:
            return _Literal(text, quote).whole(keywords), False
    except RecursionError:
        raise TooDeep from None


def json_length(text: str) -> int:
    """The length of the plain JSON value that `text` begins with, or 0."""
    try:
        return _ANY_JSON.raw_decode(text)[1]
    except (ValueError, RecursionError):
        return 0


def arguments_in(value: Any) -> dict[str, Any]:
    """The arguments object, which models also write as null or as JSON inside a string."""
    while type(value) is str:
        value = decode(value)[0] if value.strip() else None
    if value is not None and not isinstance(value, dict):
        raise Unreadable
    return value or {}


def number(text: str) -> Number | None:
    """`text` as a JSON number, if it is any plain spelling of one."""
    found = _NUMBER.fullmatch(text)
    if not found or not (found[2] or found[3]):
        return None
    sign, whole, fraction, exponent = found.groups("")
    return Number(sign.strip("+") + (whole.lstrip("0") or "0") + (fraction and f".{fraction}") + exponent)


def encode(value: Any) -> str:
    text = _encode(value, 1)
    if _SURROGATE.search(text):
        raise Unreadable
    return text


def _encode(value: Any, depth: int) -> str:
    if type(value) is Number and math.isinf(float(value)):
        raise Unreadable
    if isinstance(value, str):
        return value if type(value) is Number else encode_basestring(value)
    if not isinstance(value, dict | list):
        return json.dumps(value)
    if depth > DEEPEST:
        raise TooDeep
    if isinstance(value, list):
        return f"[{', '.join([_encode(item, depth + 1) for item in value])}]"
    members = [f"{encode_basestring(key)}: {_encode(member, depth + 1)}" for key, member in value.items()]
    return f"{{{', '.join(members)}}}"


def _unescape(text: str) -> str:
    kinds: set[str] = set()

    def replace(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            kinds.add("control")
            return chr(int(code[1:], 16))
        if code in "\\/\"'":
            return code
        kinds.add("control" if code in _CONTROLS else "unknown")
        return _CONTROLS.get(code, escape[0])

    plain = _ESCAPE.sub(replace, text)
    if len(kinds) > 1:  # in "C:\new\dir" nobody can tell whether \n is a newline
        raise Unreadable
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


class _Literal:
    def __init__(self, text: str, quote: str) -> None:
        self._text = text
        self._quote = quote
        self._at = 0

    def whole(self, keywords: bool) -> Any:
        value = self._object() if keywords and self._next() == "(" else self._value(_BARE_MEMBER)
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

    def _value(self, bare: re.Pattern[str]) -> Any:
        character = self._next()
        if (string := self._string()) is not None:
            return string
        if character == "{":
            return self._object()
        if character in ("[", "("):
            return self._list()
        word = self._take(bare).strip() if self._quote else self._take(_WORD)
        if word in _CONSTANTS and not (self._quote and _CONSTANTS[word] is not None):
            return _CONSTANTS[word]
        if not self._quote:
            if (parsed := number(word)) is None:
                raise Unreadable
            return parsed
        # Gemma leaves out an opening quote now and then, and a server may drop them all.
        unquoted = word.removesuffix(self._quote)
        if not unquoted or self._quote in unquoted:
            raise Unreadable
        return Bare(unquoted) if unquoted == word else unquoted

    def _string(self) -> str | None:
        text, at = self._text, self._at
        if self._quote and text.startswith(self._quote, at):
            end = text.find(self._quote, at + len(self._quote))
            if end < 0:
                raise Unreadable
            self._at = end + len(self._quote)
            return text[at + len(self._quote) : end]
        mark = text[at : at + 3] if text[at : at + 3] in STRING_BODIES else text[at : at + 1]
        if mark not in STRING_BODIES:
            return None
        self._at += len(mark)
        body = self._take(STRING_BODIES[mark])
        if not text.startswith(mark, self._at):
            raise Unreadable
        self._at += len(mark)
        return _unescape(body) if "\\" in body else body

    def _has_more(self, closer: str, first: bool) -> bool:
        if not first and self._next() != closer:
            if self._next() != ",":
                raise Unreadable
            self._at += 1
        if self._next() != closer:
            return True
        self._at += 1
        return False

    def _object(self) -> dict[str, Any]:
        closer = _CLOSERS[self._next()]
        self._at += 1
        members: list[tuple[str, Any]] = []
        while self._has_more(closer, not members):
            key = self._string()
            key = self._take(_KEY).rstrip() if key is None else key
            if self._next() not in (":", "="):
                raise Unreadable
            self._at += 1
            members.append((key, self._value(_BARE_MEMBER)))
        return as_object(members)

    def _list(self) -> Any:
        closer = _CLOSERS[self._next()]
        self._at += 1
        items: list[Any] = []
        while self._has_more(closer, not items):
            items.append(self._value(_BARE_ITEM))
            if closer == ")" == self._next() and len(items) == 1:  # (5) is not a tuple
                self._at += 1
                return items[0]
        return items
