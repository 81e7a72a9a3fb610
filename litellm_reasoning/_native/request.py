"""A call that goes to a provider's own Messages or Responses API: the options that are set, and who reads its reply."""

from __future__ import annotations

import asyncio
from functools import partial

from reasoning_middleware.adapter import (
    Json,
    Memory,
    NativeApi,
    Options,
    ResponsesExchange,
    ResponsesRequest,
    Target,
    prepare_native,
)

from .. import _internals
from .._blocking import Offload
from .._call import Call
from .._deployment import may_reroute, model_of, target_of_call
from .._internals.responses import really_streams
from .._metrics import observer_for
from .._request import request_in, surface_of, with_request
from .._settings import Settings


async def prepare_if_native(
    api: NativeApi, kwargs: Json, settings: Settings, memory: Memory, offload: Offload = asyncio.to_thread
) -> Json:
    if kwargs.get("acompletion"):  # a chat call that LiteLLM sends by the Responses API is prepared already
        return kwargs
    logging_obj, options = kwargs["litellm_logging_obj"], settings.options
    trims = options.max_history_messages or options.max_history_tokens
    has_work = trims or options.history == "strip" or options.thinking is not None or options.reasoning_output == "drop"
    has_exchange = api == "responses" and is_open(target_of_call(kwargs, options))
    if not (options.enabled and (has_work or has_exchange) and _internals.goes_native(api, kwargs)):
        if _internals.find_call(logging_obj):  # a fallback must not inherit the failed deployment's
            _internals.leave_call(logging_obj, Call(options._replace(enabled=False)))
        return kwargs
    call = Call(options, native=api)
    if has_exchange:
        call.check(kwargs)
        call.begin_native = partial(_exchange_for, options, memory, may_reroute(kwargs, settings))
    else:  # counting the tokens of a long history would stall every other stream
        prepared = await offload(_with_options, api, call, kwargs)
        kwargs = kwargs if options.dry_run else prepared
    _internals.leave_call(logging_obj, call)
    return kwargs


def is_open(target: Target) -> bool:
    """On a hosted provider, a name that says nothing is most often an alias for the vendor's own model."""
    return not target.closed and (target.family is not None or not target.is_hosted)


def _exchange_for(options: Options, memory: Memory, reroutes: bool, kwargs: Json) -> ResponsesExchange:
    model, streams = model_of(kwargs), really_streams(kwargs)
    surface = surface_of(kwargs, model, memory)
    return ResponsesExchange(options, kwargs | {"model": model}, surface, streams, observer_for(model), reroutes)


def _with_options(api: NativeApi, call: Call, kwargs: Json) -> Json:
    model = model_of(kwargs)
    surface, options = surface_of(kwargs, model, None), call.options
    prepare = partial(prepare_native, api, observer=observer_for(model))
    if api == "responses":
        request = ResponsesRequest(kwargs | {"model": model})
        surface = surface._replace(count_tokens=request.count_tokens)
        sent, call.request_diagnostics = prepare(request.limit(options), request.chat, surface)
        return request.encode(sent) | {"model": kwargs["model"]}
    # As in chat, the system prompt counts toward the limits.
    has_system = kwargs.get("system") and isinstance(kwargs.get("messages"), list)
    system = {"messages": [{"role": "system", "content": kwargs["system"]}, *kwargs["messages"]]} if has_system else {}
    sent, call.request_diagnostics = prepare(options, request_in(kwargs | system), surface)
    return with_request(kwargs, {**sent, "messages": sent["messages"][1:]} if system else sent)
