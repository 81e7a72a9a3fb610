"""Arguments as one literal after the name: JSON, `(a=1)`, or Gemma's form."""

from __future__ import annotations

import re
from typing import Any

from ....schema import Schema
from ...scan.source import QUOTE_MARKS, Reads
from ..cursor import Closers, Cursor, Place
from ..literals import LiteralReader, arguments_in, decode
from ..marked_literals import MarkedLiteralReader
from ..values import Ambiguous, Call, TooDeep, Unreadable
from .extent import take_literal

_OBJECT_IN_PARENTHESES = re.compile(r"\(\s*(\{.*\})\s*\)", re.DOTALL)


class LiteralArguments:
    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        character = yield from cursor.source.peek()
        is_json_in_a_string = character == '"' and cursor.syntax.calls.body == "named-json"
        return (character in ("{", "(") or is_json_in_a_string) and not cursor.name_is_doubtful

    def read(self, cursor: Cursor, name: str) -> Reads[list[Call]]:
        source, marks = cursor.source, cursor.syntax.quote
        start = source.offset
        arguments = yield from take_arguments(cursor, name)
        has_raw_strings = any(mark in source.since(start) for mark in marks.all)
        yield from refuse_spilled_members(cursor)
        yield from _refuse_more_arguments(cursor)
        yield from close_call(cursor)
        if has_raw_strings:
            yield from cursor.refuse_leftovers(marks)
        return [Call(name, arguments)]


class NoArguments:
    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        return not cursor.name_is_doubtful and bool((yield from cursor.source.at(cursor.lexicon.trailers)))

    def read(self, cursor: Cursor, name: str) -> Reads[list[Call]]:
        yield from close_call(cursor)
        return [Call(name, {})]


def take_arguments(cursor: Cursor, name: str) -> Reads[dict[str, Any]]:
    """Read a literal that holds a call's arguments."""
    text, unclosed = yield from take_literal(cursor)
    if unclosed:
        raise Unreadable
    schema = cursor.tools.schema(name)
    if inner := _OBJECT_IN_PARENTHESES.fullmatch(text):
        arguments = _decoded(cursor, inner[1], schema)
        if not arguments.keys() <= schema.properties.keys():  # it may be the value of the first parameter
            raise Unreadable
        cursor.is_repaired = True
        return arguments
    return _decoded(cursor, text, schema)


def _decoded(cursor: Cursor, text: str, schema: Schema) -> dict[str, Any]:
    calls = cursor.syntax.calls
    is_python = calls.body == "python"
    if calls.quote:
        return MarkedLiteralReader(text, calls.quote, keeps_marks=cursor.is_opened).arguments(schema)
    if text.startswith("("):
        cursor.is_repaired |= not is_python
        try:
            return LiteralReader(text, is_python).keywords()
        except RecursionError:
            raise TooDeep from None
    value, is_json = decode(text, is_python)
    cursor.is_repaired |= not is_json
    return as_arguments(value, cursor)


def as_arguments(value: Any, cursor: Cursor) -> dict[str, Any]:
    cursor.is_repaired |= type(value) is str
    return arguments_in(value)


def refuse_spilled_members(cursor: Cursor) -> Reads[None]:
    """Pass surplus closing braces. A quote mark or more members after them show that the literal ended too early."""
    source = cursor.source
    end = source.offset
    while (character := (yield from source.skip_near())) == "}":
        source.advance(1)
        cursor.is_repaired = True
        end = source.offset
    if character in QUOTE_MARKS - {"`"} and source.offset == end and cursor.place is not Place.QUOTATION:
        raise Ambiguous
    if character == ",":
        source.advance(1)
        if (yield from source.skip_near()) in ('"', "'"):
            raise Unreadable
    source.move_to(end)


def _refuse_more_arguments(cursor: Cursor) -> Reads[None]:
    """A second object, or text after a comma, may hold arguments that the call would run without."""
    source = cursor.source
    with source.lookahead():
        character = yield from source.skip_near()
        if character == ",":
            source.advance(1)
            goes_on = (yield from source.skip_near()) and not (yield from source.at(cursor.lexicon.call_starts))
        else:
            goes_on = character == "{"
    if goes_on:
        raise Unreadable


def close_call(cursor: Cursor, has_own_end: bool = False) -> Reads[None]:
    """Pass the closers after a literal. A list `has_own_end`, so it is whole without them."""
    source, syntax = cursor.source, cursor.syntax
    has_closers = bool(syntax.tail or syntax.close)
    closers = yield from cursor.take_closers()
    if not has_closers:
        yield from cursor.close_fence()
    if cursor.noise and closers is Closers.NONE:
        # After prose, only a closer shows that this was a call and not talk of one.
        with source.lookahead():
            yield from cursor.skip_noise()
            if not (yield from source.at(syntax.closer_markers)):
                raise Unreadable
    if has_closers and closers is not Closers.ALL:
        cursor.lacks_closer = True
        if not has_own_end:
            cursor.supply_missing()
