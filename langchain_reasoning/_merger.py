"""The streams of all attempts as one. LangChain adds chunks up, so id, metadata and usage must each come once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import UsageMetadata, add_usage, subtract_usage

from reasoning_middleware.adapter import Done, Json, Metadata, Step, without

from ._exchange import LangChainExchange
from ._messages import FINISH_KEYS, NORMALIZED, diagnostics_in, ending
from ._stream import FORMAT_KEYS, MessageStream
from ._usage import total_usage, usage_attempts, usage_for_core

_ON_EVERY_CHUNK = (*FORMAT_KEYS, NORMALIZED)


class StreamMerger:
    def __init__(
        self,
        exchange: LangChainExchange,
        becomes_blocks: bool = False,
        may_lose_field: bool = True,
        model_name: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._exchange = exchange
        self._model_name = model_name
        self._stream = MessageStream(exchange, becomes_blocks, may_lose_field)
        self._id: str | None = None
        self._has_begun = False
        self._attempt_usage: UsageMetadata | None = None
        self._sent_usage: UsageMetadata | None = None
        self._sent_keys: set[str] = set()
        self._held_metadata: Json = {}
        self._first_index = self._next_index = 0

    def push(self, message: AIMessageChunk, info: Json | None = None) -> list[AIMessageChunk]:
        """The chunks to send in place of this one, whose fields may be set."""
        if info or len(message.response_metadata) > 1:
            metadata = {**(info or {}), **message.response_metadata}
            self._exchange.feed(Metadata(evidence=metadata, diagnostics=diagnostics_in(metadata)))
        if usage := message.usage_metadata:
            self._attempt_usage = add_usage(self._attempt_usage, usage)
            self._exchange.feed(Metadata(usage=usage_for_core(self._attempt_usage)))
        if isinstance(message.content, list):
            self._shift_indexes(message)
        chunks = self._stream.push(message, info)
        if self._exchange.owns_usage:
            chunks[-1].response_metadata = {**(info or {}), **chunks[-1].response_metadata}
            return list(map(self._held_back, chunks))
        if not self._has_begun:
            self._has_begun, self._id = True, message.id
            self._sent_keys.update(message.response_metadata, info or ())
        if usage:
            self._sent_usage = add_usage(self._sent_usage, usage)
        return chunks

    def after_attempt(self, step: Step) -> list[AIMessageChunk]:
        chunks = self._stream.after_attempt(step.emit)
        self._attempt_usage, self._first_index = None, self._next_index
        if not self._exchange.owns_usage:
            return chunks
        chunks = list(map(self._held_back, chunks))
        return [*chunks, self._last_chunk()] if isinstance(step, Done) else chunks

    def _shift_indexes(self, message: AIMessageChunk) -> None:
        """Each attempt numbers its blocks from 0, and adding chunks merges those with equal numbers."""

        def shifted(block: Any) -> Any:
            if not isinstance(block, dict) or not isinstance(block.get("index"), int):
                return block
            index = self._first_index + block["index"]
            self._next_index = max(self._next_index, index + 1)
            return {**block, "index": index}

        message.content = list(map(shifted, message.content))
        message.tool_call_chunks = list(map(shifted, message.tool_call_chunks))

    def _held_back(self, chunk: AIMessageChunk) -> AIMessageChunk:
        metadata = chunk.response_metadata
        self._held_metadata |= without(metadata, *_ON_EVERY_CHUNK, *self._sent_keys)
        chunk.response_metadata = {key: metadata[key] for key in _ON_EVERY_CHUNK if key in metadata}
        self._id = self._id if self._has_begun else chunk.id
        self._has_begun = True
        chunk.id, chunk.usage_metadata, chunk.chunk_position = self._id, None, None
        return chunk

    def _last_chunk(self) -> AIMessageChunk:
        metadata = self._held_metadata
        reason = self._exchange.ending["finish_reason"]
        if reason and not metadata.keys() & FINISH_KEYS:  # we closed the stream before it could say
            metadata = {**metadata, "finish_reason": reason}
        if "model_name" not in {*metadata, *self._sent_keys} and (name := self._model_name()):
            metadata = {**metadata, "model_name": name}  # LangChain's usage callback counts nothing without it
        metadata = {**metadata, **ending(metadata, self._exchange.ending), **usage_attempts(self._exchange)}
        unsent = subtract_usage(total_usage(self._exchange), self._sent_usage)
        return AIMessageChunk(
            content="", id=self._id, response_metadata=metadata, usage_metadata=unsent, chunk_position="last"
        )
