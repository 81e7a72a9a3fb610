"""Lossless coercion: the few changes that bring a call to its schema and have only one reading."""

from __future__ import annotations

from operator import is_
from typing import Any

from ...schema import Schema, Toolbox
from .literals import decode
from .untyped import typed
from .values import Bare, Number, Unreadable, encode

_BOOLEANS = {"true": True, "false": False}


def coerced(name: str, arguments: str, tools: Toolbox) -> tuple[str, str]:
    """The call's name and JSON arguments, each unchanged if nothing applies."""
    name = tools.in_offered_case(name)
    try:
        given, is_json = decode(arguments)
        if not (is_json and isinstance(given, dict)):
            return name, arguments
        fitted = encode(coerced_value(given, tools.schema(name)))
        return name, arguments if fitted == encode(given) else fitted
    except (Unreadable, RecursionError):
        return name, arguments


def coerced_value(value: Any, schema: Schema) -> Any:
    """The same object if nothing applies."""
    if not schema.types:
        return value
    if type(value) is Bare:
        return typed(str(value), schema)
    if type(value) is str and not schema.allows("string"):
        value = _spelled_by(value, schema)
    if isinstance(value, list):
        items = [coerced_value(item, schema.item(index)) for index, item in enumerate(value)]
        return value if all(map(is_, items, value)) else items
    if isinstance(value, dict):
        given = {key: member for key, member in value.items() if member is not None or _takes_null(schema, key)}
        members = {key: coerced_value(member, schema.member(key)) for key, member in given.items()}
        return value if len(members) == len(value) and all(map(is_, members.values(), value.values())) else members
    return value


def _takes_null(schema: Schema, key: str) -> bool:
    """Null for an optional key that excludes it says that the key is not given."""
    return key not in schema.properties or key in schema.required or schema.member(key).allows("null")


def _spelled_by(text: str, schema: Schema) -> Any:
    """The number, boolean, list or object that `text` spells, if the schema allows it; else `text`."""
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()] if schema.allows("boolean") else text
    try:
        value, is_json = decode(text)
        encode(value)  # refuses what a client could not load
    except Unreadable:
        return text
    if isinstance(value, Number):
        is_whole = not value.lstrip("-").partition(".")[2].strip("0") and "e" not in value.lower()
        fits = is_json and (schema.allows("number") or (is_whole and schema.allows("integer")))
    elif isinstance(value, list):
        fits = schema.allows("array")
    else:
        fits = isinstance(value, dict) and schema.allows("object")
    return value if fits else text
