"""The options that are set, for a call that goes to a provider's own Messages or Responses API."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from reasoning_middleware.checks import Json
from reasoning_middleware.models.target import NativeApi
from reasoning_middleware.options import Options
from reasoning_middleware.request.fields import without
from reasoning_middleware.request.shapes import field_of

from . import _internals
from ._attempt import Attempt


async def prepare_if_native(api: NativeApi, kwargs: Json, options: Options) -> Json:
    trims = options.max_history_messages or options.max_history_tokens
    has_work = trims or options.history == "strip" or options.thinking is not None or options.reasoning_output == "drop"
    # A chat call that LiteLLM sends by the Responses API is prepared already.
    is_due = options.enabled and has_work and "model" in kwargs and not kwargs.get("acompletion")
    if not (is_due and _internals.goes_native(api, kwargs)):
        return kwargs
    call = _as_chat(kwargs) if api == "responses" else kwargs
    attempt = Attempt(options, call, native=api)
    prepared = await attempt.aprepare(call)
    attempt.diagnostics += [diagnostic.to_dict() for diagnostic in attempt.exchange.diagnostics]
    _internals.leave_attempt(kwargs["litellm_logging_obj"], attempt)
    return _as_responses(prepared) if api == "responses" else prepared


def _as_chat(kwargs: Json) -> Json:
    call = without(kwargs, "messages")
    if effort := without(kwargs.get("reasoning")).get("effort"):
        call |= {"reasoning_effort": effort, "reasoning": without(kwargs["reasoning"], "effort") or None}
    if _holds_whole_history(kwargs):
        call["messages"] = _as_messages(kwargs["input"])
    return call


def _as_responses(call: Json) -> Json:
    kwargs = without(call, "messages", "reasoning_effort")
    if effort := call.get("reasoning_effort"):
        kwargs["reasoning"] = without(call.get("reasoning")) | (without(effort) or {"effort": effort})
    if "messages" in call:
        contents = (message["content"] for message in call["messages"])
        kwargs["input"] = [item for content in contents if isinstance(content, list) for item in content]
    return kwargs


def _holds_whole_history(kwargs: Json) -> bool:
    """Where the server holds a part of it, a result's call may be out of our sight."""
    items = kwargs.get("input")
    if not isinstance(items, list) or kwargs.get("previous_response_id") or kwargs.get("conversation"):
        return False
    return all(field_of(item, "role") or field_of(item, "type") not in (None, "item_reference") for item in items)


def _as_messages(items: list[Any]) -> list[Json]:
    """Items, each in a message's content. All that the model wrote in one step is one message, and goes as one."""
    messages: list[Json] = []
    for role, run in groupby(items, _role):
        if role == "assistant":
            step = list(run)
            calls = [{"id": call_id} for item in step if (call_id := field_of(item, "call_id"))]
            messages.append({"role": role, "content": step, "tool_calls": calls})
        else:
            messages += [{"role": role, "content": [item], "tool_call_id": field_of(item, "call_id")} for item in run]
    return messages


def _role(item: Any) -> str:
    is_result = field_of(item, "call_id") and str(field_of(item, "type")).endswith("_output")
    return "tool" if is_result else field_of(item, "role") or "assistant"
