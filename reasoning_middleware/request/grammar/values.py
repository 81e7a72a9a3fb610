"""Grammar rules for the values that a JSON schema allows, in each way that a dialect writes them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping

from ...dialects.render import escaped_key, fill, render_literal, render_raw, type_label
from ...dialects.sections import Calls, written
from ...schema import TYPES, Node, alternatives, leading_items_of, listed, properties_of
from .gbnf import Rules, choice, literal, none_of, sequence

_DIGITS = '("0" | [1-9] [0-9]{0,15})'
_FRACTION = '("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,2})?'
_JSON_CHARACTER = r'[^"\\\x00-\x1F\x7F] | "\\" (["\\bfnrt] | "u00" [0-9a-fA-F]{2})'
_MOST_LISTED_INTEGERS = 256
_DEEPEST_ESTIMATE = 32
_ANY: Node = {}


class NoGrammar(Exception):
    """The message says why."""


def _count(node: Node, keyword: str) -> int | None:
    value = node.get(keyword)
    return value if type(value) is int and value >= 0 else None


def _bounds(node: Node, noun: str) -> tuple[int, int | None]:
    least, most = _count(node, f"min{noun}") or 0, _count(node, f"max{noun}")
    return least, None if most is None else max(least, most)


def _item_schema(node: Node) -> object:
    return None if leading_items_of(node) else node.get("items")


class Values:
    """Rules for one tool's schema. What cannot be expressed is left open."""

    def __init__(self, rules: Rules, calls: Calls, value_markers: list[str], root: object) -> None:
        self._rules = rules
        self._calls = calls
        self._markers = value_markers
        self._root = root
        self._named: dict[tuple[str, bool], str] = {}

    def arguments(self) -> str:
        objects = [node for node in self._kinds(self._root) if node["type"] == "object"]
        return choice(map(self._arguments, objects or [_ANY]))

    def _arguments(self, node: Node) -> str:
        if self._calls.body in ("tags", "xml"):
            return self._members(node, self._tag, "")
        if self._calls.body == "python":
            return self._members(node, self._keyword, '", "')
        return self._object(node, is_open=not node.get("properties") and bool(node.get("additionalProperties")))

    def _keyword(self, key: str, schema: object) -> str:
        return sequence(literal(f"{_key(key)}="), self._value(schema))

    def _kinds(self, schema: object) -> list[Node]:
        """The schema's alternatives, with one for each type in place of one that allows any."""
        found = alternatives(schema, self._root)
        return [{**node, "type": name} for node in found for name in ([node["type"]] if node["type"] else TYPES)]

    def _value(self, schema: object, raw: bool = False) -> str:
        schema = schema if isinstance(schema, Mapping) and schema else _ANY
        key = repr(schema), raw
        if key not in self._named:  # named first, so that a schema can refer to itself
            self._named[key] = name = self._rules.reserve("value")
            self._rules.define(name, choice(map(self._raw if raw else self._typed, self._kinds(schema))))
        return self._named[key]

    def _typed(self, node: Node) -> str:
        quote = self._calls.quote
        if values := node.get("enum"):
            texts = (render_literal(each, quote) if quote else json.dumps(each, ensure_ascii=False) for each in values)
            return choice(map(literal, texts))
        if node["type"] == "string":
            if quote:
                return sequence(literal(quote), self._text(node, [quote]), literal(quote))
            return sequence(literal('"'), self._rules.repeat(_JSON_CHARACTER, *_bounds(node, "Length")), literal('"'))
        if node["type"] == "array":
            item, (least, most) = self._value(_item_schema(node)), _bounds(node, "Items")
            more = self._rules.repeat(sequence(self._comma, item), max(0, least - 1), most and most - 1)
            items = "" if most == 0 else choice([sequence(item, more), *[""] * (least == 0)])
            return sequence('"["', items, '"]"')
        if node["type"] == "object":
            return self._object(
                node, is_open=not node.get("properties") and node.get("additionalProperties") is not False
            )
        return {"boolean": '("true" | "false")', "null": '"null"'}.get(node["type"]) or _number(node)

    @property
    def _comma(self) -> str:
        return '","' if self._calls.quote else '"," " "?'

    def _object(self, node: Node, is_open: bool) -> str:
        quote = self._calls.quote

        def member(key: str, schema: object) -> str:
            name = _key(key) if quote else json.dumps(key, ensure_ascii=False)
            return sequence(literal(f"{name}:"), "" if quote else '" "?', self._value(schema))

        if is_open and not node.get("required"):
            key = "[a-zA-Z_] [a-zA-Z0-9_]{0,63}" if quote else self._typed({"type": "string"})
            pair = self._rules.add("pair", sequence(key, '":" " "?', self._value(node.get("additionalProperties"))))
            return f'"{{" ({pair} ({self._comma} {pair})*)? "}}"'
        return sequence('"{"', self._members(node, member, self._comma), '"}"')

    def _members(self, node: Node, write: Callable[[str, object], str], comma: str) -> str:
        """The members in the schema's order; those that are not required may be left out."""
        required = [key for key in listed(node.get("required")) if isinstance(key, str)]
        declared = properties_of(node)
        rest, firsts = "", [""]
        for key in reversed(list(dict.fromkeys([*declared, *required]))):
            member = self._rules.add("member", write(key, declared.get(key)))
            firsts = [sequence(member, rest), *([] if key in required else firsts)]
            later = f"({sequence(comma, member)}){'' if key in required else '?'}"
            rest = self._rules.add("members", sequence(later, rest))
        return choice(firsts) if comma else rest

    def _tag(self, key: str, schema: object) -> str:
        key = escaped_key(self._calls, key)
        if not re.fullmatch(r"[^<>\"'\s/]([^<>\"\n]{0,126}[^<>\"'\s/])?", key):
            raise NoGrammar(f"this dialect cannot write the argument name {key!r}")
        before, _, after = written(self._calls.argument).partition("{value}")
        if "{type}" not in before:
            return sequence(
                literal(fill(before, key=key)), self._value(schema, raw=True), literal(fill(after, key=key))
            )
        labelled = [
            sequence(literal(fill(before, key=key, type=type_label(self._calls, node["type"]))), self._raw(node))
            for node in self._kinds(schema)
        ]
        return sequence(choice(labelled), literal(fill(after, key=key)))

    def _raw(self, node: Node) -> str:
        """A value between tags: a string as it is, and anything else as JSON or as nested elements."""
        if values := node.get("enum"):
            return choice(literal(render_raw(self._calls, value)) for value in values)
        if node["type"] == "string":
            return self._text(node, self._markers)
        if self._calls.body == "xml" and node["type"] == "object" and node.get("properties"):
            return self._members(node, self._tag, "")
        if self._calls.body == "xml" and node["type"] == "array":
            item = self._tag(self._calls.item_key, _item_schema(node))
            return self._rules.repeat(item, *_bounds(node, "Items"))
        return self._typed(node)

    def _text(self, node: Node, markers: list[str]) -> str:
        least, most = _bounds(node, "Length")
        # Where length counts, each piece must be one character.
        piece = self._rules.text_without(markers) if most is None else none_of(marker[0] for marker in markers)
        return self._rules.repeat(piece, least, most)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key) else json.dumps(key, ensure_ascii=False)


def _number(node: Node) -> str:
    def limit(keyword: str, otherwise: float) -> float:
        value = node.get(keyword)
        return (
            value
            if isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e12
            else otherwise
        )

    lowest = max(limit("minimum", -math.inf), limit("exclusiveMinimum", -math.inf) + 1e-3)
    highest = min(limit("maximum", math.inf), limit("exclusiveMaximum", math.inf) - 1e-3)
    sign = '"-"?' if lowest < 0 else ""
    if node["type"] == "number":
        return sequence(sign, _DIGITS, _FRACTION)
    if highest - lowest < _MOST_LISTED_INTEGERS and (allowed := range(math.ceil(lowest), math.floor(highest) + 1)):
        return choice(literal(str(value)) for value in allowed)
    return "[1-9] [0-9]{0,15}" if lowest > 0 else sequence(sign, _DIGITS)


def longest_json(schema: object, depth: int = 0) -> int:
    """About the most characters that the schema's bounded parts take. An unbounded part counts as a short one."""
    if not isinstance(schema, Mapping) or depth > _DEEPEST_ESTIMATE:
        return 20
    if isinstance(schema.get("properties"), Mapping):
        return sum(len(key) + 6 + longest_json(member, depth + 1) for key, member in schema["properties"].items())
    if "items" in schema:
        return (_count(schema, "maxItems") or 1) * (2 + longest_json(schema["items"], depth + 1))
    return _count(schema, "maxLength") or max((len(str(value)) for value in listed(schema.get("enum"))), default=20)
