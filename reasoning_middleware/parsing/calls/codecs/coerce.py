"""Values that were written without a type take it from the tool's schema."""

from __future__ import annotations

from typing import Any

from ....schema import Schema
from ..values import Bare, Conflicting, Number, TooDeep, Unreadable, decode, number

ARGUMENT_KEYS = ("arguments", "parameters", "args")
_WRAPPER_KEYS = (*ARGUMENT_KEYS, "input")
_WORDS = {"true": True, "false": False, "null": None, "none": None}


def typed(text: str, schema: Schema, never_string: bool = False) -> Any:
    """The value that `text` stands for. What fits no allowed type stays a string, for the tool to refuse."""
    types = set() if never_string else schema.types
    if types == {"string"} or (not never_string and text in schema.listed_strings):
        return text
    may_be_string = "string" in types or not (types or never_string)
    word = text.strip()
    if len(word) <= 5 and word.lower() in _WORDS:
        value = _WORDS[word.lower()]
        allowed = not types or ("null" if value is None else "boolean") in types
        if may_be_string:
            return value if allowed and word in ("true", "false", "null", "True", "False", "None") else text
        return value if allowed or value is None else text
    if (digits := number(word)) is not None:
        whole = digits.lstrip("-").isdigit()
        allowed = not types or "number" in types or ("integer" in types and (whole or not may_be_string))
        return digits if allowed and (digits == word or not may_be_string) else text
    if word[:1] in ("{", "[") or not may_be_string:
        return _structure(text, types, may_be_string)
    return text


def _structure(text: str, types: set[str], may_be_string: bool) -> Any:
    try:
        value, _ = decode(text)
    except TooDeep:
        if may_be_string:
            return text
        raise
    except Unreadable:
        return text
    if isinstance(value, str):
        return text if types else value
    return value if not types or ("object" if isinstance(value, dict) else "array") in types else text


def unwrapped(arguments: dict[str, Any], schema: Schema) -> dict[str, Any] | None:
    """The arguments, if the model packed them all into one that the tool does not have."""
    if len(arguments) != 1 or (key := next(iter(arguments))) not in _WRAPPER_KEYS or key in schema.properties:
        return None
    inner = _structure(arguments[key], {"object"}, True) if type(arguments[key]) is str else arguments[key]
    return inner if inner and isinstance(inner, dict) and inner.keys() <= schema.properties.keys() else None


def with_bare_typed(value: Any, schema: Schema) -> Any:
    """A decoded literal whose unquoted values are typed."""
    if isinstance(value, Bare):
        found = typed(str(value), schema)
        return found if isinstance(found, Number) or not isinstance(found, str) else str(value)
    if isinstance(value, list):
        return [with_bare_typed(item, schema.item(index)) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    members: dict[str, Any] = {}
    follows_bare_string = False
    for key, member in value.items():
        # Without quotes, `query:rain, site:x` may be one value or two.
        if follows_bare_string and key not in schema.properties:
            raise Unreadable
        members[key] = with_bare_typed(member, schema.member(key))
        follows_bare_string = isinstance(member, Bare) and type(members[key]) is str
        if follows_bare_string and isinstance(value, Conflicting):
            raise Unreadable
    return members
