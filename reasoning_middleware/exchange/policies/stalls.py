"""The server did its part, and the model did not. It is told once, and only valid calls take the place of its reply."""

from __future__ import annotations

from ...messages.stalls import Made, almost_called, announces_call, ungiven_id
from ...reply.outbox import Merge
from ...reply.slots import MOST_CALLS
from ..attempt import Attempt
from ..policy import Policy, Progress, Retry
from ..turn import Turn

_ANNOUNCED = (
    "You said what you would do, but made no call. Make that call now. "
    "If you did not mean to call a function, say only: No."
)
_ALMOST = (
    "Your call of {name} was not in the required form, so it was not made. Unless it was only an example, "
    "write it again now{in_tags}, with no other text before or after it:\n{example}"
)
"""Offered a plain "No" as a way out, SmolLM3 takes it."""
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
        wording = self.turn.wording
        return _ALMOST.format(name=wording.inert(name), in_tags=wording.in_tags, example=wording.example)


class AnnouncedCall(_Stall):
    name = "announced_call"

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        return _ANNOUNCED if not made and announces_call(attempt.transcript.answer) else None


class UngivenId(_Stall):
    name = "ungiven_id"

    def advice(self, attempt: Attempt, made: list[Made]) -> str | None:
        if not (found := ungiven_id(made, self.turn.request)):
            return None
        name, key = map(self.turn.wording.inert, found)
        return _UNGIVEN.format(name=name, key=key)
