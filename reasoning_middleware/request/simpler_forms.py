"""The nearest form of a request that a server takes, once it has refused the client's."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from ..checks import Json
from ..fields import set_server_value
from ..messages.reasoning import is_text_part
from ..messages.roles import role_of
from ..messages.tool_choice import allowed_names, demand_in, offered_functions
from ..profiles.target import Target
from ..schema import listed

_IMAGE_FOLLOWS = "(The image is in the next message.)"
_IMAGES_OF_RESULTS = "The tool returned this:"


def with_tool_choice(request: Json, form: str) -> Json:
    """`required` or `auto`, with only the tools that the client's choice allows."""
    choice = request.get("tool_choice")
    if not request.get("tools") or choice in (None, "auto") or demand_in(choice).forbids_calls:
        return request
    names = allowed_names(choice)
    tools = [tool for tool in listed(request["tools"]) if demand_in(tool).name in names] or request["tools"]
    return {**request, "tools": tools, "tool_choice": form if demand_in(choice).needs_call else "auto"}


def has_image_in_result(messages: object) -> bool:
    return any(map(_images_in, listed(messages)))


def with_images_after_results(messages: list[Any]) -> list[Any]:
    """Results must directly follow their calls, so the images of a step come after all of them."""
    moved: list[Any] = []
    for _, group in groupby(messages, lambda message: role_of(message) == "tool"):
        run = list(group)
        moved += [_without_images(message) if _images_in(message) else message for message in run]
        if images := [image for message in run for image in _images_in(message)]:
            moved.append({"role": "user", "content": [{"type": "text", "text": _IMAGES_OF_RESULTS}, *images]})
    return moved


def _images_in(message: Any) -> list[Any]:
    content = message.get("content") if isinstance(message, dict) and role_of(message) == "tool" else None
    parts = content if isinstance(content, list) else ()
    return [part for part in parts if isinstance(part, dict) and "image" in str(part.get("type"))]


def _without_images(result: Json) -> Json:
    images = _images_in(result)
    rest = [part for part in result["content"] if part not in images]
    if not all(isinstance(part, str) or is_text_part(part) for part in rest):
        return {**result, "content": rest}
    text = "\n".join(part if isinstance(part, str) else part["text"] for part in rest)
    return {**result, "content": text or _IMAGE_FOLLOWS}


def with_tool_names(request: Json, tools: object, target: Target) -> Json:
    """For the server's parser alone. The prompt describes the tools already, and their schemas may be refused."""
    functions = ({"name": each["name"], "parameters": {"type": "object"}} for each in offered_functions(tools))
    named = {**request, "tools": [{"type": "function", "function": function} for function in functions]}
    if not target.has(lambda profile: profile.refuses_template_kwargs):
        set_server_value(named, ("chat_template_kwargs", "tools"), [])
    return named
