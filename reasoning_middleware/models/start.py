"""Whether a request's prompt ends inside a reasoning block, so that the reply holds only the closer."""

from __future__ import annotations

from ..checks import Json
from ..dialects.spec import Dialect, Start
from ..schema import listed
from .target import Target


def server_field(request: Json, key: str) -> object:
    """A field that only the server knows. Clients put it at the top level or in `extra_body`."""
    extra_body = request.get("extra_body")
    return extra_body[key] if isinstance(extra_body, dict) and key in extra_body else request.get(key)


def template_kwargs(request: Json) -> Json:
    places = (request.get("chat_template_kwargs"), server_field(request, "chat_template_kwargs"))
    return {key: value for place in places if isinstance(place, dict) for key, value in place.items()}


def is_pre_opened(target: Target, dialect: Dialect | None, request: Json) -> bool:
    if dialect and dialect.start:  # the user has said so, whatever the host
        start = dialect.start
    elif target.family and target.self_hosted:
        start = target.family.start
    else:
        return False
    messages = [message for message in listed(request.get("messages")) if isinstance(message, dict)]
    if messages and messages[-1].get("role") == "assistant":
        return False
    return _switched(start, request, messages)


def _switched(start: Start, request: Json, messages: list[Json]) -> bool:
    # Servers hand reasoning_effort to the template as well.
    settings = {"reasoning_effort": server_field(request, "reasoning_effort"), **template_kwargs(request)}
    last_role = messages[-1].get("role") if messages else ""
    switches = [switch for switch in start.switches if switch.after_role in ("", last_role)]
    for switch in switches:
        if switch.key in settings and settings[switch.key] == switch.value:
            return switch.pre_opened
    if phrases := [switch for switch in switches if switch.phrase]:
        for message in reversed(messages):
            if message.get("role") in ("system", "user"):
                for switch in phrases:
                    if switch.phrase in str(message.get("content")).replace("</", ""):
                        return switch.pre_opened
    return start.pre_opened
