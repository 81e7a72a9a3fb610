"""The core's options with the adapter's own, and where a request carries them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from reasoning_middleware.adapter import (
    DEFAULTS,
    OPTION_NAMES,
    RECORDING_OPTIONS,
    Json,
    Options,
    SettingError,
    bad_value,
    built_in_names,
    refuse_unknown,
    switch,
)

KEY = "reasoning_middleware"
DIAGNOSTICS = "reasoning_diagnostics"  # Anthropic's message has a `diagnostics` of its own
_ADAPTER_OPTIONS = ("reroute", "allow_request_options")
_OPERATORS_OWN = ("on_diagnostic", *RECORDING_OPTIONS)
"""They change no reply, and no client may set them."""
_REQUEST_OPTIONS = (*(name for name in OPTION_NAMES if name not in _OPERATORS_OWN), "reroute")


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
        written = sorted(item for item in given.items() if item[0] not in _OPERATORS_OWN)
        digest = sha256(f"{self.digest}{written!a}".encode()).hexdigest()[:12] if written else self.digest
        return Settings(options, reroute, allowed, digest)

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


def request_options(kwargs: Json) -> Any:
    """Where the caller's metadata lands depends on the endpoint."""
    for name in ("litellm_metadata", "metadata"):
        for found in (value_at(kwargs, name, "requester_metadata", KEY), value_at(kwargs, name, KEY)):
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
        kwargs
        if value_at(kwargs, "metadata", KEY) is None
        else {**kwargs, "metadata": without(kwargs["metadata"]) or None}
    )


def value_at(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _check_allowed(names: Any) -> tuple[str, ...]:
    if not isinstance(names, (list, tuple)):
        raise bad_value("allow_request_options", names, "a list of option names")
    refuse_unknown(names, _REQUEST_OPTIONS, "name in allow_request_options")
    return tuple(names)
