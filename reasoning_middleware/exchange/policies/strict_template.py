"""The server's chat template refuses the history: it goes again, mended."""

from __future__ import annotations

from ...messages.roles import role_of
from ...profiles.strictness import NO_SYSTEM_ROLE_TEXTS, ONLY_TWO_ROLES_TEXTS
from ...request.history.mending import is_history_refusal
from ...schema import listed
from ..attempt import Attempt
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Retry
from ..protocol import Failure

_STATUSES = (400, 422, 500)  # llama.cpp reports what a template raises as a fault of its own
_STRICT = Fact("strict_template", True, "its chat template is strict. To pin this, set strict_template: true")
_NO_SYSTEM_ROLE = Fact(
    "lacks_system_role", True, "its chat template has no system role. If it is a Gemma 2, base_model pins this"
)


class StrictTemplate(Policy):
    name = "history_refused"
    cause = "refusal"

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        return plan._replace(mends_history=_STRICT.name in facts, lacks_system_role=_NO_SYSTEM_ROLE.name in facts)

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        if attempt.is_accepted or failure.status not in _STATUSES or not is_history_refusal(failure.text):
            return None
        plan = attempt.plan._replace(mends_history=True, keeps_messages=False)
        facts = [_STRICT]
        if _blames_system_role(failure, attempt, is_mended=not self._changes_messages(plan, attempt)):
            plan = plan._replace(lacks_system_role=True)
            facts.append(_NO_SYSTEM_ROLE)
        if not self._changes_messages(plan, attempt):
            return None
        is_certain = not failure.may_quote(is_history_refusal, attempt.sent)
        return Retry("the chat template refuses the history", plan, facts=tuple(facts) if is_certain else ())

    def _changes_messages(self, plan: Plan, attempt: Attempt) -> bool:
        return self.turn.prepare(plan).request.get("messages") != attempt.sent.get("messages")


def _blames_system_role(failure: Failure, attempt: Attempt, is_mended: bool) -> bool:
    text = failure.text.lower()
    if any(words in text for words in NO_SYSTEM_ROLE_TEXTS):
        return True
    has_results = any(role_of(message) == "tool" for message in listed(attempt.sent.get("messages")))
    return is_mended and not has_results and any(words in text for words in ONLY_TWO_ROLES_TEXTS)
