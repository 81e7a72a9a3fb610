"""Runs async code that never has to wait for a loop, so that one driver serves a sync call too."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")
Offload = Callable[..., Awaitable[Any]]
"""`asyncio.to_thread`, or `in_this_thread`."""


async def in_this_thread(function: Callable[..., Item], /, *args: Any, **kwargs: Any) -> Item:
    return function(*args, **kwargs)


def finish(work: Awaitable[Item]) -> Item:
    try:
        work.__await__().send(None)
    except StopIteration as done:
        result: Item = done.value
        return result
    raise RuntimeError("A sync call has tried to wait for an event loop.")


async def as_async(items: Iterable[Item]) -> AsyncGenerator[Item, None]:
    for item in items:
        yield item


def as_sync(items: AsyncIterator[Item]) -> Iterator[Item]:
    while True:
        try:
            yield finish(anext(items))
        except StopAsyncIteration:
            return
