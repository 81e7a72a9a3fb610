"""Which model and server a LiteLLM call is bound for, and whether to send it by the chat API."""

from __future__ import annotations

import os
from contextlib import suppress

import litellm

from reasoning_middleware.adapter import Json, Options, Target, dict_at, needs_responses_api, target_of

from ._settings import Settings

_OPENAI = "https://api.openai.com/v1"


def model_of(kwargs: Json) -> str:
    """As `provider/model`, whichever way the call spells it."""
    model, provider = str(kwargs.get("model")), kwargs.get("custom_llm_provider")
    if not provider and "/" not in model and model in litellm.model_cost:
        with suppress(litellm.exceptions.BadRequestError):
            provider = litellm.get_llm_provider(model)[1]
    return f"{provider}/{model}" if provider and not model.startswith(f"{provider}/") else model


def api_base_of(kwargs: Json, model: str) -> str | None:
    given = kwargs.get("api_base") or kwargs.get("base_url")
    if not given and (name := kwargs.get("litellm_credential_name")):
        stored = (each.credential_values for each in litellm.credential_list if each.credential_name == name)
        given = next(stored, {}).get("api_base")
    if not given and model.startswith("openai/"):
        given = litellm.api_base or os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE") or _OPENAI
    return str(given) if given else None


def model_group_of(kwargs: Json) -> str | None:
    """The Router's `model_name`."""
    groups = (dict_at(kwargs, name).get("model_group") for name in ("litellm_metadata", "metadata"))
    return next((group for group in groups if isinstance(group, str)), None)


def model_named_by_group(kwargs: Json) -> str | None:
    """The Router's `model_name`, if it names a family and the name on our own server does not."""
    group = model_group_of(kwargs)
    if group is None or target_of(group).family is None:
        return None
    model = model_of(kwargs)
    target = target_of(model, None, api_base_of(kwargs, model))
    return group if target.family is None and not target.is_hosted else None


def target_of_call(kwargs: Json, options: Options) -> Target:
    model = model_of(kwargs)
    return target_of(model, options.base_model, api_base_of(kwargs, model), options.server)


def may_reroute(kwargs: Json, settings: Settings) -> bool:
    """Whether a Responses call goes to a self-hosted server, whose chat API the operator lets us use."""
    if not (settings.reroute and settings.options.acts) or _is_set_up_as_native(kwargs):
        return False
    model = model_of(kwargs)
    return target_of(model, settings.options.base_model, api_base_of(kwargs, model)).self_hosted


def should_reroute(kwargs: Json, settings: Settings) -> bool:
    return may_reroute(kwargs, settings) and not needs_responses_api(kwargs)


def _is_set_up_as_native(kwargs: Json) -> bool:
    return (
        kwargs.get("use_chat_completions_api") is False
        or bool(kwargs.get("acompletion"))  # a chat call that LiteLLM sends by the Responses API
        or (kwargs.get("model_info") or {}).get("mode") == "responses"
        or "responses" in str(kwargs.get("model")).split("/")
    )
