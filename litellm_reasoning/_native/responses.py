"""One Responses call, inside LiteLLM's logging: an open model's exchange, or a translated chat reply."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from functools import partial
from inspect import isawaitable
from typing import Any

from litellm.types.llms.openai import ResponsesAPIResponse

from reasoning_middleware.adapter import (
    LAST_EVENTS,
    BodyConverter,
    Done,
    End,
    EventConverter,
    Events,
    Json,
    Metadata,
    NoUsableReply,
    Reporter,
    ResponsesExchange,
    Step,
    drivers,
    for_chat,
)

from .. import _internals
from .._billing import Bill
from .._blocking import Offload, finish, in_this_thread
from .._call import Call
from .._deployment import model_of, target_of_call
from .._errors import as_litellm_error
from .._internals import responses
from .._metrics import observer_for
from .translated import add_summaries, mended


def send(stock: Callable[..., Any], kwargs: Json) -> Any:
    """In a worker thread of `aresponses`, which awaits what this returns."""
    call = _internals.find_call(kwargs.get("litellm_logging_obj"))
    driver = _driver_for(call, stock, kwargs, is_async=True)
    pending = driver.run() if driver else stock(**kwargs)

    async def reply() -> Any:
        return _mended(call, await pending, kwargs, is_async=True)

    return reply() if isawaitable(pending) else pending


def send_sync(stock: Callable[..., Any], kwargs: Json) -> Any:
    call = _internals.find_call(kwargs["litellm_logging_obj"])
    driver = _driver_for(call, stock, kwargs, is_async=False)
    return _mended(call, finish(driver.run()) if driver else stock(**kwargs), kwargs, is_async=False)


def _driver_for(call: Call | None, stock: Callable[..., Any], kwargs: Json, is_async: bool) -> _Driver | None:
    try:
        return _Driver(call, call.begin_native(kwargs), stock, kwargs, is_async) if call and call.begin_native else None
    except Exception as error:
        Reporter(model_of(kwargs), observer=observer_for(model_of(kwargs))).failure(error)
        return None


class _Driver:
    """The client keeps the object of LiteLLM's first reply, whole or streamed."""

    def __init__(
        self, call: Call, exchange: ResponsesExchange, stock: Callable[..., Any], kwargs: Json, is_async: bool
    ) -> None:
        call.exchange = self._exchange = exchange
        self._call = call
        self._stock = stock
        self._is_async = is_async
        self._offload: Offload = asyncio.to_thread if is_async else in_this_thread
        self._kwargs = kwargs
        self._first_step = exchange.start()
        self._bill = Bill(exchange, kwargs)
        self._bodies = BodyConverter(exchange, exchange.request.tools)
        self._reply: Any = None

    async def run(self) -> Any:
        try:
            outcome = await drivers.agenerate(self._exchange, self._first_step, self._send, self._receive)
        except BaseException as error:
            raise self._failed(error) from error.__cause__
        if outcome and not self._exchange.is_dry:
            try:
                responses.amend(self._reply, self._bodies.changes(outcome))
            except Exception as error:
                self._exchange.reporter.failure(error)
            self._bill.on_reply()
        return self._reply

    async def _send(self, request: Json) -> Any:
        if self._exchange.is_rerouted:
            chat, self._call.left_out = for_chat(self._kwargs)
            kwargs = {**chat, "use_chat_completions_api": True}
        elif self._exchange.is_dry:
            kwargs = self._kwargs
        else:
            kwargs = self._exchange.encode(request) | {"model": self._kwargs["model"]}
        if self._reply is not None:  # the call's own logging object belongs to the first reply
            kwargs["litellm_logging_obj"] = _internals.quiet_logging(kwargs | {"messages": []})
            self._bill.on_follow_up()
        try:
            pending = await self._offload(self._stock, **kwargs)
            return await pending if self._is_async and isawaitable(pending) else pending
        except Exception:
            self._exchange.feed(Metadata(is_last_attempt=self._has_inner_call))
            raise

    @property
    def _has_inner_call(self) -> bool:
        """With MCP tools LiteLLM makes calls of its own inside this one, and those have had their exchanges."""
        return self._reply is None and _internals.find_call(self._kwargs["litellm_logging_obj"]) is not self._call

    def _receive(self, reply: Any) -> Step:
        is_read, self._reply = self._has_inner_call, self._reply or reply
        if self._exchange.is_rerouted:
            return self._exchange.feed(End())
        if not (is_read or self._exchange.turn.streams) and (whole := responses.whole_response_in(reply)):
            try:
                return self._bodies.receive(whole.model_dump(mode="json", exclude_unset=True, warnings=False))
            except Exception as error:
                self._exchange.reporter.failure(error)
        elif not is_read and responses.is_native(reply):
            responses.convert_on_arrival(reply, self._converted)
            responses.take_over(reply, partial(_noting_opening, self._call), self._is_async)
        return Done()

    async def _converted(self, first: Events) -> Events:
        converter = EventConverter(self._exchange, self._exchange.request.tools)
        try:
            async with aclosing(converter.stream(first, self._open)) as events:
                async for event in events:
                    if event.get("type") in LAST_EVENTS:  # LiteLLM logs the request as it sees this one
                        self._bill.on_reply()
                    yield event
        except NoUsableReply as error:
            raise self._failed(error) from None

    async def _open(self, request: Json) -> Events:
        if responses.has_lost_client(self._reply):
            raise ConnectionError("The client has left.")
        return responses.events_of(await self._send(request), self._reply)

    def _failed(self, error: BaseException) -> BaseException:
        self._bill.on_error()
        return as_litellm_error(error, self._exchange.turn.streams) if isinstance(error, NoUsableReply) else error


def _mended(call: Call | None, reply: Any, kwargs: Json, is_async: bool) -> Any:
    last, model = _internals.find_call(kwargs.get("litellm_logging_obj")), model_of(kwargs)
    if not (last and last.is_chat and last.options.acts) or last is call or target_of_call(kwargs, last.options).closed:
        return reply
    if isinstance(reply, ResponsesAPIResponse):
        add_summaries(reply.output)
    elif responses.is_translated(reply):
        reporter = Reporter(model, last.options.on_diagnostic, observer_for(model))
        responses.take_over(reply, lambda events: _noting_opening(last, mended(events, reporter)), is_async)
    return reply


async def _noting_opening(call: Call, events: AsyncIterator[Any]) -> AsyncIterator[Any]:
    async for event in events:
        if call.opening is None and event.type == "response.created":
            call.opening = event.model_dump(mode="json", exclude_none=True, warnings=False)["response"]
        yield event
