"""A whole LiteLLM reply as the core's dict, and the result written back before LiteLLM logs and caches it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from litellm.types.utils import Message, ModelResponse, Usage

from reasoning_middleware.adapter import Exchange, Json

from ._chunks import signs_of_server

_CHOICE_FIELDS = {"index", "message", "finish_reason", "provider_specific_fields"}
"""The last holds those that LiteLLM does not know, which may show the server."""


def as_body(response: ModelResponse, upstream_body: str | None) -> Json:
    """`upstream_body` is the JSON text that the server sent, if LiteLLM kept it."""
    given = (
        {**choice.model_dump(include=_CHOICE_FIELDS), "logprobs": getattr(choice, "logprobs", None)}
        for choice in response.choices
    )
    choices = [{**choice, "message": _as_sent(choice["message"], upstream_body)} for choice in given]
    usage = getattr(response, "usage", None)
    return {**signs_of_server(response), "choices": choices, "usage": usage.model_dump() if usage else None}


def write_back(exchange: Exchange, body: Json, response: ModelResponse) -> None:
    try:
        messages = [
            choice.message if _says_the_same(choice.message, after["message"]) else Message(**after["message"])
            for choice, after in zip(response.choices, body["choices"], strict=True)
        ]
        if exchange.owns_usage:
            setattr(response, "usage", Usage(**body["usage"]))  # noqa: B010 (it is not a declared field)
    except Exception as error:
        exchange.reporter.failure(error)
        return
    for choice, message, after in zip(response.choices, messages, body["choices"], strict=True):
        choice.message, choice.finish_reason = message, after["finish_reason"]
        if getattr(choice, "logprobs", None):
            choice.logprobs = after["logprobs"]
        if diagnostics := after.get("diagnostics"):
            choice["diagnostics"] = diagnostics


def _says_the_same(message: Message, written: Json) -> bool:
    return message.content == written.get("content") and message.model_dump() == written


def _as_sent(message: Json, upstream_body: str | None) -> Json:
    """Undoes LiteLLM's own `<think>` parser, which ends a block at the first closer, even a quoted one."""
    reasoning, content = message.get("reasoning_content"), message.get("content") or ""
    if not isinstance(reasoning, str) or not isinstance(content, str) or message.get("thinking_blocks"):
        return message
    if (text := _unparsed(reasoning, content, upstream_body)) is None:
        return message
    return {**{name: value for name, value in message.items() if name != "reasoning_content"}, "content": text}


def _unparsed(reasoning: str, content: str, body: str | None) -> str | None:
    """The text that LiteLLM split in two, wherever the body's format keeps it. None if the server did the splitting."""
    if body is None:  # read as a block, a server's own reasoning loses only its outer whitespace
        return None if "</think" in reasoning else f"<think>{reasoning}</think>{content}"
    if '"<think' not in body and '"\\u003cthink' not in body:  # Go servers write "<" as an escape
        return None
    for text in _strings(json.loads(body)):
        opener, _, rest = text.partition(">")
        if opener in ("<think", "<thinking") and rest.startswith(f"{reasoning}</") and rest.endswith(f">{content}"):
            return text
    return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
