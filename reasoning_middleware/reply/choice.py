"""One streamed choice: deltas in, deltas out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from ..checks import Json
from ..diagnostics import Diagnostic
from ..events import Event, ReasoningText, Text, ToolCall
from ..messages.reasoning import REASONING_FIELDS, is_text_part, reasoning_of, without_reasoning_text
from ..options import Options
from ..parsing.choice_parser import ChoiceParser
from ..parsing.context import Context
from ..report import Reporter
from .server_calls import CallMerger

_READ_FIELDS = frozenset(("content", "tool_calls", *REASONING_FIELDS))

_TEXT_EVENTS: dict[str, type[Text | ReasoningText]] = {"content": Text, "reasoning_content": ReasoningText}


class ChoiceStream:
    """Neither method raises: after a fault of ours, held text is flushed and the rest passes as it comes.

    A *step* is a chunk's choice without its index: `delta`, `finish_reason` and, on the last one, any `diagnostics`.
    A step carries one kind of payload: reasoning, content or calls. The step with the finish reason carries none.
    """

    def __init__(
        self,
        context: Callable[[], Context],
        options: Options,
        reporter: Reporter,
        diagnostics: Iterable[Diagnostic],
        hold_native_calls: bool,
    ) -> None:
        self._reporter = reporter
        self._diagnostics = list(diagnostics)
        self._drops_reasoning = options.reasoning_output == "drop"
        self._passing = not options.enabled
        self._called = False
        try:
            self._parser = ChoiceParser(context())
            self._calls = CallMerger(context(), self._tell, hold_native_calls)
        except Exception as error:
            reporter.failure(error)
            self._passing = True

    def push(self, delta: Json, finish_reason: str | None = None) -> list[Json] | None:
        """The steps to send in place of this delta, or None if it goes on as it is.

        There is always a step: while text is held its delta is empty, which keeps the stream alive.
        Fields that we do not read (`role`, signed blocks, unknown ones) are in the first step.
        """
        if self._passing:
            # Some servers repeat the finish reason beside the usage.
            return (
                [{"delta": delta, "finish_reason": "tool_calls"}] if self._called and finish_reason == "stop" else None
            )
        deltas: list[Json] = []
        received = self._parser.received
        try:
            if len(delta) == 1 and not finish_reason:  # most deltas: one piece of text
                [(field, text)] = delta.items()
                if type(text) is str and text and (kind := _TEXT_EVENTS.get(field)):
                    events = self._parser.feed(text) if kind is Text else self._parser.feed_field(text)
                    if len(events) == 1 and type(event := events[0]) is kind and event.text == text:
                        return None
                    self._add(events, deltas)
                    return _steps(deltas)
            rest = self._read(delta, deltas)
            if finish_reason:
                self._flush(finish_reason, deltas)
        except Exception as error:
            return self._give_up(error, deltas, delta, finish_reason, received)
        payload = {key: value for key, value in delta.items() if key in _READ_FIELDS and value}
        unchanged = deltas == ([payload] if payload else []) and len(rest) == len(delta.keys() - _READ_FIELDS)
        if not finish_reason:
            return None if unchanged and not self._drops_reasoning else _steps(deltas, rest)
        last = self._last_step(finish_reason)
        if unchanged and not self._drops_reasoning and last == {"delta": {}, "finish_reason": finish_reason}:
            return None
        return [*_steps(deltas, rest), last] if deltas else [{**last, "delta": rest}]

    def note_field(self) -> None:
        """The server has separated the reasoning, though its field does not reach us."""
        if not self._passing:
            self._parser.note_field()

    def close(self, failed: bool = False) -> list[Json]:
        """The steps still held when the upstream ends without a finish reason, or fails. Often there are none."""
        if self._passing:
            return []
        deltas: list[Json] = []
        try:
            self._flush("error" if failed else None, deltas)
        except Exception as error:
            return self._give_up(error, deltas, {}, None, self._parser.received)
        steps = _steps(deltas) if deltas else []
        return [*steps, self._last_step(None)] if self._diagnostics else steps

    def _read(self, delta: Json, deltas: list[Json]) -> Json:
        """Turn the delta's payload into `deltas`, and return its other fields."""
        if reasoning := reasoning_of(delta):
            self._add(self._parser.feed_field(reasoning), deltas)
        elif delta.get("thinking_blocks") or delta.get("reasoning_details"):
            self._parser.note_field()
        rest = {key: value for key, value in delta.items() if key not in _READ_FIELDS}
        content = delta.get("content")
        if isinstance(content, list):
            self._read_parts(content, deltas)
        elif content:
            self._add(self._parser.feed(content), deltas)
        if calls := delta.get("tool_calls"):
            self._add(self._parser.note_native_call(), deltas)
            _add_calls(self._calls.from_server(calls), deltas)
        return without_reasoning_text(rest) if self._drops_reasoning else rest

    def _read_parts(self, parts: list[Json], deltas: list[Json]) -> None:
        if self._drops_reasoning:
            parts = without_reasoning_text({"content": parts})["content"]
        for part in parts:
            if is_text_part(part):
                self._add(self._parser.feed(part["text"]), deltas)
            else:
                self._parser.note_field()
                deltas.append({"content": [part]})

    def _flush(self, finish_reason: str | None, deltas: list[Json]) -> None:
        self._add(self._parser.finish(finish_reason), deltas)
        _add_calls(self._calls.finish(finish_reason), deltas)
        self._passing, self._called = True, self._calls.finish_reason("stop") != "stop"

    def _add(self, events: list[Event], deltas: list[Json]) -> None:
        for event in events:
            if type(event) is Text:
                _add_text("content", event.text, deltas)
            elif type(event) is ReasoningText:
                _add_text("reasoning_content", event.text, deltas)
            elif type(event) is Diagnostic:
                self._tell(event)
            else:
                self._reporter.tally(event)
                if type(event) is ToolCall:
                    _add_calls(self._calls.from_text(event), deltas)

    def _tell(self, diagnostic: Diagnostic) -> None:
        self._diagnostics.append(self._reporter.tell(diagnostic))

    def _last_step(self, finish_reason: str | None) -> Json:
        step: Json = {"delta": {}, "finish_reason": self._calls.finish_reason(finish_reason)}
        if self._diagnostics:
            step["diagnostics"] = [diagnostic.to_dict() for diagnostic in self._diagnostics]
        return step

    def _give_up(
        self, error: Exception, deltas: list[Json], delta: Json, finish_reason: str | None, received: tuple[int, int]
    ) -> list[Json]:
        """Send what was held as it was written, then whatever of this delta the parser had not yet taken."""
        self._passing = True
        self._diagnostics.append(self._reporter.failure(error))
        taken: set[str] = set()
        if self._parser.received[0] != received[0]:
            taken.add("content")
        if self._parser.received[1] != received[1]:
            taken.update(REASONING_FIELDS)
        with suppress(Exception):  # the same fault may strike again
            self._add(self._parser.salvage(), deltas)
            _add_calls(self._calls.salvage(), deltas)
        deltas.append({key: value for key, value in delta.items() if key not in taken})
        return [*_steps(deltas), self._last_step(finish_reason)]


def _add_text(field: str, text: str, deltas: list[Json]) -> None:
    if deltas and isinstance(deltas[-1].get(field), str):
        # Popping first lets the string grow in place.
        grown = deltas[-1].pop(field)
        grown += text
        deltas[-1][field] = grown
    else:
        deltas.append({field: text})


def _add_calls(calls: list[Json], deltas: list[Json]) -> None:
    if calls:
        deltas.append({"tool_calls": calls})


def _steps(deltas: list[Json], rest: Json | None = None) -> list[Json]:
    if len(deltas) == 1 and not rest:
        return [{"delta": deltas[0], "finish_reason": None}]
    first = {**(rest or {}), **(deltas[0] if deltas else {})}
    return [{"delta": delta, "finish_reason": None} for delta in (first, *deltas[1:])]
