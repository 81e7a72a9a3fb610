"""Reading calls from an opener on, in whichever dialect fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ...schema import Toolbox
from ..scan.lexicon import Lexicon
from ..scan.source import Reads, Source, TooLarge
from .broken import has_turned_to_prose, is_garbled_call, pass_broken_call, pass_rest_of_turn
from .checking import checked
from .cursor import Cursor, Place
from .envelope import LARGEST_CALL, Envelope, may_be_prose
from .patience import ATTEMPT, Patience
from .syntax import Syntax
from .values import Ambiguous, Call, TooDeep, Unreadable

Read = Callable[[Envelope], Reads[list[Call]]]


@dataclass
class Outcome:
    """What came of one envelope: all of its calls, or a problem. An empty section has neither."""

    syntax: Syntax
    raw: str
    """All the text that was read."""
    calls: list[tuple[str, str]] = field(default_factory=list)
    """The name and JSON arguments of each call."""
    repair: str = ""
    """What to show of a repair, if there was one."""
    problem: str = ""
    """The kind of diagnostic, if the text gave no call."""
    opens_section: bool = False
    lacks_closer: bool = False
    has_no_end: bool = False
    """Nobody knows where it ends, so `raw` is the rest of the turn. If it was too large to hold, nothing was read."""


class OpenCall(NamedTuple):
    """An envelope that is being read, with what it takes to read it again."""

    envelope: Envelope
    read: Read
    start: int
    in_section: bool


class CallReader:
    """Reads the calls of one text. Where a method returns None there was no call, and the source has not moved."""

    def __init__(
        self, source: Source, tools: Toolbox, place: Place, patience: Patience, in_section: bool = False
    ) -> None:
        self.source = source
        self.tools = tools
        self.patience = patience
        self._place = place
        self._in_section = in_section
        self.open_call: OpenCall | None = None

    def cursor(self, syntax: Syntax, lexicon: Lexicon) -> Cursor:
        return Cursor(self.source, syntax, self.tools, lexicon, self._place, self.patience)

    def read_at(self, trigger: str, lexicon: Lexicon) -> Reads[Outcome | None]:
        """Read from a trigger. Noise is allowed only when no dialect fits without it."""
        if self.patience.is_spent:
            return None
        source, syntaxes = self.source, lexicon.triggers[trigger]
        is_prose = may_be_prose(source)
        outcome = yield from self.read(((syntax, Envelope.read) for syntax in syntaxes), lexicon)
        if not outcome and not is_prose and source.starved and source.finish_reason == "length":
            return Outcome(syntaxes[0], source.take_arrived(), problem="call_cut_off")
        opened = [syntax for syntax in syntaxes if trigger in syntax.openers]
        outcome = outcome or (yield from self.read(((syntax, Envelope.read_after_noise) for syntax in opened), lexicon))
        is_telling = bool(opened) and not is_prose and trigger not in lexicon.everyday
        if not outcome and is_telling and self._place is not Place.REASONING:
            return (yield from self._read_after_opener(trigger, self.cursor(opened[0], lexicon), lexicon))
        return outcome

    def _read_after_opener(self, opener: str, cursor: Cursor, lexicon: Lexicon) -> Reads[Outcome | None]:
        """No dialect reads what follows here. It is a call with an opener of its own, a garbled one, or prose."""
        source = self.source
        with source.holding() as start:
            source.advance(len(opener))
            inner = yield from source.next_is(lexicon.call_starts)
            outcome = None
            if inner in lexicon.triggers:
                yield from source.skip_near()
                outcome = yield from self.read(((syntax, Envelope.read) for syntax in lexicon.triggers[inner]), lexicon)
            if outcome and outcome.raw:
                outcome.raw = outcome.repair = source.since(start)
                return outcome
            source.move_to(start + len(opener))
            names_tool = inner in lexicon.triggers and (yield from self._is_at_offered_head(lexicon.triggers[inner]))
            opening_length = source.offset - start if names_tool else len(opener)
            source.move_to(start)
        if names_tool or (not inner and (yield from is_garbled_call(cursor, opener))):
            return (yield from self.read_garbled(cursor, opening_length))
        return None

    def _is_at_offered_head(self, syntaxes: list[Syntax]) -> Reads[bool]:
        yield from self.source.skip_near()
        for syntax in syntaxes:
            if head := (yield from self.source.take(syntax.head)):
                return head.groupdict().get("name", "") in self.tools
        return False

    def read_addressed(self, name: str, lexicon: Lexicon) -> Reads[Outcome | None]:
        """Read the body of a message whose header names a tool."""
        by_name: Read = partial(Envelope.read_body, name=self.tools.offered_name(name))
        attempts = [(syntax, Envelope.read if syntax.head else by_name) for syntax in lexicon.framed_syntaxes]
        return (yield from self.read(attempts, lexicon))

    def read_garbled(self, cursor: Cursor, opener_length: int = 0) -> Reads[Outcome]:
        """Pass a call of which no body could be read."""
        source = self.source
        with source.holding() as start:
            source.advance(opener_length)
            source.starved = False
            has_end = yield from pass_broken_call(cursor, start)
            is_cut = source.starved and source.finish_reason == "length"
            problem = "call_cut_off" if is_cut else "call_unreadable"
            return Outcome(cursor.syntax, source.since(start), problem=problem, has_no_end=not has_end)

    def read(self, attempts: Iterable[tuple[Syntax, Read]], lexicon: Lexicon) -> Reads[Outcome | None]:
        """Make each attempt until a body begins. Afterwards `source.starved` says whether any lacked text."""
        source = self.source
        outcome, failures, starved = None, 0, False
        with source.holding() as start:
            source.limit = start + LARGEST_CALL
            for syntax, read in attempts:
                source.starved = False
                envelope = Envelope(self.cursor(syntax, lexicon), self._in_section)
                self.open_call = OpenCall(envelope, read, start, self._in_section)
                outcome = yield from self._attempt(envelope, read)
                self.open_call = None
                if outcome:
                    break
                failures, starved = failures + 1, starved or source.starved
                source.move_to(start)
            source.limit, source.starved = None, starved
        if not (outcome and outcome.calls):
            self.patience.use(ATTEMPT * (failures + bool(outcome)), start)
        return outcome

    def _attempt(self, envelope: Envelope, read: Read) -> Reads[Outcome | None]:
        source, cursor = self.source, envelope.cursor
        start = source.offset
        try:
            try:
                calls = [checked(call, cursor) for call in (yield from read(envelope))]
            except Unreadable as error:
                outcome = (yield from self._failure(cursor, start, error)) if envelope.has_begun else None
            else:
                raw = source.since(start)
                is_repaired = cursor.is_repaired or bool(cursor.noise) or not calls
                repair = (cursor.noise or raw) if is_repaired else ""
                outcome = Outcome(cursor.syntax, raw, calls, repair, "", envelope.opens_section, cursor.lacks_closer)
            if source.offset > start + LARGEST_CALL:
                raise TooLarge
        except TooLarge:
            source.move_to(start)
            return Outcome(cursor.syntax, "", problem="call_too_large", has_no_end=True)
        return outcome

    def _failure(self, cursor: Cursor, start: int, error: Unreadable) -> Reads[Outcome | None]:
        source = self.source
        problem = "call_too_large" if isinstance(error, TooDeep) else "call_unreadable"
        has_end = True
        if source.starved and source.finish_reason == "length":
            problem = "call_cut_off"
            source.take_arrived()
        elif self._place is Place.REASONING:
            pass  # a rehearsal is given up where it breaks, since its closer may never come
        elif isinstance(error, Ambiguous):
            has_end = False
            yield from pass_rest_of_turn(cursor)
        elif (yield from has_turned_to_prose(cursor, start)):
            return None
        else:
            has_end = yield from pass_broken_call(cursor, start)
        return Outcome(cursor.syntax, source.since(start), problem=problem, has_no_end=not has_end)

    def read_trailers(self, outcome: Outcome, lexicon: Lexicon) -> Reads[str]:
        """Pass the closers and stop tokens after a call, and return any noise among them."""
        source, syntax = self.source, outcome.syntax
        cursor = self.cursor(syntax, lexicon)
        self._in_section = bool(syntax.section_close) and (self._in_section or outcome.opens_section)
        owes_closer, all_noise = outcome.lacks_closer, ""
        with source.holding():
            while not (yield from self._at_result(lexicon)):
                mark = source.offset
                expects_closer = self._in_section or owes_closer
                noise, closer = yield from self._take_trailer(cursor, lexicon, expects_closer)
                if not closer:
                    is_between_calls = noise and (yield from source.at(lexicon.boundaries)) in syntax.triggers
                    if is_between_calls and self._in_section:
                        return all_noise + noise
                    source.move_to(mark)
                    break
                self._in_section &= closer not in syntax.section_close.leads
                owes_closer, all_noise = False, all_noise + noise
        return all_noise

    def _at_result(self, lexicon: Lexicon) -> Reads[bool]:
        """Some models end their turn with the marker that would begin the result."""
        source = self.source
        if (marker := (yield from source.next_is(lexicon.results))) not in lexicon.stops:
            return bool(marker)
        with source.lookahead():
            yield from source.skip_near()
            source.advance(len(marker))
            return bool((yield from source.skip_near()))

    def _take_trailer(self, cursor: Cursor, lexicon: Lexicon, expects_closer: bool) -> Reads[tuple[str, str]]:
        """The noise and the marker that stand here. Noise may stand only before a closer that is still owed."""
        source, closers = self.source, cursor.syntax.closer_markers
        yield from source.skip_near()
        if expects_closer:
            start = source.offset
            if (yield from source.take_marker(closers)) or (yield from cursor.take_cut_closer()):
                return "", source.since(start)
            if noise := (yield from cursor.skip_noise()):
                return noise, (yield from source.take_marker(closers))
        return "", (yield from source.take_marker(lexicon.trailers))
