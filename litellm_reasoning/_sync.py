"""Sync calls, for which LiteLLM runs no hook. Each gets what the hook gives its async twin."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from reasoning_middleware.adapter import Json, Memory

from . import _internals
from ._blocking import finish, in_this_thread
from ._cache import with_cache_namespace
from ._call import Call
from ._internals import responses
from ._logs import add_diagnostics, log_diagnostics_of_stream
from ._native.endpoints import amend_reply, prepare_messages, prepare_responses
from ._native.request import prepare_if_native
from ._native.responses import send_sync
from ._settings import Settings

# A sync Messages call has no logging object on which its chat call could be left.
_for_messages: ContextVar[list[Call] | None] = ContextVar("reasoning_middleware_messages", default=None)


def chat(kwargs: Json, settings: Settings, memory: Memory) -> Any:
    logging_obj, made = kwargs.get("litellm_logging_obj"), _for_messages.get()
    is_bridged = made is not None or getattr(logging_obj, "call_type", "completion") != "completion"
    call = Call(settings.options, memory, bridged=is_bridged)
    call.check(kwargs)
    call.take_over_from(_internals.find_call(logging_obj))
    if made is not None:
        made.append(call)
    return call.run_sync(with_cache_namespace(kwargs, settings))


def respond(kwargs: Json, settings: Settings, memory: Memory) -> Any:
    def run(stock: Callable[..., Any], inner: Json) -> Any:
        log_diagnostics_of_stream(inner)
        inner = finish(prepare_if_native("responses", inner, settings, memory, in_this_thread))
        reply = send_sync(stock, inner)
        amend_reply(reply, inner["litellm_logging_obj"])
        return reply

    Call(settings.options).check(kwargs)
    return responses.client(run)(**prepare_responses(with_cache_namespace(kwargs, settings), settings))


def message(stock: Callable[..., Any], kwargs: Json, settings: Settings) -> Any:
    made: list[Call] = []
    token = _for_messages.set(made)
    try:
        reply = stock(**prepare_messages(kwargs, settings))
    finally:
        _for_messages.reset(token)
    if made and made[-1].diagnostics and not kwargs.get("stream"):
        add_diagnostics(reply, made[-1].diagnostics)
    return reply
