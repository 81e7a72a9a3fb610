"""What a model accepts as a thinking control, and the usual kinds. The sources were read in December 2026."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")

BUDGETS = {"minimal": 128, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}
"""The token budget that stands for an effort. These are LiteLLM's, so a request means the same with or without us."""

Mechanism = Literal["budget", "adaptive", "both", "level", "effort", "switch"]
TemplateSwitch = tuple[str, bool | int | str | None, bool | int | str]
"""A key of `chat_template_kwargs`, its value for on (None: leave it out), and its value for off."""


class Thinking(NamedTuple):
    models: str
    mechanism: Mechanism | None = None
    reasoning: bool = True
    always_on: bool = False
    on_by_default: bool = True
    efforts: tuple[str, ...] = ()
    effort_aliases: tuple[tuple[str, str], ...] = ()
    """Efforts that its vendor runs as a higher one, and that one."""
    effort_key: str = "reasoning_effort"
    """The template's name for the effort."""
    budget_range: tuple[int, int | None] | None = None
    switches: tuple[TemplateSwitch, ...] = ()
    on_type: str = "enabled"
    """Its `thinking.type` for on, where the host takes that field from every model."""
    off_type: str = ""
    """Claude's `thinking.type` for off."""
    silence_is_off: bool = False
    """It has no word for off, and does not think unless it is asked to."""
    output_limit: int | None = None
    """The most that it writes, which is what LiteLLM asks for unless there is a budget."""
    highest_effort_when_off: str = "max"
    rejects_sampling: bool = False
    exclusive_sampling: bool = False
    effort_with_budget: bool = False
    structured_output: bool | None = None
    predates_adaptive: bool = False
    source: str = "The model's chat template, and its vendor's thinking guide"

    def of(self, models: str, **changes: Any) -> Thinking:
        return self._replace(models=models, **changes)

    def nearest_effort(self, effort: str, fallback: tuple[str, ...] = ()) -> str:
        """`fallback` holds the efforts to choose from if the model's own are unknown."""
        return clamp(dict(self.effort_aliases).get(effort, effort), self.efforts or fallback)


def clamp(effort: str, allowed: tuple[str, ...]) -> str:
    """The nearest allowed effort at or below `effort`, else the lowest."""
    if not allowed:
        return effort
    rank = EFFORTS.index(effort) if effort in EFFORTS else -1
    lower = [level for level in allowed if EFFORTS.index(level) <= rank]
    return lower[-1] if lower else allowed[0]


def from_source(source: str, *rows: Thinking) -> tuple[Thinking, ...]:
    return tuple(row._replace(source=source) for row in rows)


def span(lowest: str, highest: str) -> tuple[str, ...]:
    return EFFORTS[EFFORTS.index(lowest) : EFFORTS.index(highest) + 1]


ENABLE_THINKING: TemplateSwitch = ("enable_thinking", True, False)
THINKING: TemplateSwitch = ("thinking", True, False)
USUAL_SWITCHES = (ENABLE_THINKING,)
THREE_EFFORTS = ("low", "high", "max")

ALWAYS = Thinking("", always_on=True)
NEVER = Thinking("", reasoning=False, on_by_default=False)
EFFORT = Thinking("", "effort", efforts=span("low", "high"))
OPT_IN_EFFORT = EFFORT._replace(on_by_default=False)
HYBRID = Thinking("", "switch", switches=USUAL_SWITCHES)
OPT_IN = HYBRID._replace(on_by_default=False)
BUDGET = Thinking(
    "", "budget", on_by_default=False, silence_is_off=True, budget_range=(1024, None), structured_output=False
)

LOOKALIKE_OF_CLAUDE = BUDGET._replace(always_on=True)
"""An open model behind another vendor's copy of Anthropic's API, which takes the budget form and nothing newer."""
