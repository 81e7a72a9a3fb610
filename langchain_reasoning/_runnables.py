"""The two steps for a pipe: `prompt | HistoryCleaner() | model | ReasoningExtractor() | parser`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.prompt_values import ChatPromptValue, PromptValue
from langchain_core.runnables import RunnableConfig, RunnableGenerator, RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool

from reasoning_middleware.checks import Json, bad_value
from reasoning_middleware.options import Options

from ._exchange import WITH_TOOLS, LangChainExchange
from ._history import to_dicts, to_message
from ._messages import NORMALIZED
from ._request import PARAMETER_OPTIONS, checked_options, model_name
from ._stream import MessageStream
from ._whole import normalize_message


class HistoryCleaner(RunnableLambda[LanguageModelInput, LanguageModelInput]):
    """Removes old reasoning from the messages on their way to a model, and trims them if asked to.

    It cannot see the model: name it with `base_model`, or it is treated as unknown.
    """

    def __init__(self, **options: Any) -> None:
        self._options = checked_options("HistoryCleaner", options, cannot=PARAMETER_OPTIONS)
        super().__init__(self._clean, self._aclean, name="HistoryCleaner")

    def _clean(self, prompt: LanguageModelInput) -> LanguageModelInput:
        if isinstance(prompt, ChatPromptValue):
            return ChatPromptValue(messages=self._clean_messages(prompt.messages))
        if isinstance(prompt, (str, PromptValue, BaseMessage)):
            return prompt
        if isinstance(prompt, Sequence):
            return self._clean_messages(convert_to_messages(prompt))
        raise TypeError(f"HistoryCleaner takes a prompt value, a string or messages, not {type(prompt).__name__}.")

    async def _aclean(self, prompt: LanguageModelInput) -> LanguageModelInput:
        return self._clean(prompt)

    def _clean_messages(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        request: Json = {"model": self._options.base_model, "messages": to_dicts(messages)}
        # Some models need more of their reasoning back when tools are offered. Earlier calls are the only sign of that.
        if names := {call["name"] for message in messages for call in getattr(message, "tool_calls", ())}:
            request["tools"] = [{"type": "function", "function": {"name": name}} for name in names]
        prepared = LangChainExchange(self._options, request).prepare()
        return [to_message(entry) for entry in prepared["messages"]]


class ReasoningExtractor(RunnableGenerator[BaseMessage | str, AIMessage]):
    """Moves reasoning out of a model's reply, whole or streamed. Given `tools`, it also recovers calls written as text.

    It cannot see the model. For one that starts its reply inside reasoning, set `base_model` or `start_with_reasoning`.
    """

    def __init__(self, tools: Sequence[Any] | None = None, **options: Any) -> None:
        if tools is not None and (isinstance(tools, str) or not isinstance(tools, Sequence)):
            raise bad_value("tools", tools, "a list of tools, as bind_tools takes")
        self._options = checked_options("ReasoningExtractor", options, cannot=PARAMETER_OPTIONS)
        self._tools = [convert_to_openai_tool(tool) for tool in tools or ()]
        super().__init__(self._extract, self._aextract, name="ReasoningExtractor")

    def invoke(self, input: BaseMessage | str, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        return super().invoke(AIMessage(input) if isinstance(input, str) else input, config, **kwargs)

    async def ainvoke(self, input: BaseMessage | str, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        return await super().ainvoke(AIMessage(input) if isinstance(input, str) else input, config, **kwargs)

    def _extract(self, inputs: Iterator[BaseMessage | str]) -> Iterator[AIMessage]:
        reply = _Reply(self._options, self._tools)
        try:
            for each in inputs:
                yield from reply.push(each)
        except Exception:
            yield from reply.close(failed=True)
            raise
        yield from reply.close()

    async def _aextract(self, inputs: AsyncIterator[BaseMessage | str]) -> AsyncIterator[AIMessage]:
        reply = _Reply(self._options, self._tools)
        try:
            async for each in inputs:
                for message in reply.push(each):
                    yield message
        except Exception:
            for message in reply.close(failed=True):
                yield message
            raise
        for message in reply.close():
            yield message


class _Reply:
    """One run of the extractor. Nothing is known about the reply until its first part arrives."""

    def __init__(self, options: Options, tools: list[Json]) -> None:
        self._options = options
        self._tools = tools
        self._started = False
        self._stream: MessageStream | None = None

    def push(self, message: BaseMessage | str) -> Sequence[AIMessage]:
        if isinstance(message, str):
            message = AIMessageChunk(content=message)
        if not isinstance(message, AIMessage):
            raise TypeError(f"ReasoningExtractor takes a model's reply, not {type(message).__name__}.")
        if not isinstance(message, AIMessageChunk):
            exchange = self._exchange_for(message)
            return [normalize_message(exchange, message) if exchange else message]
        if not self._started:
            self._started = True
            exchange = self._exchange_for(message)
            self._stream = MessageStream(exchange) if exchange else None
        return self._stream.push(message.model_copy()) if self._stream else [message]

    def close(self, failed: bool = False) -> Sequence[AIMessage]:
        return self._stream.close(failed) if self._stream else []

    def _exchange_for(self, message: AIMessage) -> LangChainExchange | None:
        options, tools, metadata = self._options, self._tools, message.response_metadata
        if NORMALIZED in metadata:
            tools = [] if metadata[NORMALIZED] == WITH_TOOLS else tools
            if not (tools or options.tag_name or options.dialect or options.reasoning_output == "drop"):
                return None
            options = options._replace(start_with_reasoning=False)
        # `openai` is what ChatOpenAI says of any server, so it tells nothing.
        provider = None if metadata.get("model_provider") == "openai" else metadata.get("model_provider")
        request: Json = {"model": model_name(provider, metadata.get("model_name") or metadata.get("model"))}
        if tools:
            request["tools"] = tools
        return LangChainExchange(options, request) if options.enabled else None
