"""What the request demanded has come, in the wrong place. No follow-up is needed."""

from __future__ import annotations

from ...fields import answer_schema, dict_at
from ...profiles.continuation import prefill_of
from ...reply.filters import WithoutFence
from ...reply.pieces import Call, Kind, Piece
from ..attempt import Attempt
from ..policy import Policy, Progress, Reinterpret
from ..turn import Turn


class Misplaced(Policy):
    name = "misplaced"
    cause = "calls"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return turn.has_one_choice and (turn.checks_calls or bool(turn.request.get("response_format")))

    def after_reply(self, attempt: Attempt, progress: Progress) -> Reinterpret | None:
        transcript = attempt.transcript
        if transcript.has_call or progress.calls or not transcript.has_stopped:
            return None
        piece = self._answer_in_reasoning(attempt) if transcript.is_only_reasoning else self._call_in_answer(attempt)
        return Reinterpret(piece) if piece else None

    def _answer_in_reasoning(self, attempt: Attempt) -> Piece | None:
        """The server's grammar binds from the first token, and its reasoning parser files all of that as thought."""
        text = attempt.transcript.reasoning.strip()
        is_json = text.startswith(("{", "[")) and answer_schema(self.turn.request) is not None
        return Piece(Kind.ANSWER, text) if is_json and not self.turn.checker.problems_in_answer(text) else None

    def _call_in_answer(self, attempt: Attempt) -> Piece | None:
        """Told which tool to call, a model may write only its arguments."""
        checker = self.turn.checker
        if not (self.turn.checks_calls and checker.demand.needs_call and len(checker.allowed) == 1):
            return None
        [name] = checker.allowed
        call = Call(name, WithoutFence().feed(attempt.transcript.answer, is_last=True).strip())
        arguments, properties = call.loaded_arguments, dict_at(dict_at(checker.schemas, name), "properties")
        if not call.arguments or arguments is None or not arguments.keys() <= properties.keys():
            return None
        is_sound = checker.coerce(call, attempt.context.offered) or not checker.fault_in(call)
        return Piece(Kind.CALL, call=call) if is_sound else None


class Misfiled(Policy):
    """We closed the block in a prefill, so a parser that reads only the reply finds no closer, and no answer."""

    name = "answer_misfiled"
    cause = "thinking"

    def after_reply(self, attempt: Attempt, progress: Progress) -> Reinterpret | None:
        transcript, prefill = attempt.transcript, prefill_of(attempt.target)
        if self.turn.streams or not (attempt.plan.prefill and prefill and prefill.misfiles_whole_reply):
            return None
        if not attempt.plan.began_in_block:  # a model that opens its own block may really have thought again
            return None
        is_misfiled = transcript.came_in_field and transcript.is_only_reasoning and transcript.has_stopped
        # With tools or a format, the text may be a call or break the format, and is worth another request.
        has_demands = self.turn.request.get("tools") or self.turn.request.get("response_format")
        text = transcript.reasoning.strip()
        return Reinterpret(Piece(Kind.ANSWER, text)) if is_misfiled and text and not has_demands else None
