"""Takes a task through LangChain's `create_agent`, with no proxy."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from evals.arms import Arm
from evals.setting import Setting
from evals.task import Call, Json, Task, Turn
from langchain_reasoning import ReasoningMiddleware

from .chat import TIMEOUT_SECONDS


async def converse(api_base: str, arm: Arm, setting: Setting, task: Task) -> list[Turn]:
    plugin = [ReasoningMiddleware(**arm.options)] if arm.plugin else []
    agent = create_agent(
        _chat_model(api_base, setting, arm.settings_for(task)),
        [_tool(task, tool["function"]) for tool in task.tools],
        system_prompt=arm.system_for(task),
        middleware=[_first_call_only, *plugin],
    )
    question: Any = {"messages": [{"role": "user", "content": task.question}]}
    # Listening for messages is what makes an agent stream its model.
    modes: Any = ["updates", "messages"] if setting.stream else ["updates"]
    turns: list[Turn] = []
    update: Any
    try:
        async for mode, update in agent.astream(question, stream_mode=modes):
            if mode == "updates" and "model" in update:
                turns.append(_as_turn(update["model"]["messages"][-1]))
            if len(turns) == task.max_turns:
                break
    except Exception as error:  # each model class has errors of its own
        turns.append(Turn(error=f"{type(error).__name__}: {error}"))
    return turns


@wrap_model_call
async def _first_call_only(
    request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
) -> ModelResponse[Any]:
    """See `Task.functions`."""
    response = await handler(request)
    for message in response.result:
        if isinstance(message, AIMessage):
            del message.tool_calls[1:]
    return response


def _chat_model(api_base: str, setting: Setting, fields: Json) -> BaseChatModel:
    others = {name: value for name, value in fields.items() if name != "max_tokens"}
    if setting.speaks_ollama:
        return ChatOllama(model=setting.model, base_url=api_base, num_predict=fields["max_tokens"], **others)
    return ChatOpenAI(
        model=setting.model,
        base_url=api_base,
        api_key=SecretStr("unused"),
        max_completion_tokens=fields["max_tokens"],
        max_retries=0,
        timeout=TIMEOUT_SECONDS,
        stream_usage=True,
        **others,
    )


def _tool(task: Task, definition: Json) -> StructuredTool:
    def run(**arguments: Any) -> str:
        return task.run_call(definition["name"], arguments)

    return StructuredTool(
        name=definition["name"], description=definition["description"], args_schema=definition["parameters"], func=run
    )


def _as_turn(message: AIMessage) -> Turn:
    calls = [Call(call["id"] or "", call["name"], json.dumps(call["args"])) for call in message.tool_calls]
    reasoning = message.additional_kwargs.get("reasoning_content") or ""
    finish_reason = message.response_metadata.get("finish_reason") or message.response_metadata.get("done_reason")
    return Turn(str(message.text), reasoning, calls, finish_reason)
