"""A template with no thinking switch, as an imported GGUF's: the server refuses the switch, or it does nothing."""

from __future__ import annotations

from collections.abc import Iterable

from ...messages.roles import field_of, role_of
from ...profiles.capabilities import thinking_of
from ...profiles.errors import NO_THINKING_SWITCH, overflow_in
from ...profiles.prompting import template_off
from ...request.thinking.wish import from_client, is_off_in_template
from ...schema import listed
from ..attempt import Attempt
from ..forced_answer import REFUSES_PREFILL, prefilled, refusal_of_prefill, with_empty_block
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Progress, Retry
from ..protocol import Failure
from ..turn import Turn

_REFUSED = Fact("refuses_thinking_on", True, "its server refuses to switch thinking on, so the model decides")
_IGNORED = Fact("ignores_thinking_off", True, "its thinking switch does nothing, so off is sent as an empty block")
_KWARGS_IGNORED = Fact("ignores_off_kwargs", True, "it ignores chat_template_kwargs, so off is sent as an empty block")
_PHRASE_IGNORED = Fact("ignores_off_phrase", True, "it thinks though told not to, so it gets an empty block")


class MissingSwitch(Policy):
    name = "switch_refused"
    cause = "refusal"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        if not super().applies(turn) or turn.target.is_hosted:
            return False
        return turn.options.thinking is not None or _fact_if_it_thinks(turn) is not None

    def first_plan(self, plan: Plan) -> Plan:
        facts, if_it_thinks = self.turn.facts, _fact_if_it_thinks(self.turn)
        if if_it_thinks is None:
            return _without_option(plan) if _REFUSED.name in facts else plan
        if if_it_thinks.name in facts and REFUSES_PREFILL.name not in facts and self.turn.can_go_on:
            return with_empty_block(plan, self.turn.target_of(plan.options)) or plan
        return plan

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        plan = attempt.plan
        if attempt.is_accepted or failure.status not in (400, 422) or overflow_in(failure.text):
            return None
        if plan.prefill == "":
            return Retry("the server refuses a prefill", _without_block(plan), (refusal_of_prefill(failure.text),))
        if plan.options.thinking is not None and NO_THINKING_SWITCH.search(failure.text):
            facts = () if failure.may_quote(NO_THINKING_SWITCH.search, attempt.sent) else (_REFUSED,)
            return Retry("the server has no thinking switch", _without_option(plan), facts=facts)
        return None

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        is_lost = attempt.transcript.has_lost_prefill and attempt.plan.prefill == ""
        return (
            Retry("the prefill was not continued", _without_block(attempt.plan), (REFUSES_PREFILL,))
            if is_lost
            else None
        )

    def facts_in_reply(self, attempt: Attempt) -> Iterable[Fact]:
        has_thought = attempt.transcript.reasoning.strip() and not attempt.plan.continuation
        can_stop = not thinking_of(attempt.target, self.turn.options.reasoning_models).always_on
        if (
            (fact := _fact_if_it_thinks(self.turn))
            and has_thought
            and can_stop
            and prefilled(attempt.plan, attempt.target, "")
        ):
            yield fact


def _fact_if_it_thinks(turn: Turn) -> Fact | None:
    """What a reply with reasoning would show. None unless the request asks for no thinking."""
    if turn.options.thinking is not None:
        return _IGNORED if turn.options.thinking == "off" else None
    if wish := from_client(turn.request):
        return None if wish.on else _IGNORED
    if is_off_in_template(turn.request):
        return _KWARGS_IGNORED
    return _PHRASE_IGNORED if _has_off_phrase(turn) else None


def _has_off_phrase(turn: Turn) -> bool:
    messages = listed(turn.request.get("messages"))
    if not messages or role_of(messages[0]) != "system":
        return False
    phrase = template_off(turn.target).phrase
    return bool(phrase) and phrase in str(field_of(messages[0], "content"))


def _without_block(plan: Plan) -> Plan:
    return plan.afresh()._replace(empty_block="")


def _without_option(plan: Plan) -> Plan:
    """A budget still holds: the policy that keeps it goes by the options as they were given."""
    return plan.with_options(thinking=None)
