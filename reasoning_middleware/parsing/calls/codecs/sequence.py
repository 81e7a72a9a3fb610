"""Bodies in which each call holds its own name: JSON objects and Python calls, in a list or one after another."""

from __future__ import annotations

from typing import Any

from ...scan.markers import Pattern
from ...scan.source import Reads
from ..values import Conflicting, Unreadable, decode
from .coerce import ARGUMENT_KEYS
from .cursor import Cursor
from .literal import as_arguments, refuse_spilled_members, take_arguments, take_literal

NAME_KEYS = ("name", "tool_name", "function", "tool")
LABEL_KEYS = ("type", "id", "tool_call_id", "index")
PYTHON_CALL = Pattern(["{name}("])
_SEPARATOR = Pattern([",", ";"])
_LIST_END = Pattern(["]"])


def read_sequence(cursor: Cursor, python: bool, bare: bool = False) -> Reads[bool]:
    """Read the calls, and say whether they stood in a list. `bare` ones, in no envelope, must leave no doubt."""
    source = cursor.source
    listed = (yield from source.skip_near()) == "["
    source.position += listed
    # Without its brackets, a Python call may be a line of code.
    must_be_offered = bare or (python and cursor.syntax.calls.array and not listed)
    if not (yield from _at_call(cursor, python, must_be_offered)):
        raise Unreadable
    cursor.begun = True
    while True:
        name, arguments = yield from _python_call(cursor) if python else _json_call(cursor, bare)
        if must_be_offered and name not in cursor.tools:
            raise Unreadable
        cursor.add(name, arguments)
        if listed or not cursor.syntax.close:
            cursor.confirm()
        mark = source.offset
        yield from cursor.take_next(_SEPARATOR)
        after_separator = source.offset
        if not (yield from _at_call(cursor, python, must_be_offered)):
            break
        cursor.confirm()
    source.rewind(after_separator if listed else mark)
    if listed and not (yield from cursor.take_next(_LIST_END)):
        if (yield from source.skip_near()) and not (yield from source.at(cursor.lexicon.trailers)):
            raise Unreadable
        cursor.repair()
    return listed


def _at_call(cursor: Cursor, python: bool, must_be_offered: bool) -> Reads[bool]:
    source = cursor.source
    character = yield from source.skip_near()
    if not python:
        return character == "{"
    mark = source.offset
    found = yield from source.take(PYTHON_CALL)
    source.rewind(mark)
    return found is not None and (not must_be_offered or cursor.tools.offered_name(found["name"]) in cursor.tools)


def _python_call(cursor: Cursor) -> Reads[tuple[str, dict[str, Any]]]:
    found = yield from cursor.source.take(PYTHON_CALL)
    if not found:
        raise Unreadable
    cursor.source.position -= 1  # the parenthesis opens the literal
    name = cursor.tools.offered_name(found["name"])
    return name, (yield from take_arguments(cursor, name))


def _json_call(cursor: Cursor, bare: bool) -> Reads[tuple[str, dict[str, Any]]]:
    text, unclosed = yield from take_literal(cursor)
    if unclosed:
        if unclosed != "{" or bare:
            raise Unreadable
        cursor.repair()
        text += "}"
    if text.startswith("{{") and not bare:  # as some templates' own example has it
        text, cursor.repaired = text[1:-1], True
    value, is_json = decode(text)
    cursor.repaired |= not is_json
    call = _name_and_arguments(cursor, value, needs_arguments=bare or bool(unclosed), bare=bare)
    if not bare:
        yield from refuse_spilled_members(cursor)
    return call


def _name_and_arguments(
    cursor: Cursor, call: dict[str, Any], needs_arguments: bool, bare: bool
) -> tuple[str, dict[str, Any]]:
    calls = cursor.syntax.calls
    if isinstance(call, Conflicting):  # two calls run together
        raise Unreadable
    if not calls.name_key and len(call) == 1:
        [(name, arguments)] = call.items()
        if isinstance(arguments, dict):
            return name, arguments
    if isinstance(call.get("function"), dict):
        call = call["function"]
    name_key = next((key for key in (calls.name_key, *NAME_KEYS) if type(call.get(key)) is str), None)
    arguments_key = next((key for key in (calls.arguments_key, *ARGUMENT_KEYS) if key in call), None)
    if name_key is None or not call[name_key].strip() or (needs_arguments and arguments_key is None):
        raise Unreadable
    name = cursor.tools.offered_name(call[name_key].strip())
    # An argument that stands beside the name would be lost, and the call would run without it.
    for key in call.keys() - {name_key, arguments_key}:
        doubts = (arguments_key is None, key in cursor.tools.schema(name).properties)
        if all(doubts) if key in LABEL_KEYS else bare or any(doubts):
            raise Unreadable
    return name, {} if arguments_key is None else as_arguments(call[arguments_key], cursor)
