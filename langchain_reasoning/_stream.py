"""One streamed reply through the core: message chunks in, message chunks out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessageChunk, merge_content

from reasoning_middleware.adapter import ALL_REASONING_FIELDS, Delta, Json, Metadata

from ._blocks import as_standard, blocks_of, is_standard, reasoning_block
from ._calls import StreamedCalls
from ._exchange import LangChainExchange
from ._messages import (
    FINISH_KEYS,
    NORMALIZED,
    ending,
    finish_reason_in,
    reasoning_fields,
    with_reasoning_fields,
)

_BLANKS_THAT_HIDE_A_FIELD = 8
_FINISH_KEYS = frozenset(FINISH_KEYS)
FORMAT_KEYS = ("model_provider", "output_version")
_STILL_OURS = {NORMALIZED: ""}
"""Marks a later chunk, so that its `content_blocks` show the reasoning. Adding chunks joins strings, so it is empty."""


class MessageStream:
    """A chunk's fields may be set, since a copy costs more than the parsing: give it a copy of one that is shared.
    `becomes_blocks` says that content will be turned into standard blocks later.
    `may_lose_field` says that the chat model may have dropped the server's reasoning field.
    A *piece* is the payload of one chunk to be: `content`, `tool_call_chunks` or reasoning fields.
    """

    def __init__(self, exchange: LangChainExchange, becomes_blocks: bool = False, may_lose_field: bool = True) -> None:
        self.exchange = exchange
        self._mark = exchange.mark
        self._becomes_blocks = becomes_blocks
        self._latest: AIMessageChunk | None = None
        self._ended = False
        self._blank_chunks = 0 if may_lose_field else _BLANKS_THAT_HIDE_A_FIELD
        self._text_block: Json | None = None
        """The type and index for text that comes out, while text comes in as blocks."""
        self._calls = StreamedCalls(are_held=exchange.turn.surface.holds_calls)
        self._calls.is_among_blocks = becomes_blocks
        self._dropped: list[Json] = []
        """Reasoning withheld so far. It goes out after all if a signature follows, which is void without it."""

    def push(self, message: AIMessageChunk, info: Json | None = None) -> list[AIMessageChunk]:
        """The chunks to send in place of this one. The last has its metadata and usage."""
        if self._ended:
            return [message]
        if isinstance(message.content, list):
            self._calls.is_among_blocks = True
            if self._becomes_blocks:
                message = as_standard(message)  # so that our reasoning block gets an index of its own
        first, self._latest = self._latest is None, message
        metadata = {**info, **message.response_metadata} if info else message.response_metadata
        may_end = message.chunk_position or not _FINISH_KEYS.isdisjoint(metadata)
        if type(message.content) is str and not (first or may_end or message.tool_call_chunks or self._text_block):
            if not (extras := message.additional_kwargs):
                return self._push_token(message, {"content": message.content})
            if len(extras) == 1 and "reasoning_content" in extras and not message.content:
                return self._push_token(message, extras)
        pieces = self._read(message)
        changes: Json = {}
        if may_end and ((reason := finish_reason_in(metadata)) or message.chunk_position):
            steps = self.exchange.feed(Delta({}, reason, is_last=True)) or [{"delta": {}, "finish_reason": reason}]
            pieces += self._pieces(steps)
            if not self.exchange.owns_usage:  # or else the finish is withheld, and a call may still be open
                pieces += self._calls.finish()
            self._ended, changes = True, ending(metadata, steps[-1])
        chunks = self._chunks(message, pieces, changes)
        if first:
            chunks[0].response_metadata = {**chunks[0].response_metadata, **self._mark}
        return chunks

    def after_attempt(self, held: Sequence[Json]) -> list[AIMessageChunk]:
        """The chunks for what was still held when the upstream failed, was closed, or ended without saying so."""
        chunks = []
        if self._latest is not None:
            pieces, changes = self._pieces(held) + self._calls.finish(), ending({}, held[-1]) if held else {}
            chunks = self._chunks(self._new_chunk(self._latest, {}), pieces, changes) if pieces or changes else []
        self._ended = False
        return chunks

    def _push_token(self, message: AIMessageChunk, delta: Json) -> list[AIMessageChunk]:
        """A little text or reasoning and nothing else. This shortcut saves a tenth of a ChatOpenAI stream's CPU."""
        if self._blank_chunks < _BLANKS_THAT_HIDE_A_FIELD:
            self._note_blank(not any(delta.values()))
        steps = self.exchange.feed(Delta(delta))
        if steps is not None:
            if len(steps) > 1 or "tool_calls" in (clean := steps[0]["delta"]):
                return self._chunks(message, self._pieces(steps), {})
            message.content, message.additional_kwargs = clean.pop("content", ""), clean
        if message.additional_kwargs:
            message.response_metadata = {**_STILL_OURS, **message.response_metadata}
        return [message]

    def _note_blank(self, is_blank: bool) -> None:
        """A long run of empty chunks is a reasoning field that was dropped on the way. The text is then the answer."""
        self._blank_chunks = self._blank_chunks + 1 if is_blank else _BLANKS_THAT_HIDE_A_FIELD
        if is_blank and self._blank_chunks == _BLANKS_THAT_HIDE_A_FIELD:
            self.exchange.feed(Metadata(has_reasoning_field=True))

    def _read(self, message: AIMessageChunk) -> list[Json]:
        pieces = self._feed(fields) if (fields := reasoning_fields(message)) else []
        entries = [self._calls.entry(call) for call in message.tool_call_chunks]
        if isinstance(message.content, list):
            unmatched = list(entries)
            for block in blocks_of(message):
                pieces += () if self._calls.takes(block, unmatched) else self._read_block(block)
        elif message.content:
            self._text_block = None
            pieces += self._feed({"content": message.content})
        return pieces + self._feed({"tool_calls": entries}) if entries else pieces

    def _read_block(self, block: Json) -> list[Json]:
        if block.get("type") != "text" or not isinstance(block.get("text"), str):
            return self._read_other_block(block)
        self._text_block = {key: block[key] for key in ("type", "index") if key in block}
        steps = self.exchange.feed(Delta({"content": block["text"]}))
        if steps is None:
            return self._calls.in_order([block])
        pieces = self._pieces(steps)
        # Citations and ids go out once, however the text is cut.
        has_more = len(block) > len(self._text_block) + 1
        return pieces + self._calls.in_order([{**block, "text": ""}]) if has_more else pieces

    def _read_other_block(self, block: Json) -> list[Json]:
        steps = self.exchange.feed(Delta({"content": [block]}))
        if steps and not steps[0]["delta"]:
            self._dropped.append(block)
            return []
        start = [each for each in self._dropped if "index" in each and each["index"] == block.get("index")]
        self._dropped.clear()
        return self._calls.in_order([*merge_content([], [*start, block])])

    def _feed(self, delta: Json) -> list[Json]:
        return self._pieces(self.exchange.feed(Delta(delta)) or [{"delta": delta}])

    def _pieces(self, steps: Sequence[Json]) -> list[Json]:
        pieces: list[Json] = []
        for step in steps:
            delta = step["delta"]
            if fields := _fields_in(delta):
                pieces.append(fields)
            if content := delta.get("content"):
                if isinstance(content, list):
                    pieces += self._calls.in_order(content)
                elif self._text_block:
                    pieces += self._calls.in_order([{**self._text_block, "text": content}])
                else:
                    pieces.append({"content": content})
            for entry in delta.get("tool_calls") or ():
                pieces += self._calls.write(entry)
        return pieces

    def _chunks(self, message: AIMessageChunk, pieces: list[Json], changes: Json) -> list[AIMessageChunk]:
        # Any calls but its own need a new chunk, whose validator parses them.
        calls = pieces[-1].get("tool_call_chunks") if pieces else None
        keeps_calls = calls == message.tool_call_chunks
        last = pieces.pop() if pieces and (keeps_calls or not calls) else {}
        message.content = _content(message, last)
        message.additional_kwargs = with_reasoning_fields(message, last)
        message.additional_kwargs.pop("tool_calls", None)  # adding chunks would bring held calls back from here
        if message.tool_call_chunks and not keeps_calls:
            message.tool_call_chunks, message.tool_calls, message.invalid_tool_calls = [], [], []
        message.response_metadata = {**_STILL_OURS, **message.response_metadata, **changes}
        return [*(self._new_chunk(message, piece) for piece in pieces), message]

    def _new_chunk(self, like: AIMessageChunk, piece: Json) -> AIMessageChunk:
        metadata = {key: like.response_metadata[key] for key in FORMAT_KEYS if key in like.response_metadata}
        calls = piece.get("tool_call_chunks", [])
        if calls and "content" not in piece:
            metadata.pop("model_provider", None)  # a provider's translator may show only calls that have its block
        return AIMessageChunk(
            content=_content(like, piece),
            additional_kwargs=_fields_in(piece),
            tool_call_chunks=calls,
            response_metadata=metadata | _STILL_OURS,
            id=like.id,
        )


def _fields_in(piece: Json) -> Json:
    return {name: value for name, value in piece.items() if value and name in ALL_REASONING_FIELDS}


def _content(like: AIMessageChunk, piece: Json) -> Any:
    if "content" in piece:
        return piece["content"]
    if not is_standard(like):
        return like.content[:0]
    if reasoning := piece.get("reasoning_content"):
        return [{**reasoning_block(reasoning), "index": "lc_reasoning"}]
    return [{**call, "type": "tool_call_chunk"} for call in piece.get("tool_call_chunks", ())]
