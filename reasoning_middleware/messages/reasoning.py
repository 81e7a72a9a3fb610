"""The places in an OpenAI-style message or delta where reasoning and text can be."""

from __future__ import annotations

from typing import Any

from ..checks import Json

REASONING_FIELDS = ("reasoning_content", "reasoning")
BLOCK_FIELDS = ("thinking_blocks", "reasoning_details", "reasoning_items")
ALL_REASONING_FIELDS = (*REASONING_FIELDS, *BLOCK_FIELDS)
_REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_TEXT_KEYS = ("thinking", "reasoning", "text", "reasoningContent", "reasoningText", "reasoning_content")
_SEALS = ("signature", "data", "encrypted_content", "redactedContent")


def reasoning_of(message: Json) -> str:
    """The server's reasoning text. Servers that fill both fields put the same text in each."""
    for field in REASONING_FIELDS:
        if (text := message.get(field)) and isinstance(text, str):
            return text
    return ""


def reasoning_text(message: Json) -> str:
    """The text of a message's reasoning field, or else of its blocks, which hold the same text again."""
    return reasoning_of(message) or text_in(message.get("thinking_blocks") or message.get("reasoning_details"))


def text_in(block: object) -> str:
    """The readable text of a block in any vendor's shape, or of a list of them."""
    if isinstance(block, list):
        return "".join(map(text_in, block))
    if isinstance(block, dict):
        return next((text_in(block[key]) for key in _TEXT_KEYS if key in block), "")
    return block if isinstance(block, str) else ""


def is_text_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text" and isinstance(part.get("text"), str)


def is_reasoning_part(part: object) -> bool:
    return isinstance(part, dict) and (part.get("type") in _REASONING_PARTS or "reasoningContent" in part)


def is_sealed(block: Any) -> bool:
    """Whether a block is signed or encrypted, so that it must be kept byte for byte or dropped whole."""
    if not isinstance(block, dict):
        return False
    is_stored = str(block.get("id")).startswith("rs_")  # OpenAI holds the content, and wants the item back
    return is_stored or any(map(block.get, _SEALS)) or any(map(is_sealed, block.values()))


def without_reasoning_text(message: Json) -> Json:
    """For `reasoning_output: drop`. Blocks that are signed, or whose signature a stream has yet to bring, stay."""
    kept = {key: value for key, value in message.items() if key not in REASONING_FIELDS}
    if isinstance(details := kept.get("reasoning_details"), list):
        kept["reasoning_details"] = [block for block in details if is_sealed(block) or _awaits_seal(block)]
        if not kept["reasoning_details"]:
            del kept["reasoning_details"]
    if isinstance(parts := kept.get("content"), list):
        kept["content"] = [part for part in parts if not is_reasoning_part(part) or is_sealed(part)]
    if isinstance(extras := kept.get("provider_specific_fields"), dict):
        kept["provider_specific_fields"] = without_reasoning_text(extras)
    return kept


def _awaits_seal(block: object) -> bool:
    return isinstance(block, dict) and str(block.get("format")).startswith("anthropic")
