"""The time that the plugin adds in the real proxy: before the first token, and for a follow-up.

The scripted model answers at once, so a real model's own time comes on top.

python -m benchmarks.proxy_delay
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from operator import sub
from statistics import median, quantiles

import aiohttp

from tests.support.cases import fold
from tests.support.proxy import PLUGIN, Proxy

from .proxy_traffic import Job, chunks_in, model_server, post, proxy_for, run, session

ROUNDS, WARM_UP = 100, 10
Timer = Callable[[], Awaitable[float]]


async def to_first_token(http: aiohttp.ClientSession, proxy: Proxy) -> float:
    """Stock LiteLLM's first token is the start of `<think>`. Ours is the first of the reasoning."""
    start = time.perf_counter()
    async with post(http, proxy, Job(1, paragraphs=1), stream=True) as response:
        async for line in response.content:
            if (chunks := chunks_in(line.decode())) and _has_text(fold(chunks)["message"]):
                seconds = time.perf_counter() - start
                await response.read()
                return seconds
    raise AssertionError("The stream held no text.")


def _has_text(message: dict[str, object]) -> bool:
    return bool(message.get("content") or message.get("reasoning_content"))


async def to_end(http: aiohttp.ClientSession, proxy: Proxy, stream: bool, runs_away: bool) -> float:
    start = time.perf_counter()
    await run(http, proxy, Job(1, paragraphs=1, fault="runs away" if runs_away else ""), stream=stream)
    return time.perf_counter() - start


async def compare(title: str, without: Timer, with_it: Timer) -> None:
    milliseconds: dict[Timer, list[float]] = {without: [], with_it: []}
    for number in range(WARM_UP + ROUNDS):
        for timer in (without, with_it)[:: 1 if number % 2 else -1]:
            milliseconds[timer].append(await timer() * 1e3)
            await asyncio.sleep(0.03)  # LiteLLM logs after it has replied
    before, after = milliseconds[without][WARM_UP:], milliseconds[with_it][WARM_UP:]
    low, added, high = quantiles(map(sub, after, before))
    print(f"{title}: {added:+.1f} ms on {median(before):.1f} (quartiles {low:+.1f} to {high:+.1f}, {ROUNDS} rounds)")


async def measure(stock: Proxy, plugin: Proxy) -> None:
    async with session() as http:
        await compare("First token", partial(to_first_token, http, stock), partial(to_first_token, http, plugin))
        for title, stream in (("A follow-up, whole", False), ("A follow-up, streamed", True)):
            turn = partial(to_end, http, plugin, stream)
            await compare(title, partial(turn, runs_away=False), partial(turn, runs_away=True))


def main() -> None:
    with model_server() as server, proxy_for(server) as stock, proxy_for(server, PLUGIN) as plugin:
        asyncio.run(measure(stock, plugin))


if __name__ == "__main__":
    main()
