"""The callback that LiteLLM runs around each call to a deployment."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.types.utils import CallTypes, ModelResponseStream

from reasoning_middleware import ThinkingOffUnsupported
from reasoning_middleware.checks import Json, SettingError
from reasoning_middleware.report import Reporter

from . import _internals
from ._attempt import Attempt
from ._cache import with_cache_namespace
from ._chunks import Normalizing
from ._endpoints import add_diagnostics, event_with_diagnostics, prepare_messages, prepare_responses
from ._metrics import observer_for
from ._native_reply import drop_from_reply, drop_from_stream, whole_events
from ._native_request import prepare_if_native
from ._settings import Layers, Settings, without_request_options

_CALL_TYPES = (CallTypes.acompletion, CallTypes.aresponses, CallTypes.anthropic_messages)


class ReasoningHook(CustomLogger):
    """Prepares each async call for the deployment that gets it, and normalizes the reply.

    Takes the options of `Normalizer`, plus `reroute` and `allow_request_options`. Of several hooks, the first acts.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._layers = Layers(options)
        self._layers.check_config(_internals.configured_deployments())
        self._streams_are_wrapped = _internals.install()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The proxy looks for this hook on the instance's own class only.
        name = "async_post_call_streaming_iterator_hook"
        setattr(cls, name, getattr(cls, name))

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: CallTypes | None) -> Json | None:
        if call_type not in _CALL_TYPES or first_hook(self) is not self:
            return None
        try:
            settings = self._layers.of_call(kwargs)
            kwargs = with_cache_namespace(kwargs, settings)
            if call_type is CallTypes.acompletion:
                return await _prepare_chat(kwargs, settings)
            if "model" not in kwargs:  # passed by position, where we cannot see it
                return kwargs
            if call_type is CallTypes.aresponses:
                return await prepare_if_native("responses", prepare_responses(kwargs, settings), settings.options)
            return await prepare_if_native("messages", prepare_messages(kwargs, settings), settings.options)
        except (SettingError, ThinkingOffUnsupported) as error:
            raise _refusal(error, kwargs) from None
        except Exception as error:
            model = str(kwargs.get("model"))
            Reporter(model, observer=observer_for(model)).failure(error)
            return None

    async def async_post_call_success_deployment_hook(
        self, request_data: Json, response: Any, call_type: CallTypes | None
    ) -> Any:
        logging_obj = request_data.get("litellm_logging_obj")
        if call_type is CallTypes.acompletion:
            _internals.normalize_reply(response, logging_obj)
        elif call_type in _CALL_TYPES and (attempt := _internals.find_attempt(logging_obj)):
            if attempt.owes_drop:
                drop_from_reply(response)
            if attempt.diagnostics:
                add_diagnostics(response, attempt.diagnostics)
        return response

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Json
    ) -> AsyncGenerator[Any, None]:
        logging_obj = request_data.get("litellm_logging_obj")
        attempt = _internals.find_attempt(logging_obj)
        if attempt and (attempt.bridged or attempt.native):
            if attempt.owes_drop:
                response = drop_from_stream(whole_events(response), signs_text=attempt.native == "messages")
            elif attempt.native and attempt.diagnostics:
                response = whole_events(response)
            async for event in response:
                yield event_with_diagnostics(event, attempt.diagnostics) if attempt.diagnostics else event
        else:
            async for chunk in response if self._streams_are_wrapped else _normalized(response, logging_obj):
                yield chunk


def first_hook(default: ReasoningHook) -> ReasoningHook:
    return next((each for each in litellm.callbacks if isinstance(each, ReasoningHook)), default)


async def _prepare_chat(kwargs: Json, settings: Settings) -> Json:
    logging_obj, options = kwargs["litellm_logging_obj"], settings.options
    if kwargs.get("fallbacks") or kwargs.get("model_list"):
        return kwargs  # LiteLLM calls us again for each model that it tries
    if (earlier := _internals.find_attempt(logging_obj)) and earlier.has_prepared(kwargs):
        return kwargs
    if litellm.enable_preview_features:  # one of them sends metadata upstream
        kwargs = without_request_options(kwargs)
    # Arguments passed by position can be read, but not replaced.
    positional = {name: getattr(logging_obj, name) for name in ("model", "messages") if name not in kwargs}
    if "messages" in positional:
        options = options._replace(history="keep", max_history_messages=None, max_history_tokens=None)
    attempt = Attempt(options, kwargs | positional, bridged=logging_obj.call_type != CallTypes.acompletion.value)
    prepared = await attempt.aprepare(kwargs)
    _internals.leave_attempt(logging_obj, attempt)
    return {name: value for name, value in prepared.items() if name not in positional} if positional else prepared


def _refusal(error: ValueError, kwargs: Json) -> Exception:
    """An error that LiteLLM neither retries nor reports as a 500."""
    if "proxy_server_request" in kwargs:
        from fastapi import HTTPException

        return HTTPException(400, str(error))
    vars(error)["status_code"] = 400
    return error


async def _normalized(chunks: Any, logging_obj: Any) -> AsyncGenerator[Any, None]:
    """A chat stream through the documented hook alone. It works on copies: the cache keeps the raw chunks."""
    rewriter = None
    try:
        async for chunk in chunks:
            if attempt := _internals.claim_attempt(logging_obj):  # again after a fallback
                rewriter = Normalizing(attempt)
            is_chat = isinstance(chunk, ModelResponseStream)
            for each in (rewriter.push(chunk.model_copy(deep=True)) if rewriter and is_chat else None) or [chunk]:
                yield each
    except Exception:
        for each in rewriter.close(failed=True) if rewriter else ():
            yield each
        raise
    for each in rewriter.close(failed=False) if rewriter else ():
        yield each


handler = ReasoningHook()
