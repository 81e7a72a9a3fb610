"""Options in layers: `callback_settings`, the hook's own, the deployment's `model_info`, the request's metadata."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import litellm

from reasoning_middleware.adapter import (
    DEFAULTS,
    OPTION_NAMES,
    Json,
    Options,
    SettingError,
    assumptions,
    bad_value,
    built_in_names,
    refuse_unknown,
    switch,
    warn_once,
)

from ._deployment import model_named_by_group, target_of_call

KEY = "reasoning_middleware"
_ADAPTER_OPTIONS = ("reroute", "allow_request_options")
_REQUEST_OPTIONS = (*(name for name in OPTION_NAMES if name != "on_diagnostic"), "reroute")
_MOST_REMEMBERED = 1024


@dataclass(frozen=True)
class Settings:
    options: Options = DEFAULTS
    reroute: bool = True
    allow_request_options: tuple[str, ...] = ()
    digest: str = ""
    """Equal in every worker that has the same settings."""

    def updated(self, given: Any, where: str) -> Settings:
        """These settings with `given` checked and laid over them. An error starts with `where`."""
        if given is None or given == {}:
            return self
        if not isinstance(given, Mapping):
            raise bad_value(where, given, "a mapping of options")
        try:
            options = self.options.updated(given, _ADAPTER_OPTIONS)
            reroute = switch()("reroute", given.get("reroute", self.reroute))
            allowed = _check_allowed(given.get("allow_request_options", self.allow_request_options))
        except SettingError as error:
            raise SettingError(f"{where}: {error}") from None
        written = sorted(item for item in given.items() if item[0] != "on_diagnostic")
        return Settings(options, reroute, allowed, sha256(f"{self.digest}{written!a}".encode()).hexdigest()[:12])

    def requested(self, given: Any) -> Settings:
        """As `updated`, for what a client sent."""
        where = f"metadata.{KEY}"
        if isinstance(given, str):  # OpenAI's clients type metadata values as strings
            with suppress(ValueError, RecursionError):
                given = json.loads(given)
        if isinstance(given, Mapping):
            for name in given:
                if name not in self.allow_request_options:
                    allowed = ", ".join(self.allow_request_options) or "none"
                    raise SettingError(f"{where}: {name!r:.80} is not in allow_request_options. Allowed: {allowed}.")
            if "dialect" in given and given["dialect"] not in (names := ("auto", *built_in_names())):
                raise bad_value(f"{where}: dialect", given["dialect"], "the name of a built-in dialect", names)
        return self.updated(given, where)


class Layers:
    """Remembers the operator's layers once checked, so that no request reads a dialect file again."""

    def __init__(self, own: Json) -> None:
        self._own = own
        self._checked: dict[str, Settings] = {}

    @property
    def is_enabled(self) -> bool:
        return self._of_deployment("", {}).options.enabled

    def check_config(self, deployments: Iterable[Json]) -> None:
        self._of_deployment("", {})
        for deployment in deployments:
            name = str(deployment.get("model_name"))
            if KEY in (deployment.get("litellm_params") or {}) or KEY in deployment:
                raise SettingError(f"model {name!r}: {KEY} belongs under model_info.")
            self._announce(name, deployment)

    def _announce(self, name: str, deployment: Json) -> None:
        """As a warning, since the proxy shows nothing below that by default."""
        model_info, call = deployment.get("model_info") or {}, dict(deployment.get("litellm_params") or {})
        options = self._of_deployment(name, model_info).options
        for field in ("model", "api_base"):  # the proxy resolves these only after it has loaded us
            if str(call.get(field)).startswith("os.environ/"):
                call[field] = os.getenv(call[field].removeprefix("os.environ/"))
        call |= {"model_info": model_info, "metadata": {"model_group": name}}
        options = _with_base_model(options, call)
        line = (
            "read by each request's name"
            if "*" in str(call.get("model"))
            else assumptions(target_of_call(call, options), options)
        )
        warn_once(f"reasoning-middleware: deployment {name!r} ({call.get('model')!r}): {line}.")

    def of_call(self, kwargs: Json) -> Settings:
        model_info = kwargs.get("model_info") or {}
        sent_by_client = _at(kwargs, "proxy_server_request", "body", "model_info", KEY)
        # A proxy with no model_list hands on a model_info that the client wrote.
        forged = sent_by_client is not None and sent_by_client == model_info.get(KEY)
        if forged or KEY in kwargs or _at(kwargs, "extra_body", KEY) is not None:
            raise SettingError(f"{KEY} belongs under the request's metadata.")
        settings = self._of_deployment(str(kwargs.get("model")), model_info).requested(request_options(kwargs))
        options = _with_base_model(settings.options, kwargs)
        return settings if options is settings.options else replace(settings, options=options)

    def _of_deployment(self, name: str, model_info: Json) -> Settings:
        shared, given = (litellm.callback_settings or {}).get(KEY), model_info.get(KEY)
        key = repr((shared, given))
        if (settings := self._checked.get(key)) is None:
            settings = Settings().updated(shared, f"callback_settings.{KEY}").updated(self._own, "ReasoningHook")
            settings = settings.updated(given, f"model {name!r}: model_info.{KEY}")
            if len(self._checked) >= _MOST_REMEMBERED:
                self._checked.clear()
            self._checked[key] = settings
        return settings


def _with_base_model(options: Options, kwargs: Json) -> Options:
    base_model = _at(kwargs, "model_info", "base_model") or kwargs.get("base_model") or model_named_by_group(kwargs)
    return (
        options._replace(base_model=base_model) if isinstance(base_model, str) and not options.base_model else options
    )


def request_options(kwargs: Json) -> Any:
    """Where the caller's metadata lands depends on the endpoint."""
    for name in ("litellm_metadata", "metadata"):
        for found in (_at(kwargs, name, "requester_metadata", KEY), _at(kwargs, name, KEY)):
            if found is not None:
                return found
    return None


def without_request_options(kwargs: Json) -> Json:
    """For calls whose `metadata` goes upstream."""

    def without(metadata: Json) -> Json:
        kept = {name: value for name, value in metadata.items() if name != KEY}
        if isinstance(inner := kept.get("requester_metadata"), dict):
            kept["requester_metadata"] = without(inner)
        return kept

    return (
        kwargs if _at(kwargs, "metadata", KEY) is None else {**kwargs, "metadata": without(kwargs["metadata"]) or None}
    )


def _at(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _check_allowed(names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple):
        raise bad_value("allow_request_options", names, "a list of option names")
    refuse_unknown(names, _REQUEST_OPTIONS, "name in allow_request_options")
    return tuple(names)
