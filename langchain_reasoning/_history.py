"""LangChain messages as the core's dicts, and back. The caller's messages are never changed."""

from __future__ import annotations

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.messages.utils import count_tokens_approximately

from reasoning_middleware.adapter import SOURCE_KEY, Json, reasoning_text, without

from ._blocks import call_id_of, is_call, is_standard
from ._messages import langchain_call, openai_call, reasoning_fields, with_reasoning_fields

_ROLES = {"human": "user", "HumanMessageChunk": "user", "SystemMessageChunk": "system"}


def to_dicts(messages: Sequence[BaseMessage]) -> list[Json]:
    return [_to_dict(message) for message in messages]


def _to_dict(message: BaseMessage) -> Json:
    entry: Json = {"role": getattr(message, "role", None) or _ROLES.get(message.type, message.type)}
    if isinstance(message, AIMessage):
        entry["role"] = "assistant"
        if calls := [*message.tool_calls, *message.invalid_tool_calls]:
            entry["tool_calls"] = [{**openai_call(call), SOURCE_KEY: call} for call in calls]
        elif legacy := message.additional_kwargs.get("function_call"):
            entry["function_call"] = legacy
    elif isinstance(message, ToolMessage):
        entry.update(role="tool", tool_call_id=message.tool_call_id)
    entry.update(reasoning_fields(message), content=message.content)
    return {**entry, SOURCE_KEY: (message, entry)}


def source_of(entry: Json) -> BaseMessage:
    message: BaseMessage = entry[SOURCE_KEY][0]
    return message


def to_message(entry: Json) -> BaseMessage:
    """The caller's own message if the core left it alone, or else a copy. The core may also have added it."""
    if SOURCE_KEY not in entry or entry["role"] != entry[SOURCE_KEY][1]["role"]:
        return convert_to_messages([{**without(entry, SOURCE_KEY), "content": entry.get("content") or ""}])[0]
    message, original = source_of(entry), entry[SOURCE_KEY][1]
    if len(entry) == len(original) + 1 and all(entry.get(key) is value for key, value in original.items()):
        return message
    content = entry.get("content") or ""
    if isinstance(content, str) and is_standard(message):  # chat models take such a message's content for a list
        content = [{"type": "text", "text": content}] if content else []
    changes: Json = {"content": content, "additional_kwargs": with_reasoning_fields(message, entry)}
    if isinstance(message, ToolMessage):
        changes["tool_call_id"] = entry["tool_call_id"]
    if entry.get("tool_calls") != original.get("tool_calls"):
        calls = [langchain_call(call) for call in entry.get("tool_calls") or []]
        changes["tool_calls"] = [call for call in calls if isinstance(call["args"], dict)]
        changes["invalid_tool_calls"] = [call for call in calls if not isinstance(call["args"], dict)]
        # Chat models fall back on these two copies of the calls.
        changes["additional_kwargs"].pop("tool_calls", None)
        if isinstance(content, list):
            ids = {call["id"] for call in calls}
            changes["content"] = [block for block in content if not is_call(block) or call_id_of(block) in ids]
    return message.model_copy(update=changes)


def count_tokens(entry: Json) -> int:
    """LangChain's estimate, reasoning included. A chat model's own counter may download a tokenizer or call an API."""
    count = count_tokens_approximately([to_message(entry)])
    if reasoning := reasoning_text({**entry, "content": None}):  # what is in the content is counted already
        count += count_tokens_approximately([AIMessage(reasoning)], extra_tokens_per_message=0)
    return count
