"""Roles, calls and results in the four message shapes: OpenAI, Anthropic, Bedrock and LangChain."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ..checks import Json
from ..schema import MAPPINGS, listed
from .reasoning import BLOCK_FIELDS

NO_ANSWER = "(no answer)"
"""Stands in for a turn in which the model said nothing. Providers refuse an empty one, and some two users in a row."""

SOURCE_KEY = "_source"
"""Under this key an adapter may keep the object that a message or a call was made from. The core never reads it."""

_USUAL_ROLES = ("assistant", "tool", "user", "system")
_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "invalid_tool_call")
_CALL_LISTS = ("tool_calls", "invalid_tool_calls")
_OTHER_OUTPUT = ("audio", "refusal", *BLOCK_FIELDS)
_NOT_A_PAIR: Any = object()


def field_of(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, MAPPINGS) else getattr(message, name, None)


def role_of(message: Any) -> str:
    """`system`, `user`, `assistant` or `tool`. Any other word is passed on."""
    if type(message) is dict and (usual := message.get("role")) in _USUAL_ROLES:
        return str(usual)
    if isinstance(message, str):  # LangChain also takes a bare string, or a role and a text
        return "user"
    role = (
        message[0] if isinstance(message, tuple) and message else field_of(message, "role") or field_of(message, "type")
    )
    role = str(role).lower().removesuffix("messagechunk")
    return _ROLES.get(role, role)


def _blocks(message: Any) -> list[Any]:
    content = field_of(message, "content")
    return content if isinstance(content, list) else []


def _call_id(block: Any) -> Any:
    if isinstance(block, dict) and block.get("type") in _CALL_BLOCKS:
        return block.get("call_id") or block.get("id")
    return field_of(block["toolUse"], "toolUseId") if isinstance(block, dict) and "toolUse" in block else _NOT_A_PAIR


def _result_id(block: Any) -> Any:
    if isinstance(block, dict) and block.get("type") == "tool_result":
        return block.get("tool_use_id")
    return (
        field_of(block["toolResult"], "toolUseId") if isinstance(block, dict) and "toolResult" in block else _NOT_A_PAIR
    )


def _entry_id(call: Any) -> Any:
    return field_of(call, "id")


def call_ids(message: Any) -> list[Any]:
    if role_of(message) != "assistant":
        return []
    # A LangChain message lists its calls and may hold them as blocks too.
    field = message.get if isinstance(message, MAPPINGS) else partial(field_of, message)
    listed_calls = [field_of(call, "id") for calls in filter(None, map(field, _CALL_LISTS)) for call in listed(calls)]
    if field("function_call"):
        listed_calls.append(None)
    return listed_calls or [found for found in map(_call_id, _blocks(message)) if found is not _NOT_A_PAIR]


def has_calls(message: Json) -> bool:
    return (message.get("role") == "assistant" and bool(message.get("tool_calls"))) or bool(call_ids(message))


def result_ids(message: Any) -> list[Any]:
    if role_of(message) == "tool":
        return [field_of(message, "tool_call_id")]
    return [found for found in map(_result_id, _blocks(message)) if found is not _NOT_A_PAIR]


def is_user_message(message: Any) -> bool:
    """A user message that holds no tool result."""
    return role_of(message) == "user" and not result_ids(message)


def loop_start(messages: Sequence[Any], before: int | None = None) -> int:
    """The position after the last user message."""
    end = len(messages) if before is None else before
    return next((at + 1 for at in reversed(range(end)) if is_user_message(messages[at])), 0)


def as_parts(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def is_blank(content: Any) -> bool:
    if isinstance(content, list):
        return all(is_blank(block.get("text", block) if isinstance(block, dict) else block) for block in content)
    return not content or (isinstance(content, str) and content.isspace())


def has_no_answer(message: Json) -> bool:
    return is_blank(message.get("content")) and not any(map(message.get, _OTHER_OUTPUT)) and not has_calls(message)


def is_run_by_provider(call_id: object) -> bool:
    """Such a call has its result in the same message."""
    return str(call_id).startswith("srvtoolu_")


def with_only_calls(message: Any, ids: Counter[Any]) -> Any:
    """A copy that keeps just these calls."""
    changes = {name: _kept(calls, _entry_id, ids) for name in _CALL_LISTS if (calls := field_of(message, name))}
    if blocks := _blocks(message):
        changes["content"] = _kept(blocks, _call_id, ids)
    if field_of(message, "function_call") and not ids[None]:
        changes["function_call"] = []
    extras = field_of(message, "additional_kwargs")
    if isinstance(extras, dict) and extras.get("tool_calls"):
        changes["additional_kwargs"] = _changed(extras, {"tool_calls": _kept(extras["tool_calls"], _entry_id, ids)})
    return _changed(message, changes)


def with_only_results(message: Any, ids: Counter[Any]) -> Any:
    """A copy that keeps just these results, or None if nothing is left of it."""
    blocks = [] if role_of(message) == "tool" else _kept(_blocks(message), _result_id, ids)
    return None if is_blank(blocks) else _changed(message, {"content": blocks})


def _kept(items: list[Any], id_of: Callable[[Any], Any], ids: Counter[Any]) -> list[Any]:
    taken: Counter[Any] = Counter()
    kept = []
    for item in items:
        found = id_of(item)
        if found is _NOT_A_PAIR or taken[found] < ids[found]:
            kept.append(item)
            taken[found] += 1
    return kept


def _changed(message: Any, changes: dict[str, Any]) -> Any:
    if isinstance(message, Mapping):  # providers refuse an empty list of calls
        return {
            key: value
            for key, value in {**message, **changes}.items()
            if value or key not in changes or key == "content"
        }
    changed = copy.copy(message)
    for name, value in changes.items():
        setattr(changed, name, value)
    return changed
