"""A server with no Responses API: the request goes to its chat API."""

from __future__ import annotations

from ..attempt import Attempt
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Retry
from ..protocol import Failure

_LACKS_API = Fact(
    "lacks_responses_api",
    True,
    "its server has no Responses API. Requests go to its chat API, without hosted tools and storage.",
)


class MissingApi(Policy):
    name = "no_responses_api"
    cause = "refusal"

    def first_plan(self, plan: Plan) -> Plan:
        reroute = self.turn.surface.reroute
        is_known = reroute and not reroute.names_resource and _LACKS_API.name in self.turn.facts
        return plan._replace(is_rerouted=True) if is_known else plan

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        reroute, has_replied = self.turn.surface.reroute, attempt.is_accepted or not attempt.is_first_reply
        if not reroute or has_replied or failure.status not in (404, 405):
            return None
        if any(item_id in failure.text for item_id in reroute.item_ids):
            return None
        facts = () if reroute.names_resource else (_LACKS_API,)
        return Retry("the server has no Responses API", attempt.plan._replace(is_rerouted=True), facts)
