"""Sync calls, for which LiteLLM has no hook."""

from __future__ import annotations

from inspect import signature
from typing import Any

import litellm

from reasoning_middleware.adapter import Json, logger, target_of

from ._cache import with_cache_namespace
from ._call import Call
from ._deployment import model_of
from ._hook import default_hook, registered_hook
from ._internals import is_supported
from ._setup_warnings import handling_sync_call

_PROVIDERS_OWN = ("api_key", "api_base", "base_url", "api_version", "custom_llm_provider")


def completion(model: str, messages: list[Any] | None = None, *args: Any, **kwargs: Any) -> Any:
    """`litellm.completion`, prepared and normalized.

    Options are those of the `ReasoningHook` in `litellm.callbacks`, if there is one,
    and then `model_info={"reasoning_middleware": {...}}`.
    """
    if args:
        kwargs |= zip(list(signature(litellm.main.completion).parameters)[2:], args, strict=False)
    fallbacks = kwargs.pop("fallbacks", None) or ()
    first = {"model": model, "messages": messages or [], **kwargs}
    *earlier, last = (
        first,
        *(_fallback(first, each if isinstance(each, dict) else {"model": each}) for each in fallbacks),
    )
    for call in earlier:
        try:
            with handling_sync_call():
                return _complete(call)
        except Exception as error:
            logger.warning("Model %r raised %s; trying the next fallback", call["model"], type(error).__name__)
    with handling_sync_call():
        return _complete(last)


def _fallback(first: Json, given: Json) -> Json:
    """A key and an address carry over only to the same provider, or to another model on one's own server."""
    model = model_of(given if "model" in given else first)
    is_same_provider = model.partition("/")[0] == model_of(first).partition("/")[0]
    if is_same_provider or (first.get("api_base") and target_of(model).self_hosted):
        return first | given
    return {name: value for name, value in first.items() if name not in _PROVIDERS_OWN} | given


def _complete(kwargs: Json) -> Any:
    hook = registered_hook() or default_hook()
    settings = hook._layers.of_call(kwargs)
    if not (settings.options.enabled and is_supported()):
        return litellm.main.completion(**kwargs)
    call = Call(settings.options, hook._memory)
    call.check(kwargs)
    return call.run_sync(with_cache_namespace(kwargs, settings))
