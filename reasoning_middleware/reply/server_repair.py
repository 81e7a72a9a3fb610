"""One whole call of the server's own: whether it was cut off, and how `repair_native_calls` mends it."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

from ..events import Text, ToolCall
from ..parsing.calls.coercion import coerced
from ..parsing.calls.literals import arguments_in, decode, json_length
from ..parsing.calls.values import Unreadable, as_object, encode
from ..parsing.choice_parser import ChoiceParser
from ..parsing.context import Context, Opening
from ..parsing.scan.source import NOT_SPACE, OWN_STOPS

_FENCED = re.compile(r"\s*```\w*(.*)```\s*", re.DOTALL)
_TAG = re.compile(r"</?\w+>")
_NAME = re.compile(r"\s*[\w.:/-]*")
_ONLY_MARKUP = re.compile(r"(?:\s|<[^<>=]*>|\[[A-Z_]+\]|\(\)|commentary|analysis|final|json|code)*")
# A server's parser has taken off the markers before the name, and perhaps those at the end.
_ENVELOPES = (
    ("<tool_call>", "</tool_call>"),
    ("<tool_call>\n<function=", "\n</function>\n</tool_call>"),
    ("[TOOL_CALLS]", ""),
)
_CUTS = ("length", "content_filter", "error", "abort")


def is_json_object(text: str) -> bool:
    """Whether this is a JSON object that every client can load."""
    try:
        value, is_json = decode(text)
        encode(value)
    except Unreadable:
        return False
    return is_json and isinstance(value, dict)


def is_cut_off(arguments: str, finish_reason: str | None, takes_arguments: bool = False) -> bool:
    """Whether the reply ended inside its last call, of which this much was written."""
    if finish_reason not in OWN_STOPS:  # servers have other words for a model's own stop, such as `eos`
        return not is_json_object(arguments) if arguments else finish_reason in _CUTS
    # A stream that just ends, after the name of a tool that takes arguments, has not said that it is whole.
    return finish_reason is None and not arguments and takes_arguments


def repaired(name: str, arguments: str, context: Context) -> tuple[str, str]:
    """The call's name and JSON arguments. Raises `Unreadable` if mending it would lose anything."""
    tools = context.offered
    plain_name, in_name = (name, {}) if name in tools else _parted(name, context)
    if in_name or not is_json_object(arguments):
        arguments = encode(as_object([*in_name.items(), *_object_in(arguments).items()]))
    if "</" in arguments:
        arguments = _without_tags_in_keys(arguments, tools.schema(tools.offered_name(plain_name)).properties)
    return coerced(plain_name, arguments, tools)


def _without_tags_in_keys(arguments: str, declared: Container[str]) -> str:
    """A server's parser may leave a tag on a key."""
    given = arguments_in(arguments)
    plain = {key: name for key in given if key not in declared and (name := _TAG.sub("", key).strip()) in declared}
    return encode(as_object([(plain.get(key, key), value) for key, value in given.items()])) if plain else arguments


def _object_in(arguments: str) -> dict[str, Any]:
    """Servers also send an object twice, or after an empty one."""
    fenced = _FENCED.fullmatch(arguments)
    text = fenced[1] if fenced else arguments
    objects = [found for piece in _joined_values(text) if (found := arguments_in(piece))]
    if any(found != objects[0] for found in objects):
        raise Unreadable
    return objects[0] if objects else {}


def _joined_values(text: str) -> list[str]:
    pieces: list[str] = []
    position = 0
    while start := NOT_SPACE.search(text, position):
        length = json_length(text, start.start())
        if not length:
            return pieces if pieces and not text[position:].strip("} \r\n") else [text]  # a surplus brace holds nothing
        position = start.start() + length
        pieces.append(text[start.start() : position])
    return pieces


def _parted(written: str, context: Context) -> tuple[str, dict[str, Any]]:
    """A name without what the server's parser left on it, and the arguments among that."""
    start = _NAME.match(written)
    end = start.end() if start else 0
    name = context.offered.offered_name(written[:end].strip())
    if end == len(written) or _ONLY_MARKUP.fullmatch(written, end):
        return name if name in context.offered else written, {}
    for before, after in _ENVELOPES:
        parser = ChoiceParser(context._replace(tools=context.offered, opening=Opening()), whole=True)
        events = parser.feed(before + written + after) + parser.finish()
        calls = [event for event in events if isinstance(event, ToolCall)]
        has_leftover = any(isinstance(event, Text) and event.text.strip() for event in events)
        if len(calls) == 1 and calls[0].name in context.offered and not has_leftover:
            return calls[0].name, arguments_in(calls[0].arguments)
    raise Unreadable
