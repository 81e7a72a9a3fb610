"""Slips after which the plugin would do less than its user thinks, in silence. None is worth an error."""

from __future__ import annotations

import os
from difflib import SequenceMatcher

import litellm

from reasoning_middleware.adapter import DEFAULTS, Json, listed, warn_once

from ._deployment import target_of_call
from ._settings import KEY

_OTHER_NAMES = ("litellm_reasoning", "reasoning_hook", "reasoninghook", "reasoning")
_LEAST_LIKENESS = 0.8
_OFF = ("", "0", "false", "no", "off")


def name_stray_sections(config: Json) -> None:
    """A section of ours under another name or in another place is read by nobody."""
    _name_strays("callback_settings", litellm.callback_settings, "callback_settings")
    _name_strays("", config, "callback_settings")
    for section in ("litellm_settings", "general_settings", "router_settings"):
        _name_strays(section, config.get(section), "callback_settings")
    for deployment in listed(config.get("model_list")):
        model = f"model {deployment.get('model_name')!r}: "
        _name_strays("", deployment, "model_info", model)
        for section in ("model_info", "litellm_params"):
            _name_strays(section, deployment.get(section), "model_info", model)


def _name_strays(place: str, section: object, right_place: str, owner: str = "") -> None:
    for name in section if isinstance(section, dict) else ():
        if (place, name) != (right_place, KEY) and _looks_like_ours(str(name), place):
            found = f"{place}.{name}" if place else name
            warn_once(f"{owner}{found} is not read by the reasoning plugin. Did you mean {right_place}.{KEY}?")


def _looks_like_ours(name: str, place: str) -> bool:
    is_other_name = place == "callback_settings" and name.lower() in _OTHER_NAMES
    return is_other_name or SequenceMatcher(None, name.lower(), KEY).ratio() >= _LEAST_LIKENESS


def warn_of_missed_call(kwargs: Json) -> None:
    """A closed model's reply has nothing to lose."""
    if not (kwargs.get("mock_response") or target_of_call(kwargs, DEFAULTS).closed):
        warn_once(
            "A LiteLLM call was not normalized: litellm.callbacks holds no ReasoningHook. Some frameworks replace "
            "that list. litellm_reasoning.install() covers every call."
        )


def name_rust_gateway() -> None:
    if os.getenv("LITELLM_RUST_FIRST", "").strip().lower() not in _OFF:
        warn_once(
            "LITELLM_RUST_FIRST is set. A request that LiteLLM's Rust gateway answers itself, with the header "
            "x-litellm-gateway: rust, never reaches the reasoning plugin."
        )
