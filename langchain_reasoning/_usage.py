"""LangChain's usage and the core's, which is OpenAI's."""

from __future__ import annotations

from functools import reduce
from typing import cast

from langchain_core.messages.ai import UsageMetadata, add_usage

from reasoning_middleware.adapter import SOURCE_KEY, Exchange, Json, dict_at


def usage_for_core(usage: UsageMetadata | None) -> Json | None:
    """The core reads only the counts. The details come back with them, whatever their names."""
    if not usage:
        return None
    return {"prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"], SOURCE_KEY: usage}


def total_usage(exchange: Exchange) -> UsageMetadata:
    """Of all attempts, prompts included: LangChain has no other place from which its callbacks would count them."""
    return reduce(add_usage, (_langchain_usage(usage) for _, usage in exchange.usage_by_attempt))


def token_usage(total: UsageMetadata) -> Json:
    """For `llm_output`, where some chat models repeat the usage in OpenAI's words."""
    usage: Json = {"prompt_tokens": total["input_tokens"], "completion_tokens": total["output_tokens"]}
    if cached := total.get("input_token_details", {}).get("cache_read"):
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
    if reasoning := total.get("output_token_details", {}).get("reasoning"):
        usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return {**usage, "total_tokens": total["total_tokens"]}


def usage_attempts(exchange: Exchange) -> Json:
    """For `response_metadata`: `usage_metadata` has no place for them."""
    attempts = exchange.usage.get("attempts")
    return {"usage_attempts": attempts} if attempts else {}


def _langchain_usage(usage: Json) -> UsageMetadata:
    converted = {
        **dict_at(usage, SOURCE_KEY),
        "input_tokens": usage["prompt_tokens"],
        "output_tokens": usage["completion_tokens"],
        "total_tokens": usage["total_tokens"],
    }
    if estimate := dict_at(usage, "completion_tokens_details").get("reasoning_tokens"):
        converted["output_token_details"] = {"reasoning": estimate}
    return cast(UsageMetadata, converted)
