"""Whether this LiteLLM has the private names that a chat call needs. If one is missing, the plugin does nothing."""

from __future__ import annotations

import inspect
from contextvars import copy_context
from datetime import datetime
from functools import cache
from operator import attrgetter

import litellm

from reasoning_middleware.adapter import warn_once

_OF_LITELLM = (
    "utils.client",
    "utils.ProviderConfigManager.get_provider_responses_api_config",
    "utils.ProviderConfigManager.get_provider_anthropic_messages_config",
    "Cache.add_cache",
    "Cache.async_add_cache",
    "caching.caching_handler.LLMCachingHandler._convert_cached_stream_response",
    "litellm_core_utils.redact_messages.should_redact_message_logging",
)
_OF_A_STREAM = (
    *("__next__", "__anext__", "aclose", "chunk_creator", "model_response_creator"),
    *("chunks", "completion_stream", "custom_llm_provider", "sent_last_chunk"),
    *("_log_stream_failure_and_raise", "_handle_stream_fallback_error", "_surfaced_error"),
    "_propagate_usage_cost_to_hidden_params",
    "logging_obj._get_assembled_streaming_response",
    "logging_obj.attempt_scoped_copy",
    "logging_obj.dispatch_success_handlers",
    "logging_obj.dispatch_failure_handlers",
    "logging_obj.record_partial_usage_for_failure",
    "logging_obj.response_cost_calculator",
)


@cache
def is_supported() -> bool:
    try:
        copy_context().run(_look_up_names)  # a logging object sets context variables
    except Exception as error:
        warn_once(
            f"This LiteLLM is not built as expected ({error}). Every call passes untouched. "
            "Upgrade reasoning-middleware."
        )
        return False
    return True


def _look_up_names() -> None:
    from litellm.litellm_core_utils.litellm_logging import Logging

    if "completion" not in inspect.unwrap(litellm.main.acompletion).__code__.co_names:
        raise LookupError("acompletion does not call completion")
    attrgetter(*_OF_LITELLM)(litellm)
    model = "openai/self-check"
    logging_obj = Logging(model, [], True, "", datetime.now(), "", "")
    attrgetter(*_OF_A_STREAM)(litellm.CustomStreamWrapper(iter(()), model, logging_obj))
