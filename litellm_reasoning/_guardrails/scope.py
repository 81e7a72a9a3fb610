"""Which requests have text that we may have moved. It is settled before the cache is asked, so a hit counts too."""

from __future__ import annotations

from typing import Any

from litellm.types.utils import CallTypes

from reasoning_middleware.adapter import Json, Options

from .. import _internals
from .._deployment import should_reroute, target_of_call
from .._internals import guardrails
from .._native.request import is_open
from .._settings import KEY, Settings
from .formats import FORMATS, Kind

_MOVED, _STAYS_RAW = f"_{KEY}_moved", f"_{KEY}_stays_raw"


def must_stay_raw(kwargs: Json) -> bool:
    """Whether a guardrail applies to a proxy's request whose fields we cannot show to it.

    The request keeps the answer. A chat call made for another endpoint may show neither that nor the guardrail.
    """
    request = kwargs.get("proxy_server_request")
    if not isinstance(request, dict) or not guardrails.are_configured():
        return False
    can_show = getattr(kwargs.get("litellm_logging_obj"), "call_type", None) in FORMATS and guardrails.can_run()
    if not can_show and guardrails.may_apply(kwargs):
        request[_STAYS_RAW] = True
    return _STAYS_RAW in request


def note_deployment(kwargs: Json, call_type: CallTypes, settings: Settings) -> None:
    """Retries and fallbacks add up, since any of them may give the reply."""
    if guardrails.are_configured() and settings.options.acts and _is_read(kwargs, call_type, settings):
        kinds = moved_kinds(kwargs["litellm_logging_obj"])
        kinds.add("reasoning")
        if not target_of_call(kwargs, settings.options).closed or _asks_for_text_calls(settings.options):
            kinds.update(("call", "arguments"))


def moved_kinds(logging_obj: Any) -> set[Kind]:
    """Live: a fallback in mid-stream may add to it."""
    kinds: set[Kind] = vars(logging_obj).setdefault(_MOVED, set())
    return kinds


def _is_read(kwargs: Json, call_type: CallTypes, settings: Settings) -> bool:
    if call_type is CallTypes.acompletion or should_reroute(kwargs, settings):
        return True
    if call_type is CallTypes.anthropic_messages:
        return not _internals.goes_native("messages", kwargs)
    return is_open(target_of_call(kwargs, settings.options)) or not _internals.goes_native("responses", kwargs)


def _asks_for_text_calls(options: Options) -> bool:
    return options.dialect is not None or options.tool_calls is True or options.prompt_tools is True
