"""Reading one envelope of calls, from its opener to its closer, in whichever dialect fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from ...schema import Toolbox
from ..scan.lexicon import Lexicon
from ..scan.markers import WINDOW, Markers
from ..scan.source import QUOTE_MARKS, Reads, Source, TooLarge
from .codecs.cursor import Cursor
from .codecs.literal import refuse_spilled_members, take_arguments
from .codecs.nested import read_elements
from .codecs.sequence import read_sequence
from .codecs.tags import read_tags
from .syntax import Syntax
from .values import TooDeep, Unreadable

LARGEST_CALL = 16 << 20

Read = Callable[["Envelope"], Reads[None]]


@dataclass
class Outcome:
    """What came of one envelope."""

    syntax: Syntax
    calls: list[tuple[str, str]] = field(default_factory=list)
    """The name and JSON arguments of each whole call."""
    raw: str = ""
    """All the text that was read."""
    repair: str = ""
    """What to show of a repair, if there was one."""
    rest: str = ""
    """The end of `raw`, which gave no call."""
    problem: str = ""
    """The kind of diagnostic for `rest`."""
    opened_section: bool = False
    lacks_closer: bool = False
    has_no_end: bool = False
    """It was too large to hold, so nothing was read and nobody knows where it ends."""


class Envelope(Cursor):
    opened_section = False
    lacks_closer = False
    _in_sentence = _opened_call = False

    def read(self, allow_noise: bool = False) -> Reads[None]:
        source, syntax = self.source, self.syntax
        start = source.offset
        self._in_sentence = source.after_word
        # After a sentence has ended, noise may still stand between a section's opener and a call's.
        is_doubtful = allow_noise and _may_be_prose(source)
        if is_doubtful and not source.behind.endswith((". ", "! ", "? ")):
            raise Unreadable
        opened_until, sections = start, 0
        while source.offset - start <= WINDOW:  # hosts repeat openers
            if (yield from self.take_next(syntax.section_open)):
                sections += 1
            elif (yield from self.take_next(syntax.open)):
                self._opened_call = True
            elif not allow_noise or self.noise or opened_until == start:
                break
            else:
                self.noise = yield from self.skip_noise()
                if not self.noise or (is_doubtful and self._opened_call):
                    raise Unreadable
                self.fenced = "```" in self.noise
                continue
            opened_until = source.offset
        self.opened_section = sections > 0
        yield from self.open_fence()
        yield from source.skip_near()
        if source.offset - opened_until > WINDOW or (is_doubtful and not (sections == 1 and self._opened_call)):
            raise Unreadable
        if syntax.head:
            yield from self._read_headed(start, opened=opened_until > start)
        else:
            listed = yield from read_sequence(self, python=syntax.calls.body == "python")
            yield from self._read_closers(needed=not listed)

    def read_body(self, name: str, doubtful: bool = False) -> Reads[None]:
        """Read what follows the name. If it is `doubtful` that this is a name, only an argument's tag settles it."""
        source, syntax = self.source, self.syntax
        yield from self.open_fence()
        character = yield from source.skip_near()
        start = source.offset
        has_tags = bool(syntax.argument) and (yield from source.take(syntax.argument)) is not None
        source.rewind(start)
        if doubtful and not has_tags:
            raise Unreadable
        if character in ("{", "(") or (character == '"' and syntax.calls.body == "named-json"):
            self.begun = True
            self.add(name, (yield from take_arguments(self, name)))
            yield from refuse_spilled_members(self)
            yield from self._read_closers()
        elif syntax.argument:
            if not (has_tags or (yield from self._at_tag())):
                raise Unreadable
            self.begun = True
            read = read_elements if syntax.calls.body == "xml" else read_tags
            self.add(name, (yield from read(self, self.tools.schema(name))))
        elif (yield from source.at(self.lexicon.trailers)):
            self.begun = True
            self.add(name, {})
            yield from self._read_closers()
        else:
            raise Unreadable

    def _at_closer(self) -> Reads[bool]:
        mark = self.source.offset
        found, _ = yield from self.take_closers()
        self.source.rewind(mark)
        return found

    def _at_tag(self) -> Reads[bool]:
        """Whether a closer stands here or, after a marked head, a little noise and then a tag."""
        source, syntax = self.source, self.syntax
        start = source.offset
        if syntax.head.leads and source.at_line_start:
            yield from self.skip_noise()
        marker = yield from source.at(syntax.value_markers)
        source.rewind(start)
        return bool(marker) and marker not in syntax.triggers

    def _read_headed(self, start: int, opened: bool) -> Reads[None]:
        source, syntax = self.source, self.syntax
        mark = source.offset
        for template in syntax.head.templates:
            source.rewind(mark)
            head = yield from source.take_template(template)
            if not head or (template == "{name}" and syntax.open and not self._opened_call):
                continue
            name = self.tools.offered_name(head["name"])
            if head[0].endswith("/>"):
                self.add(name, {})
                yield from self.take_next(syntax.close)
                return
            # Any word fits a head that has no marker of its own, as in "between <tool_call> and </tool_call>".
            unmarked = template == "{name}" or (not opened and template[0].isalnum())
            is_tight = not (self.noise or self._in_sentence or " " in source.since(start))
            native = opened and is_tight and syntax.dialect in self.lexicon.own
            if self._in_sentence and not opened and (yield from self._at_closer()):
                raise Unreadable  # as in "write <function=f></function> to call it"
            try:
                yield from self.read_body(name, doubtful=unmarked and not native and name not in self.tools)
                return
            except Unreadable:
                if self.begun:
                    raise
        raise Unreadable

    def _read_closers(self, needed: bool = True) -> Reads[None]:
        found, complete = yield from self.take_closers()
        if not (self.syntax.tail or self.syntax.close):
            yield from self.close_fence()
        if self.noise and not found:
            # After prose, only a closer shows that this was a call and not talk of one.
            mark = self.source.offset
            yield from self.skip_noise()
            if not (yield from self.source.at(self.syntax.closer_markers)):
                self.whole_calls = 0
                raise Unreadable
            self.source.rewind(mark)
        if not complete:
            self.lacks_closer = True
            if needed:
                self.repair()


def _may_be_prose(source: Source) -> bool:
    """Whether the opener that stands here is an ordinary word, or is led up to by a sentence."""
    is_word = source.text[source.position : source.position + 1].isalnum()
    return is_word or source.after_word or source.previous in QUOTE_MARKS


def attempts_at(trigger: str, lexicon: Lexicon) -> list[tuple[Syntax, Read]]:
    """The ways to read what follows a trigger. Noise is allowed only when no dialect fits without it."""
    reads: list[Read] = [Envelope.read, partial(Envelope.read, allow_noise=True)]
    return [(syntax, read) for read in reads for syntax in lexicon.triggers[trigger]]


def read_calls(
    source: Source, tools: Toolbox, lexicon: Lexicon, attempts: Iterable[tuple[Syntax, Read]], is_draft: bool = False
) -> Reads[Outcome | None]:
    """Make each attempt until a body begins. With None, none did, and the source has not moved.

    A draft, in reasoning, is given up where it breaks: its closer may never come.
    """
    start = source.hold()
    source.limit = start + LARGEST_CALL
    outcome = cut_opening = None
    for syntax, read in attempts:
        source.starved = False
        envelope = Envelope(source, syntax, tools, lexicon.with_own(syntax.dialect))
        try:
            outcome = yield from _attempt(envelope, read, start, is_draft)
            if source.offset > source.limit:
                raise TooLarge
        except TooLarge:
            source.rewind(start)
            outcome = Outcome(syntax, problem="call_too_large", has_no_end=True)
        if outcome:
            break
        if source.starved and source.finish_reason == "length" and not envelope.noise and read is Envelope.read:
            cut_opening = syntax
        source.rewind(start)
    if not outcome and cut_opening and not _may_be_prose(source):
        source.position = len(source.text)
        outcome = Outcome(cut_opening, raw=source.since(start), rest=source.since(start), problem="call_cut_off")
    source.limit = None
    source.release(start)
    return outcome


def _attempt(envelope: Envelope, read: Read, start: int, is_draft: bool) -> Reads[Outcome | None]:
    source, problem = envelope.source, ""
    try:
        yield from read(envelope)
        envelope.confirm()
    except Unreadable as error:
        if not envelope.begun:
            return None
        if source.starved and source.finish_reason == "length":
            problem, source.position = "call_cut_off", len(source.text)
        else:
            problem = "call_too_large" if isinstance(error, TooDeep) else "call_unreadable"
            if not (is_draft or (yield from _at_result(envelope))):
                yield from pass_rest(source, envelope.syntax.last_closers)
    raw = source.since(start)
    calls = envelope.calls[: envelope.whole_calls]
    repair = (envelope.noise or raw) if calls and (envelope.repaired or envelope.noise) else ""
    rest = raw[envelope.whole_until - start :] if calls else raw
    return Outcome(envelope.syntax, calls, raw, repair, rest, problem, envelope.opened_section, envelope.lacks_closer)


def _at_result(envelope: Envelope) -> Reads[bool]:
    source = envelope.source
    mark = source.offset
    found = (yield from source.skip_near()) and (yield from source.at(envelope.lexicon.results))
    source.rewind(mark)
    return bool(found)


def pass_rest(source: Source, closers: Markers) -> Reads[None]:
    """Pass what remains of a broken call. A call that is quoted in its arguments must not be taken for a real one."""
    if closers.all and not source.behind.endswith(tuple(closers.all)) and (closer := (yield from source.find(closers))):
        source.position += len(closer)


def read_trailers(source: Source, outcome: Outcome, lexicon: Lexicon, in_section: bool) -> Reads[tuple[bool, str]]:
    """Pass the closers and stop tokens after a call. Returns whether its section is still open, and any noise."""
    syntax, noise = outcome.syntax, ""
    start = source.hold()
    cursor = Cursor(source, syntax, Toolbox(None), lexicon)
    in_section = bool(syntax.section_close) and (in_section or outcome.opened_section)
    owes_closer = outcome.lacks_closer
    while True:
        mark = source.offset
        yield from source.skip_near()
        if (yield from source.at(lexicon.results)):
            source.rewind(mark)
            break
        expects_closer = in_section or owes_closer
        at_closer = expects_closer and (yield from source.at(syntax.closer_markers))
        passed = (yield from cursor.skip_noise()) if expects_closer and not at_closer else ""
        if closer := (
            yield from source.take_marker(syntax.closer_markers if passed or at_closer else lexicon.trailers)
        ):
            in_section = in_section and closer not in syntax.section_close.leads
            owes_closer = False
            noise += passed
        elif passed and in_section and (yield from source.at(lexicon.boundaries)) in syntax.triggers:
            noise += passed
            break
        else:
            source.rewind(mark)
            break
    source.release(start)
    return in_section, noise
