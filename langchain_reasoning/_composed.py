"""Finds the chat models inside bindings, retries, fallbacks, pipes and configurable models."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import (
    ConfigurableFieldSpec,
    Runnable,
    RunnableConfig,
    RunnableParallel,
    RunnableSequence,
    RunnableWithFallbacks,
    ensure_config,
)
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import merge_configs
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.runnables.utils import AnyConfigurableField

from ._internals import ChoosesByConfig, is_from_init_chat_model, model_chosen_by
from ._thinking import ThinkingField, without_thinking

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
    if isinstance(part, DynamicRunnable) or is_from_init_chat_model(part):
        return ConfigurableModel(default=part, substitute=substitute) if _may_choose_a_model(part) else part
    if isinstance(part, dict):
        replaced = {key: replace_models(each, substitute) for key, each in part.items()}
        return part if all(replaced[key] is each for key, each in part.items()) else replaced
    if isinstance(part, (list, tuple)):
        steps = [replace_models(each, substitute) for each in part]
        return part if all(new is old for new, old in zip(steps, part, strict=True)) else steps
    fields = {name: getattr(part, name) for kind, names in _PARTS.items() if isinstance(part, kind) for name in names}
    changed = replace_models(fields, substitute)
    return part if changed is fields else part.model_copy(update=changed)


def _may_choose_a_model(part: Any) -> bool:
    if isinstance(part, ConfigurableModel) or not isinstance(part, DynamicRunnable):
        return True
    choices = [part.default, *vars(part).get("alternatives", {}).values()]
    return replace_models(choices, lambda model: model.model_copy()) is not choices


class ConfigurableModel(ChoosesByConfig):
    """Replaces the chat models of a configurable runnable once a call's config has chosen them."""

    default: Any
    substitute: Callable[[BaseChatModel], BaseChatModel]
    thinking_field: ThinkingField | None = None
    bindings: tuple[methodcaller, ...] = ()
    """What is to be called on the chosen model."""

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        return [*self.default.config_specs, *(self.thinking_field.config_specs if self.thinking_field else ())]

    @property
    def OutputType(self) -> Any:
        return Any if self.bindings else self.default.OutputType

    def chosen(self, config: RunnableConfig | None) -> tuple[Runnable[Any, Any], RunnableConfig]:
        model, config = self.default, ensure_config(config)
        if isinstance(model, DynamicRunnable):
            model, config = model.prepare(config)
        elif is_from_init_chat_model(model):
            model = model_chosen_by(model, without_thinking(config))
        if not is_from_init_chat_model(model):
            model = replace_models(model, self.substitute)
        if self.thinking_field:
            model, config = self.thinking_field.applied(model, config)
        for binding in self.bindings:
            model = binding(model)
        return model, config

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self._then(methodcaller("bind_tools", tools, **kwargs))

    def with_structured_output(self, schema: Any, **kwargs: Any) -> Runnable[LanguageModelInput, Any]:
        return self._then(methodcaller("with_structured_output", schema, **kwargs))

    def with_config(self, config: RunnableConfig | None = None, **kwargs: Any) -> ConfigurableModel:
        return self.model_copy(update={"config": merge_configs(self.config, config, cast(RunnableConfig, kwargs))})

    def configurable_fields(self, **kwargs: AnyConfigurableField) -> ConfigurableModel:
        changes: dict[str, Any] = {}
        if spec := kwargs.pop("thinking", None):
            changes["thinking_field"] = ThinkingField(spec)
        if kwargs:
            changes["default"] = self.default.configurable_fields(**kwargs)
        return self.model_copy(update=changes)

    def _then(self, binding: methodcaller) -> ConfigurableModel:
        return self.model_copy(update={"bindings": (*self.bindings, binding)})

    def __getattr__(self, name: str) -> Any:
        """ModelParameters and methods are those of the model that it would choose now."""
        if name.startswith("_") or name in type(self).model_fields:
            raise AttributeError(name)
        try:
            model, _ = self.prepare()
        except (TypeError, ValueError) as error:
            raise AttributeError(f"{name} is not known until a config names the model.") from error
        return getattr(model, name)
