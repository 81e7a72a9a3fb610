"""Which server and which model this is, from what replies and errors show. It sends nothing; others go by it."""

from __future__ import annotations

from typing import Any

from ...checks import Json
from ...models.servers import server_shown_by
from ...models.target import target_of
from ..attempt import Attempt
from ..memory import Lesson
from ..plan import Plan
from ..policy import Policy, Turn
from ..steps import Failure

_LONGEST_NAME = 200


class Identity(Policy):
    """Its facts are named after the options that they stand in for."""

    cause = "refusal"
    order = 0

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._seeks = {
            "server": turn.options.server == "auto" and turn.target.self_hosted,
            "base_model": not turn.options.base_model and turn.target.is_unknown,
        }

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return bool(turn.causes) and not turn.target.closed

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        return _with_options(
            plan, {name: facts[name] for name, seeks in self._seeks.items() if seeks and name in facts}
        )

    def on_evidence(self, attempt: Attempt, evidence: Json | str) -> None:
        if self._seeks["server"] and (server := _server_in(evidence, attempt)) not in ("", attempt.target.server):
            self._take(attempt, "server", server)
        if self._seeks["base_model"] and attempt.target.is_unknown and isinstance(evidence, dict):
            name = str(evidence.get("model") or evidence.get("model_name") or "")[-_LONGEST_NAME:]
            if target_of(name).family:
                self._take(attempt, "base_model", name)

    def _take(self, attempt: Attempt, option: str, value: str) -> None:
        attempt.plan = _with_options(attempt.plan, {option: value})
        attempt.target = self.turn.target_of(attempt.plan)
        self.turn.learn(Lesson(option, value, f"its replies show what it is. To pin this, set {option}: {value!r}"))


def _server_in(evidence: Json | str, attempt: Attempt) -> str:
    is_only_quoted = isinstance(evidence, str) and Failure(None, evidence).may_quote(server_shown_by, attempt.sent)
    return "" if is_only_quoted else server_shown_by(evidence)


def _with_options(plan: Plan, options: dict[str, Any]) -> Plan:
    return plan._replace(options=plan.options._replace(**options)) if options else plan
