"""Two slips after which the plugin would do less than its user thinks, in silence. Neither is worth an error."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import SequenceMatcher

import litellm

from reasoning_middleware.adapter import DEFAULTS, Json, dict_at, listed, warn_once

from ._deployment import target_of_call
from ._settings import KEY

_OTHER_NAMES = ("litellm_reasoning", "reasoning_hook", "reasoninghook", "reasoning")
_LEAST_LIKENESS = 0.8
_SYNC_CALL_TYPES = ("completion", "responses")
_is_handled: ContextVar[bool] = ContextVar(f"{KEY}_sync", default=False)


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


@contextmanager
def handling_sync_call() -> Iterator[None]:
    token = _is_handled.set(True)
    try:
        yield
    finally:
        _is_handled.reset(token)


def is_missed_sync_call(details: Json) -> bool:
    """`details` are those of LiteLLM's logging object. A closed model's reply has nothing to lose."""
    params = dict_at(details, "litellm_params")
    if details.get("call_type") not in _SYNC_CALL_TYPES or _is_handled.get() or params.get("mock_response"):
        return False
    call = {name: details.get(name) for name in ("model", "custom_llm_provider")}
    return not target_of_call({**call, "api_base": params.get("api_base")}, DEFAULTS).closed
