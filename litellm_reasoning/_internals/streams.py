"""LiteLLM's stream object. No documented hook sees every stream, so each of ours gets a subclass of its own class."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Generator, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial
from typing import Any

import litellm
from litellm.types.utils import ModelResponseStream, StreamingChoices

from reasoning_middleware.adapter import Json, field_of

from .._chunks import Chunks, with_cached_reasoning
from .._settings import KEY

_SOURCES, _OUTPUT = f"_{KEY}_sources", f"_{KEY}_output"

Output = Generator[ModelResponseStream, None, None]
AsyncOutput = AsyncGenerator[ModelResponseStream, None]


def take_over(stream: Any, output: Callable[[], Output], aoutput: Callable[[], AsyncOutput]) -> None:
    """From now on, whoever iterates `stream` gets the chunks of one of these."""
    vars(stream)[_SOURCES] = output, aoutput
    stream.__class__ = _subclass_of(stream.__class__)


@cache
def _subclass_of(stock: Any) -> type:
    def output_of(stream: Any, is_async: bool) -> Any:
        fields = vars(stream)
        if _OUTPUT not in fields:
            fields[_OUTPUT] = fields[_SOURCES][is_async]()
        return fields[_OUTPUT]

    class Stream(stock):  # type: ignore[misc]
        def __next__(self) -> Any:
            return next(output_of(self, is_async=False))

        def __anext__(self) -> Any:
            return anext(output_of(self, is_async=True))

        # LiteLLM also calls these two from inside a read, where our generator is running and cannot be closed.

        def close(self) -> None:
            if isinstance(output := vars(self).get(_OUTPUT), Generator):
                with suppress(ValueError):
                    output.close()
            stock.close(self)

        async def aclose(self) -> None:
            if isinstance(output := vars(self).get(_OUTPUT), AsyncGenerator):
                with suppress(RuntimeError):
                    await output.aclose()
            await stock.aclose(self)

    Stream.__name__ = Stream.__qualname__ = stock.__name__
    return Stream


@cache
def _with_safe_finalizer(stock: Any) -> Any:
    """LiteLLM's finalizer sets context variables, and a collection may run it inside another request's `set`.

    Python 3.10 and 3.11 then read freed memory, and that request fails: https://github.com/python/cpython/issues/148891
    """
    if not hasattr(stock, "__del__"):
        return stock

    class Stream(stock):  # type: ignore[misc]
        def __del__(self) -> None:
            copy_context().run(stock.__del__, self)

    Stream.__name__ = Stream.__qualname__ = stock.__name__
    return Stream


class Upstream:
    """One of LiteLLM's streams, read as LiteLLM wrote it. It logs itself only if it is read to its end."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._stock: Any = type(stream)
        stream.__class__ = _with_safe_finalizer(stream.__class__)
        self._unlogged_failure: Exception | None = None
        self.record: Chunks = stream.chunks
        """What LiteLLM builds its log, its cache entry and its own token count from."""

    def keep_raw_text(self, many_choices: bool, sends_tools: bool) -> bool:
        """Undo what LiteLLM does to the text. Says whether it was to put reasoning into the content."""
        stream = self._stream
        is_ollama = stream.custom_llm_provider in ("ollama", "ollama_chat")
        if is_ollama and hasattr(stream.completion_stream, "chunk_parser"):
            _keep_ollama_text(stream.completion_stream, sends_tools)
        if many_choices:
            _keep_finish_reasons(stream)
        inlines_reasoning: bool = getattr(stream, "merge_reasoning_content_in_choices", False)
        stream.merge_reasoning_content_in_choices = False
        return inlines_reasoning

    def defer_failure_log(self) -> None:
        """A follow-up may mend an async stream that fails. LiteLLM would have counted it against the deployment."""
        stream = self._stream

        def raise_unlogged(error: Exception) -> None:
            self._unlogged_failure = error
            stream._handle_stream_fallback_error(stream._surfaced_error(error))

        stream._log_stream_failure_and_raise = raise_unlogged

    def log_deferred_failure(self) -> None:
        if self._unlogged_failure:
            with suppress(Exception):
                self._stock._log_stream_failure_and_raise(self._stream, self._unlogged_failure)

    def pull(self) -> ModelResponseStream | None:
        with suppress(StopIteration):
            chunk: ModelResponseStream = self._stock.__next__(self._stream)
            return chunk
        return None

    async def apull(self) -> ModelResponseStream | None:
        try:
            chunk: ModelResponseStream = await self._stock.__anext__(self._stream)
        except StopAsyncIteration:
            return None
        return chunk

    @property
    def is_finished(self) -> bool:
        return bool(self._stream.sent_last_chunk)

    @property
    def has_made_up_finish(self) -> bool:
        """Where a server's stream just stops, LiteLLM says `stop`."""
        if not self.is_finished:
            return False
        return not any(getattr(self._stream, f"{kind}_finish_reason", True) for kind in ("received", "intermittent"))

    def read_ahead(self) -> None:
        """After the finish chunk: take in what little follows it, which the next reads then get."""
        rest = _Rest(self._stream.completion_stream)
        with suppress(Exception):  # the reply is whole, and only its usage can be lost
            rest.raws.extend(iter(partial(next, rest.source), None))
        self._stream.completion_stream = rest

    async def aread_ahead(self) -> None:
        rest = _Rest(self._stream.completion_stream)
        if not isinstance(rest.source, AsyncIterable):
            return await asyncio.to_thread(self.read_ahead)
        with suppress(Exception):
            async for raw in rest.source:
                rest.raws.append(raw)
        self._stream.completion_stream = rest

    @property
    def usage_ahead(self) -> list[Any]:
        """After `read_ahead`: the server's chunks that hold usage."""
        return [raw for raw in self._stream.completion_stream.raws if field_of(raw, "usage")]

    def record_usage_ahead(self) -> None:
        """For a stream that is not read on, and so stays unlogged."""
        for raw in self.usage_ahead:
            with suppress(StopIteration):
                self.record += filter(None, [self._stream.chunk_creator(chunk=raw)])

    def partial_reply(self) -> Any:
        """What the record holds so far, as a whole reply."""
        stream = self._stream
        reply = litellm.stream_chunk_builder(self.record, stream.messages, logging_obj=stream.logging_obj)
        if reply:
            reply.model = stream.model  # the proxy has written the client's name for it into the chunks
        return reply

    def close(self) -> None:
        if close := getattr(self._stock, "close", None):
            close(self._stream)

    async def aclose(self) -> None:
        await self._stock.aclose(self._stream)

    def reopen_at_end(self) -> None:
        """The next reads give the usage chunk, if one was asked for, and have LiteLLM log and cache the record."""
        vars(self._stream).update(completion_stream=_Rest(None), sent_last_chunk=True, _closed=False)
        self._stream.received_any_finish_reason = True  # or 1.114 takes a stream that we closed for a broken one


class _Rest(Iterator[Any], AsyncIterator[Any]):
    """Stands in for a server's stream that has been read to its end."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.raws: deque[Any] = deque()

    def __next__(self) -> Any:
        if not self.raws:
            raise StopIteration
        return self.raws.popleft()

    async def __anext__(self) -> Any:
        if not self.raws:
            raise StopAsyncIteration
        return self.raws.popleft()

    def __getattr__(self, name: str) -> Any:
        """So that closing this closes the source."""
        return getattr(self.source, name)


def replay_reasoning(stream: Any, cached: Json) -> None:
    """A cached stream is already normalized, but LiteLLM leaves the reasoning out when it replays one."""
    upstream = Upstream(stream)

    def first_chunks(chunk: ModelResponseStream | None) -> Chunks:
        chunks = with_cached_reasoning(chunk, cached) if chunk else []
        upstream.record[:0] = chunks[:-1]
        return chunks

    def output() -> Output:
        yield from first_chunks(upstream.pull())
        yield from iter(upstream.pull, None)

    async def aoutput() -> AsyncOutput:
        for first in first_chunks(await upstream.apull()):
            yield first
        while (chunk := await upstream.apull()) is not None:
            yield chunk

    take_over(stream, output, aoutput)


def _keep_ollama_text(lines: Any, sends_tools: bool) -> None:
    """LiteLLM's Ollama parsers delete think tags, and leave the reasoning in the answer.

    That of `ollama/` also says `stop` at the limit, and takes JSON for a call even where it was given no tools.
    """
    parse = lines.chunk_parser
    if not sends_tools:
        lines.streamed_content = True

    def chunk_parser(chunk: Json) -> Any:
        if chunk.get("done_reason") == "length" and "message" not in chunk:
            return {**parse(chunk), "finish_reason": "length"}
        holder, name = (chunk["message"], "content") if "message" in chunk else (chunk, "response")
        text = holder.get(name) or ""
        # `ollama/` holds back a reply that may be a JSON call, and must go on seeing all of it.
        if "think>" not in text or getattr(lines, "held_content", None):
            return parse(chunk)
        holder[name] = "."
        parsed = parse(chunk)
        if isinstance(parsed, ModelResponseStream):
            parsed.choices[0].delta.content = text
        return parsed

    lines.chunk_parser = chunk_parser


def _keep_finish_reasons(stream: Any) -> None:
    """Of several choices, LiteLLM reports the first to finish as choice 0, and the others not at all."""
    create = stream.chunk_creator

    def chunk_creator(chunk: Any) -> Any:
        made = create(chunk=chunk)
        choices = getattr(chunk, "choices", None) or ()
        if any(choice.finish_reason for choice in choices):
            made = made or stream.model_response_creator()
            made.choices = [StreamingChoices(**choice.model_dump()) for choice in choices]
            stream.sent_last_chunk = True
        return made

    stream.chunk_creator = chunk_creator
