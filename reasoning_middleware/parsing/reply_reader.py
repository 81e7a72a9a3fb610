"""Reading a reply from start to end: each marker goes to the reader that knows it."""

from __future__ import annotations

from ..dialects.spec import Region
from .answer import Answer
from .blocks import Blocks
from .context import Context
from .emitter import Emitter
from .framed import MessageReader
from .reading import Reading
from .scan.lexicon import CODE_TAGS
from .scan.source import AFTER_MENTION, NOT_SPACE, Flow, Reads


class ReplyReader:
    def __init__(self, context: Context, emitter: Emitter) -> None:
        self.reading = Reading(context, emitter)
        self.source = self.reading.source
        self.answer = Answer(self.reading)
        self.blocks = Blocks(self.reading, self.answer)
        self._messages = MessageReader(self.reading, self.answer, self.blocks)
        self._emitter = emitter
        self._wrapper: Region | None = None
        self.has_begun = False
        """It is decided whether the reply starts in a block."""

    def read(self) -> Reads[None]:
        source, emitter = self.source, self._emitter
        yield from self._read_start()
        invents_result = yield from self._read_answer()
        self.answer.finish(stopped=source.stopped or invents_result)
        if invents_result:
            emitter.invented_result()
            while (yield from source.more()):
                source.take_arrived()

    def read_verbatim(self) -> Reads[None]:
        self.has_begun = True
        yield from self.answer.pass_verbatim()

    def note_bypassed(self, text: str, flow: Flow) -> None:
        """Take in text that passed the readers by. Unless it was held, its events have gone out."""
        self.source.extend(text)
        if flow is not Flow.HELD:
            self.source.take_arrived()
        if flow is Flow.ANSWER:
            self.answer.note_bypassed(text)

    def unwritten(self) -> str:
        """The text that has arrived and is in no event that was or will be taken."""
        holds, guessed_from = list(self.source.holds), self.reading.guessed_from
        if guessed_from is not None and not self._emitter.withholding:
            holds.remove(guessed_from)
        undelivered = "" if holds else self.answer.undelivered
        return undelivered + self.source.arrived_from(min(holds, default=self.source.offset))

    def _read_start(self) -> Reads[None]:
        reading, source = self.reading, self.source
        if self._emitter.withholding:
            reading.guessed_from = source.hold()
        yield from self.blocks.pass_echo()
        starts_in_block = yield from self.blocks.starts_in_block()
        self.has_begun = True
        if starts_in_block:
            yield from self.blocks.read_guessed(reading.lexicon.usual_block)
        elif (yield from source.at(reading.lexicon.first_headers)):
            yield from self._messages.read()

    def _read_answer(self) -> Reads[bool]:
        """Read to the end of the turn, and say whether it ends where the model invents a tool's result."""
        reading, answer = self.reading, self.answer
        while True:
            if self._emitter.is_blank and (yield from self._read_answer_start()):
                continue
            answer.pass_long_plain_text()
            marker = yield from reading.pass_text(reading.lexicon.in_answer, answer.write, Flow.ANSWER)
            if marker is None:
                return False
            answer.prose.catch_up()
            if marker in reading.lexicon.results:
                if not (answer.is_mentioned or answer.is_quoted()):
                    return True
            elif (yield from self._read_marker(marker)):
                continue
            answer.write(marker)
            self.source.advance(len(marker))

    def _read_answer_start(self) -> Reads[bool]:
        """Read markup that counts only before any text, and say whether there was some."""
        source, lexicon = self.source, self.reading.lexicon
        while not (found := NOT_SPACE.search(source.text, source.position)):
            self.answer.write(source.take_arrived())
            if not (yield from source.more()):
                return False
        self.answer.write(source.take_until(found.start()))
        marker = yield from source.at(lexicon.at_start)
        if marker in lexicon.answer_openers and self._wrapper is None:
            return self._open_wrapper(marker)
        if marker in lexicon.first_openers and not self._emitter.has_had_reasoning:
            is_word = marker[-1].isalpha() and (yield from source.peek_after(marker)) in AFTER_MENTION
            return not is_word and (yield from self.blocks.read_guessed(lexicon.first_openers[marker], marker))
        return (yield from self.answer.read_bare_call())

    def _read_marker(self, marker: str) -> Reads[bool]:
        """Act on a marker in the answer, and say whether it counted."""
        lexicon, answer = self.reading.lexicon, self.answer
        if marker in lexicon.stops or marker in lexicon.answer_closers:
            return (yield from self._read_end(marker))
        if marker in lexicon.triggers:
            if self._messages.in_final_message and not self.source.behind.endswith(lexicon.framing.bodies):
                return False
            return (yield from answer.read_call(marker))
        if marker in lexicon.header_starts and marker not in lexicon.openers:
            return (yield from self._messages.read_in_answer(marker))
        if (yield from answer.is_in_code()):
            return False
        if marker in lexicon.openers:
            return (yield from self.blocks.read_opener(marker))
        if marker in lexicon.answer_openers:
            return not answer.is_mentioned and self._open_wrapper(marker)
        if marker in lexicon.closers:
            return (yield from self.blocks.read_closer(marker))
        if marker in CODE_TAGS:
            yield from answer.note_code_tag(marker)
            return False
        return (yield from answer.read_leftovers())

    # The answer's wrapper, and stop tokens

    def _open_wrapper(self, marker: str) -> bool:
        emitter = self._emitter
        self._wrapper = self.reading.lexicon.answer_openers[marker]
        self.answer.is_for_user = not self._wrapper.first_only
        self.source.advance(len(marker))
        if emitter.is_blank:
            emitter.answer.drop_next_space()
        elif emitter.answer.has_text:
            emitter.answer.break_text()
        return True

    def _read_end(self, marker: str) -> Reads[bool]:
        """Drop a stop token, or the closer of a message or of the answer's wrapper."""
        wrapper = self.reading.lexicon.answer_closers.get(marker)
        if wrapper and wrapper.first_only:
            is_end = wrapper is self._wrapper and (yield from self._is_followed_by_markup(marker))
        else:
            is_end = (yield from self._closes_answer(marker, wrapper)) or (yield from self.reading.is_last(marker))
        if is_end:
            self.source.advance(len(marker))
            self._messages.end_message()
        return is_end

    def _closes_answer(self, marker: str, wrapper: Region | None) -> Reads[bool]:
        reading, answer = self.reading, self.answer
        if self._messages.is_framed and marker in reading.lexicon.message_ends:
            may_close = not (yield from reading.is_framing_named(marker))
        elif wrapper:
            is_expected = self._wrapper is not None or any(own.answer is wrapper for own in reading.lexicon.own)
            may_close = is_expected or self._messages.is_framed or not answer.is_mentioned
        else:
            return False
        return may_close and not ((yield from answer.is_in_code()) or answer.is_in_quoted_call())

    def _is_followed_by_markup(self, marker: str) -> Reads[bool]:
        source, lexicon = self.source, self.reading.lexicon
        with source.lookahead():
            source.advance(len(marker))
            if not (yield from source.skip_space()):
                return True
            follower = yield from source.at(lexicon.boundaries)
        return bool(follower) and follower not in lexicon.answer_closers
