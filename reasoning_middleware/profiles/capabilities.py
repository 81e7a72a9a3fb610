"""What a model accepts, for users to ask and for thinking control to follow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ..checks import Json, bad_value
from ..fields import dict_at, server_dict, server_field
from .families import CLOSED_FAMILIES, OPEN_FAMILIES
from .family_spec import Control
from .hosts import HOSTS
from .names import first_row, has_word, normalize
from .servers import SERVERS, UNIDENTIFIED
from .target import Target, target_of
from .thinking import EFFORTS, NEVER, USUAL_SWITCHES, Mechanism, Thinking, clamp, from_source

UNKNOWN = Thinking("", on_by_default=False, source="")
_NAMED_BY_USER = Thinking("", source="The reasoning_models option")
_CLOSED_MODELS = [row for profile in CLOSED_FAMILIES for row in profile.thinking]
_OPEN_MODELS = [
    *(row for profile in OPEN_FAMILIES for row in profile.thinking),
    *from_source(
        "The model's name or card",
        # Reasoning models whose controls we do not know. They keep a fine-tune from being taken for its base.
        Thinking("reasoning|reasoner|thinking|think|thinker|r1|nemotron|cogito|deephermes|hermes>=4|muse"),
        *(NEVER.of(profile.plain) for profile in OPEN_FAMILIES if profile.plain),
    ),
]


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
    """Claude's own structured output; None for other models."""
    predates_adaptive: bool
    off: Json | None
    """The request fields that say "off" on this host: empty if saying nothing does it, None if nothing can."""
    effort_aliases: tuple[tuple[str, str], ...] = ()
    """Efforts that its vendor runs as a higher one, and that one."""

    def clamp_effort(self, effort: str) -> str:
        """The nearest effort at or below `effort` that the model takes, else its lowest. An alias comes first."""
        if effort != "none" and effort not in EFFORTS:
            raise bad_value("effort", effort, f"one of none, {', '.join(EFFORTS)}", EFFORTS)
        if effort == "none" and self.can_disable:
            return effort
        return clamp(dict(self.effort_aliases).get(effort, effort), self.efforts)


@lru_cache(maxsize=1024)
def thinking_of(target: Target, reasoning_models: tuple[str, ...] = ()) -> Thinking:
    rows = _CLOSED_MODELS if target.closed else _rows_of_the_place(target) + _OPEN_MODELS
    row = first_row(rows, target.name) or UNKNOWN
    named = any(has_word(target.name, normalize(name.rpartition("/")[2])) for name in reasoning_models)
    return _NAMED_BY_USER if named and (row is UNKNOWN or not row.reasoning) else row


def _rows_of_the_place(target: Target) -> list[Thinking]:
    for server in filter(None, map(SERVERS.get, (target.server, HOSTS[target.host].server))):
        if server.has_own_templates:
            return list(server.thinking)
    if target.self_hosted:
        in_templates = (row for profile in OPEN_FAMILIES for row in profile.thinking_in_template)
        return [*target.server_profile.thinking, *in_templates]
    return [row for profile in OPEN_FAMILIES for row in profile.thinking_on.get(target.host, ())]


@lru_cache(maxsize=1024)
def control_of(target: Target) -> Control:
    """The fields in which this model, on this host, is told how to think."""
    facts = target.facts
    if facts.control == "openrouter":
        return facts.control
    if vendor := target.vendor:
        if target.by_address or not facts.takes_vendors_fields:  # a gateway
            return "effort"
        return vendor.control if vendor.control and vendor.control != "effort" else facts.control
    if target.is_among(HOSTS[target.host].takes_gemini_fields_for):
        return "gemini"
    if facts.control == "template" and target.has(lambda profile: profile.refuses_template_kwargs):
        return "effort"
    return facts.control


def off_fields(target: Target, thinking: Thinking) -> Json | None:
    """The request fields that say "off": empty if saying nothing does it, None if nothing can."""
    if thinking.always_on:
        return None
    control = control_of(target)
    # A gateway before Claude may have a default of its own.
    is_behind_gateway = target.closed and control != "claude"
    if not thinking.reasoning or (thinking.silence_is_off and not is_behind_gateway):
        return {}
    if control == "gemini" and thinking.mechanism == "level":
        return {"thinkingConfig": {"thinkingLevel": "minimal"}}
    if control == "template" and thinking.mechanism != "effort":
        switches = {key: off for key, _, off in thinking.switches or USUAL_SWITCHES}
        effort = {"reasoning_effort": "none"} if target.facts.effort_none == "always" else {}
        return {"extra_body": {"chat_template_kwargs": switches}, **effort}
    by_control: dict[Control, Json] = {
        "claude": {"thinking": {"type": thinking.off_type or "disabled"}},
        "type": {"extra_body": {"thinking": {"type": "disabled"}}},
        "dashscope": {"extra_body": {"enable_thinking": False}},
        "openrouter": {"extra_body": {"reasoning": {"effort": "none"}}},
        "think": {"think": False},
    }
    return by_control.get(control, {"reasoning_effort": "none"})


def capabilities(model: str, reasoning_models: Iterable[str] = ()) -> Capabilities:
    """What `model` accepts. `reasoning_models` names further models that reason, such as your own fine-tunes."""
    if not isinstance(model, str):
        raise TypeError(f"model must be a name, not {type(model).__name__}")
    names = (reasoning_models,) if isinstance(reasoning_models, str) else tuple(reasoning_models)
    return capabilities_of(target_of(model), names)


def capabilities_of(target: Target, reasoning_models: tuple[str, ...] = ()) -> Capabilities:
    row = thinking_of(target, reasoning_models)
    return Capabilities(
        known=row is not UNKNOWN,
        reasoning=row.reasoning and row is not UNKNOWN,
        mechanism=row.mechanism,
        always_on=row.always_on,
        on_by_default=row.on_by_default,
        can_disable=not row.always_on,
        efforts=row.efforts,
        budget_range=row.budget_range,
        rejects_sampling=row.rejects_sampling,
        exclusive_sampling=row.exclusive_sampling,
        effort_with_budget=row.effort_with_budget,
        structured_output=row.structured_output,
        predates_adaptive=row.predates_adaptive,
        off=off_fields(target, row),
        effort_aliases=row.effort_aliases,
    )


def takes_grammar(target: Target) -> bool:
    """For certain: the field of a server that nothing has identified is a guess."""
    return target.facts is not UNIDENTIFIED.facts and target.facts.grammar is not None


def enforces_budget(target: Target, sent: Json) -> bool:
    """Whether the request has the host itself stop the model's thinking at a number of tokens."""
    if target.closed:
        budgets = [dict_at(sent, "thinking").get("budget_tokens"), server_dict(sent, "reasoning").get("max_tokens")]
    else:  # behind a lookalike of a vendor's API, an open model's budget is only a hint
        facts = target.facts
        budgets = [server_field(sent, name) for name in (facts.budget_field, *facts.other_budget_fields)]
    return any(type(budget) is int and budget > 0 for budget in budgets)
