"""The callback that LiteLLM runs around each call to a deployment."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from functools import cache
from typing import TYPE_CHECKING, Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.types.utils import CallTypes

from reasoning_middleware.adapter import (
    Json,
    Memory,
    OptionArguments,
    Reporter,
    SettingError,
    Switch,
    ThinkingOffUnsupported,
    drop_from_stream,
    whole_events,
)

from . import _internals, _sync
from ._cache import with_cache_namespace
from ._call import Call, send_chat
from ._excerpts import without_excerpts
from ._guardrails.scope import must_stay_raw, note_deployment
from ._guardrails.screen import Screen
from ._heartbeat import pulse_for, with_heartbeat
from ._internals import entries, responses
from ._layers import Layers
from ._logs import log_diagnostics_of_stream, log_summary, redact_excerpts, show_summary
from ._metrics import observer_for
from ._native.endpoints import amend_reply, event_with_diagnostics, prepare_messages, prepare_responses
from ._native.request import prepare_if_native
from ._native.responses import send as send_responses
from ._registry import Registry
from ._settings import Settings, without_request_options
from ._setup_warnings import name_rust_gateway, name_stray_sections, warn_of_missed_call

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CALL_TYPES = (CallTypes.acompletion, CallTypes.aresponses, CallTypes.anthropic_messages)
_GEMINI_CALL_TYPES = (CallTypes.agenerate_content, CallTypes.agenerate_content_stream)


class HookArguments(OptionArguments, total=False):
    reroute: Switch
    allow_request_options: Sequence[str]


class ReasoningHook(CustomLogger):
    """Prepares each call for the deployment that gets it, and normalizes the reply.

    Takes the options of `Normalizer`, plus `reroute` and `allow_request_options`. Of several hooks, the first acts.
    """

    def __init__(self, **options: Unpack[HookArguments]) -> None:
        super().__init__()
        self._layers = Layers(dict(options))
        self._layers.check_config(_internals.configured_deployments())
        name_stray_sections(_internals.proxy_config())
        name_rust_gateway()
        self._memory = Memory()
        if _internals.is_supported():
            _internals.install(send_chat)
            responses.wrap(send_responses)
            entries.wrap(_enter)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The proxy looks for this hook on the instance's own class only.
        name = "async_post_call_streaming_iterator_hook"
        setattr(cls, name, getattr(cls, name))

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: CallTypes | None) -> Json | None:
        if not _internals.is_supported():
            return None
        is_first_hook = registry.hook in (self, None)
        if call_type in _GEMINI_CALL_TYPES:
            must_stay_raw(kwargs)  # for the chat call that LiteLLM may make of it
        if call_type not in _CALL_TYPES or not is_first_hook:
            return None
        try:
            settings = self._layers.of_call(kwargs)
            if must_stay_raw(kwargs) and not settings.options.dry_run:
                settings = settings.updated({"enabled": False}, "guardrails")
            kwargs = with_cache_namespace(kwargs, settings)
            log_diagnostics_of_stream(kwargs)
            note_deployment(kwargs, call_type, settings)
            if call_type is CallTypes.acompletion:
                return _leave_chat_call(kwargs, settings, self._memory)
            if "model" not in kwargs:  # passed by position to a function that is not LiteLLM's public one
                return kwargs
            if call_type is CallTypes.aresponses:
                return await prepare_if_native("responses", prepare_responses(kwargs, settings), settings, self._memory)
            return await prepare_if_native("messages", prepare_messages(kwargs, settings), settings, self._memory)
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
        if call_type in (CallTypes.aresponses, CallTypes.anthropic_messages):
            amend_reply(response, logging_obj)
        else:
            log_summary(logging_obj)
        return response

    async def async_post_call_success_hook(self, data: Json, user_api_key_dict: Any, response: Any) -> Any:
        """The proxy runs it after the guardrails, for a whole reply."""
        if registry.hook in (self, None) and (screen := Screen.of(data, user_api_key_dict, streams=False)):
            await screen.reply(response)
        return without_excerpts(response)

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Json
    ) -> AsyncGenerator[Any, None]:
        logging_obj = request_data.get("litellm_logging_obj")
        call = _internals.find_call(logging_obj)
        if call and (call.bridged or call.native):
            response = _with_options_and_diagnostics(response, call, logging_obj)
        is_first_hook = registry.hook in (self, None)
        if is_first_hook and (screen := Screen.of(request_data, user_api_key_dict, streams=True)):
            response = screen.stream(response)
        pulse = pulse_for(logging_obj) if call and call.has_exchange and call.options.acts else None
        if pulse is None or not is_first_hook:
            async for event in response:
                yield without_excerpts(event)
            return
        async with aclosing(with_heartbeat(response, pulse)) as events:
            async for event in events:
                yield without_excerpts(event)

    def logging_hook(self, kwargs: Json, result: Any, call_type: str) -> tuple[Json, Any]:
        show_summary(kwargs)
        redact_excerpts(kwargs, result)
        return kwargs, result

    async def async_logging_hook(self, kwargs: Json, result: Any, call_type: str) -> tuple[Json, Any]:
        show_summary(kwargs)
        redact_excerpts(kwargs, result)
        return kwargs, result


async def _with_options_and_diagnostics(events: Any, call: Call, logging_obj: Any) -> AsyncGenerator[Any, None]:
    """Of a Messages or a Responses stream."""
    if call.owes_drop:
        events = drop_from_stream(whole_events(events), signs_text=call.native == "messages")
    elif call.native and call.diagnostics:
        events = whole_events(events)
    async for event in events:
        diagnostics = (_internals.find_call(logging_obj) or call).diagnostics  # a fallback may have taken over
        yield event_with_diagnostics(event, diagnostics) if diagnostics else event


registry = Registry(ReasoningHook)


def _enter(api: entries.Api, is_async: bool, kwargs: Json) -> Callable[[Callable[..., Any]], Any] | None:
    """What to do with LiteLLM's own function, for a call that has just been made."""
    if not _internals.is_supported() or (not is_async and _is_inside_another_call(api, kwargs)):
        return None
    if (hook := registry.hook) is None:
        # LiteLLM's retry of a call through `litellm_reasoning.completion` is normalized further in.
        if not (registry.was_uninstalled or _internals.find_call(kwargs.get("litellm_logging_obj"))):
            warn_of_missed_call(kwargs)
        return None
    registry.restore()
    if is_async:  # the hook sees only what is passed by name
        return lambda stock: stock(**kwargs)
    if kwargs.get("fallbacks") or kwargs.get("model_list"):  # LiteLLM makes a call of its own for each model
        return None
    try:
        settings = hook._layers.of_call(kwargs)
    except SettingError as error:
        raise _refusal(error, kwargs) from None
    except Exception as error:
        Reporter(str(kwargs["model"])).failure(error)
        return None
    if must_stay_raw(kwargs) and not settings.options.dry_run:
        return None
    if api == "messages":
        return lambda stock: _sync.message(stock, kwargs, settings)
    return lambda _: (_sync.chat if api == "completion" else _sync.respond)(kwargs, settings, hook._memory)


def _is_inside_another_call(api: entries.Api, kwargs: Json) -> bool:
    """LiteLLM sends a chat call by the Responses API, or makes one of a text completion."""
    logging_obj = kwargs.get("litellm_logging_obj")
    call = _internals.find_call(logging_obj)
    is_of_chat_call = (call and not call.native) or _internals.is_quiet(logging_obj)
    return bool(is_of_chat_call if api == "responses" else kwargs.get("text_completion"))


@cache
def default_hook() -> ReasoningHook:
    return ReasoningHook()


def _leave_chat_call(kwargs: Json, settings: Settings, memory: Memory) -> Json:
    """The request is prepared further in, after every other hook. So a follow-up has their changes too."""
    logging_obj = kwargs["litellm_logging_obj"]
    if kwargs.get("fallbacks") or kwargs.get("model_list"):
        return kwargs  # LiteLLM calls us again for each model that it tries
    if litellm.enable_preview_features:  # one of them sends metadata upstream
        kwargs = without_request_options(kwargs)
    positional = {name: getattr(logging_obj, name) for name in ("model", "messages") if name not in kwargs}
    call = Call(settings.options, memory, bridged=logging_obj.call_type != CallTypes.acompletion.value)
    call.check(kwargs | positional)
    call.take_over_from(_internals.find_call(logging_obj))
    _internals.leave_call(logging_obj, call)
    return kwargs


def _refusal(error: ValueError, kwargs: Json) -> Exception:
    """An error that LiteLLM neither retries nor reports as a 500."""
    if "proxy_server_request" in kwargs:
        from fastapi import HTTPException

        return HTTPException(400, str(error))
    vars(error)["status_code"] = 400
    return error
