"""What was asked of a model's thinking, by the `thinking` option or by the client's own fields."""

from __future__ import annotations

from typing import NamedTuple

from ...checks import Json
from ...fields import dict_at, template_kwargs
from ...profiles.thinking import BUDGETS, EFFORTS, USUAL_SWITCHES, Thinking

CLIENT_FIELDS = ("thinking", "reasoning_effort")
_OFF_EFFORTS = ("none", "disable")
_ON_TYPES = ("enabled", "adaptive")
_OFF_TYPES = ("disabled", "between_tools")


class Wish(NamedTuple):
    on: bool
    effort: str | None = None
    budget: int | None = None
    is_clients: bool = False

    @property
    def has_budget(self) -> bool:
        """Gemini's -1 leaves the amount to the model."""
        return self.budget is not None and self.budget > 0

    def as_effort(self, model: Thinking, fallback: tuple[str, ...] = ()) -> str | None:
        """The nearest of the model's efforts, or else of `fallback`. None if no amount is asked for, or possible."""
        effort = self.effort
        if effort is None and self.budget and self.has_budget:
            effort = next((level for level in reversed(EFFORTS) if BUDGETS[level] <= self.budget), EFFORTS[0])
        return model.nearest_effort(effort, fallback) if effort and (model.efforts or fallback) else None

    def as_budget(self, lowest: int, highest: int | None) -> int:
        budget = max(lowest, self.budget or BUDGETS[self.effort or "medium"])
        return min(budget, highest or budget)


def from_option(option: str | int) -> Wish:
    if isinstance(option, int):
        return Wish(True, budget=option)
    return Wish(option != "off", effort=option if option in EFFORTS else None)


def is_off_in_template(request: Json) -> bool:
    """Whether the client has switched thinking off in `chat_template_kwargs`, which not every server reads."""
    return any(template_kwargs(request).get(key) is off for key, _, off in USUAL_SWITCHES)


def from_client(request: Json) -> Wish | None:
    """None if the client asked for nothing, or in words that we do not know."""
    effort = request.get("reasoning_effort")
    if isinstance(effort, dict):
        effort = effort.get("effort")
    thinking = dict_at(request, "thinking")
    kind, budget = thinking.get("type"), thinking.get("budget_tokens")
    if kind is None:
        is_off, is_on = effort in _OFF_EFFORTS, effort in EFFORTS
    else:
        is_off, is_on = kind in _OFF_TYPES or (kind == "enabled" and budget == 0), kind in _ON_TYPES
    if is_off:
        return Wish(False, is_clients=True)
    if not is_on:
        return None
    return Wish(True, effort if effort in EFFORTS else None, budget if type(budget) is int else None, is_clients=True)
