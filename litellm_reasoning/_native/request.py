"""The options that are set, for a call that goes to a provider's own Messages or Responses API."""

from __future__ import annotations

import asyncio
from typing import Any

from reasoning_middleware.adapter import Json, NativeApi, Options, field_of, prepare_native, without

from .. import _internals
from .._call import Call
from .._metrics import observer_for
from .._request import request_in, surface_of, with_request

_SYSTEM_FIELDS = {"messages": "system", "responses": "instructions"}


async def prepare_if_native(api: NativeApi, kwargs: Json, options: Options) -> Json:
    if kwargs.get("acompletion"):  # a chat call that LiteLLM sends by the Responses API is prepared already
        return kwargs
    logging_obj = kwargs["litellm_logging_obj"]
    trims = options.max_history_messages or options.max_history_tokens
    has_work = trims or options.history == "strip" or options.thinking is not None or options.reasoning_output == "drop"
    if not (options.enabled and has_work and _internals.goes_native(api, kwargs)):
        if _internals.find_call(logging_obj):  # a fallback must not inherit the failed deployment's
            _internals.leave_call(logging_obj, Call(options._replace(enabled=False)))
        return kwargs
    call = _as_chat(kwargs) if api == "responses" else kwargs
    # As in chat, the system prompt counts toward the limits.
    system = kwargs.get(_SYSTEM_FIELDS[api]) if isinstance(call.get("messages"), list) else None
    if system:
        call = {**call, "messages": [{"role": "system", "content": system}, *call["messages"]]}
    request = request_in(call)
    surface = surface_of(call, request["model"], None)
    if api == "responses":  # LiteLLM cannot count its items
        surface = surface._replace(count_tokens=None)
    native = Call(options, native=api)
    # Counting the tokens of a long history would stall every other stream.
    sent, native.request_diagnostics = await asyncio.to_thread(
        prepare_native, api, options, request, surface, observer_for(request["model"])
    )
    _internals.leave_call(logging_obj, native)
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
