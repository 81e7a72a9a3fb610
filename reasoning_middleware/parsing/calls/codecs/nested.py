"""Nested elements: an argument's name is its tag, and objects and lists are elements within it."""

from __future__ import annotations

from typing import Any

from ....schema import Schema
from ...scan.source import Reads
from ..cursor import Closers, Cursor, Follower
from ..untyped import typed
from ..values import DEEPEST, Ambiguous, Call, TooDeep, Unreadable, as_object
from .keys import key_of


class NestedElements:
    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        source, syntax = cursor.source, cursor.syntax
        with source.lookahead():
            has_element = (yield from source.take(syntax.argument)) is not None
        return has_element or (not cursor.name_is_doubtful and bool((yield from source.at(syntax.closer_markers))))

    def read(self, cursor: Cursor, name: str) -> Reads[list[Call]]:
        arguments = as_object((yield from _children(cursor, cursor.tools.schema(name), depth=1)))
        closers = yield from cursor.take_closers()
        if closers is Closers.NONE:
            raise Unreadable
        if closers is Closers.SOME:
            cursor.supply_missing()
        yield from cursor.refuse_leftovers(cursor.syntax.value_closers)
        return [Call(name, arguments)]


def _children(cursor: Cursor, schema: Schema, depth: int) -> Reads[list[tuple[str, Any]]]:
    source, syntax = cursor.source, cursor.syntax
    children: list[tuple[str, Any]] = []
    while (yield from source.skip_space()):
        if (yield from source.at(syntax.value_markers)) in syntax.triggers:
            break
        tag = yield from source.take(syntax.argument)
        if not tag:
            break
        if depth > DEEPEST:
            raise TooDeep
        key = key_of(tag, syntax)
        is_item = depth > 1 and _is_item(cursor, key, schema)
        child = schema.item(len(children)) if is_item else schema.member(key)
        value = _leaf("", child) if tag[0].endswith("/>") else (yield from _element(cursor, key, child, depth))
        children.append((key, value))
    return children


def _is_item(cursor: Cursor, key: str, schema: Schema) -> bool:
    return key == cursor.syntax.calls.item_key and key not in schema.properties and schema.types != {"object"}


def _element(cursor: Cursor, key: str, schema: Schema, depth: int) -> Reads[Any]:
    source = cursor.source
    start = source.offset
    children = [] if schema.types == {"string"} else (yield from _children(cursor, schema, depth + 1))
    if not children:
        source.move_to(start)
        return _leaf((yield from _text(cursor, key)), schema)
    if not (yield from _take_closer(cursor, key)):
        raise Unreadable
    if all(_is_item(cursor, name, schema) for name, _ in children):
        return _with_empty_containers([value for _, value in children], schema)
    return as_object(children)


def _take_closer(cursor: Cursor, key: str) -> Reads[bool]:
    closer = yield from cursor.source.take(cursor.syntax.value_close)
    return closer is not None and key_of(closer, cursor.syntax) == key


def _text(cursor: Cursor, key: str) -> Reads[str]:
    """Text up to the element's closer. Text that holds a tag of the dialect's cannot be told from nested elements."""
    source, syntax = cursor.source, cursor.syntax
    start = source.offset
    if not (yield from source.find(syntax.value_markers)):
        raise Unreadable
    end = source.offset
    if not (yield from _take_closer(cursor, key)):
        source.move_to(end)
        yield from _refuse_unless_call_ends(cursor)
    return source.between(start, end)


def _refuse_unless_call_ends(cursor: Cursor) -> Reads[None]:
    """Only the call's own end may stand in for the last closer."""
    source = cursor.source
    with source.lookahead():
        is_over = not source.after_word and (yield from cursor.take_closers()) is Closers.ALL
        if not is_over or (yield from cursor.follower()) not in (Follower.END, Follower.MARKUP):
            raise Ambiguous
    cursor.supply_missing()


def _leaf(text: str, schema: Schema) -> Any:
    if not text.strip() and not schema.allows("string") and schema.types & {"array", "object"}:
        return [] if "array" in schema.types else {}
    return typed(text, schema)


def _with_empty_containers(items: list[Any], schema: Schema) -> list[Any]:
    """An empty element has no type of its own. Where the schema gives none, it has that of all its siblings."""
    kinds = {type(item) for item in items if item != ""}
    if kinds not in ({list}, {dict}):
        return items
    kind = kinds.pop()
    return [kind() if item == "" and not schema.item(index).types else item for index, item in enumerate(items)]
