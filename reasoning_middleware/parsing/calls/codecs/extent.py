"""Where a JSON, Python or Gemma literal ends. Markers inside its strings are data."""

from __future__ import annotations

import re

from ...scan.markers import Wake
from ...scan.source import Reads, Source
from ..cursor import Cursor
from ..literals import STRING_BODIES, json_length
from ..values import Unreadable

_SHORT_CALL = 4096
_OPENERS = {"}": "{", "]": "[", ")": "("}
_BEFORE_STRING = frozenset(("", *"{[(,:="))
# A quote mark that is plainly escaped cannot end a string, so it need not wake the reader.
_MAY_CLOSE = {mark: Wake(re.compile(rf"{mark}(?<![^\\]\\{mark})"), rare_start=mark) for mark in "\"'"}


def take_literal(cursor: Cursor) -> Reads[tuple[str, str]]:
    """Pass the literal that starts here. Returns its text, and the brackets still open if something stopped it."""
    source, syntax = cursor.source, cursor.syntax
    start = source.offset
    if plain := _short_plain_json(cursor):
        source.advance(len(plain))
        return plain, ""
    open_brackets: list[str] = []
    while character := (yield from source.skip_to(syntax.structure.regex)):
        if character in "\"'" or (syntax.calls.quote and (yield from source.at(syntax.quote))):
            yield from _pass_string(cursor, character, is_first=source.offset == start)
        elif (yield from _is_past_literal(cursor, character, open_brackets)):
            break
        else:
            source.advance(1)
            if character in "{[(":
                open_brackets.append(character)
            elif character in _OPENERS and open_brackets and (character != ")" or open_brackets[-1] == "("):
                open_brackets.pop()
        if not open_brackets:
            break
    return source.since(start), "".join(open_brackets)


def _short_plain_json(cursor: Cursor) -> str:
    """Nearly every call in a whole reply is such, and the standard decoder finds its end far sooner."""
    source = cursor.source
    ahead = source.text[source.position : source.position + _SHORT_CALL]
    literal = ahead[: json_length(ahead)] if ahead.startswith("{") else ""
    return "" if cursor.syntax.any_closer.search(literal) else literal


def _is_past_literal(cursor: Cursor, character: str, open_brackets: list[str]) -> Reads[bool]:
    """Whether this character, outside any string, shows that the literal was left unfinished."""
    source, syntax = cursor.source, cursor.syntax
    strings_may_be_bare = bool(syntax.calls.quote)
    if character in "<`":
        return True
    if character == ".":
        ends_sentence = source.previous.isalpha() and (yield from source.peek_after(".")).isspace()
        return ends_sentence and not strings_may_be_bare
    if (yield from source.at(syntax.closer_markers)) or (yield from source.at(cursor.lexicon.results)):
        return True
    closes_something_else = character in _OPENERS and len(open_brackets) == 1 and open_brackets != [_OPENERS[character]]
    return closes_something_else and not strings_may_be_bare


def _pass_string(cursor: Cursor, character: str, is_first: bool) -> Reads[None]:
    source, marks = cursor.source, cursor.syntax.quote
    # A quote mark in the middle of a word or phrase opens nothing.
    opens_string = is_first or source.behind.rstrip()[-1:] in _BEFORE_STRING
    if marks.all and (yield from source.take_marker(marks)):
        if opens_string and not ((yield from source.find(marks)) and (yield from source.take_marker(marks))):
            raise Unreadable
    elif opens_string:
        yield from _pass_escaped_string(source, character)
    else:
        source.advance(1)


def _pass_escaped_string(source: Source, character: str) -> Reads[None]:
    is_triple = (yield from source.peek(2)) == character * 2 and (yield from source.peek(3)) == character * 3
    mark = character * 3 if is_triple else character
    needed = 2 if mark == "'" else len(mark)  # one more character tells a closer from an apostrophe
    source.advance(len(mark))
    while True:
        quote = _MAY_CLOSE[character].regex.search(source.text, source.position)
        if quote and source.text[quote.start() - 1] != "\\":  # far quicker than reading each escape on the way
            source.advance(quote.start() - source.position)
        if body := STRING_BODIES[mark].match(source.text, source.position):
            source.advance(body.end() - source.position)
        rest = source.text[source.position : source.position + needed]
        if rest.startswith(mark) and (len(rest) == needed or source.ended):
            source.advance(len(mark))
            return
        if not (yield from source.more(None if rest.startswith(character) else _MAY_CLOSE[character])):
            source.take_arrived()
            raise Unreadable
