"""The parser as a chat choice needs it: beside the content there are the server's own reasoning field and calls."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..events import Event, ReasoningText, Text, joined
from ..options import DEFAULTS, OptionArguments
from .calls.reader import OpenCall
from .context import Context
from .emitter import Emitter
from .parser import MOST_BYPASSED_CHUNKS, Parser, plain_context
from .reading import Reading
from .reasoning import BlockReader
from .scan.markers import Wake
from .scan.source import Flow

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Field:
    """One stretch of the server's reasoning field. It is read for the calls that may end it."""

    def __init__(self, context: Context, emitter: Emitter) -> None:
        reading = Reading(context, emitter)
        self._emitter = emitter
        self._source = reading.source
        self._steps = BlockReader(reading).read(None)
        self._wake: Wake | None = None
        self._last_passed = ""
        emitter.open_block(is_field=True)

    def lets_pass(self, text: str) -> bool:
        """Whether this text can go out as it is, unread."""
        if self._wake is None or self._wake.regex.search(text):
            return False
        self._emitter.fences.add(text)
        self._last_passed = (self._last_passed + text)[-64:]
        return True

    def read(self, text: str) -> None:
        source = self._source
        source.extend(self._last_passed)  # only to look back on
        source.advance(len(self._last_passed))
        self._last_passed = ""
        source.extend(text)
        bypass = next(self._steps)
        self._wake = bypass.wake if bypass and bypass.flow is Flow.REASONING and self._emitter.reasoning_flows else None

    def end(self, finish_reason: str | None) -> None:
        self._source.end(finish_reason)
        next(self._steps, None)
        self._emitter.close_block()

    def unwritten(self) -> str:
        return self._source.arrived_from(min(self._source.holds, default=self._source.offset))


class ChoiceParser(Parser):
    """With `whole`, it waits for the closer instead of guessing."""

    def __init__(self, context: Context, whole: bool = False) -> None:
        self._start(context, whole)
        self._field: _Field | None = None
        self.received = (0, 0)
        """Changes when a piece of content, or of the field, is taken in. After a fault it shows who has that piece."""

    @property
    def unclosed_at(self) -> int | None:
        return self._reader.blocks.unclosed_at

    @property
    def began_in_block(self) -> bool | None:
        """Whether the prompt had opened the reasoning. None if the reply does not show it."""
        return None if self._emitter.has_field else self._reader.blocks.began_in_block

    @property
    def has_block(self) -> bool:
        return self._emitter.has_block

    @property
    def open_call(self) -> OpenCall | None:
        """The call in the answer whose body is being read, unless it may yet prove to be talk of one."""
        call = self._reader.answer.calls.open_call
        is_certain = call and call.envelope.has_begun and not call.envelope.cursor.in_sentence
        return call if is_certain and not (self._emitter.withholding or self._emitter.is_over) else None

    def text_of(self, call: OpenCall) -> str:
        self._catch_up()
        return self._reader.source.arrived_from(call.start)

    def lets_pass(self, text: str) -> bool:
        """Takes this text if `feed` would give it back as it is, as more of the answer."""
        shortcut = self._shortcut
        if shortcut is None or not shortcut.is_answer or shortcut.undecided:
            return False
        if len(shortcut.passed) > MOST_BYPASSED_CHUNKS or shortcut.regex.search(text):
            return False
        shortcut.passed.append(text)
        return True

    def note_field(self) -> None:
        """The server has separated the reasoning itself, so the content does not start in it."""
        if not self._emitter.has_field:
            self._emitter.has_field = True
            if not self._emitter.in_reasoning:
                self._reader.reading.settle()

    def feed_field(self, text: str) -> list[Event]:
        emitter = self._emitter
        if emitter.is_over:
            return []
        self._reader.blocks.echo.note_field(text)
        if self._field and self._field.lets_pass(text):
            return self._shown([ReasoningText(text)])
        self._catch_up()
        self.note_field()
        self.received = (self.received[0], self.received[1] + 1)
        if self._field is None and emitter.in_reasoning:
            emitter.reasoning(text)
        else:
            self._field = self._field or _Field(self._context, emitter)
            self._field.read(text)
        return self._take()

    def note_native_call(self) -> list[Event]:
        """The server has sent a call of its own."""
        self._catch_up()
        self._end_field("stop")
        self._emitter.server_call()
        return self._take()

    def finish(self, finish_reason: str | None = "stop") -> list[Event]:
        self._end_field(finish_reason)
        return super().finish(finish_reason)

    def salvage(self) -> list[Event]:
        """After a fault: all text that was fed and has not gone out, as it was written."""
        if self._emitter.is_over:
            return []
        held = self._emitter.salvage()
        if self._field:
            held.append(ReasoningText(self._field.unwritten()))
        self._catch_up()
        held.append(Text(self._reader.unwritten()))
        return self._shown([event for event in held if getattr(event, "text", True)])

    def _read(self, text: str) -> list[Event]:
        if not text and not self._reader.source.ended:
            return []
        self._end_field("stop")
        self.received = (self.received[0] + 1, self.received[1])
        return super()._read(text)

    def _end_field(self, finish_reason: str | None) -> None:
        if self._field:
            self._field.end(finish_reason)
            self._field = None


def split_reasoning(text: str, **options: Unpack[OptionArguments]) -> tuple[str, str]:
    """The reasoning and the content of a whole reply. Name the model with `base_model`."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    parser = ChoiceParser(plain_context(None, None, DEFAULTS.updated(options)).reading_anywhere(), whole=True)
    events = parser.feed(text) + parser.finish()
    return joined(events, ReasoningText), joined(events, Text)
