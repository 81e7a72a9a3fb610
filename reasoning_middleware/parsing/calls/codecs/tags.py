"""Key and value tags with raw text between them.

Raw text has no escapes, so a closing marker may be data. It ends a value only if what follows it fits.
"""

from __future__ import annotations

import re
from enum import Enum
from typing import Any

from ....schema import Schema
from ...scan.markers import WINDOW, Markers
from ...scan.source import QUOTE_MARKS, Reads
from ..syntax import CDATA_END, CDATA_START
from ..values import Unreadable
from .coerce import typed
from .cursor import Cursor, Follower

_CDATA_END = Markers([CDATA_END])
_WORD = re.compile(r"[\w-]+")
_LAST_CLOSING_TAG = re.compile(r"</([\w:-]+)>?\s*\Z")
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
            if tag[0].endswith(CDATA_START):
                raw = yield from _read_cdata(cursor)
            else:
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
            if after_noise and (
                (schema.properties and not arguments) or (yield from cursor.follower()) is not Follower.END
            ):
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
        noise = yield from cursor.skip_noise()
        # Prose that names an argument may be that argument, without its tags.
        if not noise or schema.properties.keys() & set(_WORD.findall(noise)) - arguments.keys():
            raise Unreadable
        cursor.noise += noise
        after_noise = True


def _read_cdata(cursor: Cursor) -> Reads[str]:
    """Tags in it are data. It ends where its own end, the value's closer and more markup stand together."""
    source, syntax = cursor.source, cursor.syntax
    start = source.offset
    while (yield from source.find(_CDATA_END)):
        end = source.offset
        source.position += len(CDATA_END)
        if (yield from cursor.take_next(syntax.value_close)):
            after = source.offset
            if not (yield from source.skip_near()) or (yield from source.at(syntax.value_markers)):
                source.rewind(end)
                raw = source.since(start)
                source.rewind(after)
                return raw
    raise Unreadable


def _typed_value(cursor: Cursor, tag: re.Match[str], raw: str, schema: Schema) -> Any:
    if cursor.syntax.framed_values:
        start = _FRAMING_START.match(raw)
        body = raw[start.end() :] if start else raw
        # The closing tag may be indented.
        framed = body.rstrip(" \t")
        line_end = start[0] if start and framed.endswith(start[0]) else "\n"
        raw = framed.removesuffix(line_end) if framed.endswith("\n") else body
    label = tag.groupdict().get("type")
    value = raw if label == cursor.syntax.string_label else typed(raw, schema, never_string=label is not None)
    is_misfit = type(value) is str and schema.types and "string" not in schema.types
    if is_misfit and cursor.syntax.value_markers.find(value, 0, ended=True)[1]:
        raise Unreadable  # damaged tags, not a value
    return value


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
        self._inner_tag: tuple[int, bool] | None = None
        """An argument's tag within the value, and whether the call still needs that argument."""
        self._starts_with_newline = False
        self._in_example = False
        self._has_example = False

    def read(self) -> Reads[str]:
        source, syntax = self._source, self._syntax
        self._starts_with_newline = syntax.framed_values and (yield from source.peek()) in ("\r", "\n")
        while marker := (yield from source.find(syntax.value_markers)):
            at = source.offset
            if marker in syntax.value_closers.all:
                ending = yield from self._closer(marker)
                if ending is _Ending.SURE:
                    # If this closer is an inner tag's, and the last, then the value's own was missing.
                    return self._end(*self._at_inner_tag or (at, at + len(marker)))
                self._refuse_torn_tag(at)
                is_likely = ending is _Ending.UNLESS_ANOTHER_FOLLOWS and not self._inner_tag
                self._likely_end, self._inner_tag = (at, at + len(marker)) if is_likely else None, None
            elif (yield from self._is_beyond_value(marker)):
                return self._end(*self._likely_end or self._at_inner_tag or (at, at))
            source.rewind(at + len(marker))
        if self._likely_end and source.stopped:
            return self._end(*self._likely_end)
        raise Unreadable

    @property
    def _at_inner_tag(self) -> tuple[int, int] | None:
        """The end of a value that lost its closer before an argument's tag."""
        return (self._inner_tag[0], self._inner_tag[0]) if self._inner_tag else None

    def _end(self, value_end: int, markup_end: int) -> str:
        self._refuse_torn_tag(value_end)
        self._source.rewind(value_end)
        raw = self._source.since(self._start)
        self._source.rewind(markup_end)
        if value_end == markup_end:
            # With no closer, there must be a value, and it must not end in a closer that is merely wrong.
            wrong = _LAST_CLOSING_TAG.search(raw[-WINDOW:])
            if not raw.strip() or (wrong and f"<{wrong[1]}" not in raw):
                raise Unreadable
            self._cursor.repair()
        return raw

    def _refuse_torn_tag(self, at: int) -> None:
        """After a closer, the second half of an argument's tag shows that its first half was lost."""
        if self._likely_end and self._likely_end[1] < at and (half := self._syntax.after_key):
            self._source.rewind(at)
            if half in self._source.since(self._likely_end[1]):
                raise Unreadable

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
        if (
            on_own_line and not (self._in_example or self._inner_tag) and source.at_line_start
        ):  # models double this closer
            yield from source.take_marker(syntax.value_closers)
            yield from source.skip_near()
        tag = yield from source.take(syntax.argument)
        if self._in_example:
            self._in_example = tag is not None
            return _Ending.DATA
        if tag and self._inner_tag and not (self._inner_tag[1] or self._expects(tag)):
            self._in_example = True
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
        at, stands_apart = source.offset, source.at_line_start
        mentioned = source.after_word or source.previous == "`"
        if marker in syntax.closer_markers.all:
            if self._likely_end or self._has_example or mentioned:
                return False
            _, complete = yield from cursor.take_closers()
            follower = yield from cursor.follower()
            if complete and follower is Follower.SPACED_TEXT and stands_apart and syntax.tail and syntax.close:
                self._likely_end = None if self._inner_tag else (at, at)
            return complete and follower is Follower.END
        if marker in syntax.argument.leads:
            in_line = not (mentioned or source.previous in QUOTE_MARKS or self._starts_with_newline)
            tag = yield from source.take(syntax.argument)
            if self._likely_end:
                return self._expects(tag)
            if tag and not self._has_example and (stands_apart or (in_line and self._expects(tag))):
                if self._inner_tag:
                    return True
                self._inner_tag = at, self._expects(tag)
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
