"""One exchange, carried out with LiteLLM's `completion`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any

from litellm.types.utils import ModelResponse

from reasoning_middleware.adapter import (
    Body,
    Done,
    Exchange,
    Json,
    Memory,
    Metadata,
    NoUsableReply,
    Options,
    Step,
    drivers,
)

from . import _internals
from ._billing import Bill
from ._errors import as_litellm_error
from ._internals import streams
from ._metrics import observer_for
from ._request import request_id_of, request_in, surface_of, with_request
from ._stream import StreamRun
from ._whole import as_body, write_back


class Run:
    """Without `memory` it cannot send again."""

    def __init__(self, options: Options, kwargs: Json, memory: Memory | None, bridged: bool) -> None:
        request = request_in(kwargs)
        if memory is None:
            options = options._replace(recover=(), on_overflow="pass")
        surface, observer = surface_of(kwargs, request["model"], memory), observer_for(request["model"])
        self.exchange = Exchange(options, request, surface, streams=bool(kwargs.get("stream")), observer=observer)
        self.exchange.reporter.request_id = request_id_of(kwargs)
        self.bridged = bridged
        self.awaits_reply = True
        self._kwargs = kwargs
        self._first_step = self.exchange.start()
        self._bill = Bill(self.exchange, kwargs)
        self._logging_obj = kwargs.get("litellm_logging_obj")
        self._response: ModelResponse | None = None
        """The first whole reply, which becomes the client's."""
        self._completion: Any = None

    @property
    def first_kwargs(self) -> Json:
        return with_request(self._kwargs, self._first_step.request)

    def run(self, completion: Any) -> Any:
        self._completion = completion
        try:
            outcome = drivers.generate(self.exchange, self._first_step, self._send, self._receive)
        except BaseException as error:
            raise self._failed(error, is_async=False) from error.__cause__
        return self._finished(outcome, is_async=False)

    def arun(self, completion: Any, is_dealt_with: Callable[[], bool]) -> Awaitable[Any]:
        """LiteLLM builds a request in a worker thread, as this is called, and then awaits its reply."""
        self._completion = completion
        try:
            pending = [completion(**self.first_kwargs)]
        except Exception as error:
            pending = [_raising(error)]

        async def send(request: Json) -> Any:
            return await _awaited(pending.pop()) if pending else await self._asend(request)

        def receive(reply: Any) -> Step:
            self.awaits_reply = not is_dealt_with()
            return self._receive(reply) if self.awaits_reply else Done(reply)

        async def run() -> Any:
            try:
                outcome = await drivers.agenerate(self.exchange, self._first_step, send, receive)
            except BaseException as error:
                raise self._failed(error, is_async=True) from error.__cause__
            return self._finished(outcome, is_async=True)

        return run()

    def normalize(self, response: ModelResponse) -> None:
        """A whole reply that reached LiteLLM's hook unread. It is too late for a follow-up, or for an error."""
        self.exchange.feed(Metadata(is_last_attempt=True))
        if isinstance(step := self._receive(response), Done):
            self._finished(step.reply, is_async=True)

    def _send(self, request: Json) -> Any:
        return self._completion(**{**self._next_kwargs(request), "acompletion": False})

    async def _asend(self, request: Json) -> Any:
        return await _awaited(await asyncio.to_thread(self._completion, **self._next_kwargs(request)))

    def _next_kwargs(self, request: Json) -> Json:
        kwargs = with_request(self._kwargs, request)
        if self.exchange.usage_by_attempt:  # the call's own logging object belongs to the first reply
            kwargs["litellm_logging_obj"] = self._logging_obj = _internals.quiet_logging(kwargs)
        return kwargs

    def _receive(self, reply: Any) -> Step:
        if not isinstance(reply, ModelResponse):
            return Done(reply)
        self.awaits_reply = False
        self._response = self._response or reply
        try:
            body = as_body(reply, _internals.upstream_body(self._logging_obj))
        except Exception as error:
            self.exchange.reporter.failure(error)
            return Done(self._response)
        return self.exchange.feed(Body(body))

    def _finished(self, outcome: Any, is_async: bool) -> Any:
        if self._response is not None:
            if isinstance(outcome, dict):
                write_back(self.exchange, outcome, self._response)
            self._bill.after_reply(is_async)
            return self._response
        if self.awaits_reply and streams.can_take_over(outcome):
            self.awaits_reply = False
            stream = StreamRun(self.exchange, outcome, self._bill, self.bridged)
            streams.take_over(outcome, lambda: stream.output(self._send), lambda: stream.aoutput(self._asend))
        return outcome

    def _failed(self, error: BaseException, is_async: bool) -> BaseException:
        self._bill.without_reply(is_async, is_first_logged=False)
        return as_litellm_error(error, streams=False) if isinstance(error, NoUsableReply) else error


async def _awaited(reply: Any) -> Any:
    return await reply if isawaitable(reply) else reply


async def _raising(error: Exception) -> None:
    raise error
