"""A call that is unreadable, unknown, invalid or missing, or an answer that breaks its format: the model is told."""

from __future__ import annotations

from ...messages.roles import NO_ANSWER
from ...parsing.context import main_dialect
from ...profiles.capabilities import takes_grammar
from ...reply.filters import begins_as_json
from ...reply.outbox import Merge
from ...reply.pieces import Call
from ...reply.slots import MOST_CALLS, is_slot
from ...request.prompted import wording_of
from ..attempt import Attempt
from ..plan import Plan
from ..policy import Policy, Progress, Retry
from ..protocol import Failure
from ..turn import Turn

_TRY_AGAIN = "Write the corrected call now. If you cannot, say why in plain text."
_OTHERS_STAND = "Your other calls were accepted: do not repeat them."
_ALL_AGAIN = "None of your calls has been made: write all of them again."
_MUST_CALL = "You must call {what} now, and not answer in text."
_BAD_ANSWER = "Your answer is not in the required JSON format: {problems}. Write it again, as JSON and nothing else."
_LEAST_PADDING = 256
"""Under a grammar a model may write whitespace up to the limit. More room would not help it."""


class Reask(Policy):
    name = "faulty_call"
    cause = "calls"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        has_demands = bool(turn.request.get("tools") or turn.request.get("response_format"))
        return super().applies(turn) and turn.can_go_on and has_demands

    def first_plan(self, plan: Plan) -> Plan:
        is_checked = bool(self.turn.request.get("response_format")) and plan.options.max_attempts > 1
        return plan._replace(checks_format=True) if is_checked else plan

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        transcript, checker = attempt.transcript, self.turn.checker
        if progress.calls or transcript.has_call:
            return self._ask_for_corrections(attempt, progress)
        if checker.demand.needs_call and transcript.has_stopped:
            advice = _MUST_CALL.format(what=self.turn.wording.inert(checker.demand.name) or "a function")
            return Retry("the demanded call did not come", self._told(attempt, advice, Merge.CALLS))
        answer = transcript.answer
        is_finished = transcript.has_stopped or len(answer) - len(answer.rstrip()) >= _LEAST_PADDING
        if (
            is_finished
            and answer.strip()
            and (attempt.lacks_format or not (self.turn.streams and begins_as_json(answer)))
            and (problems := checker.problems_in_answer(answer))
        ):
            advice = _BAD_ANSWER.format(problems=self.turn.wording.inert("; ".join(problems)))
            plan = self._told(attempt, advice, Merge.REPLACE)._replace(only_answers=True)
            return Retry("the answer breaks response_format", plan)
        return None

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        is_our_grammar = attempt.plan.options.enforce_tool_calls and not self.turn.options.enforce_tool_calls
        if is_our_grammar and failure.status in (400, 422) and not attempt.is_accepted:
            return Retry("the server refuses a grammar", attempt.plan.with_options(enforce_tool_calls=False))
        return None

    def _ask_for_corrections(self, attempt: Attempt, progress: Progress) -> Retry | None:
        transcript, is_correction = attempt.transcript, attempt.plan.merge is Merge.FILL
        slots, has_sound_call = list(filter(is_slot, progress.calls)), any(call.is_sound for call in progress.calls)
        has_its_one_call = has_sound_call and self.turn.request.get("parallel_tool_calls") is False
        # What the limit cut would be cut again.
        if not (slots and transcript.has_stopped) or has_its_one_call or len(progress.calls) > MOST_CALLS:
            return None
        new_faults = [call.fault for call in self._counted(attempt) if is_slot(call)]
        if is_correction and not (new_faults or progress.has_filled_slot):  # the model has declined
            return None
        merge = attempt.plan.merge if progress.is_challenger else Merge.FILL
        others = [_OTHERS_STAND if merge is Merge.FILL else _ALL_AGAIN] if has_sound_call else []
        advice = "\n".join([*dict.fromkeys(new_faults or (slot.fault for slot in slots)), _TRY_AGAIN, *others])
        return Retry("a call is unreadable or invalid", self._told(attempt, advice, merge))

    def _told(self, attempt: Attempt, advice: str, merge: Merge) -> Plan:
        """In plain text turns: every template takes them, and a broken call has no other form."""
        calls = (call for call in self._counted(attempt) if not (call.markup and call.is_withheld))
        said = "\n".join(filter(None, [attempt.transcript.answer.strip(), *map(self._as_written, calls)]))
        plan = attempt.told(said or NO_ANSWER, advice, merge)
        has_grammar = self.turn.checker.demand.needs_call and takes_grammar(attempt.target)
        return plan.with_options(enforce_tool_calls=True) if has_grammar else plan

    def _counted(self, attempt: Attempt) -> list[Call]:
        """Shown a call that was one too many, the model might correct that instead."""
        calls = attempt.transcript.calls
        return calls[:1] if self.turn.request.get("parallel_tool_calls") is False else calls

    def _as_written(self, call: Call) -> str:
        if (arguments := call.loaded_arguments) is not None:
            return self.turn.wording.old_calls([(call.name, arguments)])
        dialect = main_dialect(self.turn.options, self.turn.target)
        return wording_of(dialect).inert(str(call)) if dialect and dialect.messages else str(call).strip()
