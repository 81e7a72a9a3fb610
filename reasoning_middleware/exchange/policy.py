"""What a policy is: it reads an attempt and may ask for another. Each file in `policies/` holds one."""

from __future__ import annotations

import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import getmembers, isclass
from typing import Any, ClassVar, NamedTuple

from ..checks import Json
from ..fields import output_limit
from ..messages.roles import role_of
from ..models.target import Target
from ..options import Options
from ..reply.pieces import Piece
from ..report import Note
from ..schema import listed
from .attempt import Attempt
from .memory import Lesson
from .outbox import Role
from .plan import Plan, Prepared
from .steps import Failure


class FollowUp(NamedTuple):
    reason: str
    """For the diagnostic. It quotes nothing of the conversation."""
    plan: Plan
    role: Role | None = None
    """None for a request that takes the place of one that was refused."""
    lessons: tuple[Lesson, ...] = ()
    """Learnt only once the follow-up has worked."""


@dataclass(frozen=True)
class Turn:
    """What policies know of the client's request, and what they can do beside asking for a follow-up."""

    request: Json
    options: Options
    target: Target
    streams: bool
    causes: frozenset[str]
    """Those for which follow-ups may be sent."""
    facts: Mapping[str, Any]
    """What memory held of the deployment when the exchange began."""
    recall: Callable[[], Mapping[str, Any]]
    """What it holds now."""
    learn: Callable[[Lesson], None]
    note: Note
    preview: Callable[[Plan], Prepared]
    """The request that a plan would send."""
    target_of: Callable[[Plan], Target]
    """Where a plan would send it. `target` is as the options alone have it, before anything was learnt."""

    @property
    def limit(self) -> int | None:
        return output_limit(self.request)

    @property
    def has_one_choice(self) -> bool:
        return self.request.get("n") in (None, 1)

    @property
    def can_go_on(self) -> bool:
        """Whether a further message can follow the reply: it is the only one, and continues none of the client's."""
        messages = listed(self.request.get("messages"))
        return self.has_one_choice and bool(messages) and role_of(messages[-1]) != "assistant"


class Policy:
    """One instance serves one exchange. Override the methods that are needed: each does nothing here."""

    cause: ClassVar[str]
    """The word in `recover` that turns it on."""
    order: ClassVar[int] = 50
    """Policies are asked in this order, and the first follow-up that can be sent is."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return cls.cause in turn.causes

    def first_plan(self, plan: Plan) -> Plan:
        """The first request, with what memory and the options call for."""
        return plan

    def holds_answer(self, attempt: Attempt) -> bool:
        """Whether a stream's answer text waits until a call has come."""
        return False

    def check_call(self, attempt: Attempt, call: Piece) -> None:
        """Mend a whole or broken call, or set its `fault`, which holds it back."""

    def call_in_answer(self, attempt: Attempt) -> Piece | None:
        """The call that the finished answer really is, if it is one."""
        return None

    def after_reasoning(self, attempt: Attempt) -> FollowUp | None:
        """A stream's reasoning has begun, or has come as far as a `next_look`. A follow-up closes the upstream."""
        return None

    def next_look(self, attempt: Attempt) -> float:
        """At how many tokens of the attempt's reasoning `after_reasoning` is to be asked again, at the latest."""
        return math.inf

    def after_reply(self, attempt: Attempt) -> FollowUp | None:
        return None

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        """The server did not accept the request."""
        return None

    def on_evidence(self, attempt: Attempt, evidence: Json | str) -> None:
        """The first sign of the server: a whole body, a stream's first chunk, or the text of an error."""

    def on_end(self, attempt: Attempt) -> None:
        """A reply is over, and its usage has come if it ever will."""


@cache
def policy_classes() -> tuple[type[Policy], ...]:
    package = import_module(f"{__package__}.policies")
    modules = (import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__))
    classes = {kind for module in modules for _, kind in getmembers(module, isclass) if issubclass(kind, Policy)}
    return tuple(sorted(classes - {Policy}, key=lambda kind: (kind.order, kind.__name__)))
