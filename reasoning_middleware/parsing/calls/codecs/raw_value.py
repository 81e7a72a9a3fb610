"""Where a raw value ends.

Raw text has no escapes, so a marker in it may be data. Tags that open and close within the value pair off. A closer
that pairs with none ends the value *surely* if the next argument or the end of the turn follows it. Otherwise it is
only the *likely* end, which stands if no later closer claims the value. If two readings remain, there is no call.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...scan.markers import WINDOW
from ...scan.source import AFTER_MENTION, QUOTE_MARKS, Reads
from ..cursor import Closers, Cursor, Follower, Place
from ..patience import MARKER
from ..values import Ambiguous, Unreadable
from .keys import Keys, key_of

_LAST_CLOSING_TAG = re.compile(r"</([^<>\n]*)>?\Z")
_SHORTEST_PIECE = 5
_SCALAR = re.compile(r"\s*[\w.+-]+\s*")
_END_OF_TAG = re.compile("[<>]")


@dataclass
class _End:
    """A place at which the value may end, and what follows it."""

    value_end: int
    markup_end: int
    """The same as `value_end` if the value's closer is missing."""
    next_tag: re.Match[str] | None = None
    closers: Closers = Closers.NONE
    follower: Follower = Follower.TEXT
    is_unpaired: bool = False
    """The closer pairs with no tag within the value."""
    is_doubtful: bool = False
    """The text reads as well with the value ending later."""

    @property
    def ends_call(self) -> bool:
        return self.closers is not Closers.NONE


class RawValue:
    def __init__(self, cursor: Cursor, tag: re.Match[str], keys: Keys, may_be_text: bool) -> None:
        self._cursor = cursor
        self._source = cursor.source
        self._syntax = cursor.syntax
        self._tag = tag
        self._tag_marker = self._syntax.value_markers.at(tag[0], 0)
        self._keys = keys
        self._may_be_text = may_be_text
        self._start = cursor.source.offset
        self.has_stray_closer = False
        self._likely: _End | None = None
        self._open_tags = 0
        self._has_tag = False
        self._lacking_tag: int | None = None
        """Where the tag of an argument that the call lacks stands. The value's closer may be missing before it."""
        self._lacking_tag_is_first = False
        self._quotes_call = False
        self._opener_after_likely = False
        self._call_after_likely = False
        self._is_between_calls = False
        """If the likely end is the true one, no call is open here, so no tag belongs here."""
        self._markers_after_likely = 0

    def read(self) -> Reads[str]:
        source = self._source
        markers = self._cursor.lexicon.in_raw_value(self._syntax)
        while marker := (yield from source.find(markers)):
            self._markers_after_likely += self._likely is not None
            if end := (yield from self._pass(marker)):
                return self._stop_at(end)
        likely = self._likely
        if not likely:
            raise Unreadable
        is_closed = likely.closers is Closers.ALL and likely.markup_end > likely.value_end
        if not (source.stopped or is_closed or self._call_after_likely):
            raise Unreadable
        self._cursor.patience.rest_is_balanced |= self._call_after_likely
        source.starved = False
        return self._stop_at(likely)

    def _pass(self, marker: str) -> Reads[_End | None]:
        """Pass a marker, and return the value's end if the marker settles it."""
        source, syntax = self._source, self._syntax
        at = source.offset
        is_mentioned = source.after_word or source.previous == "`"
        end = None
        if marker in syntax.argument.leads or marker in syntax.element_openers:
            yield from self._pass_tag(marker, is_mentioned)
            return None
        if marker in syntax.value_closers:
            here = yield from self._look_past(at + len(marker))
            end = self._at_paired_closer(here) if self._open_tags else self._at_own_closer(marker, here, is_mentioned)
        elif marker in syntax.tag_middle:
            self._refuse_torn_tag(is_mentioned)
        elif marker in syntax.closer_markers:
            end = None if is_mentioned else (yield from self._at_call_closer())
        elif marker in self._cursor.lexicon.results:
            end = self._likely if self._likely and self._likely.ends_call and not is_mentioned else None
        else:
            end = yield from self._at_call_opener(marker, is_mentioned)
        source.move_to(at + len(marker))
        return end

    def _look_past(self, markup_end: int) -> Reads[_End]:
        source = self._source
        end = _End(source.offset, markup_end)
        source.move_to(markup_end)
        yield from source.skip_near()
        end.next_tag = yield from source.take(self._syntax.argument)
        if not end.next_tag:
            end.closers = yield from self._cursor.take_closers()
            end.follower = yield from self._cursor.follower()
        return end

    # Tags within the value

    def _pass_tag(self, marker: str, is_mentioned: bool) -> Reads[None]:
        source = self._source
        at = source.offset
        may_be_argument = not (is_mentioned or source.previous in QUOTE_MARKS)
        tag = yield from source.take(self._syntax.argument)
        if tag:
            opens = not tag[0].endswith("/>")
        else:
            source.advance(len(marker))
            opens = yield from self._is_other_element(marker)
        if not opens:
            return
        if tag and may_be_argument and self._lacking_tag is None and self._is_expected(tag):
            self._lacking_tag, self._lacking_tag_is_first = at, not self._has_tag
        self._open_tags += 1
        self._has_tag = True

    def _is_other_element(self, marker: str) -> Reads[bool]:
        """Whether an element of the same name begins here, such as `<parameter id="a">`, which has the same closer."""
        source = self._source
        if not marker[-1].isalnum() or (yield from source.peek()) not in (" ", "\n", ">"):
            return False
        with source.lookahead():
            return (yield from source.skip_near(_END_OF_TAG)) == ">" and source.previous != "/"

    def _is_expected(self, tag: re.Match[str] | None) -> bool:
        return tag is not None and self._keys.expects(key_of(tag, self._syntax))

    def _is_spelled_alike(self, tag: re.Match[str]) -> bool:
        return self._syntax.value_markers.at(tag[0], 0) == self._tag_marker

    def _refuse_torn_tag(self, is_mentioned: bool) -> None:
        """The middle of a tag with no start shows that an argument is damaged."""
        lacks_value_opener = self._tag[0].endswith(self._syntax.tag_middle[0])
        if not (self._is_between_calls or self._call_after_likely) and (lacks_value_opener or not is_mentioned):
            raise Ambiguous

    # Closers

    def _at_paired_closer(self, end: _End) -> _End | None:
        """It is the value's own after all if the tag that it pairs with was never closed."""
        self._open_tags -= 1
        likely = self._likely
        if self._is_between_calls:
            raise Ambiguous
        if likely:
            return likely if end.follower is Follower.END and not self._call_after_likely else None
        if self._quotes_call or not (end.next_tag or end.ends_call):
            return None
        if self._lacking_tag is None:
            end.is_doubtful = end.next_tag is not None and not self._is_expected(end.next_tag)
        else:
            end.value_end = end.markup_end = self._lacking_tag
            end.is_doubtful = not self._lacking_tag_is_first
        return self._note_likely(end)

    def _at_own_closer(self, marker: str, end: _End, is_mentioned: bool) -> _End | None:
        if is_mentioned and not (end.next_tag or end.ends_call):
            return None
        end.is_unpaired = True
        if self._likely:
            self._overrule(self._likely, end)
        if end.next_tag:
            if self._is_expected(end.next_tag):
                return end
            if not (self._is_spelled_alike(end.next_tag) and (self._tag_marker, marker) in self._syntax.value_pairs):
                raise Ambiguous
            return self._note_likely(end) if is_mentioned else end
        is_scalar = not (self._may_be_text or self._likely) and _SCALAR.fullmatch(self._text_until(end.value_end))
        return end if is_scalar else self._note_likely(end)

    def _overrule(self, likely: _End, end: _End) -> None:
        """A later closer claims the value, so the likely end was data, unless it shows damage."""
        tag = likely.next_tag
        took_in_argument = tag and self._is_spelled_alike(tag) and self._keys.lacks(key_of(tag, self._syntax))
        if self._opener_after_likely or took_in_argument:
            raise Ambiguous
        self._markers_after_likely = 0
        if not likely.is_unpaired:
            return
        between = self._source.between(likely.markup_end, end.value_end).lstrip()
        if self._keys.are_named_in(between[:WINDOW].partition("\n")[0]):  # an argument that lost its tag
            raise Ambiguous
        if between or not (value := self._text_until(likely.value_end)).strip():
            self.has_stray_closer = True
        elif self.has_stray_closer:  # closers are data in this value, so a second one need not be a slip
            raise Ambiguous
        elif self._syntax.framed_values and value.endswith("\n") and "\n" not in value.strip("\r\n"):
            end.value_end = likely.value_end  # models double the closer after a short value
            self._cursor.is_repaired = True
        else:
            raise Ambiguous

    def _at_call_closer(self) -> Reads[_End | None]:
        """The call's closers end a value that lost its own, if nothing else in it is markup."""
        source, syntax = self._source, self._syntax
        if self._likely:
            self._is_between_calls |= not self._open_tags
            return None
        if self._quotes_call or (self._has_tag and not self._lacking_tag_is_first):
            return None
        stands_apart = source.at_line_start and bool(syntax.tail and syntax.close)
        value_end = source.offset if self._lacking_tag is None else self._lacking_tag
        end = _End(value_end, value_end, closers=(yield from self._cursor.take_closers()))
        if end.closers is not Closers.ALL:
            return None
        end.follower = yield from self._cursor.follower()
        return self._note_likely(end) if stands_apart or end.follower is not Follower.TEXT else None

    def _note_likely(self, end: _End) -> _End | None:
        """Take this for the likely end. It is sure if the turn ends there, or if waiting would hold up the answer."""
        self._likely = end
        self._is_between_calls = end.ends_call or end.follower is Follower.MARKUP
        is_rehearsed = self._cursor.place is Place.REASONING and (end.ends_call or end.follower is Follower.MARKUP)
        return end if end.follower is Follower.END or is_rehearsed else None

    # Other calls

    def _at_call_opener(self, marker: str, is_mentioned: bool) -> Reads[_End | None]:
        """Before the likely end this is a call that the value quotes. After it, it is the reply's next call."""
        cursor, likely = self._cursor, self._likely
        is_call = yield from cursor.at_next_call()
        if is_mentioned and not is_call and (yield from self._source.peek_after(marker)) in AFTER_MENTION | QUOTE_MARKS:
            return None
        if not likely:
            self._quotes_call = True
            return None
        self._opener_after_likely = True
        if not is_call:
            return None
        follows_closed_call = likely.is_unpaired and likely.ends_call and likely.follower is Follower.MARKUP
        if follows_closed_call or cursor.patience.rest_is_balanced:
            return likely
        if not self._call_after_likely:
            self._call_after_likely, self._open_tags = True, 0
        self._is_between_calls = False
        return None

    # The result

    def _text_until(self, offset: int) -> str:
        return self._source.between(self._start, offset)

    def _stop_at(self, end: _End) -> str:
        patience = self._cursor.patience
        patience.use(MARKER * self._markers_after_likely, self._start)
        if end.is_doubtful or patience.is_spent:
            raise Ambiguous
        raw = self._text_until(end.value_end)
        self._source.move_to(end.markup_end)
        if end.value_end == end.markup_end:
            if not raw.strip() or self._ends_in_damaged_closer(raw.rstrip()):
                raise Unreadable
            self._cursor.supply_missing()
        return raw

    def _ends_in_damaged_closer(self, raw: str) -> bool:
        """Whether the closer is not missing, but wrong or torn."""
        wrong = _LAST_CLOSING_TAG.search(raw[-WINDOW:])
        if wrong and not (wrong[1] and f"<{wrong[1]}" in raw):
            return True
        closer = self._syntax.value_close.leads[0]
        lengths = range(_SHORTEST_PIECE, len(closer))
        return raw.endswith((*(closer[:length] for length in lengths), *(closer[-length:] for length in lengths)))
