"""Turns what the reader finds into events: trims blocks, joins them, and holds calls that may be a rehearsal."""

from __future__ import annotations

from ..diagnostics import diagnose
from ..events import BrokenCall, Event, InventedResult, ReasoningEnd, ReasoningStart, ReasoningText, Text, ToolCall
from .calls.envelope import Outcome
from .context import Context


class Emitter:
    def __init__(self, context: Context, withholding: bool) -> None:
        self._context = context
        self._trims = context.options.trim_whitespace
        self.withholding = withholding
        """Events wait until it is known whether the reply began in reasoning."""
        self.has_field = False
        self.has_native_call = False
        self.is_over = False
        """The turn has ended before the reply did."""
        self.restart()

    def restart(self) -> None:
        self.events: list[Event] = []
        self.in_reasoning = False
        self.has_block = False
        self.has_reasoning = False
        self.block_has_text = False
        self._trailing_space: list[str] = []
        self._in_field = False
        self._proposals: list[Outcome] = []
        self._proposed_text: list[str] = []
        self._owes_end = False
        self._call_count = 0
        self.restart_answer()

    def restart_answer(self) -> None:
        self.has_answer = False
        self.last_character = ""
        self._gap: list[str] = []
        self._holds_gap = self._trims
        self._drops_gap = False
        self._after_call = False
        self._owes_separator = False

    @property
    def is_blank(self) -> bool:
        return not (self.has_answer or self._call_count)

    @property
    def answer_flows(self) -> bool:
        """Any text can go out as it is."""
        return self.has_answer and not (self._holds_gap or self._drops_gap or self._owes_separator or self._proposals)

    @property
    def reasoning_flows(self) -> bool:
        return self.field_flows and self._trims and not self._trailing_space

    @property
    def field_flows(self) -> bool:
        return self.block_has_text and not self._proposals

    @property
    def has_real_calls(self) -> bool:
        """The calls that ended the reasoning are real if the turn stops now."""
        return bool(self._proposals) and self.is_blank and not self.has_native_call

    def take(self) -> list[Event]:
        if self.withholding:
            return []
        events, self.events = self.events, []
        return events

    def diagnose(self, kind: str, excerpt: str = "") -> None:
        self.events.append(diagnose(kind, self._context.model, excerpt))

    def open_block(self, field: bool = False) -> None:
        self._withdraw_proposals()
        # The server's field is one text, however often content interrupts it.
        self.block_has_text = field and self._in_field and self.block_has_text
        self.in_reasoning, self._in_field = True, field
        self.has_block |= not field
        if self._trims and not field:
            self._gap.clear()
        self.events.append(ReasoningStart())

    def reasoning(self, text: str) -> None:
        if self._proposals:
            if text.isspace():
                self._proposed_text.append(text)
                return
            self._withdraw_proposals()
        if self._trims and not self._in_field:
            text = text if self.block_has_text else text.lstrip()
            body = text.rstrip()
            if not body:
                self._trailing_space += [text] if text else []
                return
            held = "".join(self._trailing_space)
            self._trailing_space[:] = [text[len(body) :]] if len(body) < len(text) else []
            text = held + body
        if not self.block_has_text:
            text = self._context.options.separator + text if self.has_reasoning else text
            self.block_has_text = self.has_reasoning = True
        self.events.append(ReasoningText(text))

    def propose(self, outcome: Outcome, raw: str) -> None:
        """Calls inside reasoning. Whatever comes later shows that they were a rehearsal."""
        self._proposals.append(outcome)
        self._proposed_text.append(raw)

    def close_block(self) -> None:
        self.in_reasoning = False
        self._owes_end = True
        if not self._proposals:
            self._end_block()
        if not self._in_field:
            self.break_text()
        elif not self.has_answer:  # servers that split the reasoning off leave the blank lines after it
            self._gap.clear()
            self.drop_gap()

    def break_text(self) -> None:
        self._owes_separator = bool(self.last_character)
        self.drop_gap()

    def keep_whitespace(self) -> None:
        self._holds_gap = self._drops_gap = False

    def drop_gap(self) -> None:
        self._drops_gap = self._trims

    def text(self, text: str) -> None:
        text = text.lstrip() if self._drops_gap else text
        if not text:
            return
        if not text.isspace():
            self._withdraw_proposals()
            self.has_answer = True
        elif self._holds_gap or self._proposals:
            self._gap.append(text)
            return
        self._emit_text("".join(self._gap) + text)

    def calls(self, outcome: Outcome) -> None:
        self._withdraw_proposals()
        if self._trims and self._after_call:
            self._gap.clear()
        if outcome.repair:
            self.diagnose("call_repaired", outcome.repair)
        for name, arguments in outcome.calls:
            if name not in self._context.tools:
                self.diagnose("unknown_tool", name)
            call_id = self._context.call_id(outcome.syntax.dialect, name, self._call_count)
            self.events.append(ToolCall(call_id, name, arguments))
            self._call_count += 1
        self._after_call, self._holds_gap, self._drops_gap = True, self._trims, False

    def broken_call(self, raw: str) -> None:
        first_new = len(self.events)
        self.text(raw)
        if self._context.marks_broken_calls:
            new = self.events[first_new:]
            self.events[first_new:] = [BrokenCall(event.text) if isinstance(event, Text) else event for event in new]

    def cut_call(self, raw: str) -> None:
        self._withdraw_proposals()
        self._gap.clear()
        self.diagnose("call_cut_off", raw)

    def native_call(self) -> None:
        self.has_native_call = True
        self._withdraw_proposals()

    def finish(self, stopped: bool) -> None:
        self.withholding = False
        if self.in_reasoning:
            self.close_block()
        if stopped and self.has_real_calls:
            proposals, self._proposals, self._proposed_text = self._proposals, [], []
            self._end_block()
            for outcome in proposals:
                self.calls(outcome)
        self._withdraw_proposals()
        if self._gap and not (self._trims and self._after_call):
            self._emit_text("".join(self._gap))

    def invented_result(self) -> None:
        self.events.append(InventedResult())
        self.is_over = True

    def salvage(self) -> list[Event]:
        """All that has been read and not yet taken."""
        held = ReasoningText("".join(self._trailing_space + self._proposed_text)), Text("".join(self._gap))
        return [*self.events, *held]

    def _emit_text(self, text: str) -> None:
        if self._owes_separator and not (self._trims and self.last_character.isspace()):
            text = self._context.options.separator + text
        self._gap.clear()
        self._holds_gap = self._drops_gap = self._owes_separator = self._after_call = False
        self.last_character = text[-1]
        self.events.append(Text(text))

    def _withdraw_proposals(self) -> None:
        if self._proposals:
            text, self._proposals, self._proposed_text = "".join(self._proposed_text), [], []
            self.reasoning(text)
            if self._owes_end:
                self._end_block()

    def _end_block(self) -> None:
        self._owes_end = False
        self._trailing_space.clear()
        self.events.append(ReasoningEnd())
