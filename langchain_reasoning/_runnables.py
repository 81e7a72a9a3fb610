"""The two steps for a pipe: `prompt | HistoryCleaner() | model | ReasoningExtractor() | parser`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.prompt_values import ChatPromptValue, PromptValue
from langchain_core.runnables import RunnableConfig, RunnableGenerator, RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool

from reasoning_middleware.adapter import Json, OptionArguments, Options, Send, Step, bad_value, drivers

from ._exchange import WITH_TOOLS, LangChainExchange
from ._history import to_dicts, to_message
from ._merger import StreamMerger
from ._messages import NORMALIZED
from ._request import PARAMETER_OPTIONS, checked_options, model_name
from ._whole import normalize_message

if TYPE_CHECKING:
    from typing_extensions import Unpack


class HistoryCleaner(RunnableLambda[LanguageModelInput, LanguageModelInput]):
    """Removes old reasoning from the messages on their way to a model, and trims them if asked to.

    It cannot see the model: name it with `base_model`, or it is treated as unknown.
    """

    def __init__(self, **options: Unpack[OptionArguments]) -> None:
        self._options = checked_options("HistoryCleaner", options, cannot=(*PARAMETER_OPTIONS, "record"))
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
        prepared = LangChainExchange(self._options, request).start().request
        return [to_message(entry) for entry in prepared["messages"]]


class ReasoningExtractor(RunnableGenerator[BaseMessage | str, AIMessage]):
    """Moves reasoning out of a model's reply, whole or streamed. Given `tools`, it also recovers calls written as text.

    It cannot see the model. For one that starts its reply inside reasoning, set `base_model` or `start_with_reasoning`.
    """

    def __init__(self, tools: Sequence[Any] | None = None, **options: Unpack[OptionArguments]) -> None:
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
        for first in inputs:
            if exchange := self._stream_exchange(first):
                yield from drivers.stream(exchange, Send({}), partial(_after, first, inputs), _converter(exchange))
            else:
                yield self._whole(first)

    async def _aextract(self, inputs: AsyncIterator[BaseMessage | str]) -> AsyncIterator[AIMessage]:
        async for first in inputs:
            if exchange := self._stream_exchange(first):
                async for chunk in drivers.astream(
                    exchange, Send({}), partial(_aafter, first, inputs), _converter(exchange)
                ):
                    yield chunk
            else:
                yield self._whole(first)

    def _stream_exchange(self, first: BaseMessage | str) -> LangChainExchange | None:
        """Nothing is known about a reply until its first part arrives."""
        message = _as_reply(first)
        if not isinstance(message, AIMessageChunk):
            return None
        return LangChainExchange(*self._exchange_for(message), streams=True, run_id=message.id)

    def _whole(self, given: BaseMessage | str) -> AIMessage:
        message = _as_reply(given)
        options, request = self._exchange_for(message)
        return (
            normalize_message(LangChainExchange(options, request, run_id=message.id), message)
            if options.enabled
            else message
        )

    def _exchange_for(self, message: AIMessage) -> tuple[Options, Json]:
        options, tools, metadata = self._options, self._tools, message.response_metadata
        if NORMALIZED in metadata:
            tools = [] if metadata[NORMALIZED] == WITH_TOOLS else tools
            if not (tools or options.tag_name or options.dialect or options.reasoning_output == "drop"):
                return options._replace(enabled=False), {}
            options = options._replace(start_with_reasoning=False)
        # `openai` is what ChatOpenAI says of any server, so it tells nothing.
        provider = None if metadata.get("model_provider") == "openai" else metadata.get("model_provider")
        request: Json = {"model": model_name(provider, metadata.get("model_name") or metadata.get("model"))}
        if tools:
            request["tools"] = tools
        return options, request


class _Chunks:
    def __init__(self, exchange: LangChainExchange) -> None:
        self._is_enabled = exchange.turn.options.enabled
        self._merger = StreamMerger(exchange)

    def convert(self, given: BaseMessage | str) -> Sequence[AIMessage]:
        message = _as_reply(given)
        is_read = self._is_enabled and isinstance(message, AIMessageChunk)
        return self._merger.push(cast(AIMessageChunk, message).model_copy()) if is_read else [message]

    def after_attempt(self, step: Step) -> Sequence[AIMessage]:
        return self._merger.after_attempt(step)


def _converter(exchange: LangChainExchange) -> drivers.Converter[AIMessage]:
    return _DryChunks(exchange) if exchange.is_dry else _Chunks(exchange)


class _DryChunks(drivers.Tap[AIMessage]):
    def __init__(self, exchange: LangChainExchange) -> None:
        merger = StreamMerger(exchange)
        super().__init__(exchange, lambda message: merger.push(message.model_copy()))

    def convert(self, chunk: BaseMessage | str) -> Iterable[AIMessage]:
        return super().convert(_as_reply(chunk))


def _as_reply(given: BaseMessage | str) -> AIMessage:
    if isinstance(given, str):
        return AIMessageChunk(content=given)
    if not isinstance(given, AIMessage):
        raise TypeError(f"ReasoningExtractor takes a model's reply, not {type(given).__name__}.")
    return given


def _after(first: Any, rest: Iterator[Any], _: Json) -> Iterator[Any]:
    return chain([first], rest)


async def _aafter(first: Any, rest: AsyncIterator[Any], _: Json) -> AsyncIterator[Any]:
    yield first
    async for each in rest:
        yield each
