"""LangChain's usage and the core's, which is OpenAI's."""

from __future__ import annotations

from langchain_core.messages.ai import UsageMetadata

from reasoning_middleware.adapter import Json, dict_at


def openai_usage(usage: UsageMetadata | None) -> Json | None:
    if not usage:
        return None
    converted: Json = {"prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"]}
    if cached := usage.get("input_token_details", {}).get("cache_read"):
        converted["prompt_tokens_details"] = {"cached_tokens": cached}
    if reasoning := usage.get("output_token_details", {}).get("reasoning"):
        converted["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return converted


def langchain_usage(usage: Json) -> UsageMetadata:
    converted = UsageMetadata(
        input_tokens=usage["prompt_tokens"],
        output_tokens=usage["completion_tokens"],
        total_tokens=usage["total_tokens"],
    )
    if cached := dict_at(usage, "prompt_tokens_details").get("cached_tokens"):
        converted["input_token_details"] = {"cache_read": cached}
    if reasoning := dict_at(usage, "completion_tokens_details").get("reasoning_tokens"):
        converted["output_token_details"] = {"reasoning": reasoning}
    return converted


def attempts_in(usage: Json) -> Json:
    """For `response_metadata`: `usage_metadata` has no place for them."""
    return {"usage_attempts": usage["attempts"]} if "attempts" in usage else {}
