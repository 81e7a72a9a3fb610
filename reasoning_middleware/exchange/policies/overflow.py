"""A request that is too long for the model is cut to fit: the client's under `on_overflow: shrink`, ours always."""

from __future__ import annotations

from typing import NamedTuple

from ...checks import Json
from ...fields import output_limit
from ...parsing.context import SMALLEST_LIMIT_FOR_THINKING
from ...profiles.errors import COUNTS_ONLY_TO_THE_LIMIT, Overflow, overflow_in
from ...request.shrinking import estimated_prompt, shrunk, with_limit
from ..attempt import Attempt
from ..forced_answer import with_shorter_notes
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Retry
from ..protocol import Failure
from ..turn import Turn

_FACT = "context"
_STATUSES = (400, 413, 422, 500)
_MARGIN = 0.05
"""The share of the context that is kept free, since our count is an estimate."""
_LEAST_OUTPUT_SHARE, _MOST_RESERVED_OUTPUT = 0.125, 4096
_BLIND_CUT = 0.6
"""What is left of a prompt when the error gives no size."""


class Size(NamedTuple):
    context: int
    scale: float
    """The server's tokens for each one that we estimate."""


class Shrink(Policy):
    name = "overflow"
    cause = "overflow"

    def first_plan(self, plan: Plan) -> Plan:
        size = self.turn.facts.get(_FACT)  # a list, if it comes from a recording
        return (size and self._fitted(plan, Size(*size))) or plan

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        overflow = overflow_in(failure.text) if failure.status in _STATUSES else None
        if overflow is None or attempt.is_accepted or failure.quotes(overflow_in, attempt.sent):
            return None
        if overflow.prompt and COUNTS_ONLY_TO_THE_LIMIT.search(failure.text):
            estimate = estimated_prompt(attempt.sent)
            guess = estimate if estimate >= overflow.prompt else int(overflow.prompt / _BLIND_CUT)
            overflow = overflow._replace(prompt=guess)
        size = _size_in(overflow, attempt.sent)
        plan = self._fitted(attempt.plan, size)
        if plan is None:
            return None
        meaning = f"its context is {size.context} tokens. To pin this, set max_history_tokens below that"
        is_certain = overflow.context_size and not failure.may_quote(overflow_in, attempt.sent)
        facts = (Fact(_FACT, size, meaning),) if is_certain else ()
        return Retry("the request is too long", plan, facts=facts)

    def _fitted(self, plan: Plan, size: Size) -> Plan | None:
        """None if it fits as it is, or if no cut would make it fit."""
        sent = self.turn.prepare(plan).request
        usable, limit = int(size.context * (1 - _MARGIN)), output_limit(sent)
        prompt = int(estimated_prompt(sent) * size.scale)
        if prompt + (limit or 1) <= size.context:
            return None
        reserved = min(int(size.context * _LEAST_OUTPUT_SHARE), _MOST_RESERVED_OUTPUT, limit or size.context)
        changes = []
        if prompt + reserved > usable:  # the prompt is too long, and not only the limit too large
            excess = (prompt + reserved - usable) / size.scale
            plan = plan._replace(request=shrunk(plan.request, int(excess) + 1, int(usable / size.scale)))
            shorter = int(estimated_prompt(self.turn.prepare(plan).request) * size.scale)
            changes += [f"the prompt from about {prompt} to {shorter} tokens"] if shorter < prompt else []
            prompt = shorter
        if prompt >= usable:
            return None
        if limit and prompt + limit > usable:
            room = usable - prompt
            plan = plan._replace(request=with_limit(plan.request, room), limit=plan.limit and room)
            changes.append(f"the output limit from {limit} to {room}")
        if not changes:
            return None
        return plan._replace(diagnostics=(("request_shrunk", " and ".join(changes)),))


class FitFollowUp(Policy):
    """The client's request did fit, so what we added to it must give way."""

    name = "follow_up_too_long"
    cause = ""

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return bool(turn.causes)

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        plan = attempt.plan
        if attempt.is_accepted or not (plan.notes or plan.turns) or (overflow := overflow_in(failure.text)) is None:
            return None
        is_counted = overflow.context_size and overflow.prompt and not COUNTS_ONLY_TO_THE_LIMIT.search(failure.text)
        room = (overflow.context_size or 0) - (overflow.prompt or 0) - 1 if is_counted else 0
        if attempt.limit and SMALLEST_LIMIT_FOR_THINKING <= room < attempt.limit:
            plan = plan._replace(limit=room)
        elif plan.notes:  # with a limit of half the first, a third of the reasoning is sure to fit
            plan = with_shorter_notes(plan, attempt.target, len(plan.notes) // 3 + 1)
        elif attempt.limit:
            plan = plan._replace(limit=attempt.limit // 2 + 1)
        else:
            return None
        return Retry("the follow-up is too long", plan)


def _size_in(overflow: Overflow, sent: Json) -> Size:
    """Whatever the error leaves out is guessed so that this request is over the size."""
    estimate, limit = max(1, estimated_prompt(sent)), output_limit(sent) or 0
    prompt = overflow.prompt or (overflow.total and max(0, overflow.total - limit))
    if not overflow.context_size:
        prompt = prompt or estimate
        return Size(int((prompt + limit) * _BLIND_CUT), prompt / estimate)
    if not prompt:
        prompt = estimate if estimate + limit > overflow.context_size else int(overflow.context_size / _BLIND_CUT)
    # For a short prompt the template's own tokens are most of the count, and say nothing of a long one.
    is_telling = 4 * prompt > overflow.context_size or estimate + limit <= overflow.context_size
    return Size(overflow.context_size, (prompt + 1) / estimate if is_telling else 1.0)
