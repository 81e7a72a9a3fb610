"""The core's front door: OpenAI chat dicts in, OpenAI chat dicts out."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from typing import Any

from .checks import Json
from .exchange.machine import Exchange
from .options import DEFAULTS


class Normalizer:
    """Prepares requests and normalizes replies. Immutable and thread-safe; never changes its input.

    `request["model"]` is `provider/model`, as LiteLLM spells it, or a bare name.
    """

    __slots__ = ("_options",)

    def __init__(self, **options: Any) -> None:
        self._options = DEFAULTS.updated(options)

    def prepare(self, request: Json) -> Json:
        """The request to send. It shares its unchanged messages with `request`."""
        return self._exchange(request).prepare()

    def wrap_generate(self, do_generate: Callable[[Json], Json], request: Json) -> Json:
        """Call `do_generate` with the prepared request, and return its `chat.completion`, normalized."""
        exchange = self._exchange(request)
        return exchange.normalize(_as_dict(do_generate(exchange.prepare()), "the reply"))

    async def awrap_generate(self, do_generate: Callable[[Json], Awaitable[Json]], request: Json) -> Json:
        """The async twin of `wrap_generate`."""
        exchange = self._exchange(request)
        return exchange.normalize(_as_dict(await do_generate(exchange.prepare()), "the reply"))

    def wrap_stream(self, do_stream: Callable[[Json], Iterable[Json]], request: Json) -> Generator[Json, None, None]:
        """Yield the `chat.completion.chunk`s of `do_stream`, normalized.

        The request is prepared at once and sent when the first chunk is asked for. Closing this closes the upstream.
        """
        exchange = self._exchange(request)
        return _stream(exchange, do_stream, exchange.prepare())

    def awrap_stream(
        self, do_stream: Callable[[Json], AsyncIterable[Json] | Awaitable[AsyncIterable[Json]]], request: Json
    ) -> AsyncGenerator[Json, None]:
        """The async twin of `wrap_stream`. `do_stream` may return the stream or an awaitable of it."""
        exchange = self._exchange(request)
        return _astream(exchange, do_stream, exchange.prepare())

    def _exchange(self, request: Json) -> Exchange:
        return Exchange(self._options, _as_dict(request, "the request"))


def _as_dict(value: object, what: str) -> Json:
    if not isinstance(value, dict):
        raise TypeError(f"{what} must be a dict, not {type(value).__name__}; a client's object has .model_dump()")
    return value


def _stream(
    exchange: Exchange, do_stream: Callable[[Json], Iterable[Json]], request: Json
) -> Generator[Json, None, None]:
    stream = exchange.chunk_stream()
    upstream = do_stream(request)
    try:
        for chunk in upstream:
            yield from stream.push(_as_dict(chunk, "a chunk"))
    except Exception:
        yield from stream.close(failed=True)
        raise
    else:
        yield from stream.close()
    finally:
        if close := getattr(upstream, "close", None):
            close()


async def _astream(
    exchange: Exchange, do_stream: Callable[[Json], AsyncIterable[Json] | Awaitable[AsyncIterable[Json]]], request: Json
) -> AsyncGenerator[Json, None]:
    stream = exchange.chunk_stream()
    opened = do_stream(request)
    upstream = opened if isinstance(opened, AsyncIterable) else await opened
    try:
        async for chunk in upstream:
            for normalized in stream.push(_as_dict(chunk, "a chunk")):
                yield normalized
    except Exception:
        for held in stream.close(failed=True):
            yield held
        raise
    else:
        for held in stream.close():
            yield held
    finally:
        close = getattr(upstream, "aclose", None) or getattr(upstream, "close", None)
        if close and isinstance(closing := close(), Awaitable):
            await closing
