"""One call of a wrapped model: the core's requests as calls of the chat model, and its replies back."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import suppress
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from reasoning_middleware.adapter import Done, Json, Metadata, Options, Step, drivers

from . import _internals
from ._chat_models import ModelParameters, parameters_of
from ._cut_json import CutJson
from ._exchange import LangChainExchange
from ._history import to_dicts, to_message
from ._merger import StreamMerger
from ._messages import in_step_with, parse_arguments
from ._trace import Trace, TracedRun
from ._usage import token_usage, total_usage
from ._whole import WholeReply


def exchange_for(
    parameters: ModelParameters,
    options: Options,
    messages: list[BaseMessage],
    held: Json,
    streams: bool,
    run: TracedRun | None,
) -> LangChainExchange:
    """`held` has the tools and the `tool_choice` that are not among the model's arguments."""
    asked = {**held, **parameters.request(), "messages": to_dicts(messages)}
    return LangChainExchange(options, asked, parameters.base_url(), parameters.caller(), streams, run and run.run_id)


class Driver:
    def __init__(
        self,
        model: BaseChatModel,
        options: Options,
        messages: list[BaseMessage],
        kwargs: Json,
        held: Json,
        streams: bool,
        run: TracedRun | None,
    ) -> None:
        self._model, self._kwargs = model, kwargs
        self._parameters = parameters_of(model, kwargs)
        self._exchange = exchange_for(self._parameters, options, messages, held, streams, run)
        self._asked = self._exchange.turn.request
        self._first_step = self._exchange.start()
        self._first: tuple[ChatResult, WholeReply] | None = None
        self._answer: list[str] = []
        self._cut = CutJson()
        self._blank_start: list[ChatGenerationChunk] | None = [] if options.on_failure == "raise" else None
        """Chunks with nothing in them yet. `with_fallbacks` takes over a stream only before its first chunk."""
        self._trace = Trace(run, self._exchange)

    def generate(self) -> ChatResult:
        def send(request: Json) -> ChatResult:
            model, messages, kwargs = self._arguments(request)
            with self._trace.attempt(request, messages) as record:
                try:
                    return record(_internals.generate(model, messages, kwargs))
                except Exception as error:
                    return record(self._cut.result_in(error, model))

        return self._result(drivers.generate(self._exchange, self._first_step, send, self._receive))

    async def agenerate(self) -> ChatResult:
        async def send(request: Json) -> ChatResult:
            model, messages, kwargs = self._arguments(request)
            with self._trace.attempt(request, messages) as record:
                try:
                    return record(await _internals.agenerate(model, messages, kwargs))
                except Exception as error:
                    return record(self._cut.result_in(error, model))

        return self._result(await drivers.agenerate(self._exchange, self._first_step, send, self._receive))

    def stream(self, becomes_blocks: bool) -> Generator[ChatGenerationChunk, None, None]:
        self._merger = self._new_merger(becomes_blocks)

        def send(request: Json) -> Iterator[ChatGenerationChunk]:
            model, messages, kwargs = self._arguments(request)
            chunks = _internals.stream(model, messages, kwargs)
            return self._trace.stream(request, messages, self._cut.stream(chunks) if self._may_refuse_cut else chunks)

        return drivers.stream(self._exchange, self._first_step, send, self)

    def astream(self, becomes_blocks: bool) -> AsyncGenerator[ChatGenerationChunk, None]:
        self._merger = self._new_merger(becomes_blocks)

        def send(request: Json) -> AsyncIterator[ChatGenerationChunk]:
            model, messages, kwargs = self._arguments(request)
            chunks = _internals.astream(model, messages, kwargs)
            return self._trace.astream(request, messages, self._cut.astream(chunks) if self._may_refuse_cut else chunks)

        return drivers.astream(self._exchange, self._first_step, send, self)

    def _new_merger(self, becomes_blocks: bool) -> StreamMerger:
        return StreamMerger(
            self._exchange, becomes_blocks, not self._parameters.keeps_field, self._parameters.bare_name
        )

    @property
    def _may_refuse_cut(self) -> bool:
        return self._parameters.refuses_cut_json and "response_format" in self._asked

    def _arguments(self, sent: Json) -> tuple[BaseChatModel, list[BaseMessage], Json]:
        self._parameters = parameters = parameters_of(self._model, self._kwargs)
        parameters.on_evidence = lambda reply: self._exchange.feed(Metadata(evidence=reply))
        asked, asked_for = self._asked, bool(self._exchange.turn.options.thinking)
        # `extra_body` comes first, since other settings may be added to it.
        for key in sorted((asked.keys() | sent.keys()) - {"messages"}, key="extra_body".__ne__):
            if sent.get(key) != asked.get(key) and parameters.takes(key, asked_for):
                parameters.set(key, sent.get(key))
        return parameters.model(), [to_message(entry) for entry in sent["messages"]], parameters.kwargs

    def _receive(self, result: ChatResult) -> Step:
        generations = [(each.message, each.generation_info) for each in result.generations]
        reply = WholeReply(self._exchange, generations, result.llm_output, self._parameters.may_complete_calls)
        self._first = self._first or (result, reply)
        return reply.hand_over()

    def _result(self, body: Json | None) -> ChatResult:
        assert self._first is not None  # without a reply the driver raises
        result, reply = self._first
        self._cut.raise_if_still_cut(
            [choice.get("finish_reason") for choice in body["choices"]] if body else ["length"]
        )
        generations = []
        for generation, message in zip(result.generations, reply.messages(body), strict=True):
            if self._parameters.schema and isinstance(message, AIMessage):
                message.additional_kwargs.update(self._parsed(message.text))
            info = in_step_with(generation.generation_info, message)
            generations.append(ChatGeneration(message=message, generation_info=info))
        llm_output = result.llm_output
        if llm_output and "token_usage" in llm_output and self._exchange.owns_usage:
            llm_output = {**llm_output, "token_usage": token_usage(total_usage(self._exchange))}
        return ChatResult(generations=generations, llm_output=llm_output)

    def convert(self, chunk: Any) -> list[ChatGenerationChunk]:
        if not self._parameters.makes_new_chunks:
            chunk = chunk.model_copy(update={"message": chunk.message.model_copy()})
        if not isinstance(raw := chunk.message, AIMessageChunk):
            return [chunk]
        content = raw.content
        messages = self._merger.push(raw, chunk.generation_info)
        if self._parameters.schema:
            self._answer += [message.text for message in messages]
            messages[-1].additional_kwargs.pop("parsed", None)  # ours follows, made of the clean text
        if (last := messages.pop()) is not raw:
            chunk.message = last
        if last.content is not content:
            chunk.text = last.content if isinstance(last.content, str) else last.text
        if chunk.generation_info:
            # The merger has moved it into the message, where it can be held back.
            chunk.generation_info = None if self._exchange.owns_usage else in_step_with(chunk.generation_info, last)
        chunks = [*(ChatGenerationChunk(message=message) for message in messages), chunk] if messages else [chunk]
        return chunks if self._blank_start is None else self._once_begun(chunks)

    def _once_begun(self, chunks: list[ChatGenerationChunk], is_done: bool = False) -> list[ChatGenerationChunk]:
        if self._blank_start is None:
            return chunks
        self._blank_start += chunks
        if not (is_done or any(_says_something(chunk.message) for chunk in chunks)):
            return []
        chunks, self._blank_start = self._blank_start, None
        return chunks

    def after_attempt(self, step: Step) -> Iterator[ChatGenerationChunk]:
        messages = self._merger.after_attempt(step)
        if self._parameters.schema:
            self._answer += [message.text for message in messages]
        chunks = [ChatGenerationChunk(message=message) for message in messages]
        yield from self._once_begun(chunks, is_done=isinstance(step, Done))
        if isinstance(step, Done):
            self._cut.raise_if_still_cut([self._exchange.ending["finish_reason"]])
            if self._parameters.schema:
                parsed = self._parsed("".join(self._answer))
                yield ChatGenerationChunk(message=AIMessageChunk(content="", additional_kwargs=parsed))

    def _parsed(self, answer: str) -> Json:
        """Where the chat model's output parser looks. Given a plain dict, it reports what does not fit the schema."""
        with suppress(ValueError):
            return {"parsed": self._parameters.schema.model_validate_json(answer)}
        return {"parsed": parse_arguments(answer) if answer else None}


def _says_something(message: BaseMessage) -> bool:
    has_call = isinstance(message, AIMessageChunk) and bool(message.tool_call_chunks)
    content = message.content.strip() if isinstance(message.content, str) else message.content
    return has_call or bool(content) or any(message.additional_kwargs.values())
