"""The answer's text and its calls: which markers are only quoted, and what becomes of the calls that are not."""

from __future__ import annotations

import re
from functools import lru_cache

from ..dialects.sections import Region
from .calls.bare import BareReader
from .calls.cursor import Place
from .calls.patience import Patience
from .calls.reader import CallReader, Outcome
from .markdown import Prose
from .quotations import Quotations
from .reading import Reading
from .scan.markers import Markers
from .scan.source import AFTER_MENTION, QUOTE_MARKS, Flow, Reads

REACH = 8192
"""How far a mid-line block or a span of inline code may run."""
_NO_MARKERS = Markers(())


class Answer:
    """Each `read` method says whether the marker counted. If it did not, the source has not moved."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._source = reading.source
        self._emitter = reading.emitter
        self.undelivered = ""
        """The text of a call that was read and is in no event yet."""
        self.is_plain = False
        """Nothing will ask where in the text a marker stands."""
        self.restart()

    def restart(self) -> None:
        reading = self._reading
        self.prose = Prose(reading.lexicon.residue)
        self.calls = CallReader(self._source, reading.context.tools, Place.ANSWER, Patience())
        self.is_for_user = False
        """Markup has said that this is the answer proper, so JSON in it is no call."""
        self._quotations = Quotations(reading.context.tools)
        self.open_tags: set[str | Region] = set()
        """The elements that quote what they hold: code, and reasoning that is left in the answer."""
        self._no_calls_before = 0

    # Text

    def write(self, text: str) -> None:
        self._follow(text)
        self._emitter.text(text)

    def note_bypassed(self, text: str) -> None:
        self._follow(text)
        self._emitter.answer.note_bypassed(text)

    def _follow(self, text: str) -> None:
        if not self.is_plain:
            self.prose.add(text)
            self._quotations.add(text)

    def pass_verbatim(self) -> Reads[None]:
        """Pass the rest of the reply as text, with no look at it."""
        self._reading.settle()
        self._emitter.answer.keep_all_space()
        self.is_plain = True
        yield from self._reading.pass_text(_NO_MARKERS, self._emitter.text, Flow.ANSWER)

    def finish(self, stopped: bool) -> None:
        emitter = self._emitter
        self.prose.catch_up(last=True)
        emitter.finish(stopped)
        if self.calls.patience.is_spent:
            emitter.diagnose("calls_abandoned")
            emitter.diagnose("call_unreadable")
        elif stopped and (missed := self._quotations.unclosed_call(self._reading.lexicon)):
            emitter.diagnose("call_unreadable", missed)
        for marker in self.prose.residue:
            emitter.diagnose("residue", marker)

    # Where a marker stands

    def is_in_code(self) -> Reads[bool]:
        """In a fence, in inline code, or in a string of a JSON answer."""
        if self.prose.in_block:
            return True
        if not (runs := self.prose.open_runs):
            return False
        found = yield from self._source.ahead(_run_or_newline(tuple(sorted(runs))), REACH, max(runs) + 1)
        return found is not None and found[0] != "\n"

    @property
    def is_mentioned(self) -> bool:
        previous = self._source.previous
        return not self.prose.at_line_start and (previous in QUOTE_MARKS or previous == " ")

    def is_quoted(self) -> bool:
        """Whether a call, a header or a result that begins here is only quoted."""
        source, prose = self._source, self.prose
        in_code = prose.in_block or prose.open_runs or self.open_tags
        # Backticks that close code or a fence quote nothing. Templates put calls directly after them.
        after_quote_mark = source.previous in QUOTE_MARKS - {"`"} and not prose.at_line_start
        if in_code or after_quote_mark or prose.in_blockquote or prose.in_quotation:
            return True
        return source.offset < self._no_calls_before or self.is_in_quoted_call()

    def is_in_quoted_call(self) -> bool:
        return self._quotations.is_in_call(self._reading.lexicon, self._source.offset, self._source.behind)

    def note_quoted_opener(self, may_be_real: bool = True) -> None:
        self._quotations.note_opener(self._source, may_be_real and not self.prose.in_blockquote)

    def note_tag(self, marker: str, name: str | Region, closes: bool) -> Reads[None]:
        """An element quotes what it holds. One that a sentence may only name does so for its line alone."""
        if closes:
            self.open_tags.discard(name)
            self.prose.end_quotation()
        elif (yield from self.is_in_code()):
            return
        elif self.is_mentioned and (yield from self._source.peek_after(marker)) in AFTER_MENTION | QUOTE_MARKS:
            self.prose.quote_rest_of_line()
        else:
            self.open_tags.add(name)

    # Calls

    def read_bare_call(self) -> Reads[bool]:
        context = self._reading.context
        if not context.tools or context.wants_json or self.is_for_user:
            return False
        reader = BareReader(self._source, context.tools, self._reading.lexicon)
        if (yield from reader.pass_name_before_call(lambda: self._emitter.has_server_call)):
            return True
        if outcome := (yield from reader.read()):
            yield from self.deliver(outcome)
            return True
        self._no_calls_before = reader.answer_until
        return False

    def read_call(self, trigger: str) -> Reads[bool]:
        reading, source = self._reading, self._source
        is_in_word = trigger[0].isalnum() and source.previous.isalnum()  # as "call:" is in "recall:"
        if self.calls.patience.is_spent or is_in_word:
            return False
        if not (self._is_ordinary_xml(trigger) or self.is_quoted()):
            # A call that may yet prove to be a draft in reasoning must not go out.
            begins_to_wait = reading.may_be_open and not self._emitter.withholding
            if begins_to_wait:
                reading.withhold()
            if outcome := (yield from self.calls.read_at(trigger, reading.lexicon)):
                yield from self.deliver(outcome)
                return True
            if begins_to_wait:
                reading.release()
            if not source.after_word:
                return False
        self.note_quoted_opener()
        return False

    def _is_ordinary_xml(self, trigger: str) -> bool:
        """Whether an everyday head such as `<function` follows some other tag than a call's opener."""
        lexicon = self._reading.lexicon
        if self.prose.last_visible != ">" or trigger not in lexicon.everyday or not trigger.startswith("<"):
            return False
        return lexicon.is_only_a_head(trigger) and not self._source.behind.rstrip().endswith(tuple(lexicon.triggers))

    def read_leftovers(self) -> Reads[bool]:
        """A server that has read a call may leave its closers at the end of the text."""
        source = self._source
        if self.is_mentioned or (yield from self.is_in_code()):
            return False
        with source.holding() as start:
            end = start
            while (yield from source.skip_near()) and (yield from source.take_marker(self._reading.lexicon.leftovers)):
                end = source.offset
            is_last = source.ended and not source.text[source.position : source.position + REACH].strip()
            source.move_to(end)
            if not (is_last and self._emitter.has_server_call):
                self.write(source.since(start))
        return True

    def deliver(self, outcome: Outcome) -> Reads[None]:
        reading, emitter = self._reading, self._emitter
        self.prose.break_line()
        if outcome.problem == "call_cut_off":
            emitter.cut_call(outcome.raw)
        elif outcome.problem:
            yield from self._deliver_broken(outcome)
        else:
            self.undelivered = outcome.raw
            emitter.calls(outcome)
            self.undelivered = ""
            reading.lexicon = reading.lexicon.with_own(outcome.syntax.dialect)
            if noise := (yield from self.calls.read_trailers(outcome, reading.lexicon)):
                emitter.diagnose("call_repaired", noise)

    def _deliver_broken(self, outcome: Outcome) -> Reads[None]:
        if not outcome.raw:  # too large to hold
            self._emitter.diagnose(outcome.problem)
            yield from self.pass_verbatim()
            return
        is_leftover = self._emitter.has_server_call and not self._reading.lexicon.residue.split(outcome.raw)[1].strip()
        if not is_leftover:
            self._emitter.broken_call(outcome.raw, outcome.problem)


@lru_cache(maxsize=256)
def _run_or_newline(lengths: tuple[int, ...]) -> re.Pattern[str]:
    rests = "|".join("`" * (length - 1) for length in lengths)
    return re.compile(rf"\n|`(?<!``)(?:{rests})(?!`)")
