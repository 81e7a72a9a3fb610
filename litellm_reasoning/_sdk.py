"""The SDK's two ways in: one line for the whole process, and one function for a single call."""

from __future__ import annotations

from inspect import signature
from typing import TYPE_CHECKING, Any

import litellm

from reasoning_middleware.adapter import Json, logger, target_of

from . import _sync
from ._deployment import model_of
from ._hook import HookArguments, ReasoningHook, default_hook, registry
from ._internals import is_supported

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PROVIDERS_OWN = ("api_key", "api_base", "base_url", "api_version", "custom_llm_provider")


def install(**options: Unpack[HookArguments]) -> None:
    """Cover every chat, Responses and Messages call of this process, even after `litellm.callbacks` is replaced.

    Takes the options of `ReasoningHook`. A second call replaces the first.
    """
    registry.install(ReasoningHook(**options))


def uninstall() -> None:
    """Undo `install`. A hook that was put into `litellm.callbacks` by hand stays."""
    registry.uninstall()


def completion(model: str, messages: list[Any] | None = None, *args: Any, **kwargs: Any) -> Any:
    """`litellm.completion`, prepared and normalized.

    Options are those of `install` or of the `ReasoningHook` in `litellm.callbacks`, if there is one,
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
            return _complete(call)
        except Exception as error:
            logger.warning("Model %r raised %s; trying the next fallback", call["model"], type(error).__name__)
    return _complete(last)


def _fallback(first: Json, given: Json) -> Json:
    """A key and an address carry over only to the same provider, or to another model on one's own server."""
    model = model_of(given if "model" in given else first)
    is_same_provider = model.partition("/")[0] == model_of(first).partition("/")[0]
    if is_same_provider or (first.get("api_base") and target_of(model).self_hosted):
        return first | given
    return {name: value for name, value in first.items() if name not in _PROVIDERS_OWN} | given


def _complete(kwargs: Json) -> Any:
    hook = registry.hook or default_hook()
    settings = hook._layers.of_call(kwargs)
    return _sync.chat(kwargs, settings, hook._memory) if is_supported() else litellm.main.completion(**kwargs)
