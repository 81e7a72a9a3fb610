"""The one parser, for streams and whole replies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import repeat, starmap
from typing import Any

from ..events import Event, ReasoningText, Text
from ..models.target import target_of
from ..options import DEFAULTS, Options
from .answer import ReplyReader
from .context import Context, context_for
from .emitter import Emitter
from .scan.markers import Wake
from .scan.source import NOT_SPACE, Flow, Reads, Wait

_BYPASS_CHARACTERS = 8192
"""How much text may bypass the reader before it catches up, which keeps memory flat."""
_ANSWER, _HELD = Flow.ANSWER, Flow.HELD
# Taking the next blank event costs a quarter of calling its class.
_TEXTS, _REASONING_TEXTS = (starmap(object.__new__, repeat((kind,))) for kind in (Text, ReasoningText))


def plain_context(model: str | None, tools: object, options: Options) -> Context:
    """How to read a reply whose request is not at hand."""
    request = {"tools": tools}
    target = target_of(model or "", options.base_model)
    return context_for(options, target, model or options.base_model or "", request, request)


class Parser:
    """Reads one reply. The events, once joined, do not depend on where the text is cut. Bad text never raises."""

    def __init__(
        self, model: str | None = None, tools: Iterable[Mapping[str, Any]] | None = None, **options: Any
    ) -> None:
        offered = list(tools or ())
        if not isinstance(model, str | None):
            raise TypeError(f"model must be a name, not {type(model).__name__}")
        if not all(isinstance(tool, Mapping) for tool in offered):
            raise TypeError("tools must be a list of dicts, as in a request")
        self._start(plain_context(model, offered, DEFAULTS.updated(options)), whole=False)

    def _start(self, context: Context, whole: bool) -> None:
        options = context.options
        self._context = context
        self._emitter = Emitter(context, withholding=whole or options.start_with_reasoning == "hold")
        self._reader = ReplyReader(context, self._emitter)
        self._steps: Reads[None] | None = self._reader.read() if options.enabled else self._reader.read_verbatim()
        self._shows_reasoning = options.reasoning_output != "drop"
        self._flow: Flow | None = None
        self._wake = Wake(NOT_SPACE)
        self._room = 0
        self._bypassed: list[str] = []
        self._undecided = ""
        """The end of the last chunk, which the next one decides: the start of a marker, or whitespace to trim."""

    @property
    def in_reasoning(self) -> bool:
        """Whether the text fed so far ends inside a reasoning block."""
        waits_in_block = self._context.pre_opened and not self._reader.has_begun
        return self._emitter.in_reasoning or waits_in_block

    def feed(self, text: str) -> list[Event]:
        """Take the next piece of the reply, and return the events that are now certain."""
        # Nearly every chunk is plain text in the middle of something. It bypasses the reader, which catches up later.
        if self._undecided:
            text, self._undecided = self._undecided + text, ""
        self._room = room = self._room - len(text)
        if room <= 0:
            return self._read(text)
        wake = self._wake
        if (wake.odd_start in text or "<" in text or "[" in text or "]" in text) and (found := wake.regex.search(text)):
            if found.end() < len(text) or found[0] not in wake.beginnings:
                return self._read(text)
            text, self._undecided = text[: found.start()], found[0]
        event: Text | ReasoningText
        if self._flow is _ANSWER:
            event = next(_TEXTS)
        elif self._flow is _HELD:
            self._bypassed.append(text)
            return []
        else:
            event = next(_REASONING_TEXTS)
            if (body := text.rstrip()) is not text:
                text, self._undecided = body, text.removeprefix(body) + self._undecided
        self._bypassed.append(text)
        event.text = text
        return [event] if text else []

    def finish(self, finish_reason: str | None = "stop") -> list[Event]:
        """End the reply, and return the remaining events. After `length`, nothing that was cut off is repaired."""
        if self._steps is None:
            return []
        self._reader.source.ended = True
        self._reader.source.finish_reason = finish_reason
        return self._read("")

    def _read(self, text: str) -> list[Event]:
        if self._steps is None:
            raise ValueError("This parser has finished its reply; make a new one for the next.")
        self._catch_up()
        self._reader.source.extend(text)
        try:
            self._allow_bypass(next(self._steps))
        except StopIteration:
            self._steps = None
        return self._take()

    def _take(self) -> list[Event]:
        return self._shown(self._emitter.take())

    def _shown(self, events: list[Event]) -> list[Event]:
        return events if self._shows_reasoning else [event for event in events if type(event) is not ReasoningText]

    def _catch_up(self) -> None:
        self._room = 0
        source = self._reader.source
        text = "".join(self._bypassed)
        self._bypassed.clear()
        if text:
            source.extend(text)
            if self._flow is not _HELD:
                source.position = len(source.text)
            if self._flow is _ANSWER:
                self._reader.prose.add(text)
                self._emitter.last_character = text[-1]
        if self._undecided:
            source.extend(self._undecided)
            self._undecided = ""

    def _allow_bypass(self, wait: Wait) -> None:
        if wait is None:
            return
        flow, wake = wait
        emitter = self._emitter
        if emitter.withholding:
            flow = _HELD
        elif flow is Flow.REASONING:
            if not (emitter.reasoning_flows and self._shows_reasoning):
                return
        elif flow is _ANSWER and not emitter.answer_flows:
            return
        self._flow, self._wake, self._room = flow, wake, _BYPASS_CHARACTERS
