"""Key and value tags with raw text between them.

Raw text has no escapes, so a closing marker may be data. It ends a value only if what follows it fits.
"""

from __future__ import annotations

import re
from enum import Enum
from typing import Any

from ...tools import Schema
from ..source import Reads
from ..values import Unreadable
from .coerce import typed
from .cursor import Cursor, Follower

_FRAMING_START = re.compile(r"\r?\n")


class _Ending(Enum):
    SURE = 1
    UNLESS_ANOTHER_FOLLOWS = 2
    DATA = 3


def key_of(tag: re.Match[str]) -> str:
    return tag["key"].strip(" \t'")


def read_tags(cursor: Cursor, schema: Schema) -> Reads[dict[str, Any]]:
    """Read a call's arguments and its closers."""
    source, syntax = cursor.source, cursor.syntax
    arguments: dict[str, Any] = {}
    after_noise = last_is_whole = False
    while True:
        yield from source.skip_space()
        if tag := (yield from source.take(syntax.argument)):
            key = key_of(tag)
            raw = "" if tag[0].endswith("/>") else (yield from _Value(cursor, schema, {*arguments, key}).read())
            value = _typed_value(cursor, tag, raw, schema.member(key))
            if arguments.setdefault(key, value) != value:
                raise Unreadable
            after_noise = False
            last_is_whole = type(value) is not str or (syntax.framed_values and raw.endswith("\n"))
            continue
        if (yield from source.take_marker(syntax.value_closers)):
            cursor.repaired = True
            continue
        found, complete = yield from cursor.take_closers()
        if found:
            if after_noise and (yield from cursor.follower()) is not Follower.END:
                raise Unreadable
            if not complete:
                cursor.repair()
            return arguments
        if (yield from cursor.follower()) is Follower.END:
            # With no closer at all, the arguments are known to be complete only if the tool has no others.
            has_all = bool(arguments) and arguments.keys() == schema.properties.keys()
            if after_noise or not has_all or (source.starved and not last_is_whole):
                raise Unreadable
            cursor.repair()
            return arguments
        if not (noise := (yield from cursor.skip_noise())):
            raise Unreadable
        cursor.noise += noise
        after_noise = True


def _typed_value(cursor: Cursor, tag: re.Match[str], raw: str, schema: Schema) -> Any:
    if cursor.syntax.framed_values:
        start = _FRAMING_START.match(raw)
        body = raw[start.end() :] if start else raw
        # The closing tag may be indented.
        framed = body.rstrip(" \t")
        line_end = start[0] if start and framed.endswith(start[0]) else "\n"
        raw = framed.removesuffix(line_end) if framed.endswith("\n") else body
    label = tag.groupdict().get("type")
    return raw if label == cursor.syntax.string_label else typed(raw, schema, never_string=label is not None)


class _Value:
    """Finds where one raw value ends."""

    def __init__(self, cursor: Cursor, schema: Schema, seen: set[str]) -> None:
        self._cursor = cursor
        self._source = cursor.source
        self._syntax = cursor.syntax
        self._schema = schema
        self._seen = seen
        self._start = cursor.source.offset
        self._likely_end: tuple[int, int] | None = None
        """A closer with something odd after it, and where it ends. It counts if no better one comes."""
        self._in_example = False
        self._has_example = False

    def read(self) -> Reads[str]:
        source, syntax = self._source, self._syntax
        while marker := (yield from source.find(syntax.value_markers)):
            at = source.offset
            if marker in syntax.value_closers.all:
                ending = yield from self._closer(marker)
                if ending is _Ending.SURE:
                    return self._end(at, at + len(marker))
                self._likely_end = (at, at + len(marker)) if ending is _Ending.UNLESS_ANOTHER_FOLLOWS else None
            elif (yield from self._is_beyond_value(marker)):
                if self._likely_end:
                    return self._end(*self._likely_end)
                self._cursor.repair()
                return self._end(at, at)
            source.rewind(at + len(marker))
        if self._likely_end and source.stopped:
            return self._end(*self._likely_end)
        raise Unreadable

    def _end(self, value_end: int, markup_end: int) -> str:
        self._source.rewind(value_end)
        raw = self._source.since(self._start)
        self._source.rewind(markup_end)
        return raw

    def _expects(self, tag: re.Match[str] | None) -> bool:
        if tag is None or key_of(tag) in self._seen:
            return False
        return key_of(tag) in self._schema.properties or not self._schema.properties

    def _closer(self, marker: str) -> Reads[_Ending]:
        cursor, source, syntax = self._cursor, self._source, self._syntax
        mentioned = source.after_word or source.previous == "`"
        on_own_line = syntax.framed_values and source.at_line_start and source.offset > self._start + 1
        source.position += len(marker)
        yield from source.skip_near()
        if on_own_line and not self._in_example and source.at_line_start:  # models double this closer
            yield from source.take_marker(syntax.value_closers)
            yield from source.skip_near()
        tag = yield from source.take(syntax.argument)
        if self._in_example:
            self._in_example = tag is not None
            return _Ending.DATA
        if tag:
            return _Ending.SURE if not mentioned or self._expects(tag) else _Ending.DATA
        found, complete = yield from cursor.take_closers()
        follower = yield from cursor.follower()
        if follower is Follower.END and (found or not mentioned):
            return _Ending.SURE
        if complete and not mentioned and follower is not Follower.TEXT:
            return _Ending.SURE
        return _Ending.UNLESS_ANOTHER_FOLLOWS if complete or not mentioned else _Ending.DATA

    def _is_beyond_value(self, marker: str) -> Reads[bool]:
        """Whether this marker shows that the value has ended before it."""
        cursor, source, syntax = self._cursor, self._source, self._syntax
        if self._in_example:
            return False
        stands_apart = source.at_line_start
        mentioned = source.after_word or source.previous == "`"
        if marker in syntax.closer_markers.all:
            if self._likely_end or self._has_example or mentioned:
                return False
            _, complete = yield from cursor.take_closers()
            return complete and (yield from cursor.follower()) is Follower.END
        if marker in syntax.argument.leads:
            placed = stands_apart or not (mentioned or syntax.framed_values)
            if self._likely_end or (placed and not self._has_example):
                return self._expects((yield from source.take(syntax.argument)))
            return False
        yield from cursor.take_next(syntax.section_open)
        yield from cursor.take_next(syntax.open)
        if not (yield from cursor.take_next(syntax.head)):
            return False
        if self._likely_end:
            return True
        # A value may quote a whole call. That one's closers are its own.
        self._has_example = True
        self._in_example = yield from cursor.take_next(syntax.argument)
        return False
