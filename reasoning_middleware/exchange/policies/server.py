"""Which server this is, from what its replies and errors show. It sends nothing; other policies go by it."""

from __future__ import annotations

from typing import Any

from ...checks import Json
from ...models.servers import server_shown_by
from ..attempt import Attempt
from ..memory import Lesson
from ..plan import Plan
from ..policy import Policy, Turn
from ..steps import Failure

_FACT = "server"


class KnowServer(Policy):
    cause = "refusal"
    order = 0

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return bool(turn.causes) and turn.options.server == "auto" and turn.target.self_hosted

    def first_plan(self, plan: Plan) -> Plan:
        return _on_server(plan, self.turn.facts[_FACT]) if _FACT in self.turn.facts else plan

    def on_evidence(self, attempt: Attempt, evidence: Json | str) -> None:
        server = server_shown_by(evidence)
        if not server or server == attempt.target.server:
            return
        if isinstance(evidence, str) and not Failure(None, evidence).shows(server_shown_by, attempt.sent):
            return
        attempt.plan, attempt.target = _on_server(attempt.plan, server), attempt.target._replace(server=server)
        self.turn.learn(Lesson(_FACT, server, f"it is served by {server}. To pin this, set server: {server}"))


def _on_server(plan: Plan, server: Any) -> Plan:
    return plan._replace(options=plan.options._replace(server=server))
