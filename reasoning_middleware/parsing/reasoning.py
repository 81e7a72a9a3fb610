"""Reading reasoning: up to its closer, with an eye on the calls that may end it."""

from __future__ import annotations

import re
import sys

from ..dialects.sections import Region
from .calls.cursor import Place
from .calls.patience import Patience
from .calls.reader import CallReader
from .reading import Reading
from .scan.source import QUOTE_MARKS, Flow, Reads

_IN_BLOCKQUOTE = re.compile(r"\n *>[^\n]*\Z")


class BlockReader:
    """Reads inline blocks or, with no region, the server's reasoning field."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._source = reading.source
        self._emitter = reading.emitter
        self._calls = CallReader(reading.source, reading.context.tools, Place.REASONING, Patience())
        self._no_calls_before = 0
        self._quoted_until = -1

    def read(self, region: Region | None, closes_from: int = 0) -> Reads[bool]:
        """Pass reasoning and its closer, and say whether there was one. The caller opens and closes the block."""
        reading, source = self._reading, self._source
        self._no_calls_before = 0
        markers = reading.lexicon.in_block(region)
        while marker := (yield from reading.pass_text(markers, self._emitter.reasoning, Flow.REASONING)):
            if marker in reading.lexicon.triggers:
                if (yield from self._rehearse(marker)):
                    continue
            elif region and marker in region.close:
                if source.offset >= closes_from and (yield from self._closes(marker, region)):
                    # The next header stands in for a missing end marker, and is still to be read.
                    source.advance(0 if marker in reading.lexicon.header_starts else len(marker))
                    return True
            elif (yield from self._is_surplus(marker, region)):
                source.advance(len(marker))
                continue
            self._emitter.reasoning(marker)
            source.advance(len(marker))
        return False

    def _closes(self, marker: str, region: Region) -> Reads[bool]:
        source = self._source
        if source.previous == "`" and (yield from source.peek_after(marker)) == "`":
            return False
        lexicon = self._reading.lexicon
        if region != lexicon.message_block:
            return True
        if (yield from self._reading.is_framing_named(marker)):
            return False
        return marker not in lexicon.header_starts or not (yield from self._is_call_in_thought())

    def _is_call_in_thought(self) -> Reads[bool]:
        """A call's header with no end of the reasoning before it is real only if no more thought follows the call."""
        source, lexicon = self._source, self._reading.lexicon
        is_quoted = self._is_quoted()
        with source.lookahead():
            while (yield from source.next_is(lexicon.call_starts)) in lexicon.header_starts:
                header = yield from lexicon.framing.read(source, trusted=True)
                if not (header and header.recipient):
                    return False
                outcome = yield from self._calls.read_addressed(header.recipient, lexicon)
                if not (outcome and outcome.calls):
                    return False
                yield from self._calls.read_trailers(outcome, lexicon)
            end = source.offset
            thought_goes_on = (yield from source.skip_space()) and not (yield from source.at(lexicon.results))
        if is_quoted or thought_goes_on:
            self._reading.framing_named_until = end
        return bool(is_quoted or thought_goes_on)

    def _is_surplus(self, marker: str, region: Region | None) -> Reads[bool]:
        """Whether this is the block's opener once more, or a stop token that ends the reply."""
        if region and marker in region.open:
            return not self._emitter.block.has_text
        return (yield from self._reading.is_last(marker))

    def _rehearse(self, trigger: str) -> Reads[bool]:
        """Hand the call that stands here to the emitter, if it is one that could be real."""
        source, calls, lexicon = self._source, self._calls, self._reading.lexicon
        is_mentioned = source.after_word and lexicon.is_only_a_head(trigger)
        if source.offset < self._no_calls_before or is_mentioned or calls.patience.is_spent:
            return False
        is_quoted = self._is_quoted()
        with source.holding() as start:
            outcome = yield from calls.read_at(trigger, lexicon)
            if calls.patience.is_spent:
                self._emitter.diagnose("calls_abandoned")
            if not outcome:
                return False
            if outcome.calls:
                yield from calls.read_trailers(outcome, lexicon.with_own(outcome.syntax.dialect))
            if outcome.calls and not is_quoted and all(name in calls.tools for name, _ in outcome.calls):
                self._emitter.rehearse(outcome, source.since(start))
                return True
            if is_quoted and outcome.calls:
                yield from source.skip_near()  # so that a parallel call counts as quoted too
            # A broken call may have run past the block's closer. Read it again, for that closer alone.
            self._no_calls_before = sys.maxsize if outcome.has_no_end else source.offset
            self._quoted_until = source.offset if is_quoted and outcome.calls else -1
            source.move_to(start)
        return False

    def _is_quoted(self) -> bool:
        source = self._source
        follows_quoted_call = source.offset == self._quoted_until
        is_marked = source.previous in QUOTE_MARKS or bool(_IN_BLOCKQUOTE.search(source.behind))
        return follows_quoted_call or is_marked or self._emitter.fences.is_open
