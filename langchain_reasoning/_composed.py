"""Finds the chat models inside bindings, retries, fallbacks and pipes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableParallel, RunnableSequence, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable

_PARTS: dict[type, tuple[str, ...]] = {
    RunnableBindingBase: ("bound",),
    RunnableWithFallbacks: ("runnable", "fallbacks"),
    RunnableSequence: ("first", "middle", "last"),
    RunnableParallel: ("steps__",),
}


def replace_models(part: Any, substitute: Callable[[BaseChatModel], BaseChatModel]) -> Any:
    """A copy of `part` around other chat models, or the same object if it has none."""
    if isinstance(part, BaseChatModel):
        return substitute(part)
    if isinstance(part, DynamicRunnable) and replace_models(part.default, substitute) is not part.default:
        raise TypeError(
            "A configurable model cannot be wrapped. Wrap each model first, and then use configurable_alternatives."
        )
    if isinstance(part, dict):
        replaced = {key: replace_models(each, substitute) for key, each in part.items()}
        return part if all(replaced[key] is each for key, each in part.items()) else replaced
    if isinstance(part, (list, tuple)):
        steps = [replace_models(each, substitute) for each in part]
        return part if all(new is old for new, old in zip(steps, part, strict=True)) else steps
    fields = {name: getattr(part, name) for kind, names in _PARTS.items() if isinstance(part, kind) for name in names}
    changed = replace_models(fields, substitute)
    return part if changed is fields else part.model_copy(update=changed)
