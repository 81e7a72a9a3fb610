"""The server's chat template refuses the history: it goes again, mended."""

from __future__ import annotations

from ...request.history.mending import is_history_refusal
from ..attempt import Attempt
from ..memory import Lesson
from ..plan import Plan
from ..policy import FollowUp, Policy
from ..steps import Failure

_STATUSES = (400, 422, 500)  # llama.cpp reports what a template raises as a fault of its own
_STRICT = Lesson("strict_template", True, "its chat template is strict. To pin this, set strict_template: true")


class StrictTemplate(Policy):
    cause = "refusal"
    order = 30

    def first_plan(self, plan: Plan) -> Plan:
        return plan._replace(mends_history=_STRICT.fact in self.turn.facts)

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        if failure.status not in _STATUSES or not is_history_refusal(failure.text):
            return None
        plan = attempt.plan._replace(mends_history=True, keeps_messages=False)
        if self.turn.preview(plan).request.get("messages") == attempt.sent.get("messages"):
            return None
        lessons = () if failure.may_quote(is_history_refusal, attempt.sent) else (_STRICT,)
        return FollowUp("the chat template refuses the history", plan, lessons=lessons)
