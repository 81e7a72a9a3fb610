"""A template with no thinking switch, as an imported GGUF's: the server refuses the switch, or it does nothing."""

from __future__ import annotations

from ...messages.roles import field_of, role_of
from ...models.capabilities import thinking_of
from ...models.errors import NO_THINKING_SWITCH, overflow_in
from ...models.prompting import template_off
from ...request.thinking.wish import from_client
from ...schema import listed
from ..attempt import Attempt
from ..memory import Lesson
from ..outbox import Role
from ..plan import Plan, Said
from ..policy import FollowUp, Policy, Turn
from ..prefill import REFUSES_PREFILL, prefilled, with_empty_block
from ..steps import Failure

_REFUSED = Lesson("refuses_thinking_on", True, "its server refuses to switch thinking on, so the model decides")
_IGNORED = Lesson("ignores_thinking_off", True, "its thinking switch does nothing, so off is sent as an empty block")
_PHRASE_IGNORED = Lesson("ignores_off_phrase", True, "it thinks though told not to, so it gets an empty block")


class MissingSwitch(Policy):
    cause = "refusal"
    order = 35

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._if_it_thinks = _lesson_of_thinking(turn)

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        if not super().applies(turn) or turn.target.server == "hosted":
            return False
        return turn.options.thinking is not None or _lesson_of_thinking(turn) is not None

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        if self._if_it_thinks is None:
            return _without_option(plan) if _REFUSED.fact in facts else plan
        if self._if_it_thinks.fact in facts and REFUSES_PREFILL.fact not in facts and self.turn.can_go_on:
            return with_empty_block(plan, self.turn.target_of(plan)) or plan
        return plan

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        plan = attempt.plan
        if failure.status not in (400, 422) or overflow_in(failure.text):
            return None
        if _is_empty_block(plan):
            return FollowUp("the server refuses a prefill", _without_block(plan), lessons=(REFUSES_PREFILL,))
        if plan.options.thinking is not None and NO_THINKING_SWITCH.search(failure.text):
            lessons = () if failure.may_quote(NO_THINKING_SWITCH.search, attempt.sent) else (_REFUSED,)
            return FollowUp("the server has no thinking switch", _without_option(plan), lessons=lessons)
        return None

    def after_reply(self, attempt: Attempt) -> FollowUp | None:
        if not (attempt.has_lost_prefill and _is_empty_block(attempt.plan)):
            return None
        self.turn.learn(REFUSES_PREFILL)
        return FollowUp("the prefill was not continued", _without_block(attempt.plan), Role.REPLACES)

    def on_end(self, attempt: Attempt) -> None:
        has_thought = attempt.transcript.reasoning.strip() and not attempt.plan.continuation
        can_stop = not thinking_of(attempt.target, self.turn.options.reasoning_models).always_on
        if self._if_it_thinks and has_thought and can_stop and prefilled(attempt.plan, attempt.target, Said()):
            self.turn.learn(self._if_it_thinks)


def _lesson_of_thinking(turn: Turn) -> Lesson | None:
    """What a reply with reasoning would show. None unless the request asks for no thinking."""
    if turn.options.thinking is not None:
        return _IGNORED if turn.options.thinking == "off" else None
    if wish := from_client(turn.request):
        return None if wish.on else _IGNORED
    return _PHRASE_IGNORED if _has_off_phrase(turn) else None


def _has_off_phrase(turn: Turn) -> bool:
    messages = listed(turn.request.get("messages"))
    if not messages or role_of(messages[0]) != "system":
        return False
    phrase = template_off(turn.target).phrase
    return bool(phrase) and phrase in str(field_of(messages[0], "content"))


def _is_empty_block(plan: Plan) -> bool:
    return plan.is_prefilled and plan.said == Said()


def _without_block(plan: Plan) -> Plan:
    return plan.afresh()._replace(empty_block="")


def _without_option(plan: Plan) -> Plan:
    """A budget still holds: the policy that keeps it goes by the options as they were given."""
    return plan._replace(options=plan.options._replace(thinking=None))
