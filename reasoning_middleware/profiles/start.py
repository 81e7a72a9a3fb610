"""Whether a request's prompt ends inside a reasoning block, so that the reply holds only the closer."""

from __future__ import annotations

from ..checks import Json
from ..dialects.sections import Start, Switch
from ..dialects.spec import Dialect
from ..fields import server_dict, server_field, template_kwargs
from ..schema import listed
from .server_spec import HostFacts
from .target import Target


def is_pre_opened(target: Target, dialect: Dialect | None, request: Json) -> bool:
    if dialect and dialect.start:  # the user has said so, whatever the host
        start = dialect.start
    elif target.family and target.self_hosted and not target.facts.parses_reasoning:
        start = target.family.start
    else:
        return False
    if not (start.pre_opened or start.switches):
        return False
    messages = [message for message in listed(request.get("messages")) if isinstance(message, dict)]
    last_role = messages[-1].get("role") if messages else ""
    if last_role == "assistant":
        return False
    switches = [switch for switch in start.switches if switch.after_role in ("", last_role)]
    switch = _set_by_field(switches, request, target) or _set_by_phrase(switches, messages)
    return switch.pre_opened if switch else start.pre_opened


def can_be_pre_opened(target: Target, dialect: Dialect | None) -> bool:
    """Under any switch and on any host, since a server may set a switch itself or ignore the request's."""
    if (start := _start_of(target, dialect)) is None:
        return target.is_unknown
    return start.pre_opened or any(switch.pre_opened for switch in start.switches)


def is_switched_on(target: Target, dialect: Dialect | None, request: Json) -> bool:
    """Whether the request itself asks for thinking, which outranks whatever default the server was given."""
    settings = _derived_settings(request, target.facts) | template_kwargs(request)
    switches = list((_start_of(target, dialect) or Start()).switches)
    keys = ("enable_thinking", "thinking", *(switch.key for switch in switches))
    messages = [message for message in listed(request.get("messages")) if isinstance(message, dict)]
    return any(map(settings.get, keys)) or _set_by_phrase(switches, messages) is not None


def _start_of(target: Target, dialect: Dialect | None) -> Start | None:
    return (dialect.start if dialect else None) or (target.family.start if target.family else None)


def _set_by_field(switches: list[Switch], request: Json, target: Target) -> Switch | None:
    """The template's own settings outrank those that the server derives, and those outrank the server's defaults."""
    for settings in (template_kwargs(request), _derived_settings(request, target.facts), _default_settings(target)):
        if given := [switch for switch in switches if settings.get(switch.key) is not None]:
            return next((switch for switch in given if settings[switch.key] == switch.value), None)
    return None


def _derived_settings(request: Json, facts: HostFacts) -> Json:
    settings: Json = {}
    if effort := server_field(request, "reasoning_effort"):
        settings = {"reasoning_effort": effort, **dict.fromkeys(facts.effort_sets, effort != "none")}
    if facts.reads_thinking_type and (kind := server_dict(request, "thinking").get("type")):
        settings |= dict.fromkeys(("enable_thinking", "thinking"), kind != "disabled")
    return settings


def _default_settings(target: Target) -> Json:
    for_this_family = target.is_among(target.server_profile.switches_on)
    return {"enable_thinking": True} if target.facts.switches_templates_on or for_this_family else {}


def _set_by_phrase(switches: list[Switch], messages: list[Json]) -> Switch | None:
    phrases = [switch for switch in switches if switch.phrase]
    for message in reversed(messages) if phrases else ():
        if message.get("role") in ("system", "user"):
            text = str(message.get("content")).replace("</", "")  # `</think>` is not the phrase `/think`
            if found := next((switch for switch in phrases if switch.phrase in text), None):
                return found
    return None
