"""`/v1/messages` and `/v1/responses`. LiteLLM can translate both to a chat call, in which the real work is done."""

from __future__ import annotations

import json
from typing import Any

from reasoning_middleware.adapter import LAST_EVENTS, Json, Options, dict_at, drop_from_reply, for_chat, listed

from .. import _internals
from .._deployment import model_of, should_reroute, target_of_call
from .._logs import add_diagnostics, log_summary
from .._settings import DIAGNOSTICS, KEY, Settings, request_options, without_request_options

_MESSAGE_DELTA = b"event: message_delta\ndata: {"


def prepare_messages(kwargs: Json, settings: Settings) -> Json:
    if not model_of(kwargs).startswith("openai/"):
        return _with_limit_on_calls(kwargs, settings.options)
    return _with_chat_parameters(kwargs) if should_reroute(kwargs, settings) else kwargs


def _with_limit_on_calls(kwargs: Json, options: Options) -> Json:
    """LiteLLM's translation to chat loses it. It is for us alone, since not every provider takes the parameter."""
    is_limited = options.acts and dict_at(kwargs, "tool_choice").get("disable_parallel_tool_use") is True
    if not is_limited or target_of_call(kwargs, options).closed or _internals.goes_native("messages", kwargs):
        return kwargs
    dropped = [*listed(kwargs.get("additional_drop_params")), "parallel_tool_calls"]
    return {**kwargs, "parallel_tool_calls": False, "additional_drop_params": dropped}


def _with_chat_parameters(kwargs: Json) -> Json:
    """For `openai/`, the way to the chat API leads through the Responses format, which lacks these two."""
    kwargs = dict(kwargs)
    if stop := kwargs.get("stop_sequences"):
        kwargs["stop"] = stop
    if (top_k := kwargs.pop("top_k", None)) is not None:
        kwargs["extra_body"] = {**(kwargs.get("extra_body") or {}), "top_k": top_k}
    return kwargs


def prepare_responses(kwargs: Json, settings: Settings) -> Json:
    if should_reroute(kwargs, settings):
        kwargs = {**for_chat(kwargs)[0], "use_chat_completions_api": True}
    requested, kwargs = request_options(kwargs), without_request_options(kwargs)
    if requested is not None and request_options(kwargs) is None:  # the chat call still needs them
        return {**kwargs, "litellm_metadata": {**(kwargs.get("litellm_metadata") or {}), KEY: requested}}
    return kwargs


def amend_reply(reply: Any, logging_obj: Any) -> None:
    """A whole one, once LiteLLM has it in the client's format."""
    log_summary(logging_obj)
    if call := _internals.find_call(logging_obj):
        if call.owes_drop:
            drop_from_reply(reply)
        if call.diagnostics:
            add_diagnostics(reply, call.diagnostics)


def event_with_diagnostics(event: Any, diagnostics: list[Json]) -> Any:
    """The event that says why the reply ended carries them."""
    if isinstance(event, bytes) and event.startswith(_MESSAGE_DELTA):
        field = f'"{DIAGNOSTICS}": {json.dumps(diagnostics)}, '.encode()
        return _MESSAGE_DELTA + field + event.removeprefix(_MESSAGE_DELTA)
    if getattr(event, "type", None) in LAST_EVENTS:
        add_diagnostics(event.response, diagnostics)
    return event
