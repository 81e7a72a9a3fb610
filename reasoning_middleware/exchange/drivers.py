"""The loops that carry out the machine's steps: whole and streamed, sync and async. There are no others."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from inspect import isawaitable
from typing import Any, Generic, Protocol, TypeVar

from ..checks import Json
from .exchange import Exchange
from .protocol import Done, End, Error, Raise, Send, Step

Reply = TypeVar("Reply")
Chunk = TypeVar("Chunk", covariant=True)
_END: Any = object()


class Converter(Protocol[Chunk]):
    """Stands between a host's chunks and the machine."""

    def convert(self, chunk: Any) -> Iterable[Chunk]:
        """Push an upstream chunk through the exchange, and give the client's chunks."""

    def after_attempt(self, step: Step) -> Iterable[Chunk]:
        """The client's chunks for `step.emit`, and after the last attempt for the usage."""


class Tap(Generic[Chunk]):
    """For a dry run: `show` feeds a chunk to the exchange without changing it, and the client gets the chunk itself."""

    def __init__(self, exchange: Exchange, show: Callable[[Any], object]) -> None:
        self._exchange = exchange
        self._show = show

    def convert(self, chunk: Any) -> Iterable[Chunk]:
        try:
            self._show(chunk)
        except Exception as error:  # as for a chunk that reports a failure
            self._exchange.feed(Error(error))
        return (chunk,)

    def after_attempt(self, step: Step) -> Iterable[Chunk]:
        return ()


def generate(exchange: Exchange, step: Step, send: Callable[[Json], Reply], receive: Callable[[Reply], Step]) -> Any:
    while isinstance(step, Send):
        try:
            with exchange.sending():
                reply = send(step.request)
        except Exception as error:
            step = exchange.feed(Error(error))
        except BaseException:
            exchange.abandon()
            raise
        else:
            step = receive(reply)
    return _outcome(step)


async def agenerate(
    exchange: Exchange, step: Step, send: Callable[[Json], Awaitable[Reply]], receive: Callable[[Reply], Step]
) -> Any:
    while isinstance(step, Send):
        try:
            with exchange.sending():
                reply = await send(step.request)
        except Exception as error:
            step = exchange.feed(Error(error))
        except BaseException:
            exchange.abandon()
            raise
        else:
            step = receive(reply)
    return _outcome(step)


def stream(
    exchange: Exchange, step: Step, send: Callable[[Json], Iterable[Any]], converter: Converter[Chunk]
) -> Generator[Chunk, None, None]:
    """Closing this closes the upstream, and no further request is sent."""
    while isinstance(step, Send):
        upstream = None
        try:
            with exchange.sending():  # many hosts send only when the first chunk is asked for
                upstream = send(step.request)
                chunks = iter(upstream)
                chunk = next(chunks, _END)
            while chunk is not _END:
                yield from converter.convert(chunk)
                chunk = _END if exchange.closes_upstream else next(chunks, _END)
        except Exception as error:
            step = exchange.feed(Error(error))
        except BaseException:
            exchange.abandon()
            raise
        else:
            step = exchange.feed(End())
        finally:
            if close := getattr(upstream, "close", None):
                close()
        yield from converter.after_attempt(step)
    _outcome(step)


async def astream(
    exchange: Exchange,
    step: Step,
    send: Callable[[Json], AsyncIterable[Any] | Awaitable[AsyncIterable[Any]]],
    converter: Converter[Chunk],
) -> AsyncGenerator[Chunk, None]:
    while isinstance(step, Send):
        upstream = None
        try:
            with exchange.sending():
                opened = send(step.request)
                upstream = opened if isinstance(opened, AsyncIterable) else await opened
                chunks = aiter(upstream)
                chunk = await anext(chunks, _END)
            while chunk is not _END:
                for converted in converter.convert(chunk):
                    yield converted
                chunk = _END if exchange.closes_upstream else await anext(chunks, _END)
        except Exception as error:
            step = exchange.feed(Error(error))
        except BaseException:
            exchange.abandon()
            raise
        else:
            step = exchange.feed(End())
        finally:
            close = getattr(upstream, "aclose", None) or getattr(upstream, "close", None)
            if close and isawaitable(closing := close()):
                await closing
        for converted in converter.after_attempt(step):
            yield converted
    _outcome(step)


def _outcome(step: Done | Raise) -> Any:
    if isinstance(step, Raise):
        raise step.error
    return step.reply
