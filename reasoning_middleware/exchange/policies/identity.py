"""Which server and which model this is, from what replies and errors show. It sends nothing; others go by it."""

from __future__ import annotations

from collections.abc import Iterable

from ...checks import Json
from ...profiles.servers import server_shown_by
from ...profiles.target import target_of
from ..attempt import Attempt
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy
from ..protocol import Failure
from ..turn import Turn

_LONGEST_NAME = 200


class Identity(Policy):
    """Its facts are named after the options that they stand in for."""

    cause = "refusal"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return bool(turn.causes) and not turn.target.closed

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        return plan.with_options(**{name: facts[name] for name in self._sought if name in facts})

    def facts_in_evidence(self, attempt: Attempt, evidence: Json | str) -> Iterable[Fact]:
        if "server" in self._sought and (server := _server_in(evidence, attempt)):
            yield _fact("server", server, is_news=server != attempt.target.server)
        if "base_model" in self._sought and isinstance(evidence, dict):
            name = str(evidence.get("model") or evidence.get("model_name") or "")[-_LONGEST_NAME:]
            if target_of(name).family:
                yield _fact("base_model", name, is_news=attempt.target.is_unknown)

    @property
    def _sought(self) -> tuple[str, ...]:
        options, target = self.turn.options, self.turn.target
        server = ("server",) if options.server == "auto" and target.self_hosted else ()
        return (*server, "base_model") if not options.base_model and target.is_unknown else server


def _fact(option: str, value: str, is_news: bool) -> Fact:
    return Fact(option, value, f"its replies show what it is. To pin this, set {option}: {value!r}" if is_news else "")


def _server_in(evidence: Json | str, attempt: Attempt) -> str:
    is_only_quoted = isinstance(evidence, str) and Failure(None, evidence).may_quote(server_shown_by, attempt.sent)
    return "" if is_only_quoted else server_shown_by(evidence)
