"""`with_reasoning`: wraps the chat models in whatever it is given."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.runnables import Runnable

from reasoning_middleware.adapter import DEFAULTS, Json, OptionArguments

from ._composed import ConfigurableModel, replace_models
from ._model import ReasoningChatModel, wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._internals import FromInitChatModel

Input = TypeVar("Input")
Output = TypeVar("Output")


@overload
def with_reasoning(  # type: ignore[overload-overlap]
    chat_model: BaseChatModel, **options: Unpack[OptionArguments]
) -> ReasoningChatModel: ...
@overload
def with_reasoning(chat_model: FromInitChatModel, **options: Unpack[OptionArguments]) -> ConfigurableModel: ...
@overload
def with_reasoning(
    chat_model: Runnable[Input, Output], **options: Unpack[OptionArguments]
) -> Runnable[Input, Output]: ...
def with_reasoning(chat_model: Runnable[Any, Any], **options: Unpack[OptionArguments]) -> Runnable[Any, Any]:
    """A chat model that prepares each request and normalizes each reply of `chat_model`, which is left as it is.

    A model with tools, retries or fallbacks already bound keeps them, and a configurable one stays so.
    Wrapping a wrapper only updates its options.
    """
    wrapped: Runnable[Any, Any] = wrap_models(chat_model, checked_changes(options))
    return wrapped


def checked_changes(options: Mapping[str, Any]) -> Json:
    """The given options alone, checked, to lay over those that a model may already have."""
    checked = DEFAULTS.updated(options)
    return {name: getattr(checked, name) for name in options}


def wrap_models(runnable: Any, changes: Json) -> Any:
    """`runnable` with each of its chat models wrapped. Raises TypeError if it has none that can be."""
    wrapped = replace_models(runnable, partial(wrap, changes))
    if wrapped is runnable:
        advice = " For a text model, use llm | ReasoningExtractor()." if isinstance(runnable, BaseLLM) else ""
        raise TypeError(f"with_reasoning takes a chat model, bound or not, and found none in {type(runnable)}.{advice}")
    return wrapped if changes.get("enabled", True) else replace_models(runnable, _unwrap)


def _unwrap(model: BaseChatModel) -> BaseChatModel:
    return model.inner if isinstance(model, ReasoningChatModel) else model
