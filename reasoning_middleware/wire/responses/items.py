"""The items of a request or a response, and the tools that its calls name."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any
from uuid import uuid4

from ...checks import Json
from ...fields import dict_at
from ...messages.roles import SOURCE_KEY
from ...messages.tool_choice import IS_ALIAS
from ...schema import listed

CLIENT_TOOLS = ("function", "custom", "namespace", None)  # Anthropic leaves the type out
CALLS = ("function_call", "custom_tool_call")
MODELS_OWN = ("reasoning", "message", *CALLS)
"""Any other item of a response is taken for a tool that the server runs."""
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}}


def dicts_in(value: object) -> list[Json]:
    return [each for each in listed(value) if isinstance(each, dict)]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex}"


def is_hosted(tool: object) -> bool:
    return isinstance(tool, dict) and tool.get("type") not in CLIENT_TOOLS


def is_reference(item: object) -> bool:
    return isinstance(item, dict) and (item.get("type") == "item_reference" or item.keys() - {"type"} == {"id"})


def text_in(parts: object, key: str = "text") -> str:
    return parts if isinstance(parts, str) else "".join(part.get(key) or "" for part in dicts_in(parts))


def text_of(item: Json) -> str:
    """What the model wrote in it. For a call, that is the arguments."""
    if item.get("type") == "custom_tool_call":
        return json.dumps({"input": item.get("input")}, ensure_ascii=False)
    return item.get("arguments") or text_in(item.get("content")) or text_in(item.get("summary"))


def arguments_in(text: str) -> Json | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


class Tools:
    """The client's own tools, by the names that a model may write for them. To the exchange each is a function."""

    def __init__(self, tools: object) -> None:
        own = [tool for tool in dicts_in(tools) if tool.get("type") in ("function", "custom")]
        spaces = (tool for tool in dicts_in(tools) if tool.get("type") == "namespace")
        members = [
            {**each, "namespace": space.get("name")} for space in spaces for each in dicts_in(space.get("tools"))
        ]
        self._uses = Counter(tool.get("name") for tool in (*own, *members))
        self._by_name = {self._name_of(tool): tool for tool in (*own, *members)}
        for member, joint in ((member, joint) for member in members for joint in ("__", ".")):
            self._by_name.setdefault(f"{member['namespace']}{joint}{member.get('name')}", member)

    def for_chat(self) -> list[Json]:
        def function(name: str, tool: Json) -> Json:
            parameters = _FREE_TEXT if tool.get("type") == "custom" else dict_at(tool, "parameters")
            described = filter(None, (tool.get("description"), dict_at(tool, "format").get("definition")))
            fields = {"name": name, "description": "\n".join(described), "parameters": parameters}
            return {"type": "function", "function": fields, IS_ALIAS: name != self._name_of(tool)}

        return [function(name, tool) for name, tool in self._by_name.items()]

    def spellings_of(self, names: list[str]) -> list[str]:
        return [*names, *(spelling for spelling, tool in self._by_name.items() if tool.get("name") in names)]

    def entry_of(self, item: Json, index: object, arguments: str = "") -> Json:
        """An item as one of `tool_calls`. The exchange passes one that is no function's on unread."""
        if item.get("type") not in CALLS:
            return {"index": f"hosted {index}", "type": "custom", SOURCE_KEY: item}
        function = {"name": self._name_of(item), "arguments": arguments}
        return {"index": index, "id": item.get("call_id"), "type": "function", "function": function, SOURCE_KEY: item}

    def item_of(self, entry: Json, arguments: str) -> Json:
        """A call of the server's keeps its other fields."""
        source, name = dict_at(entry, SOURCE_KEY), entry["function"]["name"]
        tool = source if source and name == self._name_of(source) else self._by_name.get(name, {"name": name})
        is_cut = arguments_in(arguments or "{}") is None or source.get("status") == "incomplete"
        named: Json = {key: tool[key] for key in ("name", "namespace") if key in tool}
        item = {**source, **named, "call_id": entry["id"], "status": "incomplete" if is_cut else "completed"}
        values: list[Any] = list((arguments_in(arguments) or {}).values()) if self.takes_free_text(entry) else []
        if len(values) == 1 and isinstance(values[0], str):
            return {"id": new_id("ctc"), **item, "type": "custom_tool_call", "input": values[0]}
        return {"id": new_id("fc"), **item, "type": "function_call", "arguments": arguments}

    def takes_free_text(self, entry: Json) -> bool:
        if source := dict_at(entry, SOURCE_KEY):
            return source.get("type") == "custom_tool_call"
        return self._by_name.get(entry["function"]["name"], {}).get("type") == "custom"

    def _name_of(self, tool: Json) -> str:
        name = tool.get("name") or ""
        return f"{tool['namespace']}__{name}" if tool.get("namespace") and self._uses[name] > 1 else name
