"""How each kind of host is told to think.

Each function gives the fields that turn thinking on, or None if the client's own are right as they are.
"""

from __future__ import annotations

from collections.abc import Callable

from ...checks import Json
from ...models.capabilities import UNKNOWN
from ...models.start import template_kwargs
from ...models.target import Target
from ...models.thinking import EFFORTS, OLLAMA_EFFORTS, USUAL_SWITCHES, Thinking, Wire
from .wish import Wish

_PLAIN_EFFORTS = ("low", "medium", "high")
_DYNAMIC_BUDGET = -1


def has_own_switch(request: Json, model: Thinking) -> bool:
    return any(key in template_kwargs(request) for key, _, _ in model.switches)


def _is_plain_effort(request: Json, wish: Wish, effort: str | None) -> bool:
    return wish.is_clients and request.get("thinking") is None and effort == wish.effort


def _by_effort(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if model.efforts and model.mechanism != "level":
        effort = wish.as_effort(model.efforts)
    elif wish.is_clients:
        return None  # what this host makes of a switchable model is its own affair
    else:
        effort = wish.as_effort(EFFORTS if model is UNKNOWN else () if model.always_on else _PLAIN_EFFORTS)
    if _is_plain_effort(request, wish, effort):
        return None
    if effort is None and not model.on_by_default:
        effort = Wish(True, "medium").as_effort(model.efforts or _PLAIN_EFFORTS)
    # Groq's switchable models take only `none` and `default`.
    return {"reasoning_effort": effort} if effort and (model.efforts or target.host != "groq") else {}


def _for_gemini(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if model.budget_range or (wish.budget and not model.efforts):
        if wish.is_clients and wish.budget is None and request.get("thinking") is None and wish.effort in EFFORTS[:4]:
            return None
        is_dynamic = wish.budget == _DYNAMIC_BUDGET or not (wish.budget or wish.effort)
        budget = _DYNAMIC_BUDGET if is_dynamic else wish.as_budget(*(model.budget_range or (1, None)))
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    level = wish.as_effort(model.efforts or EFFORTS[:4])
    if model.switches:  # Gemma: its lowest level is off, and LiteLLM would turn an effort into a budget
        return {"thinkingConfig": {"thinkingLevel": "minimal" if wish.effort == "minimal" else "high"}}
    if level is None:
        return None if wish.is_clients else {}
    return {"reasoning_effort": level}


def _by_type(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    fields: Json = {} if model.always_on and request.get("thinking") is None else {"thinking": {"type": "enabled"}}
    if effort := wish.as_effort(EFFORTS if model is UNKNOWN else model.efforts):
        fields["reasoning_effort"] = effort
    return {"extra_body": fields}


def _for_dashscope(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if wish.is_clients and request.get("thinking") is None:
        return None
    budget = {"thinking_budget": wish.as_budget(1, None)} if wish.budget or wish.effort else {}
    return {"extra_body": {"enable_thinking": True, **budget}}


def _for_openrouter(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if wish.is_clients:
        return None  # it finds the nearest level by itself
    if wish.budget and not wish.effort:
        return {"extra_body": {"reasoning": {"max_tokens": wish.as_budget(*(model.budget_range or (1, None)))}}}
    effort = wish.as_effort(model.efforts or EFFORTS)
    return {"extra_body": {"reasoning": {"effort": effort} if effort else {"enabled": True}}}


def _for_template(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    if model.mechanism == "effort":
        return _by_effort(request, wish, model, target)
    effort = wish.as_effort(() if model.mechanism == "level" else model.efforts)
    switched = wish.is_clients and has_own_switch(request, model)
    if (model.on_by_default or switched) and _is_plain_effort(request, wish, effort or wish.effort):
        return None
    switches = () if model.always_on or switched else model.switches or USUAL_SWITCHES
    settings = {key: on for key, on, _ in switches if on is not None} | ({"reasoning_effort": effort} if effort else {})
    fields: Json = {"chat_template_kwargs": settings} if settings else {}
    if wish.budget and wish.budget > 0 and target.host == "hosted_vllm":
        fields["thinking_token_budget"] = wish.budget
    if effort and wish.is_clients and wish.effort:  # a gateway behind the same prefix reads only this
        return {"extra_body": fields, "reasoning_effort": effort}
    return {"extra_body": fields}


def _for_ollama(request: Json, wish: Wish, model: Thinking, target: Target) -> Json | None:
    takes_levels = model.mechanism == "effort"
    level = wish.as_effort(tuple(level for level in model.efforts if level in OLLAMA_EFFORTS) if takes_levels else ())
    if wish.effort in _PLAIN_EFFORTS and _is_plain_effort(request, wish, level or wish.effort):
        return None
    return {"think": level or True}


ON_FIELDS: dict[Wire, Callable[[Json, Wish, Thinking, Target], Json | None]] = {
    "effort": _by_effort,
    "gemini": _for_gemini,
    "type": _by_type,
    "dashscope": _for_dashscope,
    "openrouter": _for_openrouter,
    "template": _for_template,
    "ollama": _for_ollama,
}
