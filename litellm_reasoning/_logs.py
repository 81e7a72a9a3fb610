"""A turn's summary and diagnostics in LiteLLM's log records. The diagnostics of a whole reply are in it already."""

from __future__ import annotations

from typing import Any

from litellm.types.utils import ModelResponse

from reasoning_middleware.adapter import Json, dict_at, field_of, listed

from . import _internals
from ._excerpts import blanked
from ._internals import records
from ._settings import DIAGNOSTICS, KEY


def add_diagnostics(reply: Any, diagnostics: list[Json]) -> None:
    """Messages and Responses have no choices, so the diagnostics go at the top level."""
    if isinstance(reply, dict):
        reply[DIAGNOSTICS] = diagnostics
    else:
        setattr(reply, DIAGNOSTICS, diagnostics)


def log_summary(logging_obj: Any) -> None:
    if (call := _internals.find_call(logging_obj)) and call.exchange:
        logging_obj.model_call_details[KEY] = call.exchange.summary._asdict()


def show_summary(details: Json) -> None:
    """Each key of this metadata becomes an attribute of OpenTelemetry's span."""
    if KEY in details:
        dict_at(dict_at(details, "standard_logging_object"), "metadata")[KEY] = details[KEY]


def log_diagnostics_of_stream(kwargs: Json) -> None:
    if kwargs.get("stream"):
        records.amend_logged_stream(kwargs["litellm_logging_obj"], _add_diagnostics)


def _add_diagnostics(logging_obj: Any, reply: Any) -> None:
    log_summary(logging_obj)
    call = _internals.find_call(logging_obj)
    if call is None or not call.diagnostics:
        return
    if not isinstance(reply, ModelResponse):
        add_diagnostics(reply, call.diagnostics)
    elif reply.choices:  # LiteLLM logs a stream as one choice, however many it had
        reply.choices[0]["diagnostics"] = call.diagnostics


def redact_excerpts(details: Json, reply: Any) -> None:
    """Where text is kept out of logs, LiteLLM redacts only the fields that it knows. These are its own copies."""
    streamed = (details.get(f"{prefix}complete_streaming_response") for prefix in ("", "async_"))
    replies = (reply, dict_at(details, "standard_logging_object").get("response"), *streamed)
    lists = [
        found for each in replies if each is not None for found in _diagnostics_in(each) if isinstance(found, list)
    ]
    if lists and _internals.is_supported() and records.keeps_text_out_of_logs(details):
        for found in lists:
            found[:] = blanked(found)


def _diagnostics_in(reply: Any) -> list[Any]:
    of_choices = (field_of(choice, "diagnostics") for choice in listed(field_of(reply, "choices")))
    return [field_of(reply, DIAGNOSTICS), *of_choices]
