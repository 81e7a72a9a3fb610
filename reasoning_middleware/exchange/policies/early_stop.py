"""The client's `stop` sequence may have fired inside the reasoning. It was meant for the answer alone."""

from __future__ import annotations

from ...fields import without
from ...schema import listed
from ..attempt import Attempt
from ..policy import Policy, Progress, Retry
from ..turn import Turn


class EarlyStop(Policy):
    name = "early_stop"
    cause = "thinking"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.has_one_choice and bool(turn.request.get("stop"))

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        transcript, plan = attempt.transcript, attempt.plan
        if not (attempt.context.has_stop and transcript.is_only_reasoning and transcript.finish_reason != "length"):
            return None
        stop = tuple(sequence for sequence in listed(plan.request["stop"]) if sequence and isinstance(sequence, str))
        plan = plan._replace(request=without(plan.request, "stop"), stop=stop)
        return Retry("a stop sequence may have ended the reasoning", plan)
