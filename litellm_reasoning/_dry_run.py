"""A dry run: LiteLLM's own call and its own reply, with the exchange looking on."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import contextmanager
from inspect import isawaitable
from typing import Any

from litellm import CustomStreamWrapper
from litellm.types.utils import ModelResponse, ModelResponseStream

from reasoning_middleware.adapter import Body, Error, Exchange, Json, Metadata, Send, drivers

from . import _internals
from ._chunk_log import server_usage
from ._chunks import Converter
from ._internals import streams
from ._whole import as_body


class DryRun:
    """It stands in for `Driver`."""

    def __init__(self, exchange: Exchange, kwargs: Json) -> None:
        self._exchange = exchange
        self._kwargs = kwargs
        exchange.start()

    def run(self, completion: Any) -> Any:
        with self._noting_failure():
            return self._watched(completion(**self._kwargs))

    def arun(self, completion: Any, is_normalized: Callable[[], bool]) -> Awaitable[Any]:
        with self._noting_failure():
            pending = completion(**self._kwargs)

        async def run() -> Any:
            with self._noting_failure():
                reply = await pending if isawaitable(pending) else pending
                return reply if is_normalized() else self._watched(reply)

        return run()

    @contextmanager
    def _noting_failure(self) -> Generator[None, None, None]:
        try:
            yield
        except Exception as error:
            self._exchange.feed(Error(error))
            raise
        except BaseException:
            self._exchange.abandon()
            raise

    def _watched(self, reply: Any) -> Any:
        try:
            if isinstance(reply, ModelResponse):
                self._exchange.feed(Body(as_body(reply, _internals.upstream_body(self._kwargs["litellm_logging_obj"]))))
            elif isinstance(reply, CustomStreamWrapper):
                self._watch_stream(reply)
        except Exception as error:
            self._exchange.reporter.failure(error)
        return reply

    def _watch_stream(self, stream: CustomStreamWrapper) -> None:
        exchange, upstream = self._exchange, streams.Upstream(stream)
        tap: drivers.Tap[ModelResponseStream] = drivers.Tap(exchange, Converter(exchange).convert)

        def read(_: Json) -> Generator[ModelResponseStream, None, None]:
            yield from iter(upstream.pull, None)
            exchange.feed(Metadata(usage=server_usage(upstream.record)))

        async def aread(_: Json) -> AsyncGenerator[ModelResponseStream, None]:
            while (chunk := await upstream.apull()) is not None:
                yield chunk
            exchange.feed(Metadata(usage=server_usage(upstream.record)))

        step = Send(exchange.sent)
        streams.take_over(
            stream,
            lambda: drivers.stream(exchange, step, read, tap),
            lambda: drivers.astream(exchange, step, aread, tap),
        )
