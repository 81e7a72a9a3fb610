"""The calls of one streamed reply, to the core's entries and back.

Many chat models say each call twice: in `tool_call_chunks`, and in a content block. The core may hold, repair, rename
or drop a call, so its blocks wait in a `_ServerCall`, which travels through the core with the call's entry.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reasoning_middleware.adapter import SOURCE_KEY, Json, is_spoiled, spoiler

from ._blocks import call_id_of, continuation_of, is_call, with_call
from ._messages import openai_call, parse_arguments

UNREADABLE = "unreadable: "
"""Goes before held arguments that are not JSON. Without it, adding chunks would complete them into a call that runs."""

# Blocks and calls share one numbering in list content, where equal indexes merge. This is past any block's.
_FIRST_INDEX_AMONG_BLOCKS = 1000


@dataclass(eq=False)
class _ServerCall:
    id: str | None
    index: int
    unsent: Json = field(default_factory=dict)
    """The fields of its blocks that have not gone out."""
    latest: Json = field(default_factory=dict)
    """The last of its blocks to come."""

    def take_block(self) -> Json | None:
        block, self.unsent = self.unsent or continuation_of(self.latest), {}
        return block


@dataclass
class _SentCall:
    index: int
    source: _ServerCall | None
    """None if it has no block."""
    arguments: list[str] = field(default_factory=list)


class StreamedCalls:
    """Returns the pieces of `MessageStream`. With `are_held`, the core gives out each call in one entry."""

    def __init__(self, are_held: bool) -> None:
        self.is_among_blocks = False
        self._are_held = are_held
        self._by_server_index: dict[int, _ServerCall] = {}
        self._waiting: deque[_ServerCall | Json] = deque()
        """Everything from a held call's block on, since providers check the order of blocks."""
        self._sent: dict[int, _SentCall] = {}
        """By the core's index."""
        self._block_indexes: set[object] = set()

    def entry(self, chunk: Mapping[str, Any]) -> Json:
        """One of a message's `tool_call_chunks`, for the core."""
        index = len(self._by_server_index) if chunk.get("index") is None else chunk["index"]  # such a call is whole
        source = self._by_server_index.get(index)
        if source is None or (source.id and chunk.get("id") not in (None, "", source.id)):
            source = self._by_server_index[index] = _ServerCall(chunk.get("id"), index)
        return {**openai_call(chunk), "index": index, SOURCE_KEY: source}

    def takes(self, block: Json, unmatched: list[Json]) -> bool:
        """Keep a block with its call, if that is among these entries of the same message. The entry is removed."""
        if not (unmatched and is_call(block)):
            self._block_indexes.add(block.get("index"))
            return False
        place = next((at for at, entry in enumerate(unmatched) if entry["id"] == call_id_of(block)), 0)
        source = unmatched.pop(place)[SOURCE_KEY]
        if not source.latest:
            self._waiting.append(source)
        source.unsent |= {key: value for key, value in block.items() if source.unsent.get(key) is None}
        source.latest = block
        return True

    def in_order(self, blocks: list[Any]) -> list[Json]:
        if not self._waiting:
            return [{"content": blocks}]
        self._waiting += blocks
        return []

    def write(self, entry: Json) -> list[Json]:
        """The pieces for an entry that the core gave out, with the blocks that waited for it."""
        function = entry.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments") or ""
        if sent := self._sent.get(entry["index"]):
            return [self._piece(sent, arguments, name, entry.get("id"))]
        if self._are_held and parse_arguments(arguments) is None and not arguments.startswith(UNREADABLE):
            arguments = UNREADABLE + arguments
        sent = self._sent[entry["index"]] = self._begin(entry)
        before = self._release(up_to=sent.source) if sent.source in self._waiting else []
        return [*before, self._piece(sent, arguments, name, entry.get("id")), *self._release_next()]

    def finish(self) -> list[Json]:
        """The last pieces of an attempt. LangChain would complete arguments that are not JSON, and run the call.

        The core spoils only what it streams itself: not a call that it gives out whole, or passes on after a fault.
        """
        pieces = self._release()
        for sent in self._sent.values():
            text = "".join(sent.arguments)
            if parse_arguments(text) is None and not (text.startswith(UNREADABLE) or is_spoiled(text)):
                pieces.append(self._piece(sent, spoiler(text)))
        self._sent.clear()
        self._by_server_index.clear()
        return pieces

    def _begin(self, entry: Json) -> _SentCall:
        own_index = entry["index"] + (_FIRST_INDEX_AMONG_BLOCKS if self.is_among_blocks else 0)
        source = entry.get(SOURCE_KEY)
        if not (source and source.unsent):
            return _SentCall(own_index, None)
        if source.index in self._block_indexes:  # that of another call, or of the text before it
            source.index = source.unsent["index"] = source.latest["index"] = own_index
        self._block_indexes.add(source.index)
        return _SentCall(source.index, source)

    def _piece(self, sent: _SentCall, arguments: str, name: str | None = None, call_id: str | None = None) -> Json:
        sent.arguments.append(arguments)
        chunk = {"name": name, "args": arguments, "id": call_id, "index": sent.index, "type": "tool_call_chunk"}
        block = sent.source.take_block() if sent.source else None
        return {"tool_call_chunks": [chunk], **({"content": [with_call(block, chunk)]} if block else {})}

    def _release(self, up_to: _ServerCall | None = None) -> list[Json]:
        """The blocks that wait before a call, or all. An earlier call has been dropped, or brings its block later."""
        pieces = []
        while self._waiting and (item := self._waiting.popleft()) is not up_to:
            if not isinstance(item, _ServerCall):
                pieces.append({"content": [item]})
        return pieces

    def _release_next(self) -> list[Json]:
        pieces = []
        while self._waiting and not isinstance(self._waiting[0], _ServerCall):
            pieces.append({"content": [self._waiting.popleft()]})
        return pieces
