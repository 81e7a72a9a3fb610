"""The core's front door: OpenAI chat dicts in, OpenAI chat dicts out."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from contextlib import aclosing
from typing import TYPE_CHECKING

from .checks import Json
from .exchange import drivers
from .exchange.exchange import Exchange
from .exchange.memory import Memory
from .exchange.protocol import Body, Step
from .exchange.turn import Surface
from .fields import dict_at
from .options import DEFAULTS, OptionArguments
from .wire.chat import ChunkConverter, ErrorInStream

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Normalizer:
    """Prepares requests and normalizes replies. Thread-safe; never changes its input.

    `request["model"]` is `provider/model`, as LiteLLM spells it, or a bare name.
    It calls your function once, unless `recover` or `on_overflow` is set. It then also remembers what it learns.
    """

    __slots__ = ("_options", "_surface")

    def __init__(self, **options: Unpack[OptionArguments]) -> None:
        self._options = DEFAULTS.updated(options)
        sends_follow_ups = self._options.recover not in ("auto", ()) or self._options.on_overflow == "shrink"
        self._surface = Surface(memory=Memory() if sends_follow_ups else None, takes_usage=True)

    def prepare(self, request: Json) -> Json:
        """The request to send. It shares its unchanged messages with `request`."""
        # As for a stream, since nobody will be there to go on from a reply that a lowered limit has cut.
        return self._exchange(request, streams=True).start().request

    def wrap_generate(self, do_generate: Callable[[Json], Json], request: Json) -> Json:
        """Call `do_generate` with the prepared request, and return its `chat.completion`, normalized."""
        exchange = self._exchange(request, streams=False)
        reply: Json = drivers.generate(exchange, exchange.start(), do_generate, _receiver(exchange))
        return reply

    async def awrap_generate(self, do_generate: Callable[[Json], Awaitable[Json]], request: Json) -> Json:
        """The async twin of `wrap_generate`."""
        exchange = self._exchange(request, streams=False)
        reply: Json = await drivers.agenerate(exchange, exchange.start(), do_generate, _receiver(exchange))
        return reply

    def wrap_stream(self, do_stream: Callable[[Json], Iterable[Json]], request: Json) -> Generator[Json, None, None]:
        """Yield the `chat.completion.chunk`s of `do_stream`, normalized.

        The request is prepared at once and sent when the first chunk is asked for. Closing this closes the upstream.
        """
        exchange = self._exchange(request, streams=True)
        return _with_error_chunk(drivers.stream(exchange, exchange.start(), do_stream, _converter(exchange, request)))

    def awrap_stream(
        self, do_stream: Callable[[Json], AsyncIterable[Json] | Awaitable[AsyncIterable[Json]]], request: Json
    ) -> AsyncGenerator[Json, None]:
        """The async twin of `wrap_stream`. `do_stream` may return the stream or an awaitable of it."""
        exchange = self._exchange(request, streams=True)
        return _awith_error_chunk(drivers.astream(exchange, exchange.start(), do_stream, _converter(exchange, request)))

    def _exchange(self, request: Json, streams: bool) -> Exchange:
        return Exchange(self._options, _as_dict(request, "the request"), self._surface, streams=streams)


class _Chunks(ChunkConverter):
    def __init__(self, exchange: Exchange, request: Json) -> None:
        super().__init__(exchange, wants_usage=bool(dict_at(request, "stream_options").get("include_usage")))

    def convert(self, chunk: Json) -> list[Json]:
        return super().convert(_as_dict(chunk, "a chunk"))


def _converter(exchange: Exchange, request: Json) -> drivers.Converter[Json]:
    chunks = _Chunks(exchange, request)
    return drivers.Tap(exchange, chunks.convert) if exchange.is_dry else chunks


def _receiver(exchange: Exchange) -> Callable[[Json], Step]:
    return lambda reply: exchange.feed(Body(_as_dict(reply, "the reply")))


def _as_dict(value: object, what: str) -> Json:
    if not isinstance(value, dict):
        raise TypeError(f"{what} must be a dict, not {type(value).__name__}; a client's object has .model_dump()")
    return value


def _with_error_chunk(chunks: Generator[Json, None, None]) -> Generator[Json, None, None]:
    """A failure that came as a chunk goes on as one."""
    try:
        yield from chunks
    except ErrorInStream as error:
        yield error.chunk


async def _awith_error_chunk(chunks: AsyncGenerator[Json, None]) -> AsyncGenerator[Json, None]:
    try:
        async with aclosing(chunks):
            async for chunk in chunks:
                yield chunk
    except ErrorInStream as error:
        yield error.chunk
