"""The server did its part, and the model did not. It is told once, and only valid calls take the place of its reply."""

from __future__ import annotations

from ...messages.stalls import Made, almost_called, announces_call, repeats, ungiven_id
from ...reply.outbox import Merge
from ...reply.slots import MOST_CALLS
from ...schema import listed
from ..attempt import Attempt
from ..policy import Policy, Progress, Retry
from ..turn import Turn

_OR_NOT = "If you did not mean to call a function, say only: No."
_ANNOUNCED = f"You said what you would do, but made no call. Make that call now. {_OR_NOT}"
_ALMOST = "Your call of {name} was not in the required form, so it was not made. Write it like this:\n{example}\n"
_REPEATED = "You have made this call already, and its result is above. Use that result, and make the next call."
_UNGIVEN = (
    "None of your calls was made: nothing in this conversation gives that {key} for {name}. "
    "Make only the calls whose arguments you know, such as one that looks it up."
)


class _Stall(Policy):
    cause = "stalls"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.can_go_on and turn.may_call

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        transcript, calls = attempt.transcript, attempt.transcript.calls
        if attempt.plan.turns or progress.is_challenger or not transcript.has_stopped or transcript.has_unread_call:
            return None
        if len(calls) > MOST_CALLS:
            return None
        made = [(call.name, given) for call in calls if call.is_sound and (given := call.loaded_arguments) is not None]
        if len(made) < len(calls) or not (advice := self.advice(attempt, made)):
            return None
        said = "\n".join(filter(None, [transcript.answer.strip(), self.turn.wording.old_calls(made) if made else ""]))
        return Retry(self.name.replace("_", " "), attempt.told(said, advice, Merge.OTHER_CALLS))

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        """What the model is told, if its reply is this kind of stall."""
        return None


class AlmostCall(_Stall):
    name = "almost_a_call"

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        if made or not (name := almost_called(attempt.transcript.answer, self.turn.checker.allowed)):
            return None
        return _ALMOST.format(name=self.turn.wording.inert(name), example=self.turn.wording.example) + _OR_NOT


class AnnouncedCall(_Stall):
    name = "announced_call"

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        return _ANNOUNCED if not made and announces_call(attempt.transcript.answer) else None


class RepeatedCall(_Stall):
    name = "repeated_call"

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        times = 1 if attempt.plan.continuation else 2  # our own wrap-up sentence may have asked for it
        return _REPEATED if made and repeats(made, listed(self.turn.request.get("messages")), times) else None


class UngivenId(_Stall):
    name = "ungiven_id"

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        if not (found := ungiven_id(made, self.turn.request)):
            return None
        name, key = map(self.turn.wording.inert, found)
        return _UNGIVEN.format(name=name, key=key)
