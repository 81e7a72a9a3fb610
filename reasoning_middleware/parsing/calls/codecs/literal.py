"""Where a JSON, Python or Gemma literal ends. Markers inside its strings are data."""

from __future__ import annotations

import re
from typing import Any

from ...scan.markers import Wake
from ...scan.source import Reads, Source
from ..values import STRING_BODIES, Unreadable, arguments_in, decode, json_length
from .coerce import with_bare_typed
from .cursor import Cursor

_SHORT_CALL = 4096
_OPENERS = {"}": "{", "]": "[", ")": "("}
_BEFORE_STRING = frozenset(("", *"{[(,:="))
# A quote mark that is plainly escaped cannot end a string, so it need not wake the reader.
_MAY_CLOSE = {mark: Wake(re.compile(rf"{mark}(?<![^\\]\\{mark})"), starts=mark) for mark in "\"'"}


def take_literal(cursor: Cursor) -> Reads[tuple[str, str]]:
    """Pass the literal that starts here. Returns its text, and the brackets still open if something stopped it."""
    source, syntax = cursor.source, cursor.syntax
    start = source.offset
    # Nearly every call in a whole reply is short, plain JSON, whose end the standard decoder finds far sooner.
    ahead = source.text[source.position : source.position + _SHORT_CALL]
    if ahead.startswith("{") and (end := json_length(ahead)) and not syntax.closer_markers.regex.search(ahead, 0, end):
        source.position += end
        return ahead[:end], ""
    open_brackets: list[str] = []
    while character := (yield from source.skip_to(syntax.structure)):
        # A quote mark in the middle of a word or phrase opens nothing.
        string_may_start = source.offset == start or source.behind.rstrip()[-1:] in _BEFORE_STRING
        if syntax.calls.quote and (yield from source.take_marker(syntax.quote)):
            if string_may_start:
                yield from _pass_quoted(cursor)
        elif character in "\"'":
            if string_may_start:
                yield from _pass_string(source, character)
            else:
                source.position += 1
        elif character in "<`" or (yield from source.at(syntax.closer_markers)):  # noqa: SIM114
            break
        elif (yield from source.at(cursor.lexicon.results)):
            break
        elif character in _OPENERS:
            if len(open_brackets) == 1 and open_brackets[0] != _OPENERS[character] and not syntax.calls.quote:
                break
            source.position += 1
            if open_brackets and (character != ")" or open_brackets[-1] == "("):
                open_brackets.pop()
        else:
            source.position += 1
            if character in "{[(":
                open_brackets.append(character)
        if not open_brackets:
            break
    return source.since(start), "".join(open_brackets)


def _pass_quoted(cursor: Cursor) -> Reads[None]:
    closer = yield from cursor.source.find(cursor.syntax.quote)
    if not closer:
        raise Unreadable
    cursor.source.position += len(closer)


def _pass_string(source: Source, character: str) -> Reads[None]:
    is_triple = (yield from source.peek(2)) == character * 2 and (yield from source.peek(3)) == character * 3
    mark = character * 3 if is_triple else character
    needed = 2 if mark == "'" else len(mark)  # one more character tells a closer from an apostrophe
    source.position += len(mark)
    while True:
        quote = _MAY_CLOSE[character].regex.search(source.text, source.position)
        if quote and source.text[quote.start() - 1] != "\\":  # far quicker than reading each escape on the way
            source.position = quote.start()
        body = STRING_BODIES[mark].match(source.text, source.position)
        source.position = body.end() if body else source.position
        rest = source.text[source.position : source.position + needed]
        if rest.startswith(mark) and (len(rest) == needed or source.ended):
            source.position += len(mark)
            return
        if not (yield from source.more(None if rest.startswith(character) else _MAY_CLOSE[character])):
            source.position = len(source.text)
            raise Unreadable


def take_arguments(cursor: Cursor, name: str) -> Reads[dict[str, Any]]:
    """Read a literal that holds a call's arguments."""
    text, unclosed = yield from take_literal(cursor)
    if unclosed:
        raise Unreadable
    calls = cursor.syntax.calls
    value, is_json = decode(text, calls.quote, keywords=True)
    if not is_json and calls.body not in ("python", "literal"):
        cursor.repaired = True
    if calls.quote:
        value = with_bare_typed(cursor.unpacked(name, value), cursor.tools.schema(name))
    return as_arguments(value, cursor)


def as_arguments(value: Any, cursor: Cursor) -> dict[str, Any]:
    cursor.repaired |= type(value) is str
    return arguments_in(value)


def refuse_spilled_members(cursor: Cursor) -> Reads[None]:
    """Pass surplus closing braces. More members after them mean that the arguments were closed too early."""
    source = cursor.source
    mark = source.offset
    while (character := (yield from source.skip_near())) == "}":
        source.position += 1
        cursor.repaired = True
        mark = source.offset
    if character == ",":
        source.position += 1
        character = yield from source.skip_near()
        if character in ('"', "'"):
            raise Unreadable
    source.rewind(mark)
