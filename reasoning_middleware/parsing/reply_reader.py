"""Reading a reply from start to end: each marker goes to the reader that knows it."""

from __future__ import annotations

from ..dialects.sections import Region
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
        self._is_between_frames = False
        self._began_with_word = False
        """The reasoning's opener was an ordinary word, as what remains of a header is."""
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
        elif flow is Flow.REASONING:
            self._emitter.fences.add(text)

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
        if not reading.context.reads_tags:
            self.has_begun = True
            return
        yield from self.blocks.pass_echo()
        starts_in_block = yield from self.blocks.starts_in_block()
        self.has_begun = True
        if starts_in_block:
            yield from self.blocks.read_guessed(reading.lexicon.usual_block)
        elif (yield from source.at(reading.lexicon.first_headers)):
            yield from self._messages.read()
        elif reading.context.wants_json and reading.may_be_open:
            yield from self._wait_unless_json()

    def _wait_unless_json(self) -> Reads[None]:
        """Words where JSON is due are of no use to the client yet, and may be reasoning whose closer is to come."""
        with self.source.lookahead():
            character = yield from self.source.skip_space()
        if character.isalpha() and self.reading.may_be_open and not self._emitter.withholding:
            self.reading.withhold()

    def _read_answer(self) -> Reads[bool]:
        """Read to the end of the turn, and say whether it ends where the model invents a tool's result."""
        reading, answer = self.reading, self.answer
        while True:
            is_at_head = self._is_between_frames or not self._emitter.answer.has_text
            if is_at_head and (yield from self._read_head()):
                continue
            if self._is_plain:
                yield from self._pass_plain_answer()
                return False
            marker = yield from reading.pass_text(reading.lexicon.in_answer, answer.write, Flow.ANSWER)
            if marker is None:
                return False
            answer.prose.catch_up()
            if (yield from self._read_marker(marker)):
                continue
            if self._begins_result(marker):
                if not (yield from self.blocks.read_later_closer()):
                    return True
            else:
                answer.write(marker)
                self.source.advance(len(marker))

    def _begins_result(self, marker: str) -> bool:
        follows_call = marker in self.reading.lexicon.results and self._emitter.has_written_call
        return follows_call and not (self.answer.is_mentioned or self.answer.is_quoted())

    def _read_head(self) -> Reads[bool]:
        """Read markup that counts only before any text, and say whether there was some."""
        source, lexicon = self.source, self.reading.lexicon
        self._is_between_frames = False
        while not (found := NOT_SPACE.search(source.text, source.position)):
            self.answer.write(source.take_arrived())
            if not (yield from source.more()):
                return False
        self.answer.write(source.take_until(found.start()))
        marker = (yield from source.at(lexicon.at_start)) if self.reading.context.reads_tags else ""
        if marker in lexicon.answer_openers and self._wrapper is None:
            return self._open_wrapper(marker)
        if marker in lexicon.first_openers and not self._emitter.has_had_reasoning:
            self._began_with_word = True
            is_word = marker[-1].isalpha() and (yield from source.peek_after(marker)) in AFTER_MENTION
            return not is_word and (yield from self.blocks.read_guessed(lexicon.first_openers[marker], marker))
        is_block = marker in lexicon.openers or (marker in lexicon.closers and marker not in lexicon.last_markers)
        # A call's opener may begin as another marker does.
        is_markup = (is_block or marker in lexicon.header_starts) and (
            yield from source.at(lexicon.in_answer)
        ) == marker
        if is_markup and (yield from self.blocks.read_at_head(marker) if is_block else self._messages.read()):
            return True
        return self._emitter.is_blank and (yield from self.answer.read_bare_call())

    @property
    def _is_plain(self) -> bool:
        """The rest can hold no call, no block and no frame."""
        reading = self.reading
        if reading.context.tools or reading.context.anywhere or reading.may_be_open:
            return False
        return not (self._messages.may_hold_frames or self._awaits_final or self._writes_frames)

    @property
    def _writes_frames(self) -> bool:
        """The answer's closer is that of any message, so another message may follow."""
        wrapper, lexicon = self._wrapper, self.reading.lexicon
        return wrapper is not None and any(closer in lexicon.closers for closer in wrapper.close)

    @property
    def _awaits_final(self) -> bool:
        """The server has stripped the frames, and what remains of the final message's header has not come."""
        return self._began_with_word and not (self.answer.is_for_user or self._messages.is_framed)

    def _pass_plain_answer(self) -> Reads[None]:
        reading, source, answer = self.reading, self.source, self.answer
        reading.settle()
        answer.is_plain = True
        # Markup at the very start is more likely a dialect that we missed than the user's text.
        if not self._emitter.answer.has_text and (markup := (yield from source.at(reading.lexicon.residue))):
            answer.prose.residue[markup] = None
        while marker := (yield from reading.pass_text(reading.lexicon.in_plain_answer, answer.write, Flow.ANSWER)):
            if not (yield from self._read_end(marker)):
                answer.write(marker)
                source.advance(len(marker))

    def _read_marker(self, marker: str) -> Reads[bool]:
        """Act on a marker in the answer, and say whether it counted."""
        lexicon, answer = self.reading.lexicon, self.answer
        if marker in lexicon.in_plain_answer:
            return (yield from self._read_end(marker))
        if marker in lexicon.triggers:
            if self._messages.in_final_message and not self.source.behind.endswith(lexicon.framing.bodies):
                return False
            return (yield from answer.read_call(marker))
        if marker in lexicon.openers:
            return (yield from self.blocks.read_opener(marker))
        if marker in lexicon.header_starts:
            return (yield from self._messages.read_in_answer(marker))
        if marker in lexicon.answer_openers:
            is_header = self._awaits_final and not lexicon.answer_openers[marker].close and not answer.is_mentioned
            return is_header and not (yield from answer.is_in_code()) and self._open_wrapper(marker)
        if marker in lexicon.closers:
            return (yield from self.blocks.read_closer(marker))
        if marker in CODE_TAGS:
            yield from answer.note_tag(marker, marker.strip("</> "), closes=marker.startswith("</"))
        return marker in lexicon.leftovers and (yield from answer.read_leftovers())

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
        reading = self.reading
        wrapper = reading.lexicon.answer_closers.get(marker)
        if not reading.context.reads_tags or (wrapper and wrapper.first_only and wrapper is not self._wrapper):
            return False
        if not ((yield from self._ends_message(marker, wrapper)) or (yield from reading.is_last(marker))):
            return False
        self.source.advance(len(marker))
        self._messages.end_message()
        self._wrapper = None if self._is_between_frames else self._wrapper
        return True

    def _ends_message(self, marker: str, wrapper: Region | None) -> Reads[bool]:
        """Whether this closer ends a message that is not the reply's last."""
        reading, answer, source = self.reading, self.answer, self.source
        if self._messages.is_framed and marker in reading.lexicon.message_ends:
            may_end = not (yield from reading.is_framing_named(marker))
        elif self._messages.may_hold_frames and marker in reading.lexicon.message_ends:
            may_end = not source.after_word and (yield from self._follower(marker)) in reading.lexicon.header_starts
        elif wrapper and not answer.is_plain:
            follower = yield from self._follower(marker)
            is_frame = self._writes_frames and (follower in wrapper.open or follower in reading.lexicon.openers)
            may_end = is_frame or follower in reading.lexicon.triggers
        else:
            return False
        if not may_end or (yield from answer.is_in_code()) or answer.is_in_quoted_call():
            return False
        self._is_between_frames = wrapper is not None and self._writes_frames
        return True

    def _follower(self, marker: str) -> Reads[str]:
        with self.source.lookahead():
            self.source.advance(len(marker))
            return (yield from self.source.next_is(self.reading.lexicon.in_answer))
