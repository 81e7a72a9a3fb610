"""`reasoning_output: drop` for a Messages or Responses reply that no exchange reads. What is signed stays."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from ..checks import Json
from ..fields import without
from ..messages.reasoning import without_reasoning_text
from ..messages.roles import field_of
from ..schema import listed

_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")
PING = b'event: ping\ndata: {"type": "ping"}\n\n'


async def whole_events(pieces: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """A Messages stream is bytes, cut wherever the network cut them."""
    rest = b""
    async for piece in pieces:
        if isinstance(piece, bytes):
            *events, rest = _EVENT_END.split(rest + piece)
        else:
            events = [piece]
        for event in events:
            yield event
    if rest:
        yield rest


def drop_from_reply(reply: Any) -> None:
    if isinstance(reply, dict) and "content" in reply:
        reply["content"] = without_reasoning_text(reply)["content"]
    elif isinstance(output := field_of(reply, "output"), list):
        output[:] = map(without_text, output)


async def drop_from_stream(events: AsyncIterable[Any], signs_text: bool) -> AsyncIterator[Any]:
    """Without `signs_text`, a signature is only LiteLLM's wrapping of a Responses item, and needs no text."""
    blocks = _ThinkingBlocks(signs_text)
    async for event in events:
        for shown in blocks.push(event) if isinstance(event, bytes) else _shown_of_responses(event):
            yield shown


class _ThinkingBlocks:
    """Holds a block's text until its signature comes. Without one, the block stays empty."""

    def __init__(self, signs_text: bool) -> None:
        self._signs_text = signs_text
        self._held: list[bytes] = []
        self._is_signed = False

    def push(self, event: bytes) -> list[bytes]:
        data = data_of(event)
        body = without(data.get("content_block") or data.get("delta"))
        if data.get("type") == "content_block_start":
            self._held, self._is_signed = [], False
        if self._signs_text and body.get("signature"):
            held, self._held, self._is_signed = self._held, [], True
            return [*held, event]
        if body.get("type") == "thinking_delta" and not self._is_signed:
            self._held.append(event)
            return [PING]  # keeps the stream alive
        return [event]


def data_of(event: bytes) -> Json:
    try:
        return without(json.loads(event.partition(b"data:")[2]))
    except ValueError:
        return {}


def _shown_of_responses(event: Any) -> list[Any]:
    kind = field_of(event, "type")
    is_reasoning_part = field_of(field_of(event, "part"), "type") == "reasoning_text"
    if is_reasoning_part or (isinstance(kind, str) and kind.startswith("response.reasoning")):
        return []
    if (item := field_of(event, "item")) is not None:
        return [updated(event, item=without_text(item))]
    if output := listed(field_of(response := field_of(event, "response"), "output")):
        return [updated(event, response=updated(response, output=list(map(without_text, output))))]
    return [event]


def without_text(item: Any) -> Any:
    """The item itself stays, with its id and encrypted content: the server wants it back."""
    if field_of(item, "type") != "reasoning" or field_of(item, "signature"):
        return item
    return updated(item, summary=[], **({"content": []} if field_of(item, "content") else {}))


def updated(holder: Any, **fields: Any) -> Any:
    """A copy of a dict, or of a host's pydantic object."""
    return {**holder, **fields} if isinstance(holder, dict) else holder.model_copy(update=fields)
