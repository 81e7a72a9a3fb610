"""Prompted tools on a server whose own parser deletes a call, since the request has no `tools` for it to match."""

from __future__ import annotations

from ...profiles.errors import NO_TOOLS
from ..attempt import Attempt
from ..forced_answer import REFUSES_PREFILL, forced_answer
from ..memory import Fact
from ..plan import Plan, prompts_tools
from ..policy import Policy, Progress, Retry
from ..protocol import Failure
from ..turn import Turn

_HAS_PARSER = Fact("has_call_parser", True, "its parser may delete a prompted call, so it is told the tools' names")
_NO_PARSER = Fact(_HAS_PARSER.name, False)


class IdleParser(Policy):
    """All that shows of a deleted call is a reply with nothing after its reasoning."""

    name = "call_deleted"
    cause = "calls"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.can_go_on and turn.may_call

    def first_plan(self, plan: Plan) -> Plan:
        return plan._replace(names_tools=self.turn.facts.get(_HAS_PARSER.name))

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        plan, transcript, target = attempt.plan, attempt.transcript, attempt.target
        if plan.names_tools is not None or not target.server_profile.deletes_calls_without_tools:
            return None
        is_blank = transcript.has_stopped and not (transcript.has_answer or transcript.has_call)
        # Reasoning that is left in the text shows a server that was started without parsers.
        has_parsers = transcript.came_in_field or not transcript.length
        if not (is_blank and has_parsers and prompts_tools(plan.options, target)):
            return None
        if transcript.reasoning.strip():  # it may as well have stopped in its reasoning, and this serves both
            plan = forced_answer(attempt, may_prefill=REFUSES_PREFILL.name not in self.turn.facts)
        return Retry("the server may have deleted a call", plan._replace(names_tools=True), (_HAS_PARSER,))

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        plan = attempt.plan
        if attempt.is_accepted or not (plan.names_tools and NO_TOOLS.search(failure.text)):
            return None
        if not prompts_tools(plan.options, attempt.target):
            return None
        return Retry("the server refuses the tools' names", plan._replace(names_tools=False), (_NO_PARSER,))
