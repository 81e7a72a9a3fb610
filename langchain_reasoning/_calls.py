"""The calls of one streamed reply. The core passes or holds each; here they keep their blocks and their indexes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import merge_content

from reasoning_middleware.adapter import Json

from ._blocks import call_id_of, is_call
from ._messages import openai_call, parse_arguments

UNREADABLE = "unreadable: "
"""Goes before held arguments that are not JSON. Without it, adding chunks would complete them into a call that runs."""

# Blocks and calls share one numbering in list content, where equal indexes merge. This is past any block's.
_FIRST_INDEX_AMONG_BLOCKS = 1000
_ARGUMENT_KEYS = ("partial_json", "arguments", "args", "input")


@dataclass
class _OpenCall:
    """A call of the server's that has begun to go out."""

    index: int
    block: Json | None = None
    """The latest of its blocks."""

    def ending(self, text: str) -> Json:
        """The piece that adds `text` to its arguments, in the block as well, from which some clients read them."""
        piece: Json = {"tool_call_chunks": [_call_chunk({"function": {"arguments": text}}, self.index)]}
        if self.block and "index" in self.block:
            key = next((key for key in _ARGUMENT_KEYS if isinstance(self.block.get(key), str)), None)
            if key:
                piece["content"] = [{"type": self.block["type"], key: text, "index": self.block["index"]}]
            elif self.block["type"] == "tool_use":  # its first block has no text yet
                piece["content"] = [{"type": "input_json_delta", "partial_json": text, "index": self.block["index"]}]
        return piece


class StreamedCalls:
    """Takes and returns the pieces of `MessageStream`."""

    def __init__(self) -> None:
        self._held_blocks: list[Any] = []
        """Everything from a held call's block on, since providers check the order of blocks."""
        self._server_indexes: dict[Any, int] = {}
        """By the call's id. A piece that has none is the server's too."""
        self._calls_without_index = 0
        self._open: dict[int, _OpenCall] = {}
        """By the core's index."""

    def entry(self, call: Mapping[str, Any]) -> Json:
        """One of a chunk's `tool_call_chunks`, for the core."""
        if (index := call.get("index")) is None:  # such a call is whole
            index = self._calls_without_index
            self._calls_without_index += 1
        self._server_indexes.setdefault(call.get("id"), index)
        return {**openai_call(call), "index": index}

    def takes(self, block: Json, beside_calls: bool) -> bool:
        """A call's block waits until it shows whether the core passes the call."""
        if is_taken := is_call(block) and (beside_calls or bool(self._held_blocks)):
            self._held_blocks.append(block)
        return is_taken

    def in_order(self, blocks: list[Any]) -> list[Json]:
        if not self._held_blocks:
            return [{"content": blocks}]
        self._held_blocks += blocks
        return []

    def passing(self, pieces: list[Json], is_among_blocks: bool) -> list[Json]:
        """What the core made of a chunk's calls. If it passed them, no block is held any longer."""
        calls = [piece["call"] for piece in pieces if self._is_servers(piece)]
        if not calls:
            return pieces
        passed = [piece for piece in pieces if not self._is_servers(piece)]
        blocks: list[Any] = list(merge_content([], self._held_blocks))
        self._held_blocks = []
        for call in _joined(calls):
            place = self._place_of_block(call, blocks)
            if (opened := self._open.get(call["index"])) is None:
                index = _own_index(call, is_among_blocks) if place is None else call["index"]
                opened = self._open[call["index"]] = _OpenCall(index)
            passed.append({"tool_call_chunks": [_call_chunk(call, opened.index)]})
            if place is not None:
                opened.block = blocks[place] = _in_step(blocks[place], passed[-1]["tool_call_chunks"][0])
                passed[-1]["content"], blocks = blocks[: place + 1], blocks[place + 1 :]
        return [*passed, {"content": blocks}] if blocks else passed

    def last(self, pieces: list[Json], is_among_blocks: bool) -> list[Json]:
        """The last pieces of an attempt: no half call is left open, and each held one is beside its block again."""
        endings, rest = [], []
        for piece in pieces:
            call = piece.get("call")
            if call and "id" not in call and call["index"] in self._open:  # its last brace, or a spoiler
                endings.append(self._open.pop(call["index"]).ending(call["function"]["arguments"]))
            else:
                rest.append(piece)
        self._open.clear()
        return endings + (self._beside_blocks(rest, is_among_blocks) if self._held_blocks else rest)

    def _is_servers(self, piece: Json) -> bool:
        return "call" in piece and (not (call_id := piece["call"].get("id")) or call_id in self._server_indexes)

    def _place_of_block(self, call: Json, blocks: list[Any]) -> int | None:
        for place, block in enumerate(blocks):
            if is_call(block) and (not call.get("id") or call_id_of(block) in (call["id"], None)):
                return place
        return None

    def _beside_blocks(self, pieces: list[Json], is_among_blocks: bool) -> list[Json]:
        calls = [
            whole_call(piece["call"], is_among_blocks)["tool_call_chunks"][0] for piece in pieces if "call" in piece
        ]
        pieces = [piece for piece in pieces if "call" not in piece]
        held_blocks, self._held_blocks = self._held_blocks, []
        block: Any
        for block in merge_content([], held_blocks):
            if not is_call(block):
                pieces.append({"content": [block]})
            elif call := next((each for each in calls if each["id"] == call_id_of(block)), None):
                calls.remove(call)
                index = self._server_indexes.pop(call["id"], call["index"])
                pieces.append({"content": [_in_step(block, call)], "tool_call_chunks": [{**call, "index": index}]})
        return pieces + [{"tool_call_chunks": [call]} for call in calls]


def _joined(entries: list[Json]) -> list[Json]:
    """One for each call, as there is one block."""
    calls: dict[int, Json] = {}
    for entry in entries:
        if earlier := calls.get(entry["index"]):
            arguments = earlier["function"]["arguments"] + entry["function"]["arguments"]
            entry = {**earlier, "function": {**earlier["function"], "arguments": arguments}}
        calls[entry["index"]] = entry
    return list(calls.values())


def whole_call(call: Json, is_among_blocks: bool) -> Json:
    """The piece for a call that was read from text, or held."""
    chunk = _call_chunk(call, _own_index(call, is_among_blocks))
    is_fragment = not (chunk["name"] or chunk["id"])  # under `stream_arguments`; the core spoils one that fails
    if not is_fragment and parse_arguments(chunk["args"]) is None and not chunk["args"].startswith(UNREADABLE):
        chunk["args"] = UNREADABLE + chunk["args"]
    return {"tool_call_chunks": [chunk]}


def _in_step(block: Json, call: Json) -> Json:
    """A block is the call itself to whoever reads blocks, so it must say what the core made of it."""
    key = next((key for key in _ARGUMENT_KEYS if isinstance(block.get(key), str)), None)
    key = "args" if block["type"] == "tool_call_chunk" else key
    return block if key is None or (block.get(key) or "") == call["args"] else {**block, key: call["args"]}


def _own_index(call: Json, is_among_blocks: bool) -> int:
    return int(call["index"]) + (_FIRST_INDEX_AMONG_BLOCKS if is_among_blocks else 0)


def _call_chunk(call: Json, index: int) -> Json:
    function = call.get("function") or {}
    name, arguments = function.get("name"), function.get("arguments") or ""
    return {"name": name, "args": arguments, "id": call.get("id"), "index": index, "type": "tool_call_chunk"}
