"""A proxy's client gets diagnostics without the excerpts that may quote text which no guardrail has seen.

LiteLLM may not have logged the reply yet, so what changes is a copy.
"""

from __future__ import annotations

import json
from typing import Any

from litellm.types.utils import ModelResponseStream

from reasoning_middleware.adapter import KINDS_WITHOUT_TEXT, Json, data_of, field_of, listed, updated, without

from ._settings import DIAGNOSTICS

_IN_FRAME = f'"{DIAGNOSTICS}"'.encode()
_PROVIDERS = "provider_specific_fields"


def blanked(diagnostics: list[Any]) -> list[Json]:
    found = (each for each in diagnostics if isinstance(each, dict))
    return [each if each.get("kind") in KINDS_WITHOUT_TEXT else {**each, "excerpt": ""} for each in found]


def without_excerpts(reply: Any) -> Any:
    """Of a reply or an event, in any endpoint's format."""
    if type(reply) is ModelResponseStream and len(reply.choices) == 1 and not _may_have_diagnostics(reply.choices[0]):
        return reply  # nearly every chunk
    if isinstance(reply, bytes):
        if _IN_FRAME not in reply or DIAGNOSTICS not in (data := data_of(reply)):
            return reply
        return b"%sdata: %s\n\n" % (reply.partition(b"data:")[0], json.dumps(without_excerpts(data)).encode())
    if choices := listed(field_of(reply, "choices")):
        shown = [_without_own(_with_cached(choice), "diagnostics") for choice in choices]
        return reply if all(a is b for a, b in zip(shown, choices, strict=True)) else updated(reply, choices=shown)
    if field_of(response := field_of(reply, "response"), DIAGNOSTICS):
        return updated(reply, response=_without_own(response, DIAGNOSTICS))
    return _without_own(reply, DIAGNOSTICS)


def _may_have_diagnostics(choice: Any) -> bool:
    extras = getattr(choice, "__pydantic_extra__", None)
    return extras is None or "diagnostics" in extras or _PROVIDERS in extras or _PROVIDERS in choice.__dict__


def _with_cached(choice: Any) -> Any:
    """On a cache hit, LiteLLM has moved the diagnostics among the provider's fields."""
    fields = _extras(choice).get(_PROVIDERS) or getattr(choice, "__dict__", {}).get(_PROVIDERS)
    if not isinstance(fields, dict) or "diagnostics" not in fields:
        return choice
    return updated(choice, **{"diagnostics": fields["diagnostics"], _PROVIDERS: without(fields, "diagnostics")})


def _extras(holder: Any) -> Json:
    # For each chunk of a stream. A missing attribute of a pydantic model costs far more than this.
    return holder if isinstance(holder, dict) else getattr(holder, "model_extra", None) or {}


def _without_own(holder: Any, name: str) -> Any:
    found = _extras(holder).get(name)
    return updated(holder, **{name: blanked(found)}) if isinstance(found, list) else holder
