"""Bodies in which each call holds its own name: JSON objects and Python calls, in a list or one after another.

Such calls have no markers of their own, so they stand or fall together.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from ...scan.source import Reads
from ...scan.templates import Pattern
from ..cursor import Cursor, Place
from ..literals import decode
from ..values import ARGUMENT_KEYS, Call, Conflicting, NotACall, Unreadable
from .extent import take_literal
from .literal import as_arguments, close_call, refuse_spilled_members, take_arguments

_NAME_KEYS = ("name", "tool_name", "function", "tool")
_LABEL_KEYS = ("type", "id", "tool_call_id", "index")
_PYTHON_CALL = Pattern(["{name}("])
_SEPARATOR = Pattern([",", ";"])
_LIST_START, _LIST_END, _OBJECT_START = Pattern(["["]), Pattern(["]"]), Pattern(["{"])
_KEY, _NAME, _LABEL = Pattern(['"{name}":']), Pattern(['"{name}"']), Pattern(['"{name}",'])


class _Sequence(ABC):
    @abstractmethod
    def _at_call(self, cursor: Cursor, is_listed: bool) -> Reads[bool]:
        """Whether a call begins here. May move."""

    @abstractmethod
    def _read_call(self, cursor: Cursor) -> Reads[Call]: ...

    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        with cursor.source.lookahead():
            is_listed = yield from cursor.take_next(_LIST_START)
            return (yield from self._at_call(cursor, is_listed))

    def read(self, cursor: Cursor, name: str) -> Reads[list[Call]]:
        source = cursor.source
        is_listed = yield from cursor.take_next(_LIST_START)
        calls = []
        goes_on = True
        while goes_on:
            yield from source.skip_near()
            calls.append((yield from self._read_call(cursor)))
            end = source.offset
            is_separated = yield from cursor.take_next(_SEPARATOR)
            with source.lookahead():
                goes_on = yield from self._at_call(cursor, is_listed)
        if is_listed:
            yield from _close_list(cursor, is_separated)
        else:
            source.move_to(end)
            has_closer_to_come = bool(cursor.syntax.section_close) and not cursor.syntax.close
            if source.was_cut and (is_separated or has_closer_to_come or len(calls) > 1):
                yield from _refuse_unless_closed(cursor)
        yield from close_call(cursor, has_own_end=is_listed)
        return calls


def _close_list(cursor: Cursor, is_separated: bool) -> Reads[None]:
    if (yield from cursor.take_next(_LIST_END)):
        return
    is_followed_by_text = (yield from cursor.source.skip_near()) and not (
        yield from cursor.source.at(cursor.lexicon.trailers)
    )
    if is_separated or is_followed_by_text:
        raise Unreadable
    cursor.supply_missing()


def _refuse_unless_closed(cursor: Cursor) -> Reads[None]:
    if not (yield from cursor.source.next_is(cursor.syntax.closer_markers)):
        raise Unreadable


class PythonCalls(_Sequence):
    def _at_call(self, cursor: Cursor, is_listed: bool) -> Reads[bool]:
        yield from cursor.source.skip_near()
        found = yield from cursor.source.take(_PYTHON_CALL)
        # Without the brackets that its dialect writes, a Python call may be a line of code.
        may_be_code = cursor.syntax.calls.array and not is_listed
        return bool(found and (cursor.tools.offers(found["name"]) or not (cursor.needs_offered_name or may_be_code)))

    def _read_call(self, cursor: Cursor) -> Reads[Call]:
        found = yield from cursor.source.take(_PYTHON_CALL)
        if not found:
            raise Unreadable
        cursor.source.advance(-1)  # the parenthesis opens the literal
        name = cursor.tools.offered_name(found["name"])
        return Call(name, (yield from take_arguments(cursor, name)))


class JsonCalls(_Sequence):
    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        if not cursor.needs_offered_name:
            return (yield from super().begins(cursor, name))
        with cursor.source.lookahead():
            yield from cursor.take_next(_LIST_START)
            return (yield from cursor.take_next(_OBJECT_START)) and (yield from _looks_like_offered_call(cursor))

    def _at_call(self, cursor: Cursor, is_listed: bool) -> Reads[bool]:
        return (yield from cursor.source.skip_near()) == "{"

    def _read_call(self, cursor: Cursor) -> Reads[Call]:
        is_bare = cursor.place is Place.BARE
        text, unclosed = yield from take_literal(cursor)
        if unclosed:
            if unclosed != "{" or is_bare:
                raise Unreadable
            cursor.supply_missing()
            text += "}"
        if text.startswith("{{"):  # as some templates' own example has it
            text, cursor.is_repaired = text[1:-1], True
        members, is_json = decode(text)
        cursor.is_repaired |= not is_json
        call = _call_in(members, cursor, needs_arguments=is_bare or bool(unclosed))
        if not is_bare:
            yield from refuse_spilled_members(cursor)
        return call


def _looks_like_offered_call(cursor: Cursor) -> Reads[bool]:
    """Whether the object's first members are those of a call to an offered tool."""
    source, calls = cursor.source, cursor.syntax.calls
    for _ in range(len(_LABEL_KEYS) + 2):
        found = (yield from source.skip_near()) and (yield from source.take(_KEY))
        if not found:
            break
        key = found["name"]
        if key in (calls.arguments_key, *ARGUMENT_KEYS) or (not calls.name_key and key in cursor.tools):
            return (yield from source.skip_near()) in ("{", '"')
        if key == "function" and (yield from cursor.take_next(_OBJECT_START)):
            continue
        if key in (calls.name_key, *_NAME_KEYS):
            name = (yield from source.skip_near()) and (yield from source.take(_NAME))
            return bool(name and cursor.tools.offers(name["name"]))
        if key not in _LABEL_KEYS or not (yield from cursor.take_next(_LABEL)):
            break
    return False


def _call_in(members: dict[str, Any], cursor: Cursor, needs_arguments: bool) -> Call:
    calls = cursor.syntax.calls
    if isinstance(members, Conflicting) or isinstance(members.get("function"), Conflicting):  # two calls run together
        raise Unreadable
    if not calls.name_key and len(members) == 1:
        [(name, arguments)] = members.items()
        if isinstance(arguments, dict):
            return Call(cursor.tools.offered_name(name), arguments)
    if isinstance(function := members.get("function"), dict):
        members = {
            **{key: value for key, value in members.items() if key not in ("function", *_LABEL_KEYS)},
            **function,
        }
    name_key = next((key for key in (calls.name_key, *_NAME_KEYS) if type(members.get(key)) is str), None)
    arguments_key = next((key for key in (calls.arguments_key, *ARGUMENT_KEYS) if key in members), None)
    if name_key is None or (needs_arguments and arguments_key is None):
        raise NotACall
    name = cursor.tools.offered_name(members[name_key].strip())
    for key in members.keys() - {name_key, arguments_key}:
        if not _can_be_left_out(key, cursor, name, arguments_key):
            raise NotACall
    return Call(name, {} if arguments_key is None else as_arguments(members[arguments_key], cursor))


def _can_be_left_out(key: str, cursor: Cursor, name: str, arguments_key: str | None) -> bool:
    """A member that stands beside the name may be an argument, and the call would run without it."""
    is_declared = key in cursor.tools.schema(name).properties
    if key in _LABEL_KEYS:
        return arguments_key is not None or not is_declared
    is_definition = key == "description" and arguments_key == "parameters"
    is_second_home = key in ARGUMENT_KEYS
    return not (arguments_key is None or is_declared or is_definition or is_second_home or cursor.place is Place.BARE)
