"""The choices of a reply, whole or in chunks, as what a client ends up with."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable

from ..checks import Json
from ..fields import dict_at, without
from ..messages.reasoning import REASONING_FIELDS, is_text_part, reasoning_of
from ..schema import listed


def folded(choices: Iterable[object]) -> list[Json]:
    by_index: dict[object, list[Json]] = defaultdict(list)
    for choice in choices:
        if isinstance(choice, dict):
            by_index[str(choice.get("index") or 0)].append(choice)
    return list(map(_folded, by_index.values()))


def _folded(choices: list[Json]) -> Json:
    messages = [dict_at(choice, "delta") or dict_at(choice, "message") for choice in choices]
    parts = [part for message in messages for part in listed(message.get("content"))]
    rest = (without(message, "role", "content", "tool_calls", *REASONING_FIELDS) for message in messages)
    other = [part for part in parts if not isinstance(part, str) and not is_text_part(part)]
    other += filter(None, ({name: value for name, value in each.items() if value} for each in rest))
    return {
        "reasoning": "".join(map(reasoning_of, messages)),
        "content": "".join(
            part if isinstance(part, str) else part["text"] if is_text_part(part) else "" for part in parts
        ),
        "tool_calls": _calls(messages),
        "finish_reason": next(filter(None, (choice.get("finish_reason") for choice in reversed(choices))), None),
        **({"other": other} if other else {}),
    }


def _calls(messages: list[Json]) -> list[Json]:
    entries: dict[str, list[Json]] = defaultdict(list)
    for message in messages:
        for place, entry in enumerate(listed(message.get("tool_calls"))):
            if isinstance(entry, dict):
                entries[str(place if entry.get("index") is None else entry["index"])].append(entry)
    return [
        {
            "id": next(filter(None, (entry.get("id") for entry in parts)), None),
            "name": "".join(_text(dict_at(entry, "function").get("name")) for entry in parts),
            "arguments": "".join(_text(dict_at(entry, "function").get("arguments")) for entry in parts),
        }
        for parts in entries.values()
    ]


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
