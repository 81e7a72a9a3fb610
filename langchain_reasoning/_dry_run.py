"""A dry run of a wrapped model: its own call and its own reply, with the exchange looking on."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from reasoning_middleware.adapter import Done, Json, Metadata, Options, Step, drivers

from . import _internals
from ._chat_models import parameters_of
from ._driver import exchange_for
from ._dropped_field import has_unseen_reasoning
from ._merger import StreamMerger
from ._trace import TracedRun
from ._whole import WholeReply


class DryRun:
    """It stands in for `Driver`."""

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
        self._call = model, messages, kwargs
        self._parameters = parameters_of(model, kwargs)
        self._exchange = exchange_for(self._parameters, options, messages, held, streams, run)
        self._step = self._exchange.start()

    def generate(self) -> ChatResult:
        result: ChatResult = drivers.generate(
            self._exchange, self._step, lambda _: _internals.generate(*self._call), self._show
        )
        return result

    async def agenerate(self) -> ChatResult:
        result: ChatResult = await drivers.agenerate(
            self._exchange, self._step, lambda _: _internals.agenerate(*self._call), self._show
        )
        return result

    def stream(self, becomes_blocks: bool) -> Generator[ChatGenerationChunk, None, None]:
        return drivers.stream(self._exchange, self._step, lambda _: _internals.stream(*self._call), self._tap())

    def astream(self, becomes_blocks: bool) -> AsyncGenerator[ChatGenerationChunk, None]:
        return drivers.astream(self._exchange, self._step, lambda _: _internals.astream(*self._call), self._tap())

    def _show(self, result: ChatResult) -> Step:
        generations = [(each.message, each.generation_info) for each in result.generations]
        self._exchange.feed(
            Metadata(
                has_reasoning_field=any(
                    isinstance(each, AIMessage) and has_unseen_reasoning(each) for each, _ in generations
                )
            )
        )
        WholeReply(self._exchange, generations, result.llm_output, self._parameters.may_complete_calls).hand_over()
        return Done(result)

    def _tap(self) -> drivers.Tap[ChatGenerationChunk]:
        merger = StreamMerger(self._exchange)

        def show(chunk: ChatGenerationChunk) -> None:
            if isinstance(chunk.message, AIMessageChunk):
                merger.push(chunk.message.model_copy(), chunk.generation_info)

        return drivers.Tap(self._exchange, show)
