"""The bound on work that gives no call, which keeps the cost of a looping reply linear."""

from __future__ import annotations

ATTEMPT = 4
"""What one failed attempt to read a call costs."""
MARKER = 1
"""What it costs to look at a marker that has to be read again."""
_ALLOWANCE = 2048
_CHARACTERS_FOR_A_UNIT = 8


class Patience:
    """A fixed allowance, and more for each stretch of the reply that was passed."""

    def __init__(self) -> None:
        self.is_spent = False
        self.rest_is_balanced = False
        """The reply was read to its end for stray value closers and held none, so no later call need look again."""
        self._used = 0
        self._furthest = 0

    def use(self, units: int, offset: int) -> None:
        self._used += units
        self._furthest = max(self._furthest, offset)
        self.is_spent |= self._used > _ALLOWANCE + self._furthest // _CHARACTERS_FOR_A_UNIT
