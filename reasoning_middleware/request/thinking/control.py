"""Thinking control: one wish, turned into what the model accepts on its host."""

from __future__ import annotations

from ...checks import Json
from ...fields import dict_at, merge, server_dict, server_field, set_server_value, template_kwargs, without
from ...options import Options
from ...profiles.capabilities import UNKNOWN, control_of, off_fields, thinking_of
from ...profiles.hosts import HOSTS
from ...profiles.target import Target
from ...profiles.thinking import EFFORTS, LOOKALIKE_OF_CLAUDE, USUAL_SWITCHES, Thinking
from ...report import Note
from ...schema import listed
from .claude import set_claude_off, set_claude_on
from .on_fields import ON_FIELDS, has_template_switch, least_for_gemini
from .wish import CLIENT_FIELDS, Wish, from_client, from_option, is_off_in_template

_HOSTS_SWITCHES = ("think", "thinkingConfig", "enable_thinking")
_ALL_CONTROLS = (*CLIENT_FIELDS, *_HOSTS_SWITCHES, "output_config", "reasoning", "chat_template_kwargs")


class ThinkingOffUnsupported(ValueError):
    """The `thinking: off` option was set for a model that cannot stop thinking."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self.model = model

    def __str__(self) -> str:
        return (
            f"{self.model} cannot switch thinking off. Ask for the lowest effort (thinking: minimal), "
            "or hide its reasoning (reasoning_output: drop)."
        )


def control_thinking(request: Json, target: Target, options: Options, note: Note) -> None:
    """Edit `request`, which must be our own copy."""
    model = thinking_of(target, options.reasoning_models)
    if options.thinking is None:
        _correct_client(request, target, model, note)
        return
    wish = from_option(options.thinking)
    if model.always_on and not wish.on:
        raise ThinkingOffUnsupported(options.base_model or str(request.get("model")))
    before = _controls(request)
    _apply(request, wish, target, model)
    after = _controls(request)
    thinks = bool(after) or model.on_by_default or target.facts.thinks_by_default
    held_by_follow_ups = wish.has_budget and not target.closed
    if wish.on and not thinks and not held_by_follow_ups:
        note("thinking_adjusted", f"{before or options.thinking} became {after}")


def _correct_client(request: Json, target: Target, model: Thinking, note: Note) -> None:
    wish = from_client(request)
    if wish is None:
        is_unread = control_of(target) == "think" and is_off_in_template(request)
        if is_unread and not (model.always_on or _hosts_switches(request)):
            _apply(request, Wish(False), target, model)
        return
    if model is UNKNOWN and not wish.on and takes_usual_switch(target):
        _add_usual_off(request)
    if not _may_correct(request, wish, target, model):
        return
    before = _controls(request)
    _apply(request, wish, target, model)
    if (after := _controls(request)) != before:
        note("thinking_adjusted", f"{before} became {after}")


def takes_usual_switch(target: Target) -> bool:
    """Whether a client's "off" for an unknown model gets the switch that most templates read, beside its own fields."""
    return target.facts.may_ignore_effort and control_of(target) == "template"


def _add_usual_off(request: Json) -> None:
    for key, _, off in USUAL_SWITCHES:
        if key not in template_kwargs(request):
            set_server_value(request, ("chat_template_kwargs", key), off)


def _may_correct(request: Json, wish: Wish, target: Target, model: Thinking) -> bool:
    """Whether we know better than the client what this model takes on this host."""
    control = control_of(target)
    if model is UNKNOWN or _hosts_switches(request):
        return False
    if target.facts.off_is_unconfirmed and model.off_type and not wish.on:
        return False
    if target.closed:
        return control != "effort" or _takes_efforts_natively(target)
    has_known_controls = model.mechanism is not None or model.always_on
    if control == "claude" or not has_known_controls:  # an open model behind a lookalike of Anthropic's API
        return False
    if control == "effort":
        return target.facts.takes_only_effort or target.self_hosted or model.mechanism == "effort"
    if wish.on:
        return True
    if control == "think":
        if model.always_on:  # `think: false` may close the block even so, but a model with levels ignores it
            return model.mechanism is not None
        return request.get("thinking") is not None  # LiteLLM turns the effort into `think: false` by itself
    # An off switch that the client let through LiteLLM on purpose is meant for a gateway.
    is_for_gateway = control == "template" and request.get("allowed_openai_params")
    return model.always_on or not is_for_gateway


def _hosts_switches(request: Json) -> list[str]:
    """The switches that the client set in its host's own words."""
    names = [name for name in _HOSTS_SWITCHES if server_field(request, name) is not None]
    return [*names, "thinking"] if "thinking" in dict_at(request, "extra_body") else names


def _controls(request: Json) -> Json:
    controls = {name: server_field(request, name) for name in _ALL_CONTROLS}
    return {name: value for name, value in controls.items() if value is not None}


def _apply(request: Json, wish: Wish, target: Target, model: Thinking) -> None:
    if control_of(target) in ("claude", "gemini", "think"):  # elsewhere, our fields take the same places
        for name in _hosts_switches(request):
            _remove(request, name)
    if not model.reasoning:
        _replace(request, {}, target)
    elif wish.on:
        _set_on(request, wish, target, model)
    elif (off := off_fields(target, model)) is not None:
        _set_off(request, wish, target, model, off)
    else:
        _set_least(request, target, model)


def _set_on(request: Json, wish: Wish, target: Target, model: Thinking) -> None:
    control = control_of(target)
    if control == "claude":
        set_claude_on(request, wish, model if target.closed or model is UNKNOWN else LOOKALIKE_OF_CLAUDE)
        return
    if not wish.is_clients and server_field(request, "reasoning_effort") == "none":
        _remove(request, "reasoning_effort")
    if (fields := ON_FIELDS[control](request, wish, model, target)) is not None:
        _replace(request, fields, target)


def _set_off(request: Json, wish: Wish, target: Target, model: Thinking, off: Json) -> None:
    control = control_of(target)
    if control == "claude":
        set_claude_off(request, wish, model, off)
        return
    if control == "template" and wish.is_clients and has_template_switch(request, model):
        return
    gave_none = request.get("reasoning_effort") == "none"
    template_has_other_word = any(key == "reasoning_effort" for key, _, _ in model.switches)
    if gave_none and target.facts.effort_none == "if_given" and not template_has_other_word:
        off = {**off, "reasoning_effort": "none"}
    _replace(request, off, target)


def _set_least(request: Json, target: Target, model: Thinking) -> None:
    """The nearest thing to off, for a model that cannot stop."""
    is_gemini = control_of(target) == "gemini"
    _replace(request, least_for_gemini(model) if is_gemini else {}, target)
    if model.mechanism and not is_gemini:
        _set_on(request, Wish(True, EFFORTS[0]), target, model)


def _replace(request: Json, fields: Json, target: Target) -> None:
    """Put `fields` in place of the client's own."""
    effort, thinking = request.pop("reasoning_effort", None), request.pop("thinking", None)
    if "reasoning_effort" in fields and _litellm_would_convert_effort(target):
        fields = {"extra_body": fields}
    if "reasoning_effort" in fields and isinstance(effort, dict):  # it may also ask for a summary
        fields = {**fields, "reasoning_effort": {**effort, "effort": fields["reasoning_effort"]}}
    server_fields = fields.get("extra_body", {})
    if "thinking" in server_fields:  # it may also say what to keep of old reasoning
        merge(request, {"extra_body": {"thinking": without(thinking, "budget_tokens")}})
    _drop_rivals(request, [*fields, *server_fields])
    merge(request, fields)
    allowed = listed(request.get("allowed_openai_params"))
    if "reasoning_effort" in fields and "reasoning_effort" not in allowed and _litellm_may_refuse_effort(target):
        request["allowed_openai_params"] = [*allowed, "reasoning_effort"]


def _litellm_would_convert_effort(target: Target) -> bool:
    kept_for = target.facts.litellm_keeps_effort_for
    return kept_for is not None and not target.is_a(kept_for)


def _litellm_may_refuse_effort(target: Target) -> bool:
    is_converted = control_of(target) == "gemini" or target.facts.litellm_keeps_effort_for is not None
    return HOSTS[target.prefix].litellm_filters_effort and not (is_converted or _takes_efforts_natively(target))


def _takes_efforts_natively(target: Target) -> bool:
    return target.vendor is not None and target.vendor.control == "effort"


def _drop_rivals(request: Json, names: list[str]) -> None:
    """Remove what the client put in `extra_body` that would override, or blend with, the fields we set."""
    if "reasoning_effort" in names:
        _remove(request, "reasoning_effort")
    if "reasoning" in names and server_field(request, "reasoning") is not None:
        rest = without(server_dict(request, "reasoning"), "effort", "max_tokens", "enabled")
        request.pop("reasoning", None)
        request["extra_body"] = {**dict_at(request, "extra_body"), "reasoning": rest}


def _remove(request: Json, name: str) -> None:
    request.pop(name, None)
    if name in dict_at(request, "extra_body"):
        request["extra_body"] = without(request["extra_body"], name)
