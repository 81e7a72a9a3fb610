"""Thinking control: one wish, turned into what the model accepts on its host."""

from __future__ import annotations

from ...checks import Json
from ...fields import merge, without
from ...models.capabilities import UNKNOWN, off_fields, thinking_of, wire_of
from ...models.start import server_field
from ...models.target import OPENAI, Target
from ...models.thinking import EFFORT_HOSTS, EFFORTS, LOOKALIKE_OF_CLAUDE, Thinking
from ...options import Options
from ...report import Note
from ...schema import listed
from .claude import set_claude_off, set_claude_on
from .hosts import ON_FIELDS, has_own_switch
from .sampling import drop_refused_sampling
from .wish import CLIENT_FIELDS, Wish, from_client, from_option

_NATIVE_SWITCHES = ("think", "thinkingConfig", "enable_thinking")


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
    wish = from_client(request) if options.thinking is None else from_option(options.thinking)
    if wish and (not wish.is_clients or _may_correct(request, wish, target, model)):
        if not (wish.on or wish.is_clients) and model.always_on:
            raise ThinkingOffUnsupported(options.base_model or str(request.get("model")))
        before = _controls(request)
        _apply(request, wish, target, model)
        after = _controls(request)
        if before != after if wish.is_clients else wish.on and not (after or model.on_by_default):
            note("thinking_adjusted", f"{before or options.thinking} became {after}")
    drop_refused_sampling(request, target, model, note)


def _may_correct(request: Json, wish: Wish, target: Target, model: Thinking) -> bool:
    """Whether we know better than the client what this model takes on this host."""
    wire = wire_of(target)
    if model is UNKNOWN or _native_fields(request):
        return False
    if target.host.startswith("bedrock") and model.off_type and not wish.on:
        return False  # whether Bedrock lets these models stop is unconfirmed
    if target.closed:
        return wire != "effort" or target.is_a(OPENAI)
    if wire == "claude" or not (model.mechanism or model.always_on):
        return False  # an open model behind a lookalike of Anthropic's API, or one whose controls we do not know
    if wire == "effort":
        return target.host in EFFORT_HOSTS or model.mechanism == "effort"
    if wire == "ollama" and not model.mechanism:
        return wish.on  # it can close the block even for a model whose own template cannot
    # An off switch that the client let through LiteLLM on purpose is meant for a gateway.
    return wish.on or model.always_on or not (wire == "template" and request.get("allowed_openai_params"))


def _native_fields(request: Json) -> list[str]:
    """The switches that the client set in its host's own words."""
    extra_body = without(request.get("extra_body"))
    names = [name for name in _NATIVE_SWITCHES if server_field(request, name) is not None]
    return names + ["thinking"] * ("thinking" in extra_body)


def _controls(request: Json) -> Json:
    names = (*CLIENT_FIELDS, "output_config", "think", "thinkingConfig", "reasoning", "enable_thinking")
    controls = {name: server_field(request, name) for name in (*names, "chat_template_kwargs")}
    return {name: value for name, value in controls.items() if value is not None}


def _apply(request: Json, wish: Wish, target: Target, model: Thinking) -> None:
    wire = wire_of(target)
    if wire in ("claude", "gemini", "ollama"):  # the option wins over these; on other hosts it is set in their place
        for name in _native_fields(request):
            request.pop(name, None)
            if name in without(request.get("extra_body")):
                request["extra_body"] = without(request["extra_body"], name)
    if not model.reasoning:
        _replace(request, {}, target)
        return
    if not wish.on and (off := off_fields(target, model)) is not None:
        if wire == "claude":
            set_claude_off(request, wish, model, off)
        elif not (wish.is_clients and wire == "template" and has_own_switch(request, model)):
            _replace(request, off, target)
        return
    if not wish.on:  # the nearest thing to off
        _replace(request, {}, target)
        if not model.mechanism:
            return
        wish = Wish(True, EFFORTS[0])
    if wire == "claude":
        # Other vendors' lookalikes of Anthropic's API take the budget form, and nothing newer.
        set_claude_on(request, wish, model if target.closed or model is UNKNOWN else LOOKALIKE_OF_CLAUDE)
    elif (fields := ON_FIELDS[wire](request, wish, model, target)) is not None:
        _replace(request, fields, target)


def _replace(request: Json, fields: Json, target: Target) -> None:
    """Put `fields` in place of the client's own."""
    effort, thinking = request.pop("reasoning_effort", None), request.pop("thinking", None)
    if "reasoning_effort" in fields and target.host.startswith("bedrock"):  # LiteLLM would make it Claude's budget
        fields = {"extra_body": fields}
    if "reasoning_effort" in fields and isinstance(effort, dict):  # it may also ask for a summary
        fields = {**fields, "reasoning_effort": {**effort, "effort": fields["reasoning_effort"]}}
    server_fields = fields.get("extra_body", {})
    if "thinking" in server_fields:  # it may also say what to keep of old reasoning
        merge(request, {"extra_body": {"thinking": without(thinking, "budget_tokens")}})
    _drop_rivals(request, [*fields, *server_fields])
    merge(request, fields)
    # LiteLLM refuses or drops the field for an open model that its own table lacks.
    behind_litellm = "/" in str(request.get("model")) and target.host not in ("", "hosted_vllm")
    allowed = listed(request.get("allowed_openai_params"))
    is_new = "reasoning_effort" in fields and "reasoning_effort" not in allowed
    if is_new and behind_litellm and wire_of(target) != "gemini" and not (target.closed and target.is_a(OPENAI)):
        request["allowed_openai_params"] = [*allowed, "reasoning_effort"]


def _drop_rivals(request: Json, names: list[str]) -> None:
    """Remove what the client put in `extra_body` that would override, or blend with, the fields we set."""
    extra_body = without(request.get("extra_body"))
    if "reasoning_effort" in names and "reasoning_effort" in extra_body:
        request["extra_body"] = extra_body = without(extra_body, "reasoning_effort")
    if "reasoning" in names and server_field(request, "reasoning") is not None:
        rest = without(server_field(request, "reasoning"), "effort", "max_tokens", "enabled")
        request.pop("reasoning", None)
        request["extra_body"] = {**extra_body, "reasoning": rest}
