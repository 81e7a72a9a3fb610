"""What a policy is: it looks at a turn and an attempt, and returns a verdict. Only the machine acts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from ..checks import Json
from ..reply.pieces import Call, Piece
from .attempt import Attempt
from .memory import Fact
from .plan import Plan
from .protocol import Failure
from .turn import Turn


class Retry(NamedTuple):
    reason: str
    """For the diagnostic. It quotes nothing of the conversation."""
    plan: Plan
    facts: tuple[Fact, ...] = ()
    """Learnt only once the server has taken the new request."""


class Reinterpret(NamedTuple):
    """The reply has what was asked for, in the wrong place."""

    piece: Piece


class Progress(NamedTuple):
    """How far the turn has come, beside what the last attempt shows."""

    calls: list[Call]
    """After a correction, those that now stand. Else the attempt's own."""
    is_challenger: bool
    """An earlier reply stands, unless this one proves better."""
    has_filled_slot: bool
    tokens_left: int | None


class Policy:
    """Override the methods that are needed: each does nothing here. A policy keeps no state."""

    name: ClassVar[str] = ""
    """Its row in `CAUSES`, if it gives verdicts."""
    cause: ClassVar[str]
    """The word in `recover` that lets it retry."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return cls.cause in turn.causes

    def first_plan(self, plan: Plan) -> Plan:
        """The first request, with what memory and the options call for."""
        return plan

    def after_reasoning(self, attempt: Attempt) -> Retry | None:
        """A stream's reasoning has begun, or has come as far as a `next_look`. A retry closes the upstream."""
        return None

    def next_look(self, attempt: Attempt) -> float:
        """At how many tokens of the attempt's reasoning `after_reasoning` is to be asked again, at the latest."""
        return math.inf

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | Reinterpret | None:
        return None

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        """The server has refused the request or, if the attempt is accepted, broken off its reply."""
        return None

    def facts_in_evidence(self, attempt: Attempt, evidence: Json | str) -> Iterable[Fact]:
        """Of the first sign of the server. These are named after options, and hold for this attempt too."""
        return ()

    def facts_in_reply(self, attempt: Attempt) -> Iterable[Fact]:
        """A reply is over, and its usage has come if it ever will."""
        return ()
