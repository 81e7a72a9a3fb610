"""The parser as a chat choice needs it: beside the content there are the server's own reasoning field and calls."""

from __future__ import annotations

from typing import Any

from ..events import Event, ReasoningText, Text, joined
from ..options import DEFAULTS
from .context import Context
from .parser import Parser, plain_context
from .reasoning import BlockReader
from .scan.markers import Wake
from .scan.source import Flow, Reads


class ChoiceParser(Parser):
    """With `whole`, it waits for the closer instead of guessing."""

    def __init__(self, context: Context, whole: bool = False) -> None:
        self._start(context, whole)
        self._field: BlockReader | None = None
        self._field_steps: Reads[bool] | None = None
        self._field_wake: Wake | None = None
        self._field_tail = ""
        self.received = (0, 0)
        """Changes when a piece of content, or of the field, is taken in. After a fault it shows who has that piece."""

    @property
    def unclosed_at(self) -> int | None:
        return self._reader.unclosed_at

    @property
    def has_block(self) -> bool:
        return self._emitter.has_block

    def note_field(self) -> None:
        """The server has separated the reasoning itself, so the content does not start in it."""
        if not self._emitter.has_field:
            self._emitter.has_field = True
            if not self._emitter.in_reasoning:
                self._reader.settle()

    def feed_field(self, text: str) -> list[Event]:
        if self._emitter.is_over:
            return []
        if self._field_wake and not self._field_wake.regex.search(text):
            self._field_tail = text
            return [ReasoningText(text)]
        self._catch_up()
        self.note_field()
        emitter = self._emitter
        self.received = (self.received[0], self.received[1] + 1)
        if self._field is None and emitter.in_reasoning:
            emitter.reasoning(text)
            return self._take()
        if self._field is None or self._field_steps is None:
            self._field = BlockReader(self._context, emitter)
            self._field_steps = self._field.read_block(None)
            emitter.open_block(field=True)
        source = self._field.source
        source.extend(self._field_tail)  # only to look back on
        source.position += len(self._field_tail)
        source.extend(text)
        wait = next(self._field_steps)
        flows = wait and wait[0] is Flow.REASONING and emitter.field_flows and self._shows_reasoning
        self._field_wake, self._field_tail = wait[1] if wait and flows else None, ""
        return self._take()

    def note_native_call(self) -> list[Event]:
        self._catch_up()
        self._end_field("stop")
        self._emitter.native_call()
        return self._take()

    def finish(self, finish_reason: str | None = "stop") -> list[Event]:
        self._end_field(finish_reason)
        return super().finish(finish_reason)

    def salvage(self) -> list[Event]:
        """After a fault: all text that was fed and has not gone out, as it was written."""
        if self._emitter.is_over:
            return []
        held = [] if self._emitter.withholding else self._emitter.salvage()
        if self._field:
            source = self._field.source
            held.append(ReasoningText(source.unread(min(source.holds, default=source.offset))))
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
        if self._field and self._field_steps:
            self._field.source.ended, self._field.source.finish_reason = True, finish_reason
            next(self._field_steps, None)
            self._field = self._field_steps = self._field_wake = None
            self._field_tail = ""
            self._emitter.close_block()


def split_reasoning(text: str, **options: Any) -> tuple[str, str]:
    """The reasoning and the content of a whole reply. Name the model with `base_model`."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    parser = ChoiceParser(plain_context(None, None, DEFAULTS.updated(options)), whole=True)
    events = parser.feed(text) + parser.finish()
    return joined(events, ReasoningText), joined(events, Text)
