"""Where we come between LiteLLM's logging and its request to the provider.

`acompletion` runs hooks, cache and logging around the function `litellm.main.completion`, which it looks up on each
call. `install` wraps that one name. Inside it a request can be sent again without LiteLLM seeing a failure, so a
refusal that we mend cools no deployment down. A call that no hook of ours has seen passes untouched.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from functools import cache, wraps
from importlib import import_module
from typing import Any
from uuid import uuid4

import litellm
from litellm.caching.caching import Cache
from litellm.types.utils import LlmProviders

from reasoning_middleware.adapter import Json, NativeApi, listed

from .._answers import has_answer
from .._settings import KEY
from . import streams

Completion = Callable[..., Any]

_CALLS, _BODY, _QUIET = f"_{KEY}_calls", f"_{KEY}_body", f"_{KEY}_quiet"

# One logging object serves all of a proxy request's retries and fallbacks, and they may run side by side.
_own_call: ContextVar[int] = ContextVar(KEY, default=0)


def leave_call(logging_obj: Any, call: object) -> None:
    vars(logging_obj).setdefault(_CALLS, {})[id(call)] = call
    _own_call.set(id(call))


def find_call(logging_obj: Any) -> Any:
    """What `leave_call` left, or None."""
    calls: dict[int, object] = getattr(logging_obj, _CALLS, {})
    return calls.get(_own_call.get()) or next(reversed(calls.values()), None)


@cache
def install(send: Callable[[Completion, Json], Any]) -> None:
    """From now on `send` gets LiteLLM's function, and the arguments of each call that a hook of ours has seen."""
    stock = litellm.main.completion

    @wraps(stock)
    def completion(*args: Any, **kwargs: Any) -> Any:
        is_ours = not args and find_call(kwargs.get("litellm_logging_obj"))
        return send(stock, kwargs) if is_ours else stock(*args, **kwargs)

    litellm.main.completion = completion
    _wrap_cache_writes()
    _wrap_cache_replay()


def client(run: Callable[[Completion, Json], Any]) -> Completion:
    """A sync `completion` with LiteLLM's logging and cache around `run`, which gets the bare function to send with."""

    def completion(**kwargs: Any) -> Any:  # LiteLLM takes the call type from this name
        _keep_upstream_body(kwargs["litellm_logging_obj"])
        return run(inspect.unwrap(litellm.main.completion), kwargs)

    decorate: Callable[[Completion], Completion] = litellm.utils.client
    return decorate(completion)


def quiet_logging(kwargs: Json) -> Any:
    """The logging object for a follow-up, which tells no callback: its tokens are billed when the exchange ends."""
    from litellm.litellm_core_utils.litellm_logging import Logging

    async def ignore(*_: Any, **__: Any) -> None:
        return None

    arguments = (kwargs["model"], kwargs["messages"], bool(kwargs.get("stream")), "acompletion", datetime.now())
    logging_obj = Logging(*arguments, str(uuid4()), "")
    vars(logging_obj).update(
        dict.fromkeys(("success_handler", "failure_handler"), lambda *_, **__: None),
        **dict.fromkeys(("async_success_handler", "async_failure_handler", "dispatch_failure_handlers"), ignore),
    )
    setattr(logging_obj, _QUIET, True)
    _keep_upstream_body(logging_obj)
    return logging_obj


def is_quiet(logging_obj: Any) -> bool:
    return hasattr(logging_obj, _QUIET)


def upstream_body(logging_obj: Any) -> str | None:
    """The JSON that the server sent, where LiteLLM has kept it."""
    body = getattr(logging_obj, _BODY, None) or getattr(logging_obj, "model_call_details", {}).get("original_response")
    return body if isinstance(body, str) and body.lstrip().startswith("{") else None


def _keep_upstream_body(logging_obj: Any) -> None:
    """A sync call records the body, and then overwrites it with the parsed reply."""
    record = logging_obj.post_call

    def post_call(original_response: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(original_response, str):
            setattr(logging_obj, _BODY, original_response)
        return record(original_response, *args, **kwargs)

    logging_obj.post_call = post_call


def proxy_config() -> Json:
    """That of the proxy that is loading us. Its router does not exist yet."""
    holder = getattr(sys.modules.get("litellm.proxy.proxy_server"), "proxy_config", None)
    return dict(getattr(holder, "config", {}))


def configured_deployments() -> list[Json]:
    return list(proxy_config().get("model_list") or ())


def goes_native(api: NativeApi, kwargs: Json) -> bool:
    """Whether LiteLLM will send this call to the provider's API of that format, and not translate it."""
    if api == "responses" and (kwargs.get("use_chat_completions_api") or "/chat_completions/" in kwargs["model"]):
        return False
    if f"/v1/{api}" in listed((kwargs.get("model_info") or {}).get("supported_endpoints")):
        return True
    api_base = kwargs.get("api_base")
    model, provider, _, _ = litellm.get_llm_provider(kwargs["model"], kwargs.get("custom_llm_provider"), api_base)
    configs = litellm.utils.ProviderConfigManager
    if api == "responses":
        return configs.get_provider_responses_api_config(provider, model, api_base) is not None
    known = next((each for each in LlmProviders if each.value == provider), None)
    return known is not None and configs.get_provider_anthropic_messages_config(model, known) is not None


def _is_in_our_namespace(kwargs: Json) -> bool:
    return KEY in str(kwargs.get("cache"))


def _reply_in(stored: Any) -> Any:
    """LiteLLM 1.115 hands the cache a wrapper."""
    return stored.response if type(stored).__name__ == "SerializedResponse" else stored


def _wrap_cache_writes() -> None:
    """A turn with no answer would be served again to each retry. Every endpoint stores through these two."""
    add: Callable[..., Any] = Cache.add_cache
    async_add: Callable[..., Any] = Cache.async_add_cache

    @wraps(add)
    def add_cache(self: Any, result: Any, *args: Any, **kwargs: Any) -> None:
        if not _is_in_our_namespace(kwargs) or has_answer(_reply_in(result)):
            add(self, result, *args, **kwargs)

    @wraps(async_add)
    async def async_add_cache(self: Any, result: Any, *args: Any, **kwargs: Any) -> None:
        if not _is_in_our_namespace(kwargs) or has_answer(_reply_in(result)):
            await async_add(self, result, *args, **kwargs)

    for method in (add_cache, async_add_cache):
        setattr(Cache, method.__name__, method)


def _wrap_cache_replay() -> None:
    handler_class = import_module("litellm.caching.caching_handler").LLMCachingHandler
    replay = handler_class._convert_cached_stream_response

    @wraps(replay)
    def _convert_cached_stream_response(handler: Any, cached_result: Json, *args: Any, **kwargs: Any) -> Any:
        stream = replay(handler, cached_result, *args, **kwargs)
        is_ours = _is_in_our_namespace(getattr(handler, "request_kwargs", {}))
        if is_ours and isinstance(stream, litellm.CustomStreamWrapper):
            streams.replay_reasoning(stream, cached_result)
        return stream

    handler_class._convert_cached_stream_response = _convert_cached_stream_response
