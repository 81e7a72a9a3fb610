"""The safety net under our own guesses: if the server refuses what our defaults made, the client's request goes."""

from __future__ import annotations

from ...fields import without
from ...profiles.errors import CONTENT_POLICY, overflow_in
from ..attempt import Attempt
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Retry
from ..protocol import Failure

_REFUSALS = (400, 422)
_MESSAGES = Fact("keeps_messages", True, "it refuses our changes to the history. To pin this, set history: keep", 2)
_PARAMETERS = Fact(
    "keeps_parameters", True, "it refuses our changes to the parameters. To pin this, set base_model and server", 2
)


class OwnRequest(Policy):
    name = "changes_refused"
    cause = "refusal"

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        return plan._replace(keeps_messages=_MESSAGES.name in facts, keeps_parameters=_PARAMETERS.name in facts)

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        signs = (overflow_in, CONTENT_POLICY.search)
        is_clients_fault = any(sign(failure.text) and not failure.quotes(sign, attempt.sent) for sign in signs)
        is_our_turn = attempt.plan.turns or attempt.plan.continuation
        if failure.status not in _REFUSALS or is_clients_fault or is_our_turn or attempt.is_accepted:
            return None
        plan = attempt.plan._replace(keeps_messages=True, keeps_parameters=True, mends_history=False)
        # The request is made again, since a host may have edited the one that it was given.
        ours, own = self.turn.prepare(attempt.plan).request, self.turn.prepare(plan).request
        facts = []
        if ours.get("messages") != own.get("messages"):
            facts.append(_MESSAGES)
        if without(ours, "messages") != without(own, "messages"):
            facts.append(_PARAMETERS)
        if not facts:
            return None
        return Retry(f"status {failure.status} for a request that we had changed", plan, facts=tuple(facts))
