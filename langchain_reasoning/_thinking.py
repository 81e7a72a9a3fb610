"""The option `thinking`, given for one call. Some chat models have a setting of that name, which stays theirs."""

from __future__ import annotations

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import ConfigurableFieldSpec, RunnableConfig, RunnableSerializable
from langchain_core.runnables.configurable import RunnableConfigurableFields
from langchain_core.runnables.utils import AnyConfigurableField

from reasoning_middleware.adapter import DEFAULTS, Json, SettingError, warn_once, without


def _as_option(value: Any) -> str | int | None:
    """None for a provider's own form, such as Anthropic's dict. Raises `SettingError` for a word that is not ours."""
    return DEFAULTS.updated({"thinking": value}).thinking if isinstance(value, (str, int)) else None


def thinking_in_arguments(kwargs: Json, model: BaseChatModel) -> str | int | None:
    try:
        return _as_option(kwargs.get("thinking"))
    except SettingError:
        if "thinking" in type(model).model_fields:
            return None
        raise


def thinking_in_config(config: RunnableConfig) -> str | int | None:
    """A config is shared by a whole program, in which the key may mean something else. So nothing raises."""
    try:
        return _as_option(config.get("configurable", {}).get("thinking"))
    except SettingError:
        warn_once("The config's `thinking` is not off, on, an effort or a token budget, so with_reasoning ignores it.")
        return None


def without_thinking(config: RunnableConfig) -> RunnableConfig:
    """For `init_chat_model`, which may hand every key of `configurable` to the model's constructor."""
    if thinking_in_config(config) is None:
        return config
    return {**config, "configurable": without(config["configurable"], "thinking")}


class _Setting(RunnableSerializable[None, Any]):
    """Has a real field, so that LangChain reads each kind of configurable field for us."""

    thinking: Any = None

    def invoke(self, input: None, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self.thinking


class ThinkingField:
    """`configurable_fields(thinking=...)`."""

    def __init__(self, spec: AnyConfigurableField) -> None:
        self._setting = RunnableConfigurableFields[None, Any](default=_Setting(), fields={"thinking": spec})

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        return self._setting.config_specs

    def applied(self, model: Any, config: RunnableConfig) -> tuple[Any, RunnableConfig]:
        value = self._setting.invoke(None, config)
        if (option := _as_option(value)) is not None:
            return model, {**config, "configurable": {**config.get("configurable", {}), "thinking": option}}
        return (model if value is None else model.model_copy(update={"thinking": value})), config
