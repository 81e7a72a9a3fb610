"""Nothing came: no text and no call, an empty list of calls, or an error from the server's own call parser."""

from __future__ import annotations

from ...messages.roles import NO_ANSWER
from ...profiles.errors import CALL_PARSER_FAILED
from ...reply.outbox import Merge
from ..attempt import Attempt
from ..plan import Plan
from ..policy import Policy, Progress, Retry
from ..protocol import Failure
from ..turn import Turn

_WAS_EMPTY = "Your reply was empty. Reply to the message before it now."
_WORDS_ONLY = "You have chosen to call no function. Now give your answer in plain text."
_UNPARSED = "Your function call could not be read. Write it again, in exactly the required form."


class EmptyReply(Policy):
    """The same request tends to get the same reply, so the model is told. That is tried once."""

    name = "empty_reply"
    cause = "calls"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.can_go_on

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        transcript = attempt.transcript
        has_said_something = transcript.has_answer or transcript.has_call or transcript.has_lost_prefill
        if (
            has_said_something
            or attempt.plan.turns
            or not transcript.has_stopped
            or self.turn.checker.demand.needs_call
        ):
            return None
        if transcript.declines_to_call:
            return Retry("the list of calls was empty", _told(attempt, _WORDS_ONLY)._replace(merge=Merge.WORDS))
        # A `stop` sequence at its very start is an answer too.
        if transcript.reasoning.strip() or attempt.plan.continuation or self.turn.request.get("stop"):
            return None
        return Retry("the reply was empty", _told(attempt, _WAS_EMPTY))

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        """Nothing is read out of the error, though some hold the model's text."""
        is_parsers = CALL_PARSER_FAILED.search(failure.text) and not failure.quotes(
            CALL_PARSER_FAILED.search, attempt.sent
        )
        if not (is_parsers and self.turn.request.get("tools")) or attempt.plan.turns:
            return None
        merge = Merge.CALLS if attempt.transcript.has_answer else attempt.plan.merge
        return Retry("the server could not parse a call", _told(attempt, _UNPARSED)._replace(merge=merge))


def _told(attempt: Attempt, advice: str) -> Plan:
    return attempt.plan.with_exchange(attempt.transcript.answer.strip() or NO_ANSWER, advice)
