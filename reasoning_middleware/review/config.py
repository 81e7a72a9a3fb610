"""The options for a replay: those that were recorded, or those of a file."""

from __future__ import annotations

from pathlib import Path

from ..checks import Json, SettingError, saved_text
from ..fields import dict_at
from ..options import DEFAULTS, Options
from ..schema import listed

_KEY = "reasoning_middleware"
_PROXYS_SECTIONS = ("model_list", "callback_settings", "litellm_settings", "router_settings", "general_settings")
_ADAPTER_OPTIONS = ("reroute", "allow_request_options")


class Config:
    """A mapping of options is laid over the recorded ones. A LiteLLM proxy's config takes their place."""

    def __init__(self, path: Path | None = None) -> None:
        self._given = _read(path) if path else {}
        self._is_proxys = any(name in self._given for name in _PROXYS_SECTIONS)
        self._checked: dict[str, Options] = {}
        try:
            for name in ("", *(each.get("model_name") for each in self._deployments)):
                self.options_for(str(name), {})
        except SettingError as error:
            raise SettingError(f"{path}: {error}") from None

    @property
    def _deployments(self) -> list[Json]:
        return [each for each in listed(self._given.get("model_list")) if isinstance(each, dict)]

    def options_for(self, deployment: str, recorded: Json) -> Options:
        if (key := repr((deployment, recorded))) not in self._checked:
            options = DEFAULTS
            for layer in self._layers(deployment, recorded):
                options = options.updated(layer, _ADAPTER_OPTIONS)
            self._checked[key] = options
        return self._checked[key]

    def _layers(self, deployment: str, recorded: Json) -> list[Json]:
        if not self._is_proxys:
            return [recorded, self._given]
        own = next(
            (dict_at(each, "model_info") for each in self._deployments if each.get("model_name") == deployment), {}
        )
        # The proxy also takes the base model from outside our section.
        base_model = {"base_model": own.get("base_model") or recorded.get("base_model")}
        return [base_model, dict_at(dict_at(self._given, "callback_settings"), _KEY), dict_at(own, _KEY)]


def _read(path: Path) -> Json:
    import yaml  # only this command pays for the import

    try:
        given = yaml.safe_load(saved_text(path.read_bytes()))
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise SettingError(f"{path} is not YAML or JSON: {error}") from None
    if not isinstance(given, dict):
        raise SettingError(f"{path} must hold a mapping of options, or a LiteLLM proxy's config.")
    return dict_at(given, _KEY) or given
