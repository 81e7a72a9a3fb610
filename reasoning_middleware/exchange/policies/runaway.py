"""Thinking that leaves no room: it hits the limit, goes in circles or passes its budget. The answer is forced."""

from __future__ import annotations

from ...fields import dict_at
from ...profiles.capabilities import enforces_budget, thinking_of
from ...profiles.errors import REPEATS_A_CHUNK, overflow_in
from ...reply.outbox import Merge
from ..attempt import Attempt
from ..budget import LEAST_USEFUL_TOKENS
from ..forced_answer import REFUSES_PREFILL, by_notes, forced_answer, refusal_of_prefill
from ..plan import Plan
from ..policy import Policy, Progress, Retry
from ..protocol import Failure
from ..repetition import WINDOW, cycle_length
from ..turn import Turn

_LEAST_SLACK_FOR_A_SERVERS_BUDGET = 64
"""Room for the wrap-up that the server adds to the reasoning."""
_TOKENS_BETWEEN_LOOP_CHECKS = 64
_IN_CIRCLES = "the reasoning goes in circles"
_OVER_BUDGET = "the thinking budget is spent"


class Runaway(Policy):
    name = "long_thinking"
    cause = "thinking"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.can_go_on

    def first_plan(self, plan: Plan) -> Plan:
        turn, budget = self.turn, self._asked_budget()
        if not budget or (target := turn.target_of(plan.options)).closed:
            return plan
        if enforces_budget(target, turn.prepare(plan).request):
            # Servers skip their own budget on some templates, and watching a stream costs nothing.
            return plan._replace(thinking_budget=budget + max(budget, _LEAST_SLACK_FOR_A_SERVERS_BUDGET))
        # A whole reply cannot be watched, so it is cut at the budget, and its answer asked for apart.
        leaves_room = turn.limit is None or budget + LEAST_USEFUL_TOKENS <= turn.limit
        may_think = thinking_of(turn.target, plan.options.reasoning_models).reasoning
        if turn.streams or not (leaves_room and may_think) or plan.options.max_attempts < 2:
            return plan._replace(thinking_budget=budget)
        return plan._replace(limit=budget, is_cut_at_budget=True)

    def after_reasoning(self, attempt: Attempt) -> Retry | None:
        transcript, budget = attempt.transcript, attempt.plan.thinking_budget
        if not transcript.is_only_reasoning:
            return None
        if budget and transcript.reasoning_tokens >= budget:
            return Retry(_OVER_BUDGET, self._within_limit(attempt))
        return Retry(_IN_CIRCLES, self._forced(attempt)) if cycle_length(transcript.last_reasoning(WINDOW)) else None

    def next_look(self, attempt: Attempt) -> float:
        tokens, budget = attempt.transcript.reasoning_tokens, attempt.plan.thinking_budget
        loop_check = tokens + _TOKENS_BETWEEN_LOOP_CHECKS
        return min(loop_check, budget) if budget and budget > tokens else loop_check

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        transcript, plan = attempt.transcript, attempt.plan
        if plan.prefill and not (transcript.length or transcript.has_call) and transcript.has_stopped:
            facts = (REFUSES_PREFILL,) if transcript.has_lost_prefill else ()
            return Retry("the prefill was not continued", by_notes(plan, attempt.target), facts)
        if plan.is_cut_at_budget and attempt.has_hit_limit:
            return Retry(_OVER_BUDGET, self._within_limit(attempt))
        # A server's parser hands on the line break of an empty block, and that reply is an empty one.
        has_stopped_in_thought = transcript.has_stopped and transcript.reasoning.strip()
        if transcript.is_only_reasoning and (has_stopped_in_thought or transcript.finish_reason == "length"):
            return Retry("the reply ended in its reasoning", self._forced(attempt))
        is_crowded_out = attempt.has_hit_limit and 2 * transcript.reasoning_length > transcript.length
        if not is_crowded_out or plan.merge is Merge.FILL or (transcript.has_call and not transcript.ends_in_call):
            return None
        written = attempt.spent_tokens * (transcript.length - transcript.reasoning_length) // transcript.length
        if progress.tokens_left is not None and progress.tokens_left <= written:  # it would be cut again
            return None
        # What may be half an opener may be half a sentence too. A stream's words stand either way.
        is_only_opener = all(call.is_cut and not call.is_withheld for call in transcript.calls)
        merge = Merge.CALLS if transcript.has_call and (self.turn.streams or not is_only_opener) else plan.merge
        return Retry("the reasoning left no room for the answer", self._forced(attempt)._replace(merge=merge))

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        if attempt.is_accepted:
            is_loop = attempt.transcript.is_only_reasoning and REPEATS_A_CHUNK.search(failure.text)
            return Retry(_IN_CIRCLES, self._forced(attempt)) if is_loop else None
        if attempt.plan.prefill and failure.status in (400, 422) and not overflow_in(failure.text):
            return Retry(
                "the server refuses a prefill",
                by_notes(attempt.plan, attempt.target),
                (refusal_of_prefill(failure.text),),
            )
        return None

    def _asked_budget(self) -> int | None:
        option = self.turn.options.thinking
        if option is not None:
            return option if isinstance(option, int) else None
        # A client's own budget is kept where that costs a turn that works nothing.
        budget = dict_at(self.turn.request, "thinking").get("budget_tokens") if self.turn.streams else None
        return budget if type(budget) is int and budget > 0 else None

    def _forced(self, attempt: Attempt) -> Plan:
        return forced_answer(attempt, may_prefill=REFUSES_PREFILL.name not in self.turn.facts)

    def _within_limit(self, attempt: Attempt) -> Plan:
        """Under a budget, reasoning and answer share the client's limit. What our own cut has wasted does not count."""
        transcript, limit = attempt.transcript, self.turn.limit
        thought = attempt.spent_tokens * transcript.reasoning_length // max(1, transcript.length)
        return self._forced(attempt)._replace(limit=limit and max(1, limit - thought))
