"""What was asked of a model's thinking, by the `thinking` option or by the client's own fields."""

from __future__ import annotations

from typing import NamedTuple

from ...checks import Json
from ...models.capabilities import clamp
from ...models.thinking import BUDGETS, EFFORTS

CLIENT_FIELDS = ("thinking", "reasoning_effort")
_OFF_EFFORTS = ("none", "disable")
_OFF_TYPES = ("disabled", "between_tools")


class Wish(NamedTuple):
    on: bool
    effort: str | None = None
    budget: int | None = None
    is_clients: bool = False

    def as_effort(self, allowed: tuple[str, ...]) -> str | None:
        """The nearest allowed effort; None if no amount was asked for, or none can be given."""
        effort = self.effort
        if effort is None and self.budget and self.budget > 0:
            effort = next((level for level in reversed(EFFORTS) if BUDGETS[level] <= self.budget), EFFORTS[0])
        return clamp(effort, allowed) if effort and allowed else None

    def as_budget(self, lowest: int, highest: int | None) -> int:
        budget = max(lowest, self.budget or BUDGETS[self.effort or "medium"])
        return min(budget, highest or budget)


def from_option(option: str | int) -> Wish:
    if isinstance(option, int):
        return Wish(True, budget=option)
    return Wish(option != "off", effort=option if option in EFFORTS else None)


def from_client(request: Json) -> Wish | None:
    """None if the client asked for nothing, or in words that we do not know."""
    thinking, effort = request.get("thinking"), request.get("reasoning_effort")
    effort = effort.get("effort") if isinstance(effort, dict) else effort
    kind, budget = (thinking.get("type"), thinking.get("budget_tokens")) if isinstance(thinking, dict) else (None, None)
    if kind in _OFF_TYPES or (kind == "enabled" and budget == 0) or (kind is None and effort in _OFF_EFFORTS):
        return Wish(False, is_clients=True)
    if kind not in ("enabled", "adaptive") and not (kind is None and effort in EFFORTS):
        return None
    return Wish(True, effort if effort in EFFORTS else None, budget if type(budget) is int else None, is_clients=True)
