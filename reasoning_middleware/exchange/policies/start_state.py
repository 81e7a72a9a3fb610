"""Whether replies start inside reasoning, learnt from traffic. So a wrong guess costs a few streams, not all."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from zlib import crc32

from ...fields import server_field, template_kwargs
from ...messages.roles import role_of
from ...parsing.context import Seen
from ...schema import listed
from ..attempt import Attempt
from ..memory import Fact, unconfirmed
from ..plan import Plan
from ..policy import Policy
from ..turn import Turn

REPLIES_IN_A_ROW = 3


class StartState(Policy):
    cause = "thinking"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        is_a_guess = turn.options.start_with_reasoning == "auto" and not turn.target.closed
        return is_a_guess and turn.surface.memory is not None and turn.can_go_on

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        return plan._replace(seen=Seen(facts.get(self._name), facts.get(unconfirmed(self._name)) is False))

    def facts_in_reply(self, attempt: Attempt) -> Iterable[Fact]:
        plan, began = attempt.plan, attempt.transcript.began_in_block
        if began is None and attempt.transcript.reasoning_length and not attempt.context.opening.is_assumed:
            began = False  # the model has opened its block itself
        # Without a closer, only a reply that the model ended itself shows that none was coming.
        is_shown = began or (began is False and attempt.transcript.has_stopped and attempt.transcript.length)
        if not is_shown or began is None or plan.continuation or plan.turns:
            return
        is_news = began != attempt.context.opening.is_assumed
        if is_news or unconfirmed(self._name) in self.turn.facts:
            where = "inside" if began else "outside"
            meaning = (
                f"its replies start {where} reasoning. To pin this, set start_with_reasoning: {str(began).lower()}"
            )
            yield Fact(self._name, began, meaning if is_news else "", REPLIES_IN_A_ROW)

    @cached_property
    def _name(self) -> str:
        """What is learnt holds only for requests with the same switches."""
        request = self.turn.request
        fields = [server_field(request, name) for name in ("reasoning_effort", "thinking", "think")]
        after_result = role_of(listed(request.get("messages"))[-1]) == "tool"
        switches = repr([self.turn.options.thinking, template_kwargs(request), fields, after_result])
        return f"starts_in_reasoning {crc32(switches.encode(errors='replace'))}"
