"""Where a broken call ends. A call that is quoted in one of its values must not be taken for a real one."""

from __future__ import annotations

import re

from ..scan.source import Reads
from .cursor import Cursor

_ESCAPE = re.compile(r"\\.", re.DOTALL)
_CLOSED_STRING = re.compile(r'"[^"]*"')
_END_OF_VALUE = re.compile(r"""["'}\])>`\d]\s*\Z""")
_NAME_BEFORE_BODY = re.compile(r"[^A-Za-z0-9_.:/-]")
_LITERAL_START = re.compile("[{(]")
_NOT_BLANK = re.compile(r"[^ \t]")


def is_garbled_call(cursor: Cursor, opener: str) -> Reads[bool]:
    """Whether something like a body follows this opener, though no dialect can read it."""
    source = cursor.source
    with source.lookahead():
        source.advance(len(opener))
        if (yield from source.skip_near(_NOT_BLANK)) in ("\r", "\n", ""):
            return True
        return (yield from source.skip_near(_NAME_BEFORE_BODY)) in tuple("<{[(=\r\n")


def has_turned_to_prose(cursor: Cursor, start: int) -> Reads[bool]:
    """Whether a call that a sentence began was left, with no string open, at a full stop or a closing backtick."""
    written = cursor.source.since(start)
    stands_apart = not written.rpartition('"')[2][:1].isalnum() or '"' not in written
    is_in_prose = cursor.in_sentence or cursor.after_backtick
    if not (is_in_prose and stands_apart) or _has_open_string(cursor, written):
        return False
    return (yield from cursor.source.peek()) in (".", "`")


def pass_broken_call(cursor: Cursor, start: int) -> Reads[bool]:
    """Pass what remains of a broken call, and say whether its end is plain. If not, the rest of the turn is passed."""
    source, lexicon, closers = cursor.source, cursor.lexicon, cursor.syntax.last_closers
    if (yield from source.next_is(lexicon.results)):
        return True
    closer = next((closer for closer in closers.all if source.behind.endswith(closer)), "")
    if not closer:
        found = yield from source.find(lexicon.call_starts_and(closers.all))
        closer = found if found and found in closers else ""
        source.advance(len(closer))
    if _leaves_nothing_open(cursor, source.since(start).removesuffix(closer), is_closed=bool(closer)):
        return True
    yield from pass_rest_of_turn(cursor)
    return False


def pass_rest_of_turn(cursor: Cursor) -> Reads[None]:
    """Pass all text up to a result that the model invents directly after a call."""
    source = cursor.source
    while marker := (yield from source.find(cursor.lexicon.results)):
        if source.behind.rstrip().endswith((*cursor.syntax.closers, "}", "]")):
            return
        source.advance(len(marker))


def _leaves_nothing_open(cursor: Cursor, written: str, is_closed: bool) -> bool:
    lexicon = cursor.lexicon
    literal = _LITERAL_START.search(written)
    if literal and lexicon.call_starts.find(written, literal.end(), ended=True)[1]:
        return False
    markers, _ = lexicon.call_starts_and(lexicon.value_openers | lexicon.value_closers).split(written)
    opened = sum(marker in lexicon.value_openers for marker in markers)
    if opened:
        closed = sum(marker in lexicon.value_closers for marker in markers)
        first_value = next(at for at, marker in enumerate(markers) if marker in lexicon.value_openers)
        quotes_call = any(marker in lexicon.call_starts for marker in markers[first_value:])
        return is_closed and opened <= closed and not quotes_call
    if not any(mark in written for mark in ('"', "'", *cursor.syntax.quote.all)):
        return True
    is_balanced = written.count("{") + written.count("(") <= written.count("}") + written.count(")")
    ends_like_literal = _END_OF_VALUE.search(written[-64:]) is not None
    # Where strings are raw, the closer may be data.
    is_over = is_balanced or (is_closed and not cursor.syntax.calls.quote)
    return is_over and ends_like_literal and not _has_open_string(cursor, written)


def _has_open_string(cursor: Cursor, written: str) -> bool:
    if any(written.count(mark) % 2 for mark in cursor.syntax.quote.all):
        return True
    outside = _CLOSED_STRING.sub("", _ESCAPE.sub("", written))
    return '"' in outside or outside.count("'") % 2 == 1
