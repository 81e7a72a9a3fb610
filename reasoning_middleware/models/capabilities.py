"""What a model accepts, for users to ask and for thinking control to follow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ..checks import Json, bad_value
from .names import first_row, has_word, normalize
from .target import CLAUDE, Target, target_of
from .thinking import (
    CLOSED_MODELS,
    EFFORTS,
    HOST_WIRES,
    NATIVE_HOSTS,
    OPEN_MODELS,
    USUAL_SWITCHES,
    Mechanism,
    Thinking,
    Wire,
)

UNKNOWN = Thinking("", on_by_default=False)
_NAMED_BY_USER = Thinking("")


@dataclass(frozen=True)
class Capabilities:
    """For a model that is not `known`, nothing is ruled out, and a client's own fields pass through."""

    known: bool
    reasoning: bool
    """It is a reasoning model."""
    mechanism: Mechanism | None
    """Claude: `budget`, `adaptive` or `both`. Gemini: `budget` or `level`. Others: `effort`, `switch` or None."""
    always_on: bool
    on_by_default: bool
    can_disable: bool
    efforts: tuple[str, ...]
    """The efforts or levels that it takes, lowest first, without `none`."""
    budget_range: tuple[int, int | None] | None
    rejects_sampling: bool
    """`temperature`, `top_p` and `top_k` are refused, thinking or not."""
    exclusive_sampling: bool
    """`temperature` and `top_p` cannot both be set."""
    effort_with_budget: bool
    structured_output: bool | None
    """Claude's native structured output; None for other models."""
    predates_adaptive: bool
    off: Json | None
    """The request fields that say "off" on this host: empty if saying nothing does it, None if nothing can."""

    def clamp_effort(self, effort: str) -> str:
        """The nearest effort at or below `effort` that the model takes, else its lowest."""
        if effort != "none" and effort not in EFFORTS:
            raise bad_value("effort", effort, f"one of none, {', '.join(EFFORTS)}", EFFORTS)
        return effort if effort == "none" and self.can_disable else clamp(effort, self.efforts)


def clamp(effort: str, allowed: tuple[str, ...]) -> str:
    rank = EFFORTS.index(effort) if effort in EFFORTS else -1
    lower = [level for level in allowed if EFFORTS.index(level) <= rank]
    return lower[-1] if lower else allowed[0] if allowed else effort


@lru_cache(maxsize=1024)
def thinking_of(target: Target, reasoning_models: tuple[str, ...] = ()) -> Thinking:
    row = first_row(CLOSED_MODELS if target.closed else OPEN_MODELS, target.name) or UNKNOWN
    named = any(has_word(target.name, normalize(name.rpartition("/")[2])) for name in reasoning_models)
    return _NAMED_BY_USER if named and (row is UNKNOWN or not row.reasoning) else row


def wire_of(target: Target) -> Wire:
    if target.host == "openrouter":
        return "openrouter"
    if target.closed and (target.by_address or target.host not in NATIVE_HOSTS):
        return "effort"  # an OpenAI-style gateway stands before the vendor
    if target.closed and target.is_a(CLAUDE):
        return "claude"
    if target.is_a("gemini|gemma") and (target.closed or target.host.startswith("vertex_ai")):
        return "gemini"
    return HOST_WIRES.get(target.host, "template" if target.self_hosted else "effort")


def off_fields(target: Target, thinking: Thinking) -> Json | None:
    if thinking.always_on:
        return None
    wire = wire_of(target)
    if not thinking.reasoning or (wire == "claude" and thinking.mechanism and target.closed and not thinking.off_type):
        return {}
    if wire == "gemini" and thinking.mechanism == "level":
        return {"thinkingConfig": {"thinkingLevel": "minimal"}}
    if wire == "template" and thinking.mechanism != "effort":
        switches = thinking.switches or USUAL_SWITCHES
        return {"extra_body": {"chat_template_kwargs": {key: off for key, _, off in switches}}}
    by_wire: dict[Wire, Json] = {
        "claude": {"thinking": {"type": thinking.off_type or "disabled"}},
        "type": {"extra_body": {"thinking": {"type": "disabled"}}},
        "dashscope": {"extra_body": {"enable_thinking": False}},
        "openrouter": {"extra_body": {"reasoning": {"effort": "none"}}},
        "ollama": {"think": False},
    }
    return by_wire.get(wire, {"reasoning_effort": "none"})


def capabilities(model: str, reasoning_models: Iterable[str] = ()) -> Capabilities:
    """What `model` accepts. `reasoning_models` names further models that reason, such as your own fine-tunes."""
    if not isinstance(model, str):
        raise TypeError(f"model must be a name, not {type(model).__name__}")
    target = target_of(model)
    row = thinking_of(target, (reasoning_models,) if isinstance(reasoning_models, str) else tuple(reasoning_models))
    # DeepSeek's own API thinks unless told not to; its chat template does not.
    on_by_default = row.on_by_default or (target.host == "deepseek" and bool(row.efforts) and not target.is_a("chat"))
    return Capabilities(
        known=row is not UNKNOWN,
        reasoning=row.reasoning and row is not UNKNOWN,
        mechanism=row.mechanism,
        always_on=row.always_on,
        on_by_default=on_by_default,
        can_disable=not row.always_on,
        efforts=row.efforts,
        budget_range=row.budget_range,
        rejects_sampling=row.rejects_sampling,
        exclusive_sampling=row.exclusive_sampling,
        effort_with_budget=row.effort_with_budget,
        structured_output=row.structured_output,
        predates_adaptive=row.predates_adaptive,
        off=off_fields(target, row),
    )
