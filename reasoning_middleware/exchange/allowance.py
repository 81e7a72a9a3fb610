"""How many upstream requests one client request may still take, also where surfaces are stacked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_sending: ContextVar[Allowance | None] = ContextVar("reasoning_middleware_allowance", default=None)


class Allowance:
    """An exchange that begins while another is sending, such as a hook under a wrapper, draws on that one's too."""

    def __init__(self, max_attempts: int) -> None:
        self._follow_ups = max_attempts - 1
        self._is_sending = False
        outer = _sending.get()
        # A task that was started during a request keeps the variable long after that request.
        self._outer = outer if outer and outer._is_sending else None

    @property
    def has_follow_up(self) -> bool:
        return self._follow_ups > 0 and (self._outer is None or self._outer.has_follow_up)

    def spend(self) -> None:
        self._follow_ups -= 1
        if self._outer:
            self._outer.spend()

    def exhaust(self) -> None:
        self._follow_ups = 0

    @contextmanager
    def sending(self) -> Iterator[None]:
        token = _sending.set(self)
        self._is_sending = True
        try:
            yield
        finally:
            self._is_sending = False
            _sending.reset(token)
