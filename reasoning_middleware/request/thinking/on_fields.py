"""How each kind of host is told to think.

Each function gives the fields that turn thinking on, or None if the client's own are right as they are.
"""

from __future__ import annotations

from collections.abc import Callable

from ...checks import Json
from ...fields import dict_at, server_field, template_kwargs
from ...messages.wrap_up import wrap_up
from ...profiles.capabilities import UNKNOWN
from ...profiles.family_spec import Control
from ...profiles.server_spec import HostFacts
from ...profiles.target import Target
from ...profiles.thinking import EFFORTS, USUAL_SWITCHES, Thinking
from .wish import Wish

_PLAIN_EFFORTS = ("low", "medium", "high")
_GEMINI_LEVELS = ("minimal", *_PLAIN_EFFORTS)
_DYNAMIC_BUDGET = -1


def has_template_switch(request: Json, model: Thinking) -> bool:
    return any(key in template_kwargs(request) for key, _, _ in model.switches)


def least_for_gemini(model: Thinking) -> Json:
    """A client that wanted no thinking wants no summary of it either."""
    least = {"thinkingBudget": model.budget_range[0]} if model.budget_range else {"thinkingLevel": model.efforts[0]}
    return {"thinkingConfig": {**least, "includeThoughts": False}}


def _client_gave_just(effort: str | None, request: Json, wish: Wish) -> bool:
    return wish.is_clients and request.get("thinking") is None and effort == wish.effort


def _needs_no_word(wish: Wish, model: Thinking, facts: HostFacts) -> bool:
    """A budget that cannot be said, on a host where a needless "on" may be refused."""
    return facts.thinks_by_default and wish.has_budget and not wish.effort and model.mechanism != "effort"


def _by_effort(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    facts = target.facts
    if _needs_no_word(wish, model, facts):
        return {}
    if model.efforts and model.mechanism != "level":
        effort = wish.as_effort(model)
    elif wish.is_clients:
        return None  # what this host makes of a switchable model is its own affair
    elif model is UNKNOWN:
        effort = wish.as_effort(model, fallback=facts.efforts)
    else:
        effort = None if model.always_on else wish.as_effort(UNKNOWN, fallback=_PLAIN_EFFORTS)
    if _client_gave_just(effort, request, wish):
        return None
    if effort is None and not model.on_by_default:
        effort = model.nearest_effort("medium")
    takes_effort = bool(model.efforts) or facts.switch_takes_effort
    return {"reasoning_effort": effort} if effort and takes_effort else {}


def _for_gemini(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    takes_budget = model.budget_range or (wish.budget and not model.efforts)
    if takes_budget:
        if wish.effort in _GEMINI_LEVELS and _client_gave_just(wish.effort, request, wish):
            return None  # LiteLLM turns it into a budget
        is_dynamic = wish.budget == _DYNAMIC_BUDGET or not (wish.budget or wish.effort)
        budget = _DYNAMIC_BUDGET if is_dynamic else wish.as_budget(*(model.budget_range or (1, None)))
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    if model.switches:  # Gemma: its lowest level is off, and LiteLLM would turn an effort into a budget
        return {"thinkingConfig": {"thinkingLevel": "minimal" if wish.effort == "minimal" else "high"}}
    if level := wish.as_effort(model, fallback=_GEMINI_LEVELS):
        return {"reasoning_effort": level}
    return None if wish.is_clients else {}


def _by_type(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    fields: Json = {}
    given_type = dict_at(request, "thinking").get("type")
    if not model.always_on:
        fields["thinking"] = {"type": model.on_type}
    elif given_type:  # there is nothing to switch, but the field may hold more
        is_plain_on = wish.is_clients and given_type == "enabled"
        fields["thinking"] = {"type": "enabled" if is_plain_on else model.on_type}
    if effort := wish.as_effort(model, fallback=EFFORTS if model is UNKNOWN else ()):
        fields["reasoning_effort"] = effort
    return {"extra_body": fields}


def _for_dashscope(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if wish.is_clients and request.get("thinking") is None:
        return None
    budget = {target.facts.budget_field: wish.as_budget(1, None)} if wish.budget or wish.effort else {}
    return {"extra_body": {"enable_thinking": True, **budget}}


def _for_openrouter(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if wish.is_clients:
        return None  # it finds the nearest level by itself
    if wish.budget and not wish.effort:
        return {"extra_body": {"reasoning": {"max_tokens": wish.as_budget(*(model.budget_range or (1, None)))}}}
    effort = wish.as_effort(model, fallback=EFFORTS)
    return {"extra_body": {"reasoning": {"effort": effort} if effort else {"enabled": True}}}


def _for_template(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if model.mechanism == "effort":
        return _by_effort(request, wish, model, target)
    effort = wish.as_effort(model)
    client_switched = wish.is_clients and has_template_switch(request, model)
    is_on_already = model.on_by_default or client_switched
    if is_on_already and _client_gave_just(effort or wish.effort, request, wish):
        return None
    settings: Json = {}
    if not (model.always_on or client_switched):
        settings = {key: on for key, on, _ in model.switches or USUAL_SWITCHES if on is not None}
    if effort:
        settings[model.effort_key] = effort
    fields = _budget_fields(request, wish, target.facts)
    if settings:
        fields["chat_template_kwargs"] = settings
    if effort and wish.is_clients and wish.effort:  # a gateway behind the same prefix reads only this
        return {"extra_body": fields, "reasoning_effort": effort}
    return {"extra_body": fields}


def _budget_fields(request: Json, wish: Wish, facts: HostFacts) -> Json:
    if not wish.has_budget:
        return {}
    in_use = [name for name in facts.other_budget_fields if server_field(request, name) is not None]
    if wish.is_clients and (in_use or server_field(request, facts.budget_field) is not None):
        return {}
    fields: Json = dict.fromkeys(filter(None, (facts.budget_field, *in_use)), wish.budget)
    if facts.budget_message_field and server_field(request, facts.budget_message_field) is None:
        # After a bare closer in mid-sentence, SmolLM3 goes on thinking in its answer, and writes further turns.
        fields[facts.budget_message_field] = f"\n\n{wrap_up(request)}\n"
    return fields


def _by_think(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if _needs_no_word(wish, model, target.facts):
        return {}
    level = wish.as_effort(model) if model.mechanism == "effort" else None
    litellm_says_it = wish.effort in _PLAIN_EFFORTS and (
        level is None or target.is_among(target.facts.litellm_passes_level_for)
    )
    if litellm_says_it and _client_gave_just(level or wish.effort, request, wish):
        return None
    return {"think": level or True}


ON_FIELDS: dict[Control, Callable[[Json, Wish, Thinking, Target], Json | None]] = {
    "effort": _by_effort,
    "gemini": _for_gemini,
    "type": _by_type,
    "dashscope": _for_dashscope,
    "openrouter": _for_openrouter,
    "template": _for_template,
    "think": _by_think,
}
