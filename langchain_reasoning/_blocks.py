"""Content blocks: telling their kinds apart, and showing reasoning among them."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.block_translators import PROVIDER_TRANSLATORS, register_translator

from reasoning_middleware.adapter import Json

from ._messages import NORMALIZED, parse_arguments

# Blocks that repeat, in the content, a call that is also in `tool_calls`.
_CALL_TYPES = frozenset(
    (
        "tool_call",
        "tool_call_chunk",
        "invalid_tool_call",
        "tool_use",
        "input_json_delta",
        "function_call",
        "custom_tool_call",
    )
)
_ARGUMENT_KEYS = ("partial_json", "arguments", "args", "input")


def is_call(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in _CALL_TYPES


def call_id_of(block: Any) -> Any:
    return block.get("call_id") or block.get("id")


def with_call(block: Json, call: Mapping[str, Any]) -> Json:
    """A block is the call itself to whoever reads blocks, so it must say what the core made of the call."""
    written = {"call_id" if "call_id" in block else "id": call["id"], "name": call["name"]}
    changed = block | {key: value for key, value in written.items() if key in block}
    arguments = call["args"]
    if block["type"] == "custom_tool_call":  # its input is free text, which the core never changes
        return changed
    if key := _text_key(block):
        return {**changed, key: arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)}
    key = next((key for key in _ARGUMENT_KEYS if isinstance(block.get(key), dict)), None)
    parsed = parse_arguments(arguments) if isinstance(arguments, str) else arguments
    return {**changed, key: parsed} if key and parsed is not None else changed


def continuation_of(block: Json) -> Json | None:
    """A block with no arguments yet, which adding chunks merges into this one."""
    if "index" not in block:
        return None
    if key := _text_key(block):
        return {"type": block["type"], key: "", "index": block["index"]}
    is_anthropics = block["type"] == "tool_use"  # its first block has no text yet
    return {"type": "input_json_delta", "partial_json": "", "index": block["index"]} if is_anthropics else None


def _text_key(block: Json) -> str | None:
    """Where a call's block has its arguments as text."""
    if block["type"] == "tool_call_chunk":
        return "args"
    return next((key for key in _ARGUMENT_KEYS if isinstance(block.get(key), str)), None)


def is_standard(message: BaseMessage) -> bool:
    """Whether the content is already LangChain's standard blocks, which `content_blocks` returns as they are."""
    return isinstance(message.content, list) and message.response_metadata.get("output_version") == "v1"


def as_standard(message: AIMessageChunk) -> AIMessageChunk:
    metadata = {**message.response_metadata, "output_version": "v1"}
    return message.model_copy(update={"content": message.content_blocks, "response_metadata": metadata})


def reasoning_block(text: str) -> Json:
    return {"type": "reasoning", "reasoning": text}


def blocks_of(message: BaseMessage) -> list[Json]:
    """List content as dicts, less the block that only repeats the message's reasoning field."""
    field = message.additional_kwargs.get("reasoning_content") if is_standard(message) else None
    blocks = ({"type": "text", "text": block} if isinstance(block, str) else block for block in message.content)
    return [block for block in blocks if not field or block.get("reasoning") != field or block.get("extras")]


def reasoning_in(message: BaseMessage) -> str:
    if isinstance(message.content, str):
        return str(message.additional_kwargs.get("reasoning_content") or "")
    return "".join(block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning")


def show_reasoning_in_content_blocks() -> None:
    """Have every provider's translator show the `reasoning_content` of a message that we normalized, and of no other.

    The alternative, relabelling `model_provider`, breaks whatever compares that label with the model's own.
    """
    for provider, translator in list(PROVIDER_TRANSLATORS.items()):
        whole, chunk = translator["translate_content"], translator["translate_content_chunk"]
        register_translator(provider, partial(_translated, whole), partial(_translated, chunk))


def _translated(translate: Callable[[AIMessage], list[Any]], message: AIMessage) -> list[Any]:
    if NORMALIZED not in message.response_metadata:
        return translate(message)
    if not message.response_metadata[NORMALIZED]:  # a chunk in mid-stream, whose calls have their blocks
        return _with_reasoning_first(translate(message), message)
    blocks = _with_reasoning_first(_with_invalid_calls_as_such(translate, message), message)
    # Some translators show only the calls that have a block of the provider's, which those read from text lack.
    shown = {block.get("id") for block in blocks if is_call(block)}
    return blocks + [dict(call) for call in message.tool_calls if call["id"] not in shown]


def _with_invalid_calls_as_such(translate: Callable[[AIMessage], list[Any]], message: AIMessage) -> list[Any]:
    """A translator may show an invalid call's block as a valid call, even with another call's arguments."""
    is_unfinished = isinstance(message, AIMessageChunk) and not message.chunk_position
    if not message.invalid_tool_calls or isinstance(message.content, str) or is_unfinished:
        return translate(message)
    ids = {call["id"] for call in message.invalid_tool_calls} - {call["id"] for call in message.tool_calls}
    content = [block for block in message.content if not (is_call(block) and call_id_of(block) in ids)]
    blocks = translate(message.model_copy(update={"content": content}))
    ids -= {block.get("id") for block in blocks}
    return blocks + [dict(call) for call in message.invalid_tool_calls if call["id"] in ids]


def _with_reasoning_first(blocks: list[Any], message: AIMessage) -> list[Any]:
    text = message.additional_kwargs.get("reasoning_content")
    if text and isinstance(text, str) and not any(block.get("type") == "reasoning" for block in blocks):
        return [reasoning_block(text), *(block for block in blocks if block != {"type": "text", "text": ""})]
    return blocks
