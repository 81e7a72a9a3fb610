"""A LiteLLM call's arguments as the core's request, and back."""

from __future__ import annotations

from functools import partial
from typing import Any

import litellm
from litellm.constants import openai_compatible_providers
from pydantic import BaseModel

from reasoning_middleware.adapter import (
    REQUEST_FIELDS,
    Json,
    Memory,
    Surface,
    dict_at,
    estimate_tokens,
    reasoning_of,
    reasoning_text,
    without,
)

from ._deployment import api_base_of, model_group_of, model_of
from ._internals import records


def request_in(kwargs: Json) -> Json:
    request = {name: kwargs[name] for name in REQUEST_FIELDS if name in kwargs and kwargs[name] is not None}
    if isinstance(messages := request.get("messages"), (list, tuple)):
        request["messages"] = [message if type(message) is dict else _plain(message) for message in messages]
    return {**request, "model": model_of(kwargs)}


def with_request(kwargs: Json, request: Json) -> Json:
    """The call's arguments as a new dict: a follow-up or a fallback starts from the old one."""
    # For some providers LiteLLM strips schemas in place, and the core has yet to check the reply against them.
    schemas = {name: _copied(request[name]) for name in ("tools", "response_format") if name in request}
    if "stream_options" in request and kwargs.get("stream_options") is None:
        # The core wants the usage. LiteLLM would hand it to the client, if it saw the field.
        extra_body = {"stream_options": request["stream_options"], **dict_at(request, "extra_body")}
        request = {**without(request, "stream_options"), "extra_body": extra_body}
    return without(kwargs, *REQUEST_FIELDS) | without(request, "model") | schemas


def _copied(value: Any) -> Any:
    if type(value) is dict:
        value = value.copy()
        for key, member in value.items():
            if type(member) is dict or type(member) is list:
                value[key] = _copied(member)
        return value
    return [each if type(each) is str else _copied(each) for each in value] if type(value) is list else value


def surface_of(kwargs: Json, model: str, memory: Memory | None) -> Surface:
    keys = [dict_at(kwargs, name).get("user_api_key") for name in ("litellm_metadata", "metadata")]
    logging_obj = kwargs.get("litellm_logging_obj")
    return Surface(
        owns_call=memory is not None,
        memory=memory,
        api_base=api_base_of(kwargs, model),
        caller=(*keys, kwargs.get("api_key")),
        count_tokens=partial(count_tokens, model),
        # Only for these does `extra_body` reach the server, and `with_request` asks for the usage there.
        takes_usage=model.partition("/")[0] in ("openai", *openai_compatible_providers),
        call_id=str(getattr(logging_obj, "litellm_call_id", None) or ""),  # the proxy's `x-litellm-call-id`
        name=model_group_of(kwargs) or "",
        hides_text=partial(_hides_text, logging_obj),
    )


def _hides_text(logging_obj: Any) -> bool:
    """A client's header can turn LiteLLM's redaction off, but not a recording's."""
    return bool(litellm.turn_off_message_logging) or records.keeps_text_out_of_logs(logging_obj.model_call_details)


def _plain(message: Any) -> Any:
    return message.model_dump(exclude_none=True) if isinstance(message, BaseModel) else message


def count_tokens(model: str, message: Json) -> int:
    """LiteLLM's count, which covers text fields such as `reasoning_content`, plus the reasoning blocks it skips."""
    try:
        count = litellm.token_counter(model, messages=[message], use_default_image_token_count=True)
    except Exception:  # it refuses content parts that it does not know
        return estimate_tokens(message)
    in_blocks = "" if reasoning_of(message) else reasoning_text(message)
    return count + litellm.token_counter(model, text=in_blocks) if in_blocks else count
