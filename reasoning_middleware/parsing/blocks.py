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
        self._named: set[Region] = set()
        """Those whose opener stands in the answer."""
        self.began_in_block: bool | None = False
        """None once a block has been read that does not show whether the prompt had opened one."""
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
        if not context.opening.is_assumed:
            return False
        with source.lookahead():
            character = yield from source.skip_space()
            opener = character and (yield from source.at(self._reading.lexicon.block_starts))
            # A server's own parser may have left nothing but the closers of a call.
            if character and context.tools and (yield from source.at(self._reading.lexicon.leftovers)):
                return False
        region = self._reading.lexicon.openers.get(opener)
        opens_itself = bool(opener) and (region is None or region not in context.clients_tags)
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
        is_closed = yield from self._reader.read(region)
        if is_reasoning := is_closed or self._is_reasoning_unclosed(has_opener=bool(opener)):
            self._close(was_open=is_closed and not opener)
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

    def _is_reasoning_unclosed(self, has_opener: bool) -> bool:
        source, emitter, context = self._source, self._emitter, self._reading.context
        if source.stopped:
            may_be_stopped = context.has_stop if has_opener else context.opening.holds_if_stopped
            return emitter.has_real_calls or (may_be_stopped and not emitter.has_field)
        is_cut = source.finish_reason == "length" and (has_opener or context.opening.holds_if_cut)
        # When the upstream fails, a stream cannot know better than its guess.
        failed_stream = source.finish_reason == "error" and not emitter.withholding
        return (is_cut or failed_stream) and not emitter.has_field

    # Openers and closers

    def read_at_head(self, marker: str) -> Reads[bool]:
        """An opener or a closer before any answer text."""
        reading, lexicon = self._reading, self._reading.lexicon
        if (lexicon.openers.get(marker) or lexicon.closers[marker]) in reading.context.clients_tags:
            return False
        if marker in lexicon.openers:
            yield from self._read_block(marker)
        elif reading.may_be_open:
            yield from self._end_open_block(marker)
        else:
            self._drop_stray_closer(marker)
        return True

    def read_opener(self, marker: str) -> Reads[bool]:
        """An opener in the answer counts only if its tag was asked for."""
        region = self._reading.lexicon.openers[marker]
        if region in self._reading.context.anywhere and (yield from self._opens_in_answer(marker, region)):
            yield from self._read_block(marker)
            return True
        self._named.add(region)
        yield from self._answer.note_tag(marker, region, closes=False)
        return False

    def _opens_in_answer(self, marker: str, region: Region) -> Reads[bool]:
        source = self._source
        if (yield from self._answer.is_in_code()):
            return False
        if self._answer.prose.at_line_start:
            return True
        if source.previous in QUOTE_MARKS or (yield from source.peek_after(marker)) in AFTER_MENTION:
            return False
        width = max(map(len, region.close)) + 1
        return bool((yield from source.ahead(_real_closer(region), REACH + len(marker), width)))

    def _read_block(self, opener: str) -> Reads[None]:
        start = self._source.offset
        self._source.advance(len(opener))
        yield from self.read_opened(self._reading.lexicon.openers[opener], start)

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
        """A closer in the answer: the end of a block that the prompt opened, or else text."""
        reading, answer = self._reading, self._answer
        region = reading.lexicon.closers[marker]
        is_asked_for = region in reading.context.anywhere and answer.prose.at_line_start
        if not (region in answer.open_tags or (yield from answer.is_in_code())):
            if reading.may_be_open and self._is_lone(region):
                yield from self._end_open_block(marker)
                return True
            if is_asked_for:
                self._drop_stray_closer(marker)
                return True
        yield from answer.note_tag(marker, region, closes=True)
        return False

    def _is_lone(self, region: Region) -> bool:
        answer, context = self._answer, self._reading.context
        stands_apart = answer.prose.at_line_start or not answer.is_mentioned
        if self._emitter.has_written_call:  # to run a draft is the greater harm
            return stands_apart
        if region in self._named or region in context.clients_tags:
            return False
        return stands_apart if context.opening.waits else answer.prose.at_line_start

    def read_later_closer(self) -> Reads[bool]:
        """Whether a closer with no opener follows, however far on. If so, all up to it has been read as reasoning."""
        source, lexicon = self._source, self._reading.lexicon
        if not self._reading.may_be_open:
            return False
        with source.lookahead():
            marker = yield from source.find(Markers([*lexicon.openers, *lexicon.closers]))
            closer_at = source.offset
        if marker is None or marker not in lexicon.closers:
            return False
        source.move_to(closer_at)
        yield from self._end_open_block(marker)
        return True

    def _end_open_block(self, closer: str) -> Reads[None]:
        """All before this closer was reasoning. What has not gone out yet is read again as that."""
        reading, source, emitter = self._reading, self._source, self._emitter
        closer_at = source.offset
        if reading.guessed_from is not None:
            emitter.restart()
            source.move_to(reading.guessed_from)
        if emitter.answer.has_text:
            emitter.diagnose("reasoning_never_opened")
            emitter.answer.has_text = False
        self._answer.restart()
        reading.settle()
        emitter.open_block()
        yield from self._reader.read(reading.lexicon.closers[closer], closes_from=closer_at)
        self._close(was_open=True)

    def _drop_stray_closer(self, marker: str) -> None:
        self._source.advance(len(marker))
        if not self._emitter.has_had_reasoning:
            self._emitter.open_block()
            self._emitter.close_block()
        self._emitter.answer.break_text()
        self._answer.prose.break_line()

    def _close(self, was_open: bool = False) -> None:
        self.began_in_block = self.began_in_block or was_open or None
        self._emitter.close_block()
        self._answer.prose.break_line()
        # In some dialects the answer's opener is what closes the block.
        openers = self._reading.lexicon.wrapper_openers
        self._answer.is_for_user = self._source.behind.endswith(openers)


@lru_cache(maxsize=256)
def _real_closer(region: Region) -> re.Pattern[str]:
    closer = any_of(region.close)
    return re.compile(f"(?<!`)(?:{closer})|(?:{closer})(?!`)")
