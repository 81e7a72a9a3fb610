"""A whole LiteLLM reply, normalized in place, before LiteLLM logs and caches it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from litellm.types.utils import Choices, Message, ModelResponse

from reasoning_middleware.checks import Json

from ._attempt import Attempt


def normalize_response(attempt: Attempt, response: ModelResponse, upstream_body: object) -> None:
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


def _as_sent(choice: Choices, upstream_body: object) -> Json:
    """The choice with LiteLLM's own `<think>` parser undone: it ends a block at the first closer, even a quoted one."""
    message = choice.message.model_dump()
    reasoning, content = message.get("reasoning_content"), message.get("content") or ""
    if isinstance(reasoning, str) and isinstance(content, str):
        for text in _think_texts(upstream_body):
            if text.partition(">")[2].startswith(f"{reasoning}</") and text.endswith(f">{content}"):
                message["content"] = text
                del message["reasoning_content"]
                break
    return {"index": choice.index, "message": message, "finish_reason": choice.finish_reason}


def _think_texts(body: object) -> Iterator[str]:
    """The body's strings that open with a think tag, wherever its format keeps them."""
    # Go servers write "<" as an escape.
    if not isinstance(body, str) or not ('"<think' in body or '"\\u003cthink' in body):
        return
    try:
        pending: list[Any] = [json.loads(body)]
    except ValueError:
        return
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and value.startswith("<think"):
            yield value
