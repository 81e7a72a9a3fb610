"""`on_overflow: shrink`: a request that is too long for the model is cut to fit, and the size is remembered."""

from __future__ import annotations

from typing import NamedTuple

from ...checks import Json
from ...fields import output_limit
from ...models.errors import COUNTS_ONLY_TO_THE_LIMIT, Overflow, overflow_in
from ...request.shrinking import estimated_prompt, shrunk, with_limit
from ..attempt import Attempt
from ..memory import Lesson
from ..plan import Plan
from ..policy import FollowUp, Policy
from ..steps import Failure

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
    cause = "overflow"
    order = 10

    def first_plan(self, plan: Plan) -> Plan:
        size: Size | None = self.turn.facts.get(_FACT)
        return (size and self._fitted(plan, size)) or plan

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        overflow = overflow_in(failure.text) if failure.status in _STATUSES else None
        if overflow is None or failure.quotes(overflow_in, attempt.sent):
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
        lessons = (Lesson(_FACT, size, meaning),) if is_certain else ()
        return FollowUp("the request is too long", plan, lessons=lessons)

    def _fitted(self, plan: Plan, size: Size) -> Plan | None:
        """None if it fits as it is, or if no cut would make it fit."""
        sent = self.turn.preview(plan).request
        usable, limit = int(size.context * (1 - _MARGIN)), output_limit(sent)
        prompt = int(estimated_prompt(sent) * size.scale)
        if prompt + (limit or 1) <= size.context:
            return None
        reserved = min(int(size.context * _LEAST_OUTPUT_SHARE), _MOST_RESERVED_OUTPUT, limit or size.context)
        changes = []
        if prompt + reserved > usable:  # the prompt is too long, and not only the limit too large
            excess = (prompt + reserved - usable) / size.scale
            plan = plan._replace(request=shrunk(plan.request, int(excess) + 1, int(usable / size.scale)))
            shorter = int(estimated_prompt(self.turn.preview(plan).request) * size.scale)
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
        self.turn.note("request_shrunk", " and ".join(changes))
        return plan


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
