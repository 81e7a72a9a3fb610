"""Key and value tags with raw text between them."""

from __future__ import annotations

import re
from typing import Any

from ....schema import Schema
from ...scan.markers import Markers
from ...scan.source import Reads
from ..cursor import Closers, Cursor, Follower
from ..syntax import CDATA_END, CDATA_START
from ..untyped import as_json, typed
from ..values import Ambiguous, Call, Unreadable
from .keys import Keys, key_of
from .raw_value import RawValue

_CDATA_END = Markers([CDATA_END])
_FRAMING_START = re.compile(r"[ \t]*(\r?\n)")
_PROSE_GOES_ON = re.compile(r" [a-z]|[,;.]\s")


class TaggedArguments:
    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        source, syntax = cursor.source, cursor.syntax
        with source.lookahead():
            if (yield from _take_first_tag(cursor, cursor.tools.schema(name))):
                return not (yield from _is_only_named(cursor))
            if cursor.name_is_doubtful:
                return False
            if syntax.head.leads and source.at_line_start:
                yield from cursor.skip_noise()
            marker = yield from source.at(syntax.value_markers)
            return bool(marker) and marker not in syntax.triggers

    def read(self, cursor: Cursor, name: str) -> Reads[list[Call]]:
        return [Call(name, (yield from _Arguments(cursor, cursor.tools.schema(name)).read()))]


def _take_first_tag(cursor: Cursor, schema: Schema) -> Reads[re.Match[str] | None]:
    """GLM tears the tag that follows the name. A key of the tool's shows what it meant."""
    source, syntax = cursor.source, cursor.syntax
    start = source.offset
    tag = yield from source.take(syntax.argument)
    if tag or not schema.properties:
        return tag
    tag = yield from source.take(syntax.torn_argument)
    if tag and key_of(tag, syntax) in schema.properties:
        cursor.is_repaired = True
        return tag
    source.move_to(start)
    return None


def _is_only_named(cursor: Cursor) -> Reads[bool]:
    """Whether a sentence, or the end of inline code, follows the tag in place of a value."""
    if cursor.after_backtick and (yield from cursor.source.peek()) == "`":
        return True
    return cursor.in_sentence and bool(_PROSE_GOES_ON.match((yield from cursor.source.peek(2))))


class _Arguments:
    """Reads one call's arguments and its closers."""

    def __init__(self, cursor: Cursor, schema: Schema) -> None:
        self._cursor = cursor
        self._source = cursor.source
        self._syntax = cursor.syntax
        self._schema = schema
        self._arguments: dict[str, Any] = {}
        self._keys = Keys(schema)
        self._after_noise = False
        self._last_value_is_whole = False
        """The last value cannot be the start of a longer one."""
        self._has_stray_closer = False
        self._has_cdata = False

    def read(self) -> Reads[dict[str, Any]]:
        source, syntax = self._source, self._syntax
        tag = yield from _take_first_tag(self._cursor, self._schema)
        while True:
            if tag:
                yield from self._read_argument(tag)
            elif (yield from source.take_marker(syntax.value_closers)):
                self._cursor.is_repaired = True
            elif (yield from self._read_end()):
                break
            else:
                yield from self._read_noise()
            yield from source.skip_space()
            tag = yield from source.take(syntax.argument)
        if self._has_stray_closer and self._keys.has_undeclared:  # pieces of one value, such as an XML file
            raise Ambiguous
        if self._has_cdata:
            yield from self._cursor.refuse_leftovers(syntax.value_closers)
        elif type(next(reversed(self._arguments.values()), None)) is str:
            yield from self._cursor.refuse_end_after_result(syntax.value_closers)
        return self._arguments

    def _read_argument(self, tag: re.Match[str]) -> Reads[None]:
        key = key_of(tag, self._syntax)
        if (self._after_noise or not key) and not self._keys.expects(key):
            raise Ambiguous
        self._keys.add(key)
        schema = self._schema.member(key)
        label = tag.groupdict().get("type")
        if tag[0].endswith(CDATA_START):
            raw = yield from self._read_cdata()
        elif tag[0].endswith("/>"):
            raw = ""
        else:
            may_be_text = schema.allows("string") if label is None else label == self._syntax.string_label
            reader = RawValue(self._cursor, tag, self._keys, may_be_text)
            raw = yield from reader.read()
            self._has_stray_closer |= reader.has_stray_closer
        value = self._typed(_unframed(raw) if self._syntax.framed_values else raw, label, schema)
        if self._arguments.setdefault(key, value) != value:
            raise Ambiguous
        self._after_noise = False
        self._last_value_is_whole = type(value) is not str or (self._syntax.framed_values and raw.endswith("\n"))

    def _typed(self, text: str, label: str | None, schema: Schema) -> Any:
        if label == self._syntax.string_label:
            return text
        value = typed(text, schema) if label is None else as_json(text)
        is_misfit = type(value) is str and not schema.allows("string")
        if is_misfit and self._syntax.value_markers.find(value, 0, ended=True)[1]:
            raise Ambiguous  # damaged tags, not a value
        return value

    def _read_cdata(self) -> Reads[str]:
        """Tags in it are data. It ends where its own end, the value's closer and more markup stand together."""
        source, syntax = self._source, self._syntax
        self._has_cdata = True
        start = source.offset
        while (yield from source.find(_CDATA_END)):
            end = source.offset
            source.advance(len(CDATA_END))
            if not (yield from self._cursor.take_next(syntax.value_close)):
                continue
            if not (yield from source.skip_near()) or (yield from source.at(syntax.value_markers)):
                raw = source.between(start, end)
                if raw.rfind(CDATA_START) > raw.rfind(CDATA_END):  # this end may be that of an inner section
                    raise Ambiguous
                return raw
        raise Unreadable

    def _read_end(self) -> Reads[bool]:
        """Pass the call's closers, and say whether the call ends here."""
        cursor = self._cursor
        closers = yield from cursor.take_closers()
        if closers is Closers.ALL and not self._after_noise:
            return True
        is_last = (yield from cursor.follower()) in (Follower.END, Follower.MARKUP)
        if closers is Closers.NONE:
            if not is_last:
                return False
            # With no closer at all, the arguments are known to be complete only if the tool has no others.
            may_go_on = self._source.starved and not self._last_value_is_whole
            if self._after_noise or may_go_on or not self._keys.are_complete:
                raise Unreadable
        elif self._after_noise and (not is_last or (self._schema.properties and not self._arguments)):
            raise Unreadable
        if closers is not Closers.ALL:
            cursor.supply_missing()
        return True

    def _read_noise(self) -> Reads[None]:
        noise = yield from self._cursor.skip_noise()
        # Prose that names an argument may be that argument, without its tags.
        if not noise or self._keys.are_named_in(noise):
            raise Unreadable
        self._cursor.noise += noise
        self._after_noise = True


def _unframed(raw: str) -> str:
    """A value without the newline on each side of it. The closing tag may be indented."""
    start = _FRAMING_START.match(raw)
    body = raw[start.end() :] if start else raw
    unindented = body.rstrip(" \t")
    line_end = start[1] if start and unindented.endswith(start[1]) else "\n"
    return unindented.removesuffix(line_end) if unindented.endswith("\n") else body
