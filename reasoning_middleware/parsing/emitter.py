"""Turns what the readers find into events, and holds back calls in reasoning, which may be a rehearsal."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..diagnostics import diagnose
from ..events import (
    BrokenCall,
    Event,
    InventedResult,
    NoCalls,
    ReasoningEnd,
    ReasoningStart,
    ReasoningText,
    Text,
    ToolCall,
)
from .calls.reader import Outcome
from .context import Context
from .markdown import Fences
from .spacing import AnswerWriter, ReasoningWriter


@dataclass
class _Rehearsal:
    """Calls with which the reasoning ends so far. They are real only if nothing else follows."""

    outcomes: list[Outcome] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    block_is_closed: bool = False


class Emitter:
    def __init__(self, context: Context, withholding: bool) -> None:
        self._context = context
        self.withholding = withholding
        """Events wait until it is known whether the reply began in reasoning."""
        self.has_field = False
        self.has_server_call = False
        self.is_over = False
        """The turn has ended before the reply did."""
        self._events: list[Event] = []
        self._certain: list[Event] = []
        """Those from before the withholding began."""
        self._answer_before = AnswerWriter(context.options, self._events.append)
        self.restart()

    def withhold(self) -> None:
        """From here on, until `withholding` is unset."""
        self.withholding = True
        self._certain += self._events
        self._events.clear()
        self._answer_before = self.answer.copy()

    def restart(self) -> None:
        """Forget the events that were withheld, to read their text again."""
        self._events.clear()
        self.in_reasoning = False
        self.has_block = False
        self.block = ReasoningWriter(self._context.options, self._events.append)
        self.fences = Fences()
        """Those in the current block."""
        self._rehearsal: _Rehearsal | None = None
        self._call_count = 0
        self.has_written_call = False
        """The answer holds a call, be it whole or broken."""
        self.answer = self._answer_before.copy()

    def restart_answer(self) -> None:
        self.answer = AnswerWriter(self._context.options, self._events.append)

    def take(self) -> list[Event]:
        events, self._certain = self._certain, []
        if not self.withholding:
            events += self._events
            self._events.clear()
        return events

    def diagnose(self, kind: str, excerpt: str = "") -> None:
        self._events.append(diagnose(kind, self._context.model, excerpt))

    # State

    @property
    def is_blank(self) -> bool:
        return not (self.answer.has_text or self._call_count)

    @property
    def has_had_reasoning(self) -> bool:
        return self.has_block or self.has_field

    @property
    def answer_flows(self) -> bool:
        """Any text can go out as it is."""
        return self.answer.flows and not self._rehearsal

    @property
    def reasoning_flows(self) -> bool:
        return self.block.flows and not self._rehearsal

    @property
    def has_real_calls(self) -> bool:
        """The calls that ended the reasoning are real if the turn stops now."""
        return self._rehearsal is not None and self.is_blank and not (self.has_server_call or self._context.has_stop)

    # Reasoning

    def open_block(self, is_field: bool = False) -> None:
        self._end_rehearsal()
        if not (is_field and self.block.is_field):
            self.fences = Fences()
        self.block.open(is_field)
        self.in_reasoning = True
        if not is_field:
            self.has_block = True
            self.answer.trim_held_space()
        self._events.append(ReasoningStart())

    def reasoning(self, text: str) -> None:
        self.fences.add(text)
        if self._rehearsal and text.isspace():
            self._rehearsal.text.append(text)
            return
        self._end_rehearsal()
        self.block.write(text)

    def rehearse(self, outcome: Outcome, raw: str) -> None:
        self._rehearsal = self._rehearsal or _Rehearsal()
        self._rehearsal.outcomes.append(outcome)
        self._rehearsal.text.append(raw)

    def close_block(self) -> None:
        self.in_reasoning = False
        if self._rehearsal:
            self._rehearsal.block_is_closed = True
        else:
            self._end_block()
        if not self.block.is_field:
            self.answer.break_text()
        elif not self.answer.has_text:  # servers that split the reasoning off leave the blank lines after it
            self.answer.forget_held_space()
            self.answer.drop_next_space()

    def _end_rehearsal(self) -> None:
        """Something follows the rehearsed calls, so they are reasoning."""
        rehearsal, self._rehearsal = self._rehearsal, None
        if rehearsal:
            self.block.write("".join(rehearsal.text))
            if rehearsal.block_is_closed:
                self._end_block()

    def _end_block(self) -> None:
        self.block.close()
        self._events.append(ReasoningEnd())

    # The answer and its calls

    def text(self, text: str) -> None:
        if text.isspace():
            self.answer.write_space(text, must_wait=self._rehearsal is not None)
        elif text:
            self._end_rehearsal()
            self.answer.write(text, Text)

    def calls(self, outcome: Outcome) -> None:
        self._end_rehearsal()
        if outcome.repair:
            self.diagnose("call_repaired", outcome.repair)
        if not outcome.calls and self._context.marks_broken_calls:
            self._events.append(NoCalls())
        for name, arguments in outcome.calls:
            if name not in self._context.tools:
                self.diagnose("unknown_tool", name)
            call_id = self._context.call_id(outcome.syntax.dialect, name, self._call_count)
            self._events.append(ToolCall(call_id, name, arguments))
            self._call_count += 1
        self.has_written_call |= bool(outcome.calls)
        self.answer.note_call()

    def broken_call(self, raw: str, problem: str) -> None:
        self._end_rehearsal()
        self.has_written_call = True
        if raw:
            self.answer.write(raw, BrokenCall if self._context.marks_broken_calls else Text)
        self.diagnose(problem, raw)

    def cut_call(self, raw: str) -> None:
        self._end_rehearsal()
        self.answer.forget_held_space()
        self.diagnose("call_cut_off", raw)

    def server_call(self) -> None:
        self.has_server_call = True
        self._end_rehearsal()

    # The end

    def finish(self, stopped: bool) -> None:
        self.withholding = False
        if self.in_reasoning:
            self.close_block()
        if self._rehearsal and stopped and self.has_real_calls:
            outcomes, self._rehearsal = self._rehearsal.outcomes, None
            self._end_block()
            for outcome in outcomes:
                self.calls(outcome)
        self._end_rehearsal()
        self.answer.finish()

    def invented_result(self) -> None:
        if self._context.marks_broken_calls:
            self._events.append(InventedResult())
        else:
            self.diagnose("result_invented")
        self.is_over = True

    def salvage(self) -> list[Event]:
        """All that has been read and not yet taken."""
        if self.withholding:  # the source still holds the rest
            return [*self._certain, Text(self._answer_before.held_space)]
        rehearsed = "".join(self._rehearsal.text) if self._rehearsal else ""
        held: list[Event] = [ReasoningText(self.block.held_space + rehearsed), Text(self.answer.held_space)]
        return [*self._certain, *self._events, *held]
