"""Replies that are a series of messages, each with a header that says what it is (Harmony, Muse)."""

from __future__ import annotations

from .answer import Answer
from .blocks import Blocks
from .reading import Reading
from .scan.markers import Markers
from .scan.source import QUOTE_MARKS, Reads


class MessageReader:
    def __init__(self, reading: Reading, answer: Answer, blocks: Blocks) -> None:
        self._reading = reading
        self._source = reading.source
        self._emitter = reading.emitter
        self._answer = answer
        self._blocks = blocks
        self.is_framed = False
        """A header has been read."""
        self.in_final_message = False
        """A header has said that this is for the user, so a call in it is only quoted."""

    @property
    def may_hold_frames(self) -> bool:
        """A server that has split the reasoning off has taken the frames out too."""
        writes_frames = any(own.messages for own in self._reading.lexicon.own)
        return self.is_framed or (writes_frames and not self._emitter.has_had_reasoning)

    def _is_addressed(self) -> Reads[bool]:
        """Whether this header begins a call."""
        if not self._reading.context.tools:
            return False
        with self._source.lookahead():
            header = yield from self._reading.lexicon.framing.read(self._source, trusted=False)
        return header is not None and bool(header.recipient)

    def read_in_answer(self, marker: str) -> Reads[bool]:
        """Read the header that stands amid the answer's text, unless it is only quoted or named."""
        answer = self._answer
        if not (self.may_hold_frames or (yield from self._is_addressed())):
            return False
        is_named = (yield from self._reading.is_framing_named(marker)) if self.is_framed else answer.is_mentioned
        if is_named or self._is_quoted():
            answer.note_quoted_opener(may_be_real=not self.in_final_message)
            return False
        return (yield from self.read())

    def _is_quoted(self) -> bool:
        answer = self._answer
        if self.is_framed and self._source.previous in QUOTE_MARKS:  # a message may end in a quote mark
            return answer.is_in_quoted_call()
        return answer.is_quoted()

    def end_message(self) -> None:
        self.in_final_message = self._answer.is_for_user = False
        self._answer.prose.break_line()

    def read(self) -> Reads[bool]:
        """Read the header that stands here, and the message too unless it is answer text."""
        reading, source, emitter = self._reading, self._source, self._emitter
        is_trusted = self.is_framed or any(own.messages for own in reading.lexicon.own)
        with source.holding() as start:
            header = yield from reading.lexicon.framing.read(source, is_trusted)
            raw = source.since(start)
        if header is None:
            return False
        reading.settle()
        self.is_framed = True
        self.in_final_message = self._answer.is_for_user = header.is_final and not header.recipient
        self._answer.prose.break_line()
        if header.garbled:
            emitter.diagnose("header_garbled", raw)
        if header.recipient:
            yield from self._read_addressed(header.recipient, raw, start)
        elif header.role == "reasoning":
            yield from self._blocks.read_opened(reading.lexicon.message_block, start)
        elif emitter.answer.has_text:
            emitter.answer.break_text()
        return True

    def _read_addressed(self, recipient: str, raw_header: str, start: int) -> Reads[None]:
        lexicon, calls = self._reading.lexicon, self._answer.calls
        name = lexicon.framing.tool_name(recipient)
        if lexicon.framing.is_built_in(recipient) and name not in calls.tools:
            # The server's own tools are no business of the client's, so this is the model thinking aloud.
            self._emitter.diagnose("unknown_tool", recipient)
            yield from self._blocks.read_opened(lexicon.message_block, start)
        elif calls.tools and lexicon.framed_syntaxes:
            outcome = yield from calls.read_addressed(name, lexicon)
            if not outcome:
                outcome = yield from calls.read_garbled(calls.cursor(lexicon.framed_syntaxes[0], lexicon))
            is_too_large = outcome.problem == "call_too_large" and not outcome.raw
            if is_too_large:
                self._emitter.text(raw_header)
            else:
                outcome.raw = raw_header + outcome.raw
            yield from self._answer.deliver(outcome)
        else:
            yield from self._pass_as_text(raw_header)

    def _pass_as_text(self, raw_header: str) -> Reads[None]:
        source, ends = self._source, Markers(self._reading.lexicon.message_ends)
        with source.holding() as start:
            if (yield from source.find(ends)):
                yield from source.take_marker(ends)
            raw = raw_header + source.since(start)
        self._emitter.text(raw)
        self._emitter.diagnose("residue", raw)
