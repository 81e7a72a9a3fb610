"""One upstream request, and its reply read into pieces."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..fields import output_limit
from ..messages.reasoning import reasoning_of
from ..messages.tool_choice import allowed_names
from ..models.continuation import hides_cut
from ..models.signs import STRIPPED_HARMONY, base_model_shown_by
from ..models.target import Target
from ..parsing.context import Context, Opening, context_for
from ..parsing.scan.markers import Markers
from ..reply.body import read_message
from ..reply.pieces import WHOLE_CALLS, Kind, Piece, Tell, text_of
from ..reply.server_calls import Passage
from ..reply.stream import DeltaReader
from ..report import Reporter
from ..request.prompted.escapes import restored, restored_json
from .echo import Echo
from .filters import TextFilter, UpToStop, WithoutEscapes, WithoutFence, WithoutStart, unfenced
from .lane import Lane
from .plan import Plan, Prepared
from .streamed_arguments import StreamedArguments
from .transcript import Transcript

_SHOW_MARKUP = ("residue", "call_unreadable")


class Attempt:
    def __init__(self, plan: Plan, prepared: Prepared, target: Target, model: str, keeps_text: bool) -> None:
        self.plan = plan
        self.target = target
        self.sent = prepared.request
        self.wording = prepared.wording
        self.has_escapes = prepared.has_escapes
        self.transcript = Transcript(plan.said, keeps_text)
        """That of the first choice."""
        self.usage: Json | None = None
        """As the server gave it."""
        self.is_accepted = False
        """The server has begun to reply."""
        self.was_closed = False
        """We closed its stream before the end."""
        self.has_lost_prefill = False
        """The server took the prefill, and did not continue it."""
        self.earlier_calls = 0
        """How many valid calls the attempts before it gave."""
        self._model = model

    @cached_property
    def context(self) -> Context:
        plan = self.plan
        context = context_for(plan.options, self.target, self._model, plan.request, self.sent, plan.seen)
        if plan.is_prefilled:  # we have closed the block, though the model may think on and close it again
            may_think_on = bool(plan.said.reasoning) and not plan.said.written
            drops = plan.options.reasoning_output == "drop"
            context = context._replace(opening=Opening(is_possible=may_think_on, waits=may_think_on and drops))
        # Policies need the reasoning, so the outbox drops it and not the parser.
        context = context._replace(options=plan.options._replace(reasoning_output="field"))
        first_call_index = context.first_call_index + self.earlier_calls
        return context._replace(marks_broken_calls=True, first_call_index=first_call_index)

    @property
    def spent_tokens(self) -> int:
        """What the model wrote. A stream's usage comes late or never, so until then this is an estimate."""
        count = (self.usage or {}).get("completion_tokens")
        if isinstance(count, int) and count:  # of a stream that we closed, it may be the count at its first chunk
            return max(count, self.transcript.tokens) if self.was_closed else count
        return (self.has_hit_limit and output_limit(self.sent)) or self.transcript.tokens

    @property
    def is_cut_by_count(self) -> bool:
        """For a whole reply whose finish reason may not say so. At our own cut, any server may only report its call."""
        if not (self.plan.is_cut_at_budget or hides_cut(self.target)):
            return False
        limit = output_limit(self.sent)
        return limit is not None and (self.usage or {}).get("completion_tokens") == limit

    @property
    def has_hit_limit(self) -> bool:
        return self.transcript.finish_reason == "length" and not self.was_closed


class ChoiceReader:
    """One choice of an attempt. `check` sees each whole or broken call, and may mend it or find fault with it."""

    def __init__(
        self,
        attempt: Attempt,
        transcript: Transcript,
        reporter: Reporter,
        tell: Tell,
        check: Callable[[Piece], None],
        server_calls: Passage,
    ) -> None:
        self.transcript = transcript
        self.is_over = False
        self.has_ended_turn = False
        """At an invented result or a `stop` sequence, whatever the model writes after it."""
        self._attempt = attempt
        self._reporter = reporter
        self._tell = tell
        self._check = check
        self._server_calls = server_calls
        self._filters: list[TextFilter] = []
        self._echo: Echo | None = None
        self._arguments: StreamedArguments | None = None
        self._lead_in = ""
        """What the parser has yet to be told of the text that this reply continues."""
        if attempt.plan.is_prefilled:
            self._echo = Echo(attempt.plan, attempt.target)
            self._lead_in = attempt.plan.said.written
            self._filters.append(WithoutStart(attempt.plan.said.answer + attempt.plan.said.last_words))
        if attempt.has_escapes:
            self._filters.append(WithoutEscapes())
        self._stop = UpToStop(attempt.plan.stop) if attempt.plan.stop else None
        self._filters += [self._stop] if self._stop else []

    @cached_property
    def _deltas(self) -> DeltaReader:
        reader = DeltaReader(lambda: self._attempt.context, self._reporter, self.note, self._server_calls)
        if not reader.has_failed and self._attempt.context.wants_json:
            self._filters.append(WithoutFence())
        return reader

    def read_message(self, message: Json, finish_reason: str | None) -> list[Piece]:
        context = self._attempt.context
        self.transcript.came_in_field = bool(reasoning_of(message))
        if self._attempt.is_cut_by_count and finish_reason in ("stop", "tool_calls"):
            finish_reason = "length"
        pieces = read_message(self._continued(message, is_last=True), finish_reason, context, self._reporter, self.note)
        if finish_reason == "length" and self._attempt.plan.limit:
            pieces = self._without_cut_call(pieces)
        if context.wants_json and (plain := unfenced(answer := text_of(pieces, Kind.ANSWER))) != answer:
            pieces = [*(piece for piece in pieces if piece.kind is not Kind.ANSWER), Piece(Kind.ANSWER, plain)]
        return self._last(pieces, finish_reason)

    def _without_cut_call(self, pieces: list[Piece]) -> list[Piece]:
        """The limit is ours, and so is the harm if a host completes what the server has handed over."""
        last = next((piece for piece in reversed(pieces) if piece.kind is Kind.SERVER_CALL), None)
        if last is None or (last.arguments and last.loaded_arguments is not None):
            return pieces
        self.note(diagnose("call_cut_off", self._reporter.model, written(last)))
        return [piece for piece in pieces if piece is not last]

    def read_delta(self, delta: Json) -> list[Piece]:
        if not self.transcript.length and reasoning_of(delta):
            self.transcript.came_in_field = True
        delta = self._continued(delta) if self._echo else delta
        pieces = self._recorded(self._filtered(self._deltas.read(delta)))
        return self._with_arguments(pieces, delta.get("content")) if self._arguments else pieces

    def lane(self, next_look: float) -> Lane | None:
        """None if each delta must be read."""
        if self.is_over or self._filters or self._arguments or (parser := self._deltas.parser) is None:
            return None
        return Lane(parser, self.transcript, next_look)

    def finish(self, finish_reason: str | None) -> list[Piece]:
        held = self._deltas.read(self._continued({}, is_last=True)) if self._echo else []
        pieces = self._last(held + self._deltas.finish(finish_reason), finish_reason)
        return self._with_arguments(pieces, is_last=True)

    def stream_arguments(self) -> None:
        if not (self._deltas.has_failed or self._attempt.has_escapes):
            attempt = self._attempt
            self._arguments = StreamedArguments(
                self._deltas, attempt.context, attempt.plan.request, self.transcript, self._reporter.failure
            )

    def _with_arguments(self, pieces: list[Piece], content: object = "", is_last: bool = False) -> list[Piece]:
        return self._arguments.around(pieces, content, is_last) if self._arguments else pieces

    def note_field(self) -> None:
        self._deltas.note_field()

    def _continued(self, delta: Json, is_last: bool = False) -> Json:
        if self._echo is None:
            return delta
        delta = self._echo.removed_from(delta, is_last)
        self._attempt.has_lost_prefill = self._echo.has_started_again
        if self._lead_in and isinstance(content := delta.get("content"), str) and content:
            delta["content"], self._lead_in = self._lead_in + content, ""
        return delta

    def _last(self, pieces: list[Piece], finish_reason: str | None) -> list[Piece]:
        pieces = self._filtered(pieces)
        while self._filters:
            held = self._filters.pop(0).flush()
            pieces += self._filtered([Piece(Kind.ANSWER, held)])
        if finish_reason == "length" and self._attempt.context.tools:
            lexicon = self._attempt.context.lexicon
            pieces = _with_cut_opener_apart(pieces, lexicon.call_starts_and(lexicon.trailers.all))
        pieces = self._recorded(pieces)
        if self._attempt.target.is_unknown and STRIPPED_HARMONY.match(self.transcript.opening):
            self.note(diagnose("residue", self._reporter.model, self.transcript.opening))
        self.is_over = True
        if self._attempt.has_lost_prefill:  # what it was to continue is as unfinished as before
            finish_reason = "length"
        self.transcript.finish_reason = "stop" if self.has_ended_turn else finish_reason
        if self._attempt.plan.said.may_be_whole and finish_reason == "stop" and not self.transcript.length:
            self.transcript.has_result = True  # nothing was missing
        return pieces

    def _filtered(self, pieces: list[Piece]) -> list[Piece]:
        kept = []
        for piece in pieces:
            if self.has_ended_turn and piece.kind is not Kind.FIELDS and self._stop and self._stop.has_stopped:
                continue
            for text_filter in self._filters if piece.kind is Kind.ANSWER else ():
                piece.text = piece.text and text_filter.feed(piece.text)
            if self._attempt.has_escapes:
                _restore_call(piece)
            self.has_ended_turn |= self._stop is not None and self._stop.has_stopped
            kept.append(piece)
        return kept

    def _recorded(self, pieces: list[Piece]) -> list[Piece]:
        kept = []
        for piece in pieces:
            if piece.text or piece.fields:
                is_call = piece.kind in WHOLE_CALLS or piece.kind is Kind.BROKEN_CALL
                if is_call and self._is_one_too_many(piece):
                    self.note(diagnose("left_out", self._reporter.model, written(piece)))
                    continue
                if is_call:
                    self._check(piece)
                    self._hold_to_tool_choice(piece)
                self.transcript.add(piece)
                kept.append(piece)
            elif piece.kind is Kind.INVENTED_RESULT:
                self.has_ended_turn = True
                self.note(diagnose("result_invented", self._reporter.model))
        return kept

    def _hold_to_tool_choice(self, call: Piece) -> None:
        allowed = allowed_names(self._attempt.plan.request.get("tool_choice"))
        if call.kind is Kind.TEXT_CALL and allowed and call.name not in allowed:
            call.is_forbidden, call.fault = True, call.fault or f"You may call only: {', '.join(allowed)}."

    def _is_one_too_many(self, piece: Piece) -> bool:
        """No server can hold a model to one call that it writes as text."""
        if self._attempt.plan.request.get("parallel_tool_calls") is not False or piece.kind not in WHOLE_CALLS:
            return False
        earlier = {call.kind for call in self.transcript.calls} - {Kind.BROKEN_CALL}
        if self._attempt.earlier_calls or Kind.TEXT_CALL in earlier:
            return True
        return piece.kind is Kind.TEXT_CALL and (self.transcript.has_streamed_call or bool(earlier))

    def note(self, diagnostic: Diagnostic) -> None:
        if diagnostic.kind in _SHOW_MARKUP and (name := base_model_shown_by(diagnostic.excerpt, self._attempt.target)):
            remedy = f"This is the markup of another model. Set base_model to its name, such as {name}."
            diagnostic = replace(diagnostic, remedy=f"{remedy} {diagnostic.remedy}")
        self.transcript.note(diagnostic)
        self._tell(diagnostic)


def _restore_call(piece: Piece) -> None:
    if piece.kind is Kind.BROKEN_CALL:
        piece.text = restored(piece.text)
    elif piece.kind in WHOLE_CALLS and (arguments := restored_json(piece.arguments)) != piece.arguments:
        piece.fields = {**piece.data, "function": {**piece.data["function"], "arguments": arguments}}


def _with_cut_opener_apart(pieces: list[Piece], openers: Markers) -> list[Piece]:
    in_order = [at for at, piece in enumerate(pieces) if piece.text or piece.kind is Kind.TEXT_CALL]
    if not in_order or (last := pieces[in_order[-1]]).kind is not Kind.ANSWER:
        return pieces
    if not (opener := openers.cut_at_end(last.text)):
        return pieces
    before = last.text.removesuffix(opener)
    if before.isspace():  # the gap between two calls is no text either
        before, opener = "", last.text
    parted = [Piece(Kind.ANSWER, before), Piece(Kind.ANSWER, opener, is_cut_opener=True)]
    return [*pieces[: in_order[-1]], *parted, *pieces[in_order[-1] + 1 :]]


def written(piece: Piece) -> str:
    """A piece as a diagnostic shows it."""
    return piece.text or f"{piece.name}({piece.arguments})"
