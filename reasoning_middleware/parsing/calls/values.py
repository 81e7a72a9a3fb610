"""Argument values, as they are held between reading and writing. A number keeps the digits it was written with."""

from __future__ import annotations

import json
import math
import re
from json.encoder import encode_basestring
from typing import Any, NamedTuple

DEEPEST = 128
ARGUMENT_KEYS = ("arguments", "parameters", "args")
_NUMBER = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Unreadable(Exception):
    """The text is not a call, or not a value."""


class TooDeep(Unreadable):
    pass


class Ambiguous(Unreadable):
    """The text has two readings that end in different places, so nobody knows where the call ends."""


class NotACall(Unreadable):
    """The text is well formed, and something else: data, or a tool's definition."""


class Number(str):
    """A JSON number, as written."""


class Bare(str):
    """Digits with a leading zero and no quotes. The schema says whether they are a number or a code."""


class Call(NamedTuple):
    """A call as a codec read it."""

    name: str
    arguments: dict[str, Any]


class Conflicting(dict[str, Any]):
    """An object in which one key had two values. As in JSON and Python, it holds the last."""


def literal_object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(members)
    is_conflicting = len(found) < len(members) and any(found[key] != value for key, value in members)
    return Conflicting(found) if is_conflicting else found


def as_object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a key with two values, for where no language says which one counts."""
    if isinstance(found := literal_object(members), Conflicting):
        raise Unreadable
    return found


def number(text: str) -> Number | None:
    """`text` as a JSON number, if it is any plain spelling of one."""
    found = _NUMBER.fullmatch(text)
    if not found or not (found[2] or found[3]):
        return None
    sign, whole, fraction, exponent = found.groups("")
    return Number(sign.strip("+") + (whole.lstrip("0") or "0") + (fraction and f".{fraction}") + exponent)


def is_loadable(digits: Number) -> bool:
    return not math.isinf(float(digits))


def encode(value: Any) -> str:
    """JSON that every client can load: no number beyond a double's range, and no half of a surrogate pair."""
    text = _encode(value, 1)
    if not text.isascii() and _SURROGATE.search(text):
        raise Unreadable
    return text


def _encode(value: Any, depth: int) -> str:
    if type(value) is Number:
        if not is_loadable(value):
            raise Unreadable
        return value
    if isinstance(value, str):
        return encode_basestring(value)
    if not isinstance(value, (dict, list)):
        return json.dumps(value)
    if depth > DEEPEST:
        raise TooDeep
    if isinstance(value, list):
        return f"[{', '.join([_encode(item, depth + 1) for item in value])}]"
    members = [f"{encode_basestring(key)}: {_encode(member, depth + 1)}" for key, member in value.items()]
    return f"{{{', '.join(members)}}}"
