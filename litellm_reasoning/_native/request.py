"""A call that goes to a provider's own Messages or Responses API: the options that are set, and who reads its reply."""

from __future__ import annotations

import asyncio
from typing import Any

from reasoning_middleware.adapter import (
    Detour,
    Json,
    Memory,
    NativeApi,
    Reading,
    Target,
    field_of,
    prepare_native,
    without,
)

from .. import _internals
from .._call import Call
from .._deployment import may_reroute, model_of, target_of_call
from .._metrics import observer_for
from .._request import request_id_of, request_in, surface_of, with_request
from .._settings import Settings

_SYSTEM_FIELDS = {"messages": "system", "responses": "instructions"}


async def prepare_if_native(api: NativeApi, kwargs: Json, settings: Settings, memory: Memory) -> Json:
    if kwargs.get("acompletion"):  # a chat call that LiteLLM sends by the Responses API is prepared already
        return kwargs
    logging_obj, options = kwargs["litellm_logging_obj"], settings.options
    trims = options.max_history_messages or options.max_history_tokens
    has_work = trims or options.history == "strip" or options.thinking is not None or options.reasoning_output == "drop"
    is_read = api == "responses" and is_open(target_of_call(kwargs, options))
    may_detour = api == "responses" and may_reroute(kwargs, settings)
    if not (options.enabled and (has_work or is_read or may_detour) and _internals.goes_native(api, kwargs)):
        if _internals.find_call(logging_obj):  # a fallback must not inherit the failed deployment's
            _internals.leave_call(logging_obj, Call(options._replace(enabled=False)))
        return kwargs
    native, model = Call(options, native=api), model_of(kwargs)
    if has_work:
        kwargs = await _with_options(api, kwargs, native)
    if is_read:
        request = request_in(_as_chat(without(kwargs, "input")))
        request |= {name: kwargs.get(name) for name in ("input", "text", "max_output_tokens")}
        surface = surface_of(kwargs, model, None)
        native.reading = Reading(options, request, surface, observer_for(model), request_id_of(kwargs))
    if may_detour:
        native.detour = Detour(options, model, kwargs, surface_of(kwargs, model, memory))
    _internals.leave_call(logging_obj, native)
    return kwargs


def is_open(target: Target) -> bool:
    """On a hosted provider, a name that says nothing is most often an alias for the vendor's own model."""
    return not target.closed and (target.family is not None or target.server != "hosted")


async def _with_options(api: NativeApi, kwargs: Json, native: Call) -> Json:
    call = _as_chat(kwargs) if api == "responses" else kwargs
    # As in chat, the system prompt counts toward the limits.
    system = kwargs.get(_SYSTEM_FIELDS[api]) if isinstance(call.get("messages"), list) else None
    if system:
        call = {**call, "messages": [{"role": "system", "content": system}, *call["messages"]]}
    request = request_in(call)
    surface = surface_of(call, request["model"], None)
    if api == "responses":  # LiteLLM cannot count its items
        surface = surface._replace(count_tokens=None)
    # Counting the tokens of a long history would stall every other stream.
    sent, native.request_diagnostics = await asyncio.to_thread(
        prepare_native, api, native.options, request, surface, observer_for(request["model"]), request_id_of(kwargs)
    )
    prepared = with_request(call, sent)
    if system:
        prepared["messages"] = prepared["messages"][1:]
    return _as_responses(prepared) if api == "responses" else prepared


def _as_chat(kwargs: Json) -> Json:
    call = without(kwargs, "messages")
    if "reasoning" in (extra_body := without(kwargs.get("extra_body"))):  # on the wire it wins
        call |= {"reasoning": extra_body["reasoning"], "extra_body": without(extra_body, "reasoning")}
    if effort := without(call.get("reasoning")).get("effort"):
        call |= {"reasoning_effort": effort, "reasoning": without(call["reasoning"], "effort") or None}
    if _holds_whole_history(kwargs):
        call["messages"] = _as_messages(kwargs["input"])
    return call


def _as_responses(call: Json) -> Json:
    kwargs = without(call, "messages", "reasoning_effort")
    if effort := call.get("reasoning_effort"):
        kwargs["reasoning"] = without(call.get("reasoning")) | (without(effort) or {"effort": effort})
    if "messages" in call:
        kwargs["input"] = [item for message in call["messages"] for item in message["items"]]
    return kwargs


def _holds_whole_history(kwargs: Json) -> bool:
    """Where the server holds a part of it, a result's call may be out of our sight."""
    items = kwargs.get("input")
    if not isinstance(items, list) or kwargs.get("previous_response_id") or kwargs.get("conversation"):
        return False
    return all(field_of(item, "role") or field_of(item, "type") not in (None, "item_reference") for item in items)


def _as_messages(items: list[Any]) -> list[Json]:
    """Messages that only hold `items`. A step of the model's is one, up to its last result, with all in between."""
    last_use = {field_of(item, "call_id"): at for at, item in enumerate(items)}
    messages: list[Json] = []
    open_until, goes_on = -1, False
    for at, item in enumerate(items):
        role, call_id = field_of(item, "role") or "assistant", field_of(item, "call_id")
        if at <= open_until or (goes_on and role == "assistant"):
            messages[-1]["items"].append(item)
        else:
            messages.append({"role": role, "items": [item]})
        open_until = max(open_until, last_use[call_id] if call_id else -1)
        goes_on = role == "assistant" and not str(field_of(item, "type")).endswith("_output")
    return messages
