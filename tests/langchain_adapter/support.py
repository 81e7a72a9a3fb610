"""Real chat models pointed at the model server, and the ways to run one."""

import asyncio
import json
from typing import Any

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.runnables import Runnable
from langchain_core.tools import tool
from langchain_deepseek import ChatDeepSeek
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from tests.support.model_server import ModelServer

QWEN = "Qwen/Qwen3-8B"
PRE_OPENED = "Qwen/Qwen3-30B-A3B-Thinking-2507"
THOUGHT = "<think>\nLook it up.\n</think>\n\n"
TIDE_CALL = {"name": "get_tide", "arguments": {"harbour": "North Quay"}}
CUT_CALL = {"name": "get_tide", "arguments": '{"harbour": "Nor'}


@tool
def get_tide(harbour: str) -> str:
    """The time of high water."""
    return f"High water at {harbour} is at 14:10."


def as_text(call: dict[str, Any]) -> str:
    return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"


def openai(server: ModelServer, model: str = QWEN, **settings: Any) -> ChatOpenAI:
    return ChatOpenAI(model=model, base_url=server.base_url, api_key="unused", max_retries=0, **settings)


def responses(server: ModelServer, model: str = "gpt-5.2", **settings: Any) -> ChatOpenAI:
    return openai(server, model, use_responses_api=True, **settings)


def deepseek(server: ModelServer, model: str = "deepseek-v4-pro", **settings: Any) -> ChatDeepSeek:
    return ChatDeepSeek(model=model, api_base=server.base_url, api_key="unused", max_retries=0, **settings)


def ollama(server: ModelServer, model: str = "qwen3:8b", **settings: Any) -> ChatOllama:
    return ChatOllama(model=model, base_url=server.url, **settings)


def anthropic(server: ModelServer, model: str = "claude-sonnet-4-5", **settings: Any) -> ChatAnthropic:
    settings = {"max_tokens": 8000, **settings}
    return ChatAnthropic(model=model, base_url=server.url, api_key="unused", max_retries=0, **settings)


def litellm(server: ModelServer, model: str = f"hosted_vllm/{QWEN}", **settings: Any) -> Any:
    from langchain_litellm import ChatLiteLLM  # slow, and most files do not need it

    base = server.url if model.startswith("anthropic/") else server.base_url
    return ChatLiteLLM(model=model, api_base=base, api_key="unused", **settings)


def added(chunks: Any) -> AIMessageChunk:
    first, *rest = chunks
    return first + rest


async def invoke(runnable: Runnable, prompt: Any, **kwargs: Any) -> Any:
    return await asyncio.to_thread(runnable.invoke, prompt, **kwargs)


async def ainvoke(runnable: Runnable, prompt: Any, **kwargs: Any) -> Any:
    return await runnable.ainvoke(prompt, **kwargs)


async def stream(runnable: Runnable, prompt: Any, **kwargs: Any) -> Any:
    return await asyncio.to_thread(lambda: added(runnable.stream(prompt, **kwargs)))


async def astream(runnable: Runnable, prompt: Any, **kwargs: Any) -> Any:
    return added([chunk async for chunk in runnable.astream(prompt, **kwargs)])


EVERY_WAY = [invoke, ainvoke, stream, astream]
BOTH_WAYS = [invoke, stream]


def reasoning(message: AIMessage) -> str:
    return "".join(block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning")


def calls(message: AIMessage) -> list[dict[str, Any]]:
    return [{"name": call["name"], "arguments": call["args"]} for call in message.tool_calls]


def kinds(message: AIMessage) -> list[str]:
    return [diagnostic["kind"] for diagnostic in message.response_metadata.get("reasoning_diagnostics", [])]
