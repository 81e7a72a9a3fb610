"""Options in layers: `callback_settings`, the hook's own, the deployment's `model_info`, the request's metadata."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import litellm

from reasoning_middleware.adapter import Json, Options, SettingError, assumptions, warn_once

from ._deployment import model_named_by_group, target_of_call
from ._settings import KEY, Settings, request_options, value_at


@dataclass(frozen=True)
class _Section:
    """A section of the config as a cache key."""

    text: str
    given: Any = field(compare=False)
    where: str = field(compare=False)


class Layers:
    """Remembers the operator's layers once checked, so that no request reads a dialect file again."""

    def __init__(self, own: Json) -> None:
        self._own = own
        self._merged = lru_cache(1024)(self._merge)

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
        for key in ("model", "api_base"):  # the proxy resolves these only after it has loaded us
            if str(call.get(key)).startswith("os.environ/"):
                call[key] = os.getenv(call[key].removeprefix("os.environ/"))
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
        sent_by_client = value_at(kwargs, "proxy_server_request", "body", "model_info", KEY)
        # A proxy with no model_list hands on a model_info that the client wrote.
        forged = sent_by_client is not None and sent_by_client == model_info.get(KEY)
        if forged or KEY in kwargs or value_at(kwargs, "extra_body", KEY) is not None:
            raise SettingError(f"{KEY} belongs under the request's metadata.")
        settings = self._of_deployment(str(kwargs.get("model")), model_info).requested(request_options(kwargs))
        options = _with_base_model(settings.options, kwargs)
        return settings if options is settings.options else replace(settings, options=options)

    def _of_deployment(self, name: str, model_info: Json) -> Settings:
        shared, given = (litellm.callback_settings or {}).get(KEY), model_info.get(KEY)
        return self._merged(
            _Section(repr(shared), shared, f"callback_settings.{KEY}"),
            _Section(repr(given), given, f"model {name!r}: model_info.{KEY}"),
        )

    def _merge(self, shared: _Section, deployment: _Section) -> Settings:
        settings = Settings().updated(shared.given, shared.where).updated(self._own, "ReasoningHook")
        return settings.updated(deployment.given, deployment.where)


def _with_base_model(options: Options, kwargs: Json) -> Options:
    base_model = (
        value_at(kwargs, "model_info", "base_model") or kwargs.get("base_model") or model_named_by_group(kwargs)
    )
    return (
        options._replace(base_model=base_model) if isinstance(base_model, str) and not options.base_model else options
    )
