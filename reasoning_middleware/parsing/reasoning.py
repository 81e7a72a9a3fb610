"""Reading reasoning: up to its closer, with an eye on the calls that may end it."""

from __future__ import annotations

import sys
from collections.abc import Callable

from ..dialects.spec import Region
from .calls.envelope import attempts_at, read_calls, read_trailers
from .context import Context
from .emitter import Emitter
from .scan.markers import Markers
from .scan.source import Flow, Reads, Source


class BlockReader:
    """On its own, it reads the server's reasoning field. `ReplyReader` adds the answer."""

    def __init__(self, context: Context, emitter: Emitter) -> None:
        self.source = Source()
        self._tools = context.tools
        self._lexicon = context.lexicon
        self._emitter = emitter
        self._in_section = False
        self._no_calls_before = 0

    def read_block(self, region: Region | None, closes_from: int = 0) -> Reads[bool]:
        """Pass reasoning and its closer, and say whether there was one. The caller opens and closes the block."""
        source, emitter = self.source, self._emitter
        markers = self._lexicon.in_block(region)
        while marker := (yield from self._pass(markers, emitter.reasoning, Flow.REASONING)):
            if marker in self._lexicon.triggers:
                if (yield from self._rehearse(marker)):
                    continue
            elif region and marker in region.close:
                if source.offset >= closes_from and not (yield from self._is_in_backticks(marker)):
                    # The next header stands in for a missing end marker, and is still to be read.
                    source.position += 0 if marker in self._lexicon.header_starts else len(marker)
                    return True
            elif not emitter.block_has_text if region and marker in region.open else (yield from self._is_last(marker)):
                source.position += len(marker)
                continue
            emitter.reasoning(marker)
            source.position += len(marker)
        return False

    def _pass(self, markers: Markers, write: Callable[[str], None], flow: Flow) -> Reads[str | None]:
        """Write out the text before the next marker, and return that marker; None at the end of the reply."""
        source = self.source
        while True:
            end, marker = markers.find(source.text, source.position, source.ended)
            if end > source.position:
                write(source.text[source.position : end])
                source.position = end
            if marker or source.ended:
                return marker
            yield (flow, markers.wake) if end == len(source.text) else None

    def _is_in_backticks(self, marker: str) -> Reads[bool]:
        return self.source.previous == "`" and (yield from self.source.peek(len(marker) + 1)) == marker + "`"

    def _is_last(self, marker: str) -> Reads[bool]:
        """Whether only stop tokens follow this marker, which no sentence leads up to."""
        source = self.source
        if source.after_word and marker not in self._lexicon.answer_closers:
            return False
        start = source.hold()
        source.position += len(marker)
        is_last = not (yield from source.skip_near()) and source.ended and not source.unread(source.offset).strip()
        is_last = is_last or bool((yield from source.at(self._lexicon.stop_markers)))
        source.rewind(start)
        source.release(start)
        return is_last

    def _rehearse(self, trigger: str) -> Reads[bool]:
        source = self.source
        is_inner = all(trigger in syntax.head.leads for syntax in self._lexicon.triggers[trigger])
        if source.offset < self._no_calls_before or (is_inner and source.after_word):
            return False
        start = source.hold()
        outcome = yield from read_calls(
            source, self._tools, self._lexicon, attempts_at(trigger, self._lexicon), is_draft=True
        )
        is_call = bool(outcome and not outcome.problem and all(name in self._tools for name, _ in outcome.calls))
        if outcome and is_call:
            lexicon = self._lexicon.with_own(outcome.syntax.dialect)
            self._in_section, _ = yield from read_trailers(source, outcome, lexicon, self._in_section)
            self._emitter.propose(outcome, source.since(start))
        elif outcome:
            # A broken draft may have run past the block's closer. Read it again, for that closer alone.
            self._no_calls_before = sys.maxsize if outcome.has_no_end else source.offset
            source.rewind(start)
        source.release(start)
        return is_call
