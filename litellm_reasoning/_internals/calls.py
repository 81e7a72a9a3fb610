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
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import litellm
from litellm.caching.caching import Cache
from litellm.types.utils import LlmProviders

from reasoning_middleware.adapter import Json, NativeApi, listed, warn_once

from .._answers import has_answer
from .._settings import KEY
from . import streams

if TYPE_CHECKING:
    from .._call import Call

Completion = Callable[..., Any]

_CALLS, _BODY = f"_{KEY}_calls", f"_{KEY}_body"
_UPGRADE = "Upgrade reasoning-middleware."

# One logging object serves all of a proxy request's retries and fallbacks, and they may run side by side.
_own_call: ContextVar[int] = ContextVar(KEY, default=0)


def leave_call(logging_obj: Any, call: Call) -> None:
    vars(logging_obj).setdefault(_CALLS, {})[id(call)] = call
    _own_call.set(id(call))


def find_call(logging_obj: Any) -> Call | None:
    calls: dict[int, Call] = getattr(logging_obj, _CALLS, {})
    return calls.get(_own_call.get()) or next(reversed(calls.values()), None)


@cache
def install() -> bool:
    """Wrap LiteLLM, once. False if a part of it is not built as expected; a warning then says what is lost."""
    wrapped = [streams.are_as_expected(), _wrap_cache(), _wrap_cache_writes(), can_intercept()]
    if can_intercept():
        _wrap_completion()
    return all(wrapped)


@cache
def can_intercept() -> bool:
    code = getattr(inspect.unwrap(litellm.main.acompletion), "__code__", None)
    if code and "completion" in code.co_names and hasattr(litellm.main, "completion"):
        return True
    warn_once(
        "This LiteLLM's acompletion is not built as expected. No follow-up requests are sent, and streams are "
        f"normalized only on the proxy's /v1/chat/completions. {_UPGRADE}"
    )
    return False


def _wrap_completion() -> None:
    stock = litellm.main.completion

    @wraps(stock)
    def completion(*args: Any, **kwargs: Any) -> Any:
        call = find_call(kwargs.get("litellm_logging_obj"))
        if call is None or args or not call.is_chat:
            return stock(*args, **kwargs)
        return call.run(stock, kwargs) if kwargs.get("acompletion") else call.run_sync(kwargs)  # `num_retries`

    litellm.main.completion = completion


def client(run: Callable[[Completion, Json], Any]) -> Completion | None:
    """A sync `completion` with LiteLLM's logging and cache around `run`, which gets the bare function to send with."""
    decorate = getattr(litellm.utils, "client", None)
    if decorate is None:
        warn_once(f"This LiteLLM has no utils.client. Sync calls get no follow-ups, and log the raw text. {_UPGRADE}")
        return None

    def completion(**kwargs: Any) -> Any:  # LiteLLM takes the call type from this name
        _keep_upstream_body(kwargs["litellm_logging_obj"])
        return run(inspect.unwrap(litellm.main.completion), kwargs)

    decorated: Completion = decorate(completion)
    return decorated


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
    _keep_upstream_body(logging_obj)
    return logging_obj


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
    try:
        configs = litellm.utils.ProviderConfigManager
        if api == "responses":
            return configs.get_provider_responses_api_config(provider, model, api_base) is not None
        known = next((each for each in LlmProviders if each.value == provider), None)
        return known is not None and configs.get_provider_anthropic_messages_config(model, known) is not None
    except (AttributeError, TypeError):
        warn_once(f"This LiteLLM does not say which calls it translates. Only the APIs' own vendors count. {_UPGRADE}")
        return str(provider) == ("anthropic" if api == "messages" else "openai")


def _is_in_our_namespace(kwargs: Json) -> bool:
    return KEY in str(kwargs.get("cache"))


def _wrap_cache_writes() -> bool:
    """A turn with no answer would be served again to each retry. Every endpoint stores through these two."""
    try:
        add: Callable[..., Any] = Cache.add_cache
        async_add: Callable[..., Any] = Cache.async_add_cache
    except AttributeError:
        warn_once(f"This LiteLLM's cache is not built as expected. It stores turns with no answer too. {_UPGRADE}")
        return False

    @wraps(add)
    def add_cache(self: Any, result: Any, *args: Any, **kwargs: Any) -> None:
        if not _is_in_our_namespace(kwargs) or has_answer(result):
            add(self, result, *args, **kwargs)

    @wraps(async_add)
    async def async_add_cache(self: Any, result: Any, *args: Any, **kwargs: Any) -> None:
        if not _is_in_our_namespace(kwargs) or has_answer(result):
            await async_add(self, result, *args, **kwargs)

    for method in (add_cache, async_add_cache):
        setattr(Cache, method.__name__, method)
    return True


def _wrap_cache() -> bool:
    try:
        handler_class = import_module("litellm.caching.caching_handler").LLMCachingHandler
        replay = handler_class._convert_cached_stream_response
    except (ImportError, AttributeError):
        warn_once(f"This LiteLLM's cache is not built as expected. Cached streams lack their reasoning. {_UPGRADE}")
        return False

    @wraps(replay)
    def _convert_cached_stream_response(handler: Any, cached_result: Json, *args: Any, **kwargs: Any) -> Any:
        stream = replay(handler, cached_result, *args, **kwargs)
        is_ours = _is_in_our_namespace(getattr(handler, "request_kwargs", {}))
        if is_ours and streams.can_take_over(stream):
            streams.replay_reasoning(stream, cached_result)
        return stream

    handler_class._convert_cached_stream_response = _convert_cached_stream_response
    return True
