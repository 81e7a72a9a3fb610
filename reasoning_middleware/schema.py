"""The tools that a request offers, and what their JSON schemas say about each value."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

_JSON_TYPES = {bool: "boolean", str: "string", int: "integer", float: "number", Mapping: "object", Iterable: "array"}
# Python's names, which loosely written schemas use.
_LOOSE_TYPES = {
    "bool": "boolean",
    "str": "string",
    "int": "integer",
    "float": "number",
    "dict": "object",
    "list": "array",
}
# Kimi copies the form of the ids in its history, which clients rewrite. Muse repeats a name as its own namespace.
_DRESSED_NAMES = tuple(map(re.compile, (r"functions_(.+)_\d{1,9}", r"functions(.+?)\d{1,9}", r"([^.]+)\.\1")))


def json_type(value: object) -> str:
    return next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "null")


class Schema:
    """A place in a tool's schema. Whatever is missing or malformed says nothing."""

    def __init__(self, nodes: Iterable[object], root: object) -> None:
        self._nodes = list(nodes)
        self.root = root

    @cached_property
    def _alternatives(self) -> list[Mapping[str, Any]]:
        """The nodes, and all that they refer to or combine."""
        found: dict[int, Mapping[str, Any]] = {}
        waiting = self._nodes[::-1]
        while waiting:
            node = waiting.pop()
            if isinstance(node, Mapping) and id(node) not in found:
                found[id(node)] = node
                waiting.append(resolve(node.get("$ref"), self.root))
                for keyword in ("anyOf", "oneOf", "allOf"):
                    waiting.extend(listed(node.get(keyword)))
        return list(found.values())

    @cached_property
    def types(self) -> set[str]:
        types: set[str] = set()
        for node in self._alternatives:
            if declared := [name for name in listed(node.get("type")) if isinstance(name, str)]:
                types.update(_LOOSE_TYPES.get(name, name) for name in map(str.lower, declared))
            elif "enum" in node or "const" in node:
                types.update(map(json_type, listed(node["enum"]) if "enum" in node else [node["const"]]))
            elif "properties" in node or "items" in node:
                types.add("object" if "properties" in node else "array")
            if node.get("nullable") is True:
                types.add("null")
        return types

    @property
    def listed_values(self) -> list[object]:
        return [value for node in self._alternatives for value in listed(node.get("enum"))]

    @cached_property
    def properties(self) -> dict[str, list[object]]:
        properties: dict[str, list[object]] = {}
        for node in self._alternatives:
            if isinstance(declared := node.get("properties"), Mapping):
                for key, member in declared.items():
                    properties.setdefault(key, []).append(member)
        return properties

    def member(self, key: str) -> Schema:
        nodes = self.properties.get(key) or [node.get("additionalProperties") for node in self._alternatives]
        return Schema(nodes, self.root)

    @cached_property
    def item(self) -> Schema:
        keywords = ("items", "prefixItems")
        return Schema(
            [item for node in self._alternatives for key in keywords for item in listed(node.get(key))], self.root
        )


def listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def resolve(reference: object, root: object) -> object:
    """The node that a local `$ref` points at, or None."""
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    node = root
    for step in reference.split("/")[1:]:
        node = {str(at): item for at, item in enumerate(node)} if isinstance(node, list) else node
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, Mapping) else None
    return node


def parameters_by_name(tools: object) -> dict[str, object]:
    """Each function's parameter schema, from tools in the chat, Responses or Anthropic shape."""
    found = {}
    for tool in listed(tools):
        function = tool.get("function", tool) if isinstance(tool, Mapping) else None
        if isinstance(function, Mapping) and isinstance(function.get("name"), str):
            found[function["name"]] = function.get("parameters") or function.get("input_schema")
    return found


class Toolbox:
    def __init__(self, tools: object) -> None:
        self._parameters = parameters_by_name(tools)

    def __contains__(self, name: str) -> bool:
        return name in self._parameters

    def __bool__(self) -> bool:
        return bool(self._parameters)

    def has_prefix(self, text: str) -> bool:
        return any(name.startswith(text) for name in self._parameters)

    def offered_name(self, name: str) -> str:
        """`name`, without a namespace or a call's number that the model put around an offered one."""
        if name in self:
            return name
        bare = name.removeprefix("functions.")
        forms = (form.fullmatch(bare) for form in _DRESSED_NAMES)
        return bare if bare in self else next((found[1] for found in forms if found and found[1] in self), bare)

    def schema(self, name: str) -> Schema:
        parameters = self._parameters.get(name)
        return Schema([parameters], parameters)
