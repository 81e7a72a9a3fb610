"""A chat model may drop the server's reasoning field. A whole reply then shows it only in its usage."""

from __future__ import annotations

from langchain_core.messages import AIMessage

from ._messages import finish_reason_in

_SPECIAL_TOKENS = 16
"""Room for those that a server counts and does not show."""


def has_unseen_reasoning(message: AIMessage) -> bool:
    """Once the server has taken the reasoning out, a cut answer is no reasoning, though it has no closer either."""
    if not (usage := message.usage_metadata) or finish_reason_in(message.response_metadata) != "length":
        return False
    if usage.get("output_token_details", {}).get("reasoning"):
        return True
    has_calls = bool(message.tool_calls or message.invalid_tool_calls)
    most_tokens = len(message.text.encode(errors="replace")) + _SPECIAL_TOKENS  # none is shorter than a byte
    return not has_calls and usage["output_tokens"] > most_tokens
