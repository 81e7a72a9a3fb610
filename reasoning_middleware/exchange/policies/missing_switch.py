"""A template with no thinking switch, as an imported GGUF's: the server refuses the switch, or it does nothing."""

from __future__ import annotations

from ...models.capabilities import thinking_of
from ...models.errors import NO_THINKING_SWITCH, overflow_in
from ...request.thinking.wish import from_client
from ..attempt import Attempt
from ..memory import Lesson
from ..plan import Plan, Said
from ..policy import FollowUp, Policy, Turn
from ..prefill import REFUSES_PREFILL, prefilled
from ..steps import Failure

_REFUSED = Lesson("refuses_thinking_on", True, "its server refuses to switch thinking on, so the model decides")
_IGNORED = Lesson("ignores_thinking_off", True, "its thinking switch does nothing, so off is sent as an empty block")


class MissingSwitch(Policy):
    cause = "refusal"
    order = 35

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        has_wish = turn.options.thinking is not None or from_client(turn.request) is not None
        return super().applies(turn) and has_wish and turn.target.server != "hosted"

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        if not self._wants_off:
            return _without_option(plan) if _REFUSED.fact in facts else plan
        if _IGNORED.fact in facts and REFUSES_PREFILL.fact not in facts and self.turn.can_go_on:
            return prefilled(plan, self.turn.target_of(plan), Said()) or plan
        return plan

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        plan = attempt.plan
        if failure.status not in (400, 422) or overflow_in(failure.text):
            return None
        if plan.is_prefilled and plan.said == Said():
            return FollowUp("the server refuses a prefill", plan.afresh(), lessons=(REFUSES_PREFILL,))
        if plan.options.thinking is not None and NO_THINKING_SWITCH.search(failure.text):
            lessons = () if failure.may_quote(NO_THINKING_SWITCH.search, attempt.sent) else (_REFUSED,)
            return FollowUp("the server has no thinking switch", _without_option(plan), lessons=lessons)
        return None

    def on_end(self, attempt: Attempt) -> None:
        has_thought = attempt.transcript.reasoning.strip() and not attempt.plan.continuation
        can_stop = not thinking_of(attempt.target, self.turn.options.reasoning_models).always_on
        if self._wants_off and has_thought and can_stop and prefilled(attempt.plan, attempt.target, Said()):
            self.turn.learn(_IGNORED)

    @property
    def _wants_off(self) -> bool:
        if self.turn.options.thinking is not None:
            return self.turn.options.thinking == "off"
        wish = from_client(self.turn.request)
        return wish is not None and not wish.on


def _without_option(plan: Plan) -> Plan:
    """A budget still holds: the policy that keeps it goes by the options as they were given."""
    return plan._replace(options=plan.options._replace(thinking=None))
