"""Nested elements: an argument's name is its tag, and objects and lists are elements within it."""

from __future__ import annotations

from typing import Any

from ....schema import Schema
from ...scan.source import Reads
from ..values import DEEPEST, Conflicting, TooDeep, Unreadable, as_object
from .coerce import typed
from .cursor import Cursor, Follower
from .tags import key_of


def read_elements(cursor: Cursor, schema: Schema) -> Reads[dict[str, Any]]:
    """Read a call's arguments and its closers."""
    arguments = _as_members((yield from _children(cursor, schema, 1)))
    found, complete = yield from cursor.take_closers()
    if not found:
        raise Unreadable
    if not complete:
        cursor.repair()
    return arguments


def _children(cursor: Cursor, schema: Schema, depth: int) -> Reads[list[tuple[str, Any]]]:
    source = cursor.source
    children: list[tuple[str, Any]] = []
    while (yield from source.skip_space()) and (tag := (yield from source.take(cursor.syntax.argument))):
        if depth > DEEPEST:
            raise TooDeep
        key = key_of(tag)
        is_item = depth > 1 and key == cursor.syntax.calls.item_key and key not in schema.properties
        child_schema = schema.item(len(children)) if is_item else schema.member(key)
        if tag[0].endswith("/>"):
            children.append((key, _leaf("", child_schema)))
        else:
            children.append((key, (yield from _element(cursor, key, child_schema, depth))))
    return children


def _element(cursor: Cursor, key: str, schema: Schema, depth: int) -> Reads[Any]:
    source = cursor.source
    start = source.offset
    children = [] if schema.types == {"string"} else (yield from _children(cursor, schema, depth + 1))
    if not children:
        source.rewind(start)
        return _leaf((yield from _text(cursor, key)), schema)
    closer = yield from source.take(cursor.syntax.value_close)
    if not closer or key_of(closer) != key:
        raise Unreadable
    item_key = cursor.syntax.calls.item_key
    if item_key not in schema.properties and all(name == item_key for name, _ in children):
        return [value for _, value in children]
    return _as_members(children)


def _text(cursor: Cursor, key: str) -> Reads[str]:
    source, syntax = cursor.source, cursor.syntax
    start = source.offset
    holds_markup = False
    while marker := (yield from source.find(syntax.value_markers)):
        at = source.offset
        mentioned = source.after_word
        closer = yield from source.take(syntax.value_close)
        end = source.offset
        if closer and key_of(closer) == key:
            yield from source.skip_near()
            is_over = bool((yield from source.at(syntax.value_markers)))
        else:
            source.rewind(end := at)
            is_over = (yield from cursor.take_closers())[1] and (yield from cursor.follower()) is Follower.END
            if is_over and (holds_markup or mentioned):
                raise Unreadable
            if is_over:
                cursor.repair()
        if is_over:
            source.rewind(at)
            text = source.since(start)
            source.rewind(end)
            return text
        holds_markup = True
        source.rewind(at + len(marker))
    raise Unreadable


def _leaf(text: str, schema: Schema) -> Any:
    if not text.strip() and "string" not in schema.types and schema.types & {"array", "object"}:
        return [] if "array" in schema.types else {}
    return typed(text, schema)


def _as_members(children: list[tuple[str, Any]]) -> dict[str, Any]:
    if isinstance(members := as_object(children), Conflicting):
        raise Unreadable
    return members
