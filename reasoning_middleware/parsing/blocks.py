"""Where blocks of reasoning begin in a reply: at an opener, at the very start by a guess, or before a lone closer."""

from __future__ import annotations

import re
from functools import lru_cache

from ..dialects.spec import Region
from .answer import REACH, Answer
from .echo import Echo
from .reading import Reading
from .reasoning import BlockReader
from .scan.markers import Markers, any_of
from .scan.source import AFTER_MENTION, QUOTE_MARKS, Reads


class Blocks:
    """Each `read` method that returns a bool says whether there was a block, or markup that was dropped."""

    def __init__(self, reading: Reading, answer: Answer) -> None:
        self._reading = reading
        self._source = reading.source
        self._emitter = reading.emitter
        self._answer = answer
        self._reader = BlockReader(reading)
        self.echo = Echo()
        self.unclosed_at: int | None = None
        """Where the opener of a block that never closed stands."""

    # The start of the reply

    def pass_echo(self) -> Reads[None]:
        """Drop a block that only repeats the server's field."""
        source, lexicon = self._source, self._reading.lexicon
        if not self.echo.is_possible:
            return
        with source.holding() as start:
            yield from source.skip_space()
            region = lexicon.openers.get((yield from source.take_marker(lexicon.block_starts)))
            closers = Markers(region.close if region else lexicon.closers)
            if (yield from self.echo.pass_copy(source, closers, is_in_block=region is not None)):
                yield from source.take_marker(closers)
            else:
                source.move_to(start)

    def starts_in_block(self) -> Reads[bool]:
        """Whether to take the reply for the inside of a block that the prompt opened."""
        source, context = self._source, self._reading.context
        if not context.pre_opened:
            return False
        with source.lookahead():
            character = yield from source.skip_space()
            opens_itself = bool(character) and bool((yield from source.at(self._reading.lexicon.block_starts)))
        is_json = context.wants_json and character in ("{", "[")
        return bool(character) and not (opens_itself or is_json or self._emitter.has_field)

    def read_guessed(self, region: Region, opener: str = "") -> Reads[bool]:
        """Read as reasoning what turns out to be the answer if no closer comes."""
        reading, source, emitter = self._reading, self._source, self._emitter
        if reading.guessed_from is None:
            reading.guessed_from = source.hold()
        start, block_start = reading.guessed_from, source.offset
        source.advance(len(opener))
        emitter.open_block()
        is_reasoning = (yield from self._reader.read(region)) or self._is_reasoning_unclosed()
        if is_reasoning:
            self._close()
        elif emitter.withholding:
            emitter.restart()
            self._answer.write(source.between(start, block_start))
            source.move_to(block_start)
        else:
            emitter.close_block()
            emitter.restart_answer()
            emitter.diagnose("reasoning_never_closed")
            source.move_to(block_start)
        reading.settle()
        return is_reasoning

    def _is_reasoning_unclosed(self) -> bool:
        source, emitter = self._source, self._emitter
        if source.stopped:
            return emitter.has_real_calls
        # When the upstream fails, a stream cannot know better than its guess.
        failed_stream = source.finish_reason == "error" and not emitter.withholding
        return (source.finish_reason == "length" or failed_stream) and not emitter.has_field

    # Openers and closers

    def read_opener(self, marker: str) -> Reads[bool]:
        source, region = self._source, self._reading.lexicon.openers[marker]
        if not self._answer.prose.at_line_start:
            if source.previous in QUOTE_MARKS or (yield from source.peek_after(marker)) in AFTER_MENTION:
                return False
            if not (
                yield from source.ahead(_real_closer(region), REACH + len(marker), max(map(len, region.close)) + 1)
            ):
                return False
        start = source.offset
        source.advance(len(marker))
        yield from self.read_opened(region, start)
        return True

    def read_opened(self, region: Region, start: int) -> Reads[None]:
        """Read a block whose opener, at `start`, has been passed."""
        source = self._source
        self._reading.settle()
        self._emitter.open_block()
        if not self.echo.is_settled:  # the field may begin only after the opener
            with source.lookahead():
                yield from source.skip_space()
            if self.echo.is_possible:
                yield from self.echo.pass_copy(source, Markers(region.close), is_in_block=True)
            self.echo.settle()
        if not (yield from self._reader.read(region)):
            self.unclosed_at = start
        self._close()

    def read_closer(self, marker: str) -> Reads[bool]:
        """A closer with no opener: the end of a block that the prompt opened, or a stray one."""
        reading, emitter = self._reading, self._emitter
        is_first = not emitter.has_had_reasoning
        if not self._answer.prose.at_line_start:
            told_to_wait = reading.context.options.start_with_reasoning == "hold"
            if not (is_first and told_to_wait) or self._answer.is_mentioned:
                return False
        if is_first and reading.guessed_from is not None:
            yield from self._read_again_as_block(reading.guessed_from, reading.lexicon.closers[marker])
            return True
        self._source.advance(len(marker))
        if is_first:
            if emitter.answer.has_text:
                emitter.diagnose("reasoning_never_opened")
            emitter.open_block()
            emitter.close_block()
        emitter.answer.break_text()
        self._answer.prose.break_line()
        return True

    def _read_again_as_block(self, start: int, region: Region) -> Reads[None]:
        closer_at = self._source.offset
        self._emitter.restart()
        self._answer.restart()
        self._source.move_to(start)
        self._reading.settle()
        self._emitter.open_block()
        yield from self._reader.read(region, closes_from=closer_at)
        self._close()

    def _close(self) -> None:
        self._emitter.close_block()
        self._answer.prose.break_line()
        # In some dialects the answer's opener is what closes the block.
        openers = self._reading.lexicon.wrapper_openers
        self._answer.is_for_user = self._source.behind.endswith(openers)


@lru_cache(maxsize=256)
def _real_closer(region: Region) -> re.Pattern[str]:
    closer = any_of(region.close)
    return re.compile(f"(?<!`)(?:{closer})|(?:{closer})(?!`)")
