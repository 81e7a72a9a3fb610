"""One streamed exchange. The client keeps LiteLLM's first stream, and follow-ups are spliced into it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import aclosing, closing
from typing import Any

from litellm.types.utils import ModelResponseStream

from reasoning_middleware.adapter import Exchange, Json, Metadata, NoUsableReply, Send, Step, drivers

from ._billing import Bill
from ._chunk_log import ChunkLog, server_usage
from ._chunks import Chunks, Converter
from ._errors import as_litellm_error
from ._internals.streams import Upstream


class StreamDriver:
    def __init__(self, exchange: Exchange, first_stream: Any, bill: Bill, bridged: bool) -> None:
        self._exchange = exchange
        self._bill = bill
        self._step = Send(exchange.sent)
        """The request that `first_stream` answers."""
        self._first = Upstream(first_stream)
        self._first.defer_failure_log()
        self._unread: list[Upstream] = [self._first]
        self._many_choices = not exchange.turn.has_one_choice
        self._converter = Converter(exchange, bridged, self._keep_raw_text(self._first))
        self._log = ChunkLog(self._first.record, exchange)

    def output(self, send: Callable[[Json], Any]) -> Generator[ModelResponseStream, None, None]:
        def read(request: Json) -> Generator[ModelResponseStream, None, None]:
            return self._read(self._unread.pop() if self._unread else self._opened(send(request)))

        try:
            with closing(drivers.stream(self._exchange, self._step, read, self)) as chunks:
                yield from chunks
        except BaseException as error:
            raise self._failed(error, is_async=False) from error.__cause__
        if self._write_total():
            yield from map(self._with_attempts, iter(self._first.pull, None))

    async def aoutput(self, send: Callable[[Json], Awaitable[Any]]) -> AsyncGenerator[ModelResponseStream, None]:
        async def read(request: Json) -> AsyncGenerator[ModelResponseStream, None]:
            return self._aread(self._unread.pop() if self._unread else self._opened(await send(request)))

        try:
            async with aclosing(drivers.astream(self._exchange, self._step, read, self)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except BaseException as error:
            raise self._failed(error, is_async=True) from error.__cause__
        if self._write_total():
            while (last := await self._first.apull()) is not None:
                yield self._with_attempts(last)

    def convert(self, chunk: ModelResponseStream) -> Chunks:
        chunks = self._converter.convert(chunk)
        self._log.add(chunk, chunks)
        if self._many_choices and any(choice.finish_reason for choice in chunk.choices):
            self._write_log(has_usage=True)  # any of them may be the last
        return chunks

    def after_attempt(self, step: Step) -> Chunks:
        chunks = self._converter.after_attempt(step)
        self._log.add(None, chunks)
        return chunks

    def _write_log(self, has_usage: bool) -> None:
        try:
            self._log.write(counts_itself=not has_usage)
        except Exception as error:  # the log then holds the raw text
            self._exchange.reporter.failure(error)

    def _opened(self, stream: Any) -> Upstream:
        upstream = Upstream(stream)
        self._keep_raw_text(upstream)
        return upstream

    def _keep_raw_text(self, upstream: Upstream) -> bool:
        return upstream.keep_raw_text(self._many_choices, bool(self._exchange.sent.get("tools")))

    def _has_broken_off(self, upstream: Upstream) -> bool:
        """A follow-up has just stopped, on a server that otherwise says why."""
        return upstream.has_made_up_finish and self._first.is_finished and not self._first.has_made_up_finish

    def _is_over(self, upstream: Upstream) -> bool:
        return upstream.is_finished and not self._many_choices

    def _read(self, upstream: Upstream) -> Generator[ModelResponseStream, None, None]:
        try:
            while not self._is_over(upstream):
                if (chunk := upstream.pull()) is None or self._has_broken_off(upstream):
                    return
                yield chunk
            upstream.read_ahead()
            if self._exchange.owns_usage:  # reading on would have LiteLLM log it
                upstream.record_usage_ahead()
                return
            self._write_log(_has_usage(upstream))
            yield from iter(upstream.pull, None)
        finally:
            self._exchange.feed(Metadata(usage=server_usage(upstream.record)))
            upstream.close()

    async def _aread(self, upstream: Upstream) -> AsyncGenerator[ModelResponseStream, None]:
        try:
            is_over = self._is_over(upstream)
            while not is_over:
                if (chunk := await upstream.apull()) is None:
                    return
                if upstream.is_finished:
                    if self._has_broken_off(upstream):
                        return
                    is_over = self._is_over(upstream)
                yield chunk
            await upstream.aread_ahead()
            if self._exchange.owns_usage:
                upstream.record_usage_ahead()
                return
            if _has_usage(upstream):
                self._write_log(has_usage=True)
            else:  # counting a long history would stall every other stream
                await asyncio.to_thread(self._write_log, has_usage=False)
            while (chunk := await upstream.apull()) is not None:
                yield chunk
        finally:
            self._exchange.feed(Metadata(usage=server_usage(upstream.record)))
            await upstream.aclose()

    def _write_total(self) -> bool:
        """If the first stream was kept from logging, give it the whole exchange to log. Says whether it was."""
        if not self._exchange.owns_usage:
            return False
        self._log.write(total_usage=self._exchange.usage)
        self._first.reopen_at_end()
        self._bill.on_reply()
        return True

    def _with_attempts(self, chunk: ModelResponseStream) -> ModelResponseStream:
        if (usage := getattr(chunk, "usage", None)) and (attempts := self._exchange.usage.get("attempts")):
            usage.attempts = attempts
        return chunk

    def _failed(self, error: BaseException, is_async: bool) -> BaseException:
        if isinstance(error, NoUsableReply):
            self._first.record.clear()  # the Router does not fall back from a stream that has said something
            error = as_litellm_error(error, streams=True)
        if not isinstance(error, Exception):
            self._bill.on_hang_up(self._first.partial_reply, is_async)
        elif isinstance(error, NoUsableReply) or len(self._exchange.usage_by_attempt) > 1:
            self._bill.on_stream_error(error, is_async)  # LiteLLM sees only the errors of its first stream
        else:
            self._first.log_deferred_failure()
        return error


def _has_usage(upstream: Upstream) -> bool:
    return bool(upstream.usage_ahead or server_usage(upstream.record))
