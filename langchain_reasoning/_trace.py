"""Each upstream request as a child of the model's run: what was really sent, and the raw reply.

Only tracers hear of these. Other handlers and event streams feed a user's screen, and count usage, once for each call.
The children are chain runs, since a tracer would bill a second model run.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, CallbackManager, Callbacks
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers import BaseTracer, LogStreamCallbackHandler

from reasoning_middleware.adapter import Exchange, Json, without

from ._upstream import aclosed, closed

Reply = TypeVar("Reply", ChatResult, ChatGenerationChunk)
_MAY_HOLD_SECRETS = ("headers", "extra_headers")


@dataclass(frozen=True)
class TracedRun:
    run_id: UUID
    tracers: list[BaseCallbackHandler]


def run_of(run_id: UUID, handlers: Iterable[BaseCallbackHandler]) -> TracedRun:
    return TracedRun(run_id, _tracers_among(handlers))


def with_known_run(
    config: RunnableConfig, own_callbacks: Callbacks, needs_id: bool
) -> tuple[RunnableConfig, TracedRun | None]:
    """LangChain does not tell a streaming model its run. So the run's id and its tracers are settled beforehand."""
    manager = CallbackManager.configure(config.get("callbacks"))  # this adds those that the environment asks for
    own = own_callbacks.handlers if isinstance(own_callbacks, BaseCallbackManager) else own_callbacks or []
    if not (tracers := _tracers_among([*manager.handlers, *own])) and not needs_id:
        return config, None
    run = TracedRun(config.get("run_id") or uuid4(), tracers)
    return {**config, "callbacks": manager, "run_id": run.run_id}, run


def _tracers_among(handlers: Iterable[BaseCallbackHandler]) -> list[BaseCallbackHandler]:
    tracers: list[BaseCallbackHandler] = []
    for each in handlers:
        if isinstance(each, BaseTracer) and not isinstance(each, LogStreamCallbackHandler) and each not in tracers:
            tracers.append(each)
    return tracers


class Trace:
    """Without a tracer it records nothing, and a stream passes as the same object."""

    def __init__(self, run: TracedRun | None, exchange: Exchange) -> None:
        self._run = run if run and run.tracers else None
        self._exchange = exchange
        self._count = 0

    @contextmanager
    def attempt(self, request: Json, messages: list[BaseMessage]) -> Iterator[Callable[[Reply], Reply]]:
        """Gives the function that records a result or a chunk, and hands it back."""
        if self._run is None:
            yield lambda reply: reply
            return
        inputs = {"messages": messages, "parameters": without(request, "messages", *_MAY_HOLD_SECRETS)}
        if reasons := [each["excerpt"] for each in self._exchange.diagnostics if each["kind"] == "follow_up_sent"]:
            inputs["reason"] = reasons[-1]
        name = f"follow-up {self._count}" if self._count else "request"
        self._count += 1
        child = CallbackManager(self._run.tracers, parent_run_id=self._run.run_id).on_chain_start(
            None, inputs, name=name
        )
        raw = _RawReply()
        try:
            yield raw.record
        except GeneratorExit:  # we closed the stream, or the caller did
            child.on_chain_end(raw.outputs())
            raise
        except BaseException as error:
            child.on_chain_error(error)
            raise
        child.on_chain_end(raw.outputs())

    def stream(
        self, request: Json, messages: list[BaseMessage], chunks: Iterator[ChatGenerationChunk]
    ) -> Iterator[ChatGenerationChunk]:
        def recorded() -> Iterator[ChatGenerationChunk]:
            with self.attempt(request, messages) as record, closed(chunks):
                yield from map(record, chunks)

        return recorded() if self._run else chunks

    def astream(
        self, request: Json, messages: list[BaseMessage], chunks: AsyncIterator[ChatGenerationChunk]
    ) -> AsyncIterator[ChatGenerationChunk]:
        async def recorded() -> AsyncIterator[ChatGenerationChunk]:
            with self.attempt(request, messages) as record:
                async with aclosed(chunks):
                    async for chunk in chunks:
                        yield record(chunk)

        return recorded() if self._run else chunks


class _RawReply:
    def __init__(self) -> None:
        self._whole: list[BaseMessage] = []
        self._chunks: list[Any] = []

    def record(self, reply: Reply) -> Reply:
        if isinstance(reply, ChatResult):
            self._whole = [_copy(each.message, each.generation_info) for each in reply.generations]
        else:
            self._chunks.append(_copy(reply.message, reply.generation_info))
        return reply

    def outputs(self) -> Json:
        if len(self._chunks) < 2:
            return {"messages": self._whole or self._chunks}
        try:
            return {"messages": [self._chunks[0] + self._chunks[1:]]}
        except (TypeError, ValueError):  # LangChain cannot add these up, which is no reason for the call to fail
            return {"messages": self._chunks}


def _copy(message: BaseMessage, info: Json | None) -> BaseMessage:
    """The message itself is about to be cleaned in place."""
    metadata = {**(info or {}), **message.response_metadata}
    return message.model_copy(
        update={"response_metadata": metadata, "additional_kwargs": {**message.additional_kwargs}}
    )
