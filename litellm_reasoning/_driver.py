"""One exchange, carried out with LiteLLM's `completion`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any

from litellm import CustomStreamWrapper
from litellm.types.utils import ModelResponse

from reasoning_middleware.adapter import (
    Body,
    Done,
    Exchange,
    Json,
    NoUsableReply,
    Step,
    drivers,
)

from . import _internals
from ._billing import Bill
from ._errors import as_litellm_error
from ._internals import streams
from ._request import with_request
from ._stream import StreamDriver
from ._whole import as_body, write_back


class Driver:
    def __init__(self, exchange: Exchange, kwargs: Json, bridged: bool) -> None:
        self.exchange = exchange
        self._bridged = bridged
        self._is_normalized = False
        """A call inside this one has read the reply."""
        self._kwargs = kwargs
        self._first_step = self.exchange.start()
        self._bill = Bill(self.exchange, kwargs)
        self._logging_obj = kwargs.get("litellm_logging_obj")
        self._response: ModelResponse | None = None
        """The first whole reply, which becomes the client's."""
        self._completion: Any = None

    def run(self, completion: Any) -> Any:
        self._completion = completion
        try:
            outcome = drivers.generate(self.exchange, self._first_step, self._send, self._receive)
        except BaseException as error:
            raise self._failed(error, is_async=False) from error.__cause__
        return self._finished(outcome)

    def arun(self, completion: Any, is_normalized: Callable[[], bool]) -> Awaitable[Any]:
        """LiteLLM builds a request in a worker thread, as this is called, and then awaits its reply."""
        self._completion = completion
        try:
            pending = [completion(**with_request(self._kwargs, self._first_step.request))]
        except Exception as error:
            pending = [_raising(error)]

        async def send(request: Json) -> Any:
            return await _awaited(pending.pop()) if pending else await self._asend(request)

        def receive(reply: Any) -> Step:
            self._is_normalized = is_normalized()
            return Done(reply) if self._is_normalized else self._receive(reply)

        async def run() -> Any:
            try:
                outcome = await drivers.agenerate(self.exchange, self._first_step, send, receive)
            except BaseException as error:
                raise self._failed(error, is_async=True) from error.__cause__
            return self._finished(outcome)

        return run()

    def _send(self, request: Json) -> Any:
        return self._completion(**{**self._next_kwargs(request), "acompletion": False})

    async def _asend(self, request: Json) -> Any:
        return await _awaited(await asyncio.to_thread(self._completion, **self._next_kwargs(request)))

    def _next_kwargs(self, request: Json) -> Json:
        kwargs = with_request(self._kwargs, request)
        if self.exchange.usage_by_attempt:  # the call's own logging object belongs to the first reply
            kwargs["litellm_logging_obj"] = self._logging_obj = _internals.quiet_logging(kwargs)
            self._bill.on_follow_up()
        return kwargs

    def _receive(self, reply: Any) -> Step:
        if not isinstance(reply, ModelResponse):
            return Done(reply)
        self._response = self._response or reply
        try:
            body = as_body(reply, _internals.upstream_body(self._logging_obj))
        except Exception as error:
            self.exchange.reporter.failure(error)
            return Done(self._response)
        return self.exchange.feed(Body(body))

    def _finished(self, outcome: Any) -> Any:
        if self._response is not None:
            if isinstance(outcome, dict):
                write_back(self.exchange, outcome, self._response)
            self._bill.on_reply(self._response)
            return self._response
        if isinstance(outcome, CustomStreamWrapper) and not self._is_normalized:
            stream = StreamDriver(self.exchange, outcome, self._bill, self._bridged)
            streams.take_over(outcome, lambda: stream.output(self._send), lambda: stream.aoutput(self._asend))
        return outcome

    def _failed(self, error: BaseException, is_async: bool) -> BaseException:
        if isinstance(error, Exception):
            self._bill.on_error()
        else:
            self._bill.on_hang_up(lambda: self._response, is_async)
        return as_litellm_error(error, streams=False) if isinstance(error, NoUsableReply) else error


async def _awaited(reply: Any) -> Any:
    return await reply if isawaitable(reply) else reply


async def _raising(error: Exception) -> None:
    raise error
