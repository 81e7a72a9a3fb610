"""Calls to the LiteLLM SDK, with a whole reply and a stream brought into one shape."""

from __future__ import annotations

from typing import Any

import litellm

from tests.support.model_server import ModelServer

from .clients import folded
from .samples import QUESTION, QWEN, Json


def call_to(server: ModelServer, model: str = QWEN, **kwargs: Any) -> Json:
    api_base = server.url if model.startswith("ollama") else server.base_url
    return {"model": model, "messages": QUESTION, "api_base": api_base, "api_key": "unused", "max_retries": 0, **kwargs}


async def choice_of(reply: Any) -> Json:
    if isinstance(reply, litellm.ModelResponse):
        return reply.choices[0].model_dump()
    return folded([chunk.model_dump() async for chunk in reply])


async def ask(server: ModelServer, model: str = QWEN, **kwargs: Any) -> Json:
    return await choice_of(await litellm.acompletion(**call_to(server, model, **kwargs)))
