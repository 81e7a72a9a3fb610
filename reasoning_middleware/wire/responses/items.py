"""The output items of a response, and the tools that its calls name."""

from __future__ import annotations

import json
from uuid import uuid4

from ...checks import Json
from ...fields import dict_at
from ...schema import listed

_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}}


def dicts_in(value: object) -> list[Json]:
    return [each for each in listed(value) if isinstance(each, dict)]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex}"


def text_parts(message: Json) -> list[Json]:
    return [part for part in dicts_in(message.get("content")) if part.get("type") == "output_text"]


def other_parts(message: Json) -> list[Json]:
    """Refusals, for the most part."""
    return [part for part in dicts_in(message.get("content")) if part.get("type") != "output_text"]


def refusal_in(message: Json) -> str:
    return "".join(part.get("refusal") or "" for part in other_parts(message))


def text_of(message: Json) -> str:
    return "".join(part.get("text") or "" for part in text_parts(message))


def notes_on_text(parts: list[Json]) -> Json:
    """What goes with the text of these parts, once they are made into one."""
    notes = {name: [each for part in parts for each in listed(part.get(name))] for name in ("annotations", "logprobs")}
    return {name: found for name, found in notes.items() if found}


def text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def summary_part(text: str) -> Json:
    return {"type": "summary_text", "text": text}


def reasoning_item(item_id: str, text: str) -> Json:
    """Clients show the summary. Servers that are sent the item back want its content."""
    content = [{"type": "reasoning_text", "text": text}]
    return {"type": "reasoning", "id": item_id, "summary": [summary_part(text)], "content": content}


def arguments_in(text: str) -> Json | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def as_chat_call(item: Json, index: int) -> Json:
    """Any item that is neither text nor reasoning. The exchange counts one that is no function's, and passes it on."""
    if item.get("type") != "function_call":
        return {"index": index, "id": item.get("id"), "type": "custom", "custom": {"name": "", "input": ""}}
    function = {"name": item.get("name"), "arguments": item.get("arguments") or ""}
    return {"index": index, "id": item.get("call_id"), "type": "function", "function": function}


class Tools:
    """The request's own tools, by the names that a model may write for them."""

    def __init__(self, tools: object) -> None:
        self._by_name: dict[str, Json] = {}
        members: dict[str, list[Json]] = {}
        for tool in dicts_in(tools):
            if tool.get("type") in ("function", "custom"):
                self._by_name[str(tool.get("name"))] = tool
            for member in dicts_in(tool.get("tools")) if tool.get("type") == "namespace" else ():
                placed = {**member, "namespace": tool.get("name")}
                members.setdefault(str(member.get("name")), []).append(placed)
                for joint in ("__", "."):
                    self._by_name.setdefault(f"{tool.get('name')}{joint}{member.get('name')}", placed)
        for name, alike in members.items():
            if len(alike) == 1:
                self._by_name.setdefault(name, alike[0])

    def for_chat(self) -> list[Json]:
        def parameters(tool: Json) -> Json:
            return _FREE_TEXT if tool.get("type") == "custom" else dict_at(tool, "parameters")

        functions = ({"name": name, "parameters": parameters(tool)} for name, tool in self._by_name.items())
        return [{"type": "function", "function": function} for function in functions]

    def spellings_of(self, names: list[str]) -> list[str]:
        return [*names, *(spelling for spelling, tool in self._by_name.items() if tool.get("name") in names)]

    def takes_free_text(self, name: str) -> bool:
        return self._by_name.get(name, {}).get("type") == "custom"

    def item_of(self, call_id: str, name: str, arguments: str) -> Json:
        tool = self._by_name.get(name, {})
        item = {"call_id": call_id, "name": tool.get("name", name), "status": "completed"}
        if "namespace" in tool:
            item["namespace"] = tool["namespace"]
        values = list((arguments_in(arguments) or {}).values()) if self.takes_free_text(name) else []
        if len(values) == 1 and isinstance(values[0], str):
            return {"type": "custom_tool_call", "id": new_id("ctc"), **item, "input": values[0]}
        return {"type": "function_call", "id": new_id("fc"), **item, "arguments": arguments}
