"""The tools that a request offers, and what their JSON schemas say about each value.

A schema is the client's input. Whatever in it is missing, malformed or too intricate allows any value.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Final
from urllib.parse import unquote

Node = Mapping[str, Any]
MAPPINGS: Final = (dict, Mapping)
"""For `isinstance`, which is ten times as slow if it has to ask the abstract class."""

TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_TYPE_OF = {bool: "boolean", str: "string", int: "integer", float: "number", Mapping: "object", Iterable: "array"}
# Python's names, which loosely written schemas use.
_LOOSE_TYPES = {
    "bool": "boolean",
    "str": "string",
    "int": "integer",
    "float": "number",
    "dict": "object",
    "list": "array",
}
_COMBINERS = ("$ref", "allOf", "anyOf", "oneOf")
_ALTERING_KEYS = frozenset((*_COMBINERS, "enum", "const", "nullable"))
_MOST_STEPS = 2000
"""Combinations multiply, so a short schema can stand for millions of alternatives."""
# Kimi copies the form of the ids in its history, which clients rewrite. Muse repeats a name as its own namespace.
_DRESSED_NAMES = tuple(map(re.compile, (r"functions_(.+)_\d{1,9}", r"functions(.+?)\d{1,9}", r"([^.]+)\.\1")))


def json_type(value: object) -> str:
    return next((name for kind, name in _TYPE_OF.items() if isinstance(value, kind)), "null")


def listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [] if value is None else [value]


def properties_of(node: Node) -> Node:
    declared = node.get("properties")
    return declared if isinstance(declared, MAPPINGS) else {}


def alternatives(schema: object, root: object) -> list[Node]:
    """The schema as plain alternatives, with no reference or combination left at their top.

    Each has one name as its `type`, or None if it allows any. A `const` has become an `enum`.
    """
    if isinstance(schema, MAPPINGS) and schema.get("type") in TYPES and _ALTERING_KEYS.isdisjoint(schema):
        return [schema]  # most are plain already
    found: list[Node] = []
    # Each entry is an alternative so far, the nodes that are still to be laid over it, and the references followed.
    waiting: list[tuple[Node, list[object], frozenset[str]]] = [({}, [schema], frozenset())]
    for _ in range(_MOST_STEPS):
        if not waiting:
            return found or [{"type": None}]
        so_far, parts, followed = waiting.pop()
        if not parts:
            found += _one_for_each_type(so_far)
            continue
        node, *later = parts
        if not isinstance(node, Mapping):
            waiting.append((so_far, later, followed))
            continue
        later += listed(node.get("allOf"))
        reference = node.get("$ref")
        if isinstance(reference, str) and reference not in followed:
            later.append(resolve(reference, root))
            followed |= {reference}
        if node.get("anyOf") and node.get("oneOf"):
            later.append({"oneOf": node["oneOf"]})
        merged = _merged(so_far, node)
        branches = listed(node.get("anyOf")) or listed(node.get("oneOf")) or [None]
        waiting += [(merged, [branch, *later], followed) for branch in reversed(branches[:_MOST_STEPS])]
    return [{"type": None}]


def _merged(first: Node, second: Node) -> Node:
    """A node for the values that fit both."""
    merged = {**first, **{key: value for key, value in second.items() if key not in _COMBINERS}}
    merged["required"] = [*listed(first.get("required")), *listed(second.get("required"))]
    types, other_types = _declared_types(first), _declared_types(second)
    merged["type"] = [name for name in types if name in other_types] or other_types or types
    members, other_members = properties_of(first), properties_of(second)
    if members and other_members:
        in_both = {key: {"allOf": [members[key], other_members[key]]} for key in members if key in other_members}
        merged["properties"] = {**members, **other_members, **in_both}
    return merged


def _declared_types(node: Node) -> list[str]:
    names = (name.lower() for name in listed(node.get("type")) if isinstance(name, str))
    declared = {_LOOSE_TYPES.get(name, name) for name in names}
    return [name for name in TYPES if name in declared]


def _one_for_each_type(node: Node) -> list[Node]:
    nulls: list[Node] = [{"type": "null"}] if node.get("nullable") is True else []
    if values := [node["const"]] if "const" in node else listed(node.get("enum")):
        by_type: dict[str, list[object]] = {}
        for value in values:
            by_type.setdefault(json_type(value), []).append(value)
        return [*({"type": name, "enum": members} for name, members in by_type.items()), *nulls]
    types = _declared_types(node)
    if not types and "properties" in node:
        types = ["object"]
    elif not types and ("items" in node or "prefixItems" in node):
        types = ["array"]
    return [*({**node, "type": name} for name in types), *nulls] if types else [{**node, "type": None}]


def resolve(reference: str, root: object) -> object:
    """The node that a `$ref` points at within the same schema, or None. Nothing is ever fetched."""
    address, _, fragment = reference.partition("#")
    if address and not (isinstance(root, Mapping) and root.get("$id") == address):
        return None
    pointer = unquote(fragment)
    if pointer and not pointer.startswith("/"):
        return next((node for node in _nodes_in(root) if node.get("$anchor") == pointer), None)
    node = root
    for step in pointer.split("/")[1:]:
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, Mapping) else None
    return node


def _nodes_in(root: object) -> Iterator[Node]:
    waiting = [root]
    for _ in range(_MOST_STEPS):
        node = waiting.pop() if waiting else None
        if isinstance(node, Mapping):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


class Schema:
    """A place in a tool's schema: all that may stand there."""

    def __init__(self, nodes: Iterable[object], root: object) -> None:
        self._nodes = list(nodes)
        self._root = root
        self._members: dict[str | None, Schema] = {}
        self._items: dict[int, Schema] = {}

    @cached_property
    def _alternatives(self) -> list[Node]:
        return [each for node in self._nodes for each in alternatives(node, self._root)]

    @cached_property
    def types(self) -> set[str]:
        """The types that are allowed. Empty if any is."""
        types = {node["type"] for node in self._alternatives}
        return set() if None in types else types

    def allows(self, type_name: str) -> bool:
        return not self.types or type_name in self.types

    @cached_property
    def listed_strings(self) -> set[str]:
        return {value for node in self._of_type("string") for value in node.get("enum", ())}

    @cached_property
    def properties(self) -> dict[str, list[object]]:
        """Each declared key, with its schema in each alternative that declares it."""
        properties: dict[str, list[object]] = {}
        for node in self._of_type("object"):
            for key, member in properties_of(node).items():
                properties.setdefault(key, []).append(member)
        return properties

    @cached_property
    def required(self) -> set[str]:
        """The keys that any alternative requires."""
        return {key for node in self._of_type("object") for key in listed(node.get("required")) if isinstance(key, str)}

    def member(self, key: str) -> Schema:
        declared = key if key in self.properties else None
        if declared not in self._members:
            nodes = self.properties.get(key) or map(_undeclared_member, self._of_type("object"))
            self._members[declared] = Schema(nodes, self._root)
        return self._members[declared]

    def item(self, index: int) -> Schema:
        index = min(index, self._leading_items)
        if index not in self._items:
            self._items[index] = Schema((_item(node, index) for node in self._of_type("array")), self._root)
        return self._items[index]

    @cached_property
    def _leading_items(self) -> int:
        return max((len(leading_items_of(node)) for node in self._of_type("array")), default=0)

    def _of_type(self, type_name: str) -> list[Node]:
        return [node for node in self._alternatives if node["type"] == type_name]


def _undeclared_member(node: Node) -> object:
    # Which pattern a key matches is not known, since a client's patterns are never run.
    patterns = node.get("patternProperties")
    others = node.get("additionalProperties")
    if isinstance(patterns, Mapping) and patterns:
        return {"anyOf": [*patterns.values(), *([] if others is False else [others])]}
    return others


def leading_items_of(node: Node) -> list[object]:
    """The schemas of a tuple's places. Older drafts list them under `items`."""
    items = node.get("items")
    return listed(node.get("prefixItems")) or (items if isinstance(items, list) else [])


def _item(node: Node, index: int) -> object:
    leading = leading_items_of(node)
    return leading[index] if index < len(leading) else node.get("items")


def parameters_by_name(tools: object) -> dict[str, object]:
    """Each function's parameter schema, from tools in the chat, Responses or Anthropic shape."""
    found = {}
    for tool in listed(tools):
        function = tool.get("function", tool) if isinstance(tool, MAPPINGS) else None
        if isinstance(function, MAPPINGS) and isinstance(function.get("name"), str):
            found[function["name"]] = function.get("parameters") or function.get("input_schema")
    return found


class Toolbox:
    def __init__(self, tools: object) -> None:
        self._parameters = parameters_by_name(tools)
        self._schemas: dict[str, Schema] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._parameters

    def __bool__(self) -> bool:
        return bool(self._parameters)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def has_prefix(self, text: str) -> bool:
        return any(name.startswith(text) for name in self._parameters)

    def offers(self, name: str) -> bool:
        """Whether a model that wrote this name meant an offered tool."""
        return self.offered_name(name) in self

    def offered_name(self, name: str) -> str:
        """`name`, without a namespace or a call's number that the model put around an offered one."""
        if name in self:
            return name
        bare = name.removeprefix("functions.")
        undressed = (found[1] for form in _DRESSED_NAMES if (found := form.fullmatch(bare)))
        return next((each for each in map(self.in_offered_case, (bare, *undressed)) if each in self), bare)

    def in_offered_case(self, name: str) -> str:
        """The one offered name that differs from `name` in letter case alone; else `name`."""
        alike = self._by_lower_case.get(name.lower(), [])
        return alike[0] if len(alike) == 1 else name

    @cached_property
    def _by_lower_case(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._parameters:
            names.setdefault(name.lower(), []).append(name)
        return names

    def schema(self, name: str) -> Schema:
        if name not in self._schemas:
            parameters = self._parameters.get(name)
            self._schemas[name] = Schema([parameters], parameters)
        return self._schemas[name]
