"""A whole LiteLLM reply, normalized in place, before LiteLLM logs and caches it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from litellm.types.utils import Message, ModelResponse

from reasoning_middleware.checks import Json

from ._attempt import Attempt


def normalize_response(attempt: Attempt, response: ModelResponse, upstream_body: str | None) -> None:
    """`upstream_body` is the JSON text that the server sent, if LiteLLM kept it."""
    try:
        given = [choice.model_dump(include={"index", "message", "finish_reason"}) for choice in response.choices]
        raw = [{**choice, "message": _as_sent(choice["message"], upstream_body)} for choice in given]
        normalized = attempt.exchange.normalize({"model": response.model, "choices": raw})["choices"]
        messages = [
            choice.message if after["message"] == before["message"] else Message(**after["message"])
            for choice, before, after in zip(response.choices, given, normalized, strict=True)
        ]
    except Exception as error:
        attempt.exchange.reporter.failure(error)
        return
    for choice, message, after in zip(response.choices, messages, normalized, strict=True):
        choice.message, choice.finish_reason = message, after["finish_reason"]
        if diagnostics := after.get("diagnostics"):
            choice["diagnostics"] = diagnostics
            attempt.diagnostics += diagnostics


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
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
