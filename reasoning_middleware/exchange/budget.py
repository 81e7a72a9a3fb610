"""How many more upstream requests and tokens one turn may take, also where surfaces are stacked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..parsing.context import SMALLEST_LIMIT_FOR_THINKING
from .attempt import Attempt
from .plan import Plan

MOST_EXTRA_TOKENS = 1024
LEAST_USEFUL_TOKENS = 16

_sending: ContextVar[RetryBudget | None] = ContextVar("reasoning_middleware_budget", default=None)


class RetryBudget:
    """An exchange that begins while another is sending, such as a hook under a wrapper, draws on that one's too."""

    def __init__(self, max_attempts: int, limit: int | None = None) -> None:
        self._retries = max_attempts - 1
        self._limit = limit
        self._is_sending = False
        outer = _sending.get()
        # A task that was started during a request keeps the variable long after that request.
        self._outer = outer if outer and outer._is_sending else None

    @property
    def has_retry(self) -> bool:
        return self._retries > 0 and (self._outer is None or self._outer.has_retry)

    @property
    def shared_retries(self) -> int | None:
        """Those that an exchange around this one has left."""
        return self._outer._retries if self._outer else None

    def spend(self) -> None:
        self._retries -= 1
        if self._outer:
            self._outer.spend()

    def exhaust(self) -> None:
        self._retries = 0

    def tokens_left(self, attempts: list[Attempt]) -> int | None:
        """All attempts together write at most half again the client's limit; where they are billed, the limit."""
        if (limit := self._limit) is None:
            return None
        has_extra = limit >= SMALLEST_LIMIT_FOR_THINKING and not attempts[-1].target.is_hosted
        extra = min(limit // 2, MOST_EXTRA_TOKENS) if has_extra else 0
        return min(limit, limit + extra - sum(attempt.spent_tokens for attempt in attempts))

    def fit(self, plan: Plan, attempts: list[Attempt]) -> Plan | None:
        """The plan under a limit that keeps to the budget. None if too little is left."""
        left = self.tokens_left(attempts)
        if left is None or left == self._limit:
            return plan
        limit = min(plan.limit or left, left)
        return plan._replace(limit=limit) if limit >= LEAST_USEFUL_TOKENS else None

    @contextmanager
    def sending(self) -> Iterator[None]:
        token = _sending.set(self)
        self._is_sending = True
        try:
            yield
        finally:
            self._is_sending = False
            _sending.reset(token)
