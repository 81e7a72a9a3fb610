"""One call to `aresponses`, inside LiteLLM's logging: the way round a missing API, and the stream that comes back."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from functools import partial
from inspect import isawaitable
from typing import Any

from litellm.types.llms.openai import ResponsesAPIResponse

from reasoning_middleware.adapter import EventConverter, Json, Reading, Reporter, for_chat

from .. import _internals
from .._call import Call
from .._deployment import model_of, target_of_call
from .._internals import responses
from .._metrics import observer_for
from .reply import read_response
from .translated import add_summaries, mended


def send(stock: Callable[..., Any], kwargs: Json) -> Any:
    """In a worker thread of `aresponses`, which awaits what this returns."""
    call = _internals.find_call(kwargs.get("litellm_logging_obj"))
    if call and call.detour and call.detour.is_needed:
        return _reply(call, stock(**_rerouted(call, kwargs)), None, kwargs)
    pending = stock(**kwargs)
    return _reply(call, pending, stock, kwargs) if isawaitable(pending) else pending


async def _reply(call: Call | None, pending: Awaitable[Any], resend: Callable[..., Any] | None, kwargs: Json) -> Any:
    logging_obj = kwargs.get("litellm_logging_obj")
    try:
        reply = await pending
    except Exception as error:
        # With MCP tools LiteLLM makes calls of its own inside this one, and those have had their detour.
        is_ours = _internals.find_call(logging_obj) is call
        if not (resend and call and call.detour and is_ours and call.detour.follows(error)):
            raise
        with call.detour.following():
            reply = await (await asyncio.to_thread(resend, **_rerouted(call, kwargs)))

    last: Call | None = _internals.find_call(logging_obj)
    if last and last.is_chat and last is not call and not target_of_call(kwargs, last.options).closed:
        _mend_translation(last, reply, model_of(kwargs))
    elif last and last is call and last.reading and isinstance(reply, AsyncIterable):
        _read_stream(last, last.reading, reply)
    return reply


def _mend_translation(call: Call, reply: Any, model: str) -> None:
    if isinstance(reply, ResponsesAPIResponse):
        add_summaries(reply.output)
    elif responses.is_translated(reply):
        reporter = Reporter(model, call.options.on_diagnostic, observer_for(model))
        responses.take_over(reply, lambda events: _noting_opening(call, mended(events, reporter)))


def _read_stream(call: Call, reading: Reading, stream: Any) -> None:
    """A whole response is read by the hook, which needs nothing private."""
    if responses.is_faked(stream):
        responses.amend_faked(stream, partial(read_response, reading=reading))
    elif responses.is_native(stream):
        responses.convert_on_arrival(stream, EventConverter(reading))
        responses.take_over(stream, partial(_noting_opening, call))


def _rerouted(call: Call, kwargs: Json) -> Json:
    chat, call.left_out = for_chat(kwargs)
    return {**chat, "use_chat_completions_api": True}


async def _noting_opening(call: Call, events: AsyncIterator[Any]) -> AsyncIterator[Any]:
    async for event in events:
        if call.opening is None and event.type == "response.created":
            call.opening = event.model_dump(mode="json", exclude_none=True, warnings=False)["response"]
        yield event
