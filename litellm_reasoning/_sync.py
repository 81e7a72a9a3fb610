"""Sync calls, for which LiteLLM has no hook."""

from __future__ import annotations

from typing import Any

from reasoning_middleware.report import logger

from . import _internals
from ._attempt import Attempt
from ._cache import with_cache_namespace
from ._hook import first_hook, handler


def completion(model: str, messages: list[Any] | None = None, **kwargs: Any) -> Any:
    """`litellm.completion`, prepared and normalized.

    Options are those of the `ReasoningHook` in `litellm.callbacks`, if there is one,
    and then `model_info={"reasoning_middleware": {...}}`.
    """
    fallbacks = [each if isinstance(each, dict) else {"model": each} for each in kwargs.pop("fallbacks", None) or ()]
    *earlier, last = ({"model": model, "messages": messages or [], **kwargs, **each} for each in ({}, *fallbacks))
    for call in earlier:
        try:
            return _complete(call)
        except Exception as error:
            logger().warning("Model %r raised %s; trying the next fallback", call["model"], type(error).__name__)
    return _complete(last)


def _complete(kwargs: dict[str, Any]) -> Any:
    settings = first_hook(handler)._layers.of_call(kwargs)
    attempt = Attempt(settings.options, kwargs)
    return _internals.complete(attempt, with_cache_namespace(attempt.prepare(kwargs), settings))
