"""Calls as a dialect writes them: the inverse of the parser."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ..schema import json_type
from .sections import Calls, Sections, written


def fill(template: str, **slots: object) -> str:
    return re.sub(r"\{(\w+)\}", lambda slot: str(slots.get(slot[1], slot[0])), template)


def type_label(calls: Calls, type_name: str) -> str:
    labels = dict(calls.type_labels)
    type_name = "number" if type_name == "integer" else type_name
    return labels.get(type_name, labels.get("other", type_name))


def escaped_key(calls: Calls, key: str) -> str:
    escapes = dict(calls.key_escapes)
    return "".join(escapes.get(character, character) for character in key)


def call_frame(dialect: Sections, calls: Calls, name: str, index: int) -> tuple[str, str]:
    """What is written before and after one call's body."""
    before = fill(written(calls.open) + written(calls.head), name=name, index=index, id=f"call{index:05}")
    after = written(calls.tail) + written(calls.close)
    if dialect.messages:  # each call is a message of its own
        header = fill(dialect.messages.call_header, name=name)
        return header + written(calls.section_open) + before, after + written(calls.section_close)
    return before, after


def section_frame(dialect: Sections, calls: Calls) -> tuple[str, str, str]:
    """What is written before, between and after the calls of one turn."""
    if dialect.messages:
        return "", dialect.messages.next, ""
    left, right = "[]" if calls.array else ("", "")
    return written(calls.section_open) + left, calls.between, right + written(calls.section_close)


def render_calls(dialect: Sections, given: list[tuple[str, Mapping[str, Any]]]) -> str:
    calls = dialect.calls
    if calls is None:
        raise ValueError(f"The dialect {dialect.name!r} has no call format.")
    rendered = []
    for index, (name, arguments) in enumerate(given):
        before, after = call_frame(dialect, calls, name, index)
        rendered.append(before + _body(calls, name, arguments) + after)
    before, between, after = section_frame(dialect, calls)
    return before + between.join(rendered) + after if rendered else ""


def _body(calls: Calls, name: str, arguments: Mapping[str, Any]) -> str:
    if calls.body == "json":
        return _json({calls.name_key: name, calls.arguments_key: arguments} if calls.name_key else {name: arguments})
    if calls.body == "python":
        return f"{name}({', '.join(f'{key}={_json(value)}' for key, value in arguments.items())})"
    if calls.body == "named-json":
        return _json(arguments)
    if calls.body == "literal":
        return render_literal(arguments, calls.quote)
    return "".join(_argument(calls, key, value) for key, value in arguments.items())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=dict)


def render_literal(value: Any, quote: str) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{render_literal(member, quote)}" for key, member in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(render_literal(item, quote) for item in value) + "]"
    return quote + value + quote if isinstance(value, str) else _json(value)


def render_raw(calls: Calls, value: Any) -> str:
    """A value as it stands between its tags."""
    if calls.body == "xml" and isinstance(value, Mapping):
        return "".join(_argument(calls, *member) for member in value.items())
    if calls.body == "xml" and isinstance(value, (list, tuple)):
        return "".join(_argument(calls, calls.item_key, item) for item in value)
    return value if isinstance(value, str) else _json(value)


def _argument(calls: Calls, key: str, value: Any) -> str:
    label = type_label(calls, json_type(value))
    return fill(written(calls.argument), key=escaped_key(calls, key), value=render_raw(calls, value), type=label)
