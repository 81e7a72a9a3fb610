"""A whole LiteLLM reply, normalized in place, before LiteLLM logs and caches it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from litellm.types.utils import Choices, Message, ModelResponse

from reasoning_middleware.checks import Json

from ._attempt import Attempt


def normalize_response(attempt: Attempt, response: ModelResponse, upstream_body: str | None) -> None:
    """`upstream_body` is the JSON text that the server sent, if LiteLLM kept it."""
    try:
        raw = [_as_sent(choice, upstream_body) for choice in response.choices]
        normalized = attempt.exchange.normalize({"model": response.model, "choices": raw})["choices"]
        messages = [Message(**after["message"]) for after in normalized]
    except Exception as error:
        attempt.exchange.reporter.failure(error)
        return
    for choice, message, after in zip(response.choices, messages, normalized, strict=True):
        choice.message, choice.finish_reason = message, after["finish_reason"]
        if diagnostics := after.get("diagnostics"):
            choice["diagnostics"] = diagnostics
            attempt.diagnostics += diagnostics


def _as_sent(choice: Choices, upstream_body: str | None) -> Json:
    """The choice with LiteLLM's own `<think>` parser undone: it ends a block at the first closer, even a quoted one."""
    message = choice.message.model_dump()
    reasoning, content = message.get("reasoning_content"), message.get("content") or ""
    could_be_litellms = isinstance(reasoning, str) and isinstance(content, str) and not message.get("thinking_blocks")
    if could_be_litellms and (text := _unparsed(str(reasoning), content, upstream_body)):
        message["content"] = text
        del message["reasoning_content"]
    return {"index": choice.index, "message": message, "finish_reason": choice.finish_reason}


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
