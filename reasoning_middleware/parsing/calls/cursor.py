"""What every codec works with: the source, one dialect's syntax, and what is known of the call so far."""

from __future__ import annotations

from enum import Enum
from functools import cached_property

from ...schema import Toolbox
from ..scan.lexicon import Lexicon
from ..scan.markers import Markers
from ..scan.source import Reads, Source
from ..scan.templates import Pattern
from .patience import MARKER, Patience
from .syntax import Syntax
from .values import Ambiguous, Unreadable

_FENCE_OPEN = Pattern(f"```{language}" for language in ("json", "python", "xml", "tool_code", "tool_call", ""))
_FENCE_CLOSE = Pattern(["```"])
_CLOSING_TAG = Pattern(["</{name}>"])
_MOST_STRAY_CLOSERS = 4
_MOST_PASSED_CLOSERS = 16


class Place(Enum):
    """Where a call stands."""

    ANSWER = 1
    REASONING = 2
    """It may be a rehearsal, and must not hold up the answer after it."""
    QUOTATION = 3
    """It is read only to learn where it ends."""
    BARE = 4
    """It is the whole answer, in no envelope, and must leave no doubt."""


class Closers(Enum):
    """How many of a call's closers stand at its end."""

    NONE = 0
    SOME = 1
    ALL = 2


class Follower(Enum):
    """What comes after a call's closers."""

    END = 1
    """The end of the turn."""
    CUT = 2
    MARKUP = 3
    """A marker that cannot be part of this call, such as the next call's."""
    TEXT = 4


class Cursor:
    def __init__(
        self, source: Source, syntax: Syntax, tools: Toolbox, lexicon: Lexicon, place: Place, patience: Patience
    ) -> None:
        self.source = source
        self.syntax = syntax
        self.tools = tools
        self.place = place
        self.patience = patience
        self._lexicon = lexicon
        self.in_sentence = source.in_sentence
        """A sentence leads up to the opener, so it may only be talking about calls."""
        self.after_backtick = source.previous == "`"
        self.is_opened = False
        """An opener was passed, and not only a head."""
        self.name_is_doubtful = False
        """Any word may stand where the name does, so only an argument's tag shows that this is a call."""
        self.is_repaired = False
        self.is_fenced = False
        self.lacks_closer = False
        self.noise = ""
        """Prose that stood between the call's markers."""

    @cached_property
    def lexicon(self) -> Lexicon:
        return self._lexicon.with_own(self.syntax.dialect)

    @property
    def is_own_dialect(self) -> bool:
        return self.syntax.dialect in self._lexicon.own

    @property
    def needs_offered_name(self) -> bool:
        return self.place is Place.BARE or (self.in_sentence and self.place is not Place.QUOTATION)

    def supply_missing(self) -> None:
        """Note a repair of markup that is missing. In a reply that was cut, it was only not yet written."""
        if self.source.was_cut:
            raise Unreadable
        self.is_repaired = True

    def take_next(self, pattern: Pattern) -> Reads[bool]:
        """Pass whitespace and the pattern, or nothing."""
        if not pattern:
            return False
        mark = self.source.offset
        if (yield from self.source.skip_near()) and (yield from self.source.take(pattern)):
            return True
        self.source.move_to(mark)
        return False

    def open_fence(self) -> Reads[None]:
        if (yield from self.source.skip_near()) == "`" and (yield from self.source.take(_FENCE_OPEN)):
            self.is_fenced = self.is_repaired = True

    def close_fence(self) -> Reads[bool]:
        return self.is_fenced and (yield from self.take_next(_FENCE_CLOSE))

    def skip_noise(self) -> Reads[str]:
        """Pass a little prose that stands between markers, and return it."""
        mark = self.source.offset
        yield from self.source.skip_near(self.syntax.end_of_noise)
        return self.source.since(mark).strip()

    def take_closers(self) -> Reads[Closers]:
        """Pass the call's own closers. A section's closer in their place counts for some, and is not passed."""
        taken = []
        for part in filter(None, (self.syntax.tail, self.syntax.close)):
            yield from self.close_fence()
            taken.append((yield from self.take_next(part)) or (yield from self.take_cut_closer()))
        if not taken:
            return Closers.NONE
        if not taken[-1] and (any(taken) or not self.syntax.argument):
            taken[-1] = yield from self._take_closer_after_strays()
        if all(taken):
            return Closers.ALL
        is_section_over = any(taken) or (yield from self.source.next_is(self.syntax.closer_markers))
        return Closers.SOME if is_section_over else Closers.NONE

    def _take_closer_after_strays(self) -> Reads[bool]:
        """Models repeat closing tags, and invent others."""
        mark = self.source.offset
        for _ in range(_MOST_STRAY_CLOSERS):
            is_value_closer = yield from self.source.next_is(self.syntax.value_closers)
            if is_value_closer or not (yield from self.take_next(_CLOSING_TAG)):
                break
            if (yield from self.take_next(self.syntax.close or self.syntax.tail)):
                self.is_repaired = True
                return True
        self.source.move_to(mark)
        return False

    def take_cut_closer(self) -> Reads[bool]:
        """Pass the start of a closer with which the model ends its turn."""
        source = self.source
        mark = source.offset
        if (yield from source.skip_near()):
            yield from source.at(self.syntax.closer_markers)  # waits while it may be the start of one
            is_last = source.stopped and len(source.text) - source.position < self.syntax.closer_markers.width
            if is_last and source.starved and self.syntax.is_cut_closer(source.take_arrived()):
                self.is_repaired = True
                return True
        source.move_to(mark)
        return False

    def follower(self) -> Reads[Follower]:
        """Look past any further closers and stop tokens, without moving."""
        source, lexicon = self.source, self.lexicon
        with source.lookahead():
            for _ in range(_MOST_PASSED_CLOSERS):
                if not (yield from source.skip_space()):
                    return Follower.END if source.stopped else Follower.CUT
                if (yield from source.at(lexicon.results)):
                    return Follower.END
                if (yield from source.take_marker(self.syntax.closer_markers)):
                    continue
                boundary = yield from source.take_marker(lexicon.boundaries)
                if boundary and boundary not in lexicon.stops:
                    return Follower.MARKUP
                if not (boundary or (yield from self.take_cut_closer())):
                    break
        return Follower.TEXT

    def refuse_leftovers(self, leftovers: Markers) -> Reads[None]:
        """Look through any text after the call for markers that show that a raw value went on past its seeming end."""
        source = self.source
        if self.place is Place.REASONING:
            return
        markers = self.lexicon.call_starts_and(leftovers.all | self.syntax.closer_markers.all)
        with source.lookahead():
            while marker := (yield from source.find(markers)):
                if marker in self.lexicon.results or (yield from self.at_next_call()):
                    break
                if marker in leftovers:
                    raise Ambiguous
                self.patience.use(MARKER, source.offset)
                source.advance(len(marker))
        yield from self.refuse_end_after_result(leftovers)

    def refuse_end_after_result(self, value_closers: Markers) -> Reads[None]:
        """A result's marker was data in a raw value if a value and a call close after it, before the next call."""
        source = self.source
        if self.place is Place.REASONING or not self.syntax.closers:
            return
        awaited = [self.lexicon.results, value_closers, self.syntax.closer_markers]
        markers = self.lexicon.call_starts_and(value_closers.all | self.syntax.closer_markers.all)
        with source.lookahead():
            while awaited and (marker := (yield from source.find(markers))) and not (yield from self.at_next_call()):
                awaited = awaited[1:] if marker in awaited[0] else awaited
                source.advance(len(marker))
            end = source.offset
        source.starved = False
        if not awaited:
            source.move_to(end)  # or the rest of the value would be dropped as an invented result
            raise Ambiguous

    def at_next_call(self) -> Reads[bool]:
        """Whether a head of this dialect's, perhaps after its openers, and the start of a body stand here."""
        source, syntax = self.source, self.syntax
        with source.lookahead():
            yield from self.take_next(syntax.section_open)
            yield from self.take_next(syntax.open)
            if not (yield from self.take_next(syntax.head)):
                return False
            if (yield from source.skip_near()) in ("{", "("):
                return True
            marker = yield from source.at(syntax.value_markers)
            return bool(marker) and marker not in syntax.triggers and marker not in syntax.value_closers
