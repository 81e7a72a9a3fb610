"""What the client gets of one choice. It owns the turn's answer and calls, across all attempts."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..messages.reasoning import without_reasoning_text
from ..options import Options
from ..parsing.context import Context
from ..report import Reporter
from .call_writer import CallWriter
from .filters import begins_as_json
from .pieces import Call, Kind, Piece, text_of
from .slots import MOST_CALLS, corrections, is_copy, is_slot


class Merge(Enum):
    """What a follow-up's reply may do to the reply that stands."""

    REPLACE = auto()
    """Take the place of its answer and its calls."""
    WORDS = auto()
    """The same, and bring no call."""
    CALLS = auto()
    """Take the place of all of its calls."""
    OTHER_CALLS = auto()
    """The same, be they fewer."""
    FILL = auto()
    """Take the place of its faulty calls, and add nothing."""

    @property
    def takes_only_calls(self) -> bool:
        return self in (Merge.CALLS, Merge.OTHER_CALLS)


class Terms(NamedTuple):
    """How one attempt's reply is to be taken."""

    context: Context
    merge: Merge = Merge.REPLACE
    goes_on_thinking: bool = False
    """The model has been shown its earlier reply, so its reasoning joins the earlier reasoning."""
    allows_one_call: bool = False
    holds_answer: bool = False
    """Text may be asked for again, so it waits until a call has come."""
    holds_prose: bool = False
    """The same for an answer that should be JSON, and does not begin as such."""
    holds_calls_after: float = math.inf
    """After this many characters of reasoning the limit may crowd calls out, and all would be asked for again."""
    is_cut_by_us: bool = False
    """Its limit is our own, so any other reply is better than one that it cuts."""
    allowed_names: Callable[[], Container[str]] = tuple


@dataclass
class _Reply:
    reasoning: list[Piece] = field(default_factory=list)
    """Only that of a whole reply: a stream's goes out at once."""
    reasoning_length: int = 0
    held: deque[Piece] = field(default_factory=deque)
    calls: list[Call] = field(default_factory=list)
    """With those that have gone out."""
    surplus: list[Call] = field(default_factory=list)
    """Those past the one that the client allows."""
    has_answer: bool = False
    begins_as_json: bool = False
    finish_reason: str | None = None
    is_worth_keeping: bool = False


class Outbox:
    """The first reply with anything in it stands. In a stream its pieces go out as soon as no follow-up could
    replace them. A follow-up to that reply is held to its end, and counts only if it is better.
    """

    def __init__(self, options: Options, messages: object, reporter: Reporter, streams: bool) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.has_sent_answer = False
        self.has_merged = False
        """What stands is not the first reply alone."""
        self.is_challenged = False
        """The current attempt must prove better than the reply that stands."""
        self._options = options
        self._reporter = reporter
        self._streams = streams
        self._writer = CallWriter(messages)
        self._standing = self._current = _Reply()
        self._attempts = 0
        self._has_reasoning = self._owes_separator = False
        self._has_sent_entry = False
        self._passed_over: Call | None = None
        """A long call whose start could not go out."""

    def tell(self, diagnostic: Diagnostic) -> None:
        # A follow-up that fails in the same way adds nothing.
        if self._attempts < 2 or diagnostic.kind == "follow_up_sent" or diagnostic not in self.diagnostics:
            self.diagnostics.append(self._reporter.tell(diagnostic))

    def note(self, kind: str, excerpt: str = "") -> None:
        self.tell(diagnose(kind, self._reporter.model, excerpt))

    # What stands

    @property
    def calls(self) -> list[Call]:
        """Those that a further follow-up would be about."""
        return (self._standing if self._terms.merge is Merge.FILL else self._current).calls

    @property
    def has_sent_call(self) -> bool:
        return bool(self._writer.count)

    @property
    def has_result(self) -> bool:
        """Whether a client can do something with the reply: it has an answer of any kind, or a sound call."""
        standing = self._standing
        return standing.has_answer or self._has_sent_entry or any(call.is_sound for call in standing.calls)

    @property
    def ending(self) -> Json:
        """The fields of a choice that say how it ended."""
        finish_reason = self._standing.finish_reason
        if finish_reason in ("stop", "tool_calls"):  # agents loop or stop by it
            finish_reason = "tool_calls" if self.has_sent_call else "stop"
        found = [diagnostic.to_dict() for diagnostic in self.diagnostics]
        return {"finish_reason": finish_reason, **({"diagnostics": found} if found else {})}

    @property
    def answer_flows(self) -> bool:
        """More of the answer would go out at once."""
        reply = self._current
        return self._streams and self.has_sent_answer and reply.has_answer and not (self.is_challenged or reply.held)

    def can_take(self, merge: Merge) -> bool:
        """What has gone out cannot be replaced."""
        return merge is Merge.FILL or not (self.has_sent_call or (self.has_sent_answer and not merge.takes_only_calls))

    # One attempt

    def begin(self, terms: Terms) -> None:
        self._terms = terms
        self._attempts += 1
        self._writer.begin_attempt()
        if self._attempts > 1:
            self._current = _Reply()
            self.is_challenged = self._standing.is_worth_keeping or terms.merge is Merge.FILL
            self._owes_separator = self._has_reasoning and (self._streams or terms.goes_on_thinking)

    def admit(self, pieces: list[Piece]) -> list[Piece]:
        """The pieces that can go out now."""
        ready: list[Piece] = []
        reply, is_live = self._current, self._streams and not self.is_challenged
        for piece in pieces:
            if not reply.has_answer and piece.is_answer:
                reply.has_answer, reply.begins_as_json = True, begins_as_json(piece.text)
            if piece.kind is Kind.ANSWER:  # once the answer has begun, more of it waits only behind a call
                (ready if is_live and self.has_sent_answer and not reply.held else reply.held).append(piece)
            elif piece.kind is Kind.REASONING:
                self._admit_reasoning(piece, ready if self._streams else reply.reasoning)
            elif piece.call and piece.kind is Kind.CALL:
                self._admit_call(piece, piece.call, ready)
            elif piece.call:
                ready += self._streamed(piece.call, piece.text) if is_live else ()
            elif piece.kind is Kind.ENTRY or not self._streams:
                reply.held.append(piece)
            elif self._attempts == 1 or piece.kind is Kind.PART:
                self._send(piece, ready)
            elif fields := {name: value for name, value in piece.data.items() if name != "role"}:
                self._send(Piece(Kind.FIELDS, fields=fields), ready)
            if is_live and reply.held:
                self._send_held(ready)
        return ready

    def end(self, finish_reason: str | None) -> bool:
        """The attempt's reply is over. Says whether it has filled a slot."""
        reply, standing = self._current, self._standing
        reply.finish_reason = finish_reason
        is_cut_by_us = self._terms.is_cut_by_us and finish_reason == "length"
        has_call = any(not (call.markup or call.is_withheld) for call in reply.calls) or self.has_sent_call
        reply.is_worth_keeping = (reply.has_answer or has_call) and not is_cut_by_us
        if self._terms.merge is not Merge.FILL or reply is standing:
            return False
        filled = corrections(standing.calls, reply.calls, self._terms.allowed_names(), standing.surplus)
        standing.calls = [filled.get(call, call) for call in standing.calls]
        for piece in standing.held:
            if piece.call in filled and piece.call:
                self._leave_out_call(piece.call)
                piece.call = filled[piece.call]
        reply.held = deque(piece for piece in reply.held if piece.call not in filled.values())
        standing.reasoning += reply.reasoning if filled else ()
        standing.is_worth_keeping |= bool(filled)
        self.has_merged |= bool(filled)
        return bool(filled)

    def settle(self, is_sound: bool) -> bool:
        """Let the attempt's reply stand if it is better, and say whether it does. No policy objects to a sound one."""
        reply, standing, terms = self._current, self._standing, self._terms
        if reply is standing:
            return True
        if not self._is_better(reply, is_sound):
            self._leave_out(reply)
            return False
        if self._keeps_words(reply):
            words = [piece for piece in standing.held if piece.kind is Kind.ANSWER]
            unwanted = [piece for piece in reply.held if piece.kind is Kind.ANSWER]
            standing.held = deque([*(piece for piece in standing.held if piece.kind is not Kind.ANSWER), *unwanted])
            reply.held = deque([*words, *(piece for piece in reply.held if piece.kind is not Kind.ANSWER)])
            reply.has_answer = True
        self._leave_out(standing)
        reply.reasoning[:0] = standing.reasoning if terms.goes_on_thinking else ()
        # Once a finish has been withheld, the client is owed one.
        reply.finish_reason = reply.finish_reason or (standing.finish_reason and "stop")
        self._standing, self.has_merged = reply, True
        return True

    def reinterpret(self, piece: Piece) -> None:
        """The attempt's held text is really this call, or its reasoning is really this answer."""
        reply = self._current
        if piece.call:
            reply.held = deque(each for each in reply.held if each.kind is not Kind.ANSWER)
            reply.calls.append(piece.call)
        else:
            reply.reasoning.clear()
        reply.held.append(piece)
        reply.has_answer = piece.call is None

    def release(self) -> list[Piece]:
        """All that stands, now that no follow-up will come."""
        ready: list[Piece] = []
        standing = self._standing
        for piece in (*standing.reasoning, *standing.held):
            self._send(piece, ready)
        standing.reasoning, standing.held = [], deque()
        return ready

    def _keeps_words(self, reply: _Reply) -> bool:
        """Whether the standing answer is a preamble to the new calls. A second one would read as a repeat."""
        standing, terms = self._standing, self._terms
        is_in_place_of_call = terms.holds_answer and not (self.has_sent_answer or standing.calls)
        if not (standing.has_answer and standing.is_worth_keeping) or is_in_place_of_call:
            return False
        return terms.merge.takes_only_calls or (standing.finish_reason == "length" and not reply.has_answer)

    def _is_better(self, reply: _Reply, is_sound: bool) -> bool:
        has_call = bool(reply.calls) or any(piece.kind is Kind.ENTRY for piece in reply.held)
        if not self.is_challenged:
            is_as_good = reply.has_answer or has_call or self.has_sent_call
            return is_as_good and (reply.is_worth_keeping or not self._standing.calls or is_sound)
        is_complete = is_sound and reply.finish_reason in (None, "stop", "tool_calls")
        if self._terms.merge is Merge.FILL:  # words are better than markup, but not than a call or other words
            return is_complete and reply.has_answer and not has_call and not self._standing.is_worth_keeping
        has_result = has_call or (reply.has_answer and not self._terms.merge.takes_only_calls)
        has_fewer = len(reply.calls) < sum(call.is_sound for call in self._standing.calls)
        loses_calls = has_fewer and self._terms.merge is not Merge.OTHER_CALLS
        return is_complete and has_result and not loses_calls and all(call.is_sound for call in reply.calls)

    def _admit_reasoning(self, piece: Piece, kept: list[Piece]) -> None:
        self._current.reasoning_length += len(piece.text)
        if self._attempts > 1 and (self.has_sent_answer or self.has_sent_call) and self.is_challenged:
            return  # clients take reasoning after the answer for a new message
        if self._owes_separator:
            if piece.text.isspace():
                return
            piece.text, self._owes_separator = self._options.separator + piece.text, False
        self._has_reasoning = True
        if self._options.reasoning_output != "drop":
            kept.append(piece)

    def _admit_call(self, piece: Piece, call: Call, ready: list[Piece]) -> None:
        reply = self._current
        if call.index is not None:
            reply.calls.append(call)
            self._send_entries(self._writer.finish(call, self._terms.context), ready)
            if call.markup and not call.is_withheld:
                self._send(Piece(Kind.ANSWER, call.markup), ready)
        elif self._is_unwanted(call):
            reply.surplus.append(call)
            self._leave_out_call(call)
        else:
            if call.entry and (copy := next((each for each in self._unreadable_calls if is_copy(each, call)), None)):
                reply.calls.remove(copy)
                reply.held = deque(each for each in reply.held if each.call is not copy)
                self._leave_out_call(copy)
            reply.calls.append(call)
            reply.held.append(piece)

    @property
    def _unreadable_calls(self) -> list[Call]:
        return [call for call in self._current.calls[:MOST_CALLS] if call.markup and call.index is None]

    def _is_unwanted(self, call: Call) -> bool:
        """No server can hold a model to one call that it writes as text, and some do not hold their own."""
        terms = self._terms
        if terms.merge is Merge.WORDS:
            return True
        has_its_call = any(not each.markup for each in self._current.calls) and terms.merge is not Merge.FILL
        return terms.allows_one_call and has_its_call and not (call.markup and not call.is_cut)

    def _streamed(self, call: Call, more: str) -> list[Piece]:
        """A long call goes out as it is written, unless a follow-up may yet replace one before it."""
        ready: list[Piece] = []
        reply = self._current
        if call.index is None:
            if call is self._passed_over or self._is_unwanted(call) or not all(each.is_sound for each in reply.calls):
                self._passed_over = call
                return []
            while reply.held:
                self._send(reply.held.popleft(), ready)
        self._send_entries(self._writer.extend(call, more, self._terms.context), ready)
        return ready

    def _send_held(self, ready: list[Piece]) -> None:
        reply, terms = self._current, self._terms
        held = reply.held
        if (terms.holds_answer or (terms.holds_prose and not reply.begins_as_json)) and not self.has_sent_call:
            last = held[-1]
            if not (last.kind is Kind.ENTRY or (last.call and last.call.is_sound)):
                return
        while held and ((call := held[0].call) is None or self._is_final(call)):
            self._send(held.popleft(), ready)

    def _is_final(self, call: Call) -> bool:
        is_faulty = is_slot(call) or call.is_cut or bool(call.markup)
        return not is_faulty and self._current.reasoning_length < self._terms.holds_calls_after

    def _send(self, piece: Piece, ready: list[Piece]) -> None:
        if call := piece.call:
            self._send_call(call, ready)
        elif piece.kind is Kind.ENTRY:
            self._has_sent_entry = True
            self._send_entries([self._writer.passed(piece.data)], ready)
        elif shown := piece if self._options.reasoning_output != "drop" else _without_reasoning(piece):
            self.has_sent_answer = self.has_sent_answer or shown.is_answer
            ready.append(shown)

    def _send_call(self, call: Call, ready: list[Piece]) -> None:
        is_surplus = self._terms.allows_one_call and self.has_sent_call and not call.markup
        if call.is_withheld or is_surplus:
            self._leave_out_call(call)
        elif call.markup:
            self._send(Piece(Kind.ANSWER, call.markup), ready)
        else:
            self._send_entries(self._writer.finish(call, self._terms.context), ready)

    def _send_entries(self, entries: list[Json], ready: list[Piece]) -> None:
        ready += [Piece(Kind.ENTRY, fields=entry) for entry in entries]

    def _leave_out(self, reply: _Reply) -> None:
        for piece in reply.held:
            if piece.call:
                self._leave_out_call(piece.call)
        if (text := text_of(reply.held, Kind.ANSWER)).strip():
            self.note("left_out", text)
        reply.held = deque()

    def _leave_out_call(self, call: Call) -> None:
        if not (call.is_cut or (call.markup and call.is_withheld)):  # a diagnostic holds those already
            self.note("left_out", str(call))


def _without_reasoning(piece: Piece) -> Piece | None:
    if piece.kind is Kind.FIELDS:
        return Piece(Kind.FIELDS, fields=without_reasoning_text(piece.data))
    is_reasoning = piece.kind is Kind.PART and not without_reasoning_text({"content": [piece.fields]})["content"]
    return None if is_reasoning else piece
