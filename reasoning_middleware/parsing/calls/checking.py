"""The last steps for a call that a codec has read, whatever its dialect."""

from __future__ import annotations

import re

from ...schema import Toolbox
from .coercion import coerced_value
from .cursor import Cursor
from .untyped import unwrapped
from .values import Call, Conflicting, NotACall, TooDeep, Unreadable, encode

_MARKUP = re.compile(r"[<>\n]")
_SCHEMA_KEYS = frozenset(
    ("type", "properties", "required", "additionalProperties", "description", "title", "$defs", "$schema")
)


def checked(call: Call, cursor: Cursor) -> tuple[str, str]:
    """The call's name and JSON arguments. Raises `Unreadable`."""
    name, arguments = call
    schema = cursor.tools.schema(name)
    if name not in cursor.tools and (not name or _MARKUP.search(name)):
        raise Unreadable
    if isinstance(arguments, Conflicting):
        raise Unreadable
    encode(name)  # refuses what a client could not load
    if is_definition(call, cursor.tools):
        raise NotACall
    if inner := unwrapped(arguments, schema):
        arguments, cursor.is_repaired = inner, True
    try:
        fitted = coerced_value(arguments, schema)
        if cursor.syntax.argument:  # a null between tags has had its type from the schema already
            fitted = {key: fitted.get(key) for key in arguments}
    except RecursionError:
        raise TooDeep from None
    text = encode(fitted)
    cursor.is_repaired |= fitted is not arguments and text != encode(arguments)
    return name, text


def is_definition(call: Call, tools: Toolbox) -> bool:
    """Whether the arguments are the `parameters` of a tool's definition."""
    arguments, schema = call.arguments, tools.schema(call.name)
    describes_object = arguments.get("type") in ("object", "dict") or isinstance(arguments.get("properties"), dict)
    return describes_object and arguments.keys() <= _SCHEMA_KEYS and not arguments.keys() <= schema.properties.keys()
