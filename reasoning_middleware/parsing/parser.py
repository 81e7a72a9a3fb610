"""The one parser, for streams and whole replies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..events import Event, ReasoningText, Text
from ..options import DEFAULTS, OptionArguments, Options
from ..profiles.target import target_of
from .context import Context, context_for
from .emitter import Emitter
from .reply_reader import ReplyReader
from .scan.markers import WINDOW, Wake
from .scan.source import Bypass, Flow, Reads

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOST_BYPASSED_CHUNKS = 1024
"""How many chunks may bypass the reader before it catches up at the end of a line, which keeps memory flat."""


def plain_context(model: str | None, tools: object, options: Options) -> Context:
    """How to read a reply whose request is not at hand."""
    request = {"tools": tools}
    target = target_of(model or "", options.base_model)
    return context_for(options, target, model or options.base_model or "", request, request)


class _Shortcut:
    """Nearly every chunk is plain text in the middle of something. It passes the reader by, which catches up later."""

    def __init__(self, flow: Flow, wake: Wake) -> None:
        self.flow = flow
        self.regex, self.beginnings, self.rare_start = wake
        self.is_answer = flow is Flow.ANSWER
        self.is_held = flow is Flow.HELD
        self.passed: list[str] = []
        self.undecided = ""
        """The end of the last chunk, which the next one decides: the start of a marker, or whitespace to trim."""


class Parser:
    """Reads one reply. The events, once joined, do not depend on where the text is cut. Bad text never raises."""

    def __init__(
        self,
        model: str | None = None,
        tools: Iterable[Mapping[str, Any]] | None = None,
        **options: Unpack[OptionArguments],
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
        self._emitter = Emitter(context, withholding=whole or context.opening.waits)
        self._reader = ReplyReader(context, self._emitter)
        is_read = options.enabled and (context.reads_tags or context.tools)
        self._steps: Reads[None] | None = self._reader.read() if is_read else self._reader.read_verbatim()
        self._shows_reasoning = options.reasoning_output != "drop"
        self._shortcut: _Shortcut | None = None

    @property
    def in_reasoning(self) -> bool:
        """Whether the text fed so far ends inside a reasoning block."""
        waits_in_block = self._context.opening.is_assumed and not self._reader.has_begun
        return self._emitter.in_reasoning or waits_in_block

    def feed(self, text: str) -> list[Event]:
        """Take the next piece of the reply, and return the events that are now certain."""
        shortcut = self._shortcut
        if shortcut is None or ("\n" in text and len(shortcut.passed) > MOST_BYPASSED_CHUNKS):
            return self._read(text)
        if shortcut.undecided:
            text, shortcut.undecided = shortcut.undecided + text, ""
        # Testing for a marker's first character takes less time than a search that finds nothing.
        may_wake = "<" in text or "[" in text or "]" in text or shortcut.rare_start in text
        if may_wake and (found := shortcut.regex.search(text)):
            if text[found.start() :] not in shortcut.beginnings:
                return self._read(text)
            text, shortcut.undecided = text[: found.start()], text[found.start() :]
        if shortcut.is_answer:
            shortcut.passed.append(text)
            return [Text(text)] if text else []
        if shortcut.is_held:
            shortcut.passed.append(text)
            return []
        body = text.rstrip()
        if body is not text:
            if len(text) - len(body) > WINDOW:  # a long run of whitespace must not be searched again and again
                text, shortcut.undecided = text + shortcut.undecided, ""
                return self._read(text)
            shortcut.undecided = text.removeprefix(body) + shortcut.undecided
        shortcut.passed.append(body)
        return [ReasoningText(body)] if body else []

    def finish(self, finish_reason: str | None = "stop") -> list[Event]:
        """End the reply, and return the remaining events. After `length`, nothing that was cut off is repaired."""
        if self._steps is None:
            return []
        self._reader.source.end(finish_reason)
        return self._read("")

    def _read(self, text: str) -> list[Event]:
        if self._steps is None:
            raise ValueError("This parser has finished its reply; make a new one for the next.")
        self._catch_up()
        self._reader.source.extend(text)
        try:
            self._shortcut = self._shortcut_for(next(self._steps))
        except StopIteration:
            self._steps = None
        return self._take()

    def _take(self) -> list[Event]:
        return self._shown(self._emitter.take())

    def _shown(self, events: list[Event]) -> list[Event]:
        return events if self._shows_reasoning else [event for event in events if type(event) is not ReasoningText]

    def _catch_up(self) -> None:
        shortcut, self._shortcut = self._shortcut, None
        if shortcut:
            if passed := "".join(shortcut.passed):
                self._reader.note_bypassed(passed, shortcut.flow)
            self._reader.source.extend(shortcut.undecided)

    def _shortcut_for(self, bypass: Bypass | None) -> _Shortcut | None:
        emitter = self._emitter
        if bypass is None:
            return None
        if emitter.withholding or bypass.flow is Flow.HELD:
            return _Shortcut(Flow.HELD, bypass.wake)
        flows = (
            emitter.answer_flows if bypass.flow is Flow.ANSWER else emitter.reasoning_flows and self._shows_reasoning
        )
        return _Shortcut(bypass.flow, bypass.wake) if flows else None
