"""Which old reasoning each model needs back, and in what form."""

from __future__ import annotations

from functools import lru_cache

from ..checks import Json
from ..fields import server_dict, server_field, template_kwargs
from .capabilities import thinking_of
from .families import CLOSED_FAMILIES, OPEN_FAMILIES
from .family_spec import History
from .names import first_row
from .target import Target

_UNKNOWN = History("", "loop", "as_is", "The default for an unknown model")
_NOT_REASONING = History("", "none", source="The model does not reason")

_SENT_TO_RESPONSES = "gpt>=5.4|codex|pro"
"""LiteLLM may send a chat call for these models to the Responses API."""


@lru_cache(maxsize=1024)
def _rule_for(target: Target, reasoning_models: tuple[str, ...]) -> History:
    if not thinking_of(target, reasoning_models).reasoning:
        return _NOT_REASONING
    profiles = CLOSED_FAMILIES if target.closed else OPEN_FAMILIES
    rule = first_row((row for profile in profiles for row in profile.history), target.name) or _UNKNOWN
    if target.facts.control == "openrouter":  # it takes its own reasoning_details back, and checks no block's prefix
        return rule._replace(form="as_is", binds_prefix=False)
    if not target.closed:
        return _on_its_host(rule, target)
    goes_to_chat = not (target.responses_api or target.is_a(_SENT_TO_RESPONSES))
    if rule.form == "responses" and goes_to_chat:  # Chat Completions never reads reasoning
        return rule._replace(keep="none")
    return rule


def _on_its_host(rule: History, target: Target) -> History:
    facts = target.facts
    if rule is _UNKNOWN and not facts.unknown_models_reason:
        return _NOT_REASONING
    if target.responses_api:
        return rule._replace(form="responses", demands="")
    hosts_own = first_row((row for each in OPEN_FAMILIES for row in each.history_on.get(target.host, ())), target.name)
    rule = hosts_own or rule._replace(form=facts.history_form or rule.form)
    runs_own_template = target.self_hosted and not target.server_profile.has_own_templates
    is_demanded = facts.may_demand_reasoning or (rule.template_demands and runs_own_template)
    return rule._replace(
        fields=facts.reasoning_fields,
        demands=rule.demands if is_demanded else "",
        tags=rule.tags if target.self_hosted else _UNKNOWN.tags,  # a hosted API writes the usual tags
    )


def history_rule(target: Target, request: Json, reasoning_models: tuple[str, ...] = ()) -> History:
    rule = _rule_for(target, reasoning_models)
    if rule.needs_tools and not request.get("tools"):
        return rule._replace(keep="none", demands="")
    for key, keeps_all in filter(None, (target.facts.keep_switch, rule.keep_switch)):
        given = _setting(request, key)
        if given == keeps_all and rule is not _NOT_REASONING:
            return rule._replace(keep="all")
        if given is not None and rule.keep == "all":
            return rule._replace(keep="loop")
    return rule


def _setting(request: Json, key: str) -> object:
    """Templates, Z.ai and Alibaba each take such a setting in another place."""
    values = (template_kwargs(request).get(key), server_dict(request, "thinking").get(key), server_field(request, key))
    return next((value for value in values if value is not None), None)
