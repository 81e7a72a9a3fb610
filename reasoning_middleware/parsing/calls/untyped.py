"""Values that were written without a type take it from the tool's schema."""

from __future__ import annotations

import re
from typing import Any

from ...schema import Schema
from .literals import CONSTANTS, decode
from .values import ARGUMENT_KEYS, Number, TooDeep, Unreadable, is_loadable, number

_WRAPPER_KEYS = (*ARGUMENT_KEYS, "input")
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_LIKE_A_HASH = re.compile("[0-9]+[eE][0-9]+")


def typed(text: str, schema: Schema) -> Any:
    """The value that `text` stands for. What fits no allowed type stays a string, for the tool to refuse."""
    if schema.types == {"string"} or text in schema.listed_strings:
        return text
    return _value_of(text, schema.types, may_be_string=schema.allows("string"))


def as_json(text: str) -> Any:
    """The value that `text` stands for, where its tag says that it is no raw string."""
    return _value_of(text, set(), may_be_string=False)


def _value_of(text: str, types: set[str], may_be_string: bool) -> Any:
    """With no `types`, any is allowed. Where a string is allowed too, only an exact spelling is something else."""
    word = text.strip()
    if len(word) <= len("false") and word.lower() in _WORDS:
        value = _WORDS[word.lower()]
        is_allowed = not types or ("null" if value is None else "boolean") in types
        fits = is_allowed and word in CONSTANTS if may_be_string else is_allowed or value is None
        return value if fits else text
    if (digits := number(word)) is not None:
        return digits if _is_number(word, digits, types, may_be_string) else text
    if word.startswith(("{", "[")) or not may_be_string:
        return _structure(text, types, may_be_string)
    return text


def _is_number(word: str, digits: Number, types: set[str], may_be_string: bool) -> bool:
    if not may_be_string:
        return not types or not types.isdisjoint(("number", "integer"))
    is_allowed = not types or "number" in types or ("integer" in types and digits.lstrip("-").isdigit())
    return is_allowed and digits == word and is_loadable(digits) and not _LIKE_A_HASH.fullmatch(word)


def _structure(text: str, types: set[str], may_be_string: bool) -> Any:
    try:
        value, _ = decode(text)
    except TooDeep:
        if may_be_string:
            return text
        raise
    except Unreadable:
        return text
    if not types:
        return value
    is_allowed = "object" in types if isinstance(value, dict) else "array" in types and isinstance(value, list)
    return value if is_allowed else text


def is_wrapper(key: str, schema: Schema) -> bool:
    """Whether this is a key that models pack all arguments into, and one that the tool does not have."""
    return key in _WRAPPER_KEYS and key not in schema.properties


def unwrapped(arguments: dict[str, Any], schema: Schema) -> dict[str, Any] | None:
    """The arguments, if the model packed them all into one."""
    if len(arguments) != 1:
        return None
    [(key, inner)] = arguments.items()
    if not is_wrapper(key, schema):
        return None
    if type(inner) is str:
        inner = _structure(inner, {"object"}, may_be_string=True)
    return inner if inner and isinstance(inner, dict) and inner.keys() <= schema.properties.keys() else None
