"""Many streams at once through the real proxy, then its memory over many requests. Linux only.

A third of the requests need a follow-up. Every reply is checked.

python -m benchmarks.proxy_load
"""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

import aiohttp

from tests.support.proxy import PLUGIN, Proxy

from .proxy_traffic import Job, model_server, proxy_for, run, session

STREAMS = 200
REQUESTS, AT_ONCE, READINGS = 2500, 10, 5
WARM_REQUESTS = 1000
"""Caches fill at first, so growth counts from here."""
MOST_BLOCKS_A_REQUEST = 1
MOST_GROWTH_MB = 10
"""Live blocks show a leak of small objects. Only resident memory shows a buffer that grows."""
LOGGING_SECONDS = 2


def resident_mb(proxy: Proxy) -> float:
    return int(Path(f"/proc/{proxy.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


async def live_blocks(http: aiohttp.ClientSession, proxy: Proxy) -> int:
    await asyncio.sleep(LOGGING_SECONDS)  # LiteLLM holds a request until it is logged
    async with http.get(f"{proxy.url}/heap") as response:
        return int(await response.text())


async def concurrent_streams(proxy: Proxy) -> None:
    async with session() as http:
        await asyncio.gather(
            *(run(http, proxy, Job(number, 2, number % 3 == 0), stream=True) for number in range(STREAMS))
        )
    print(f"{STREAMS} concurrent streams: each came back exactly, with nothing of another")


async def memory(proxy: Proxy) -> list[str]:
    """Returns a line for each bound that is missed."""
    readings = []
    async with session() as http:
        for first in range(0, REQUESTS, AT_ONCE):
            numbers = range(first, first + AT_ONCE)
            await asyncio.gather(
                *(run(http, proxy, Job(number, 1, number % 3 == 0), stream=number % 5 == 0) for number in numbers)
            )
            if numbers.stop % (REQUESTS // READINGS) == 0:
                readings.append(resident_mb(proxy))
            if numbers.stop == WARM_REQUESTS:
                warm_mb, warm_blocks = resident_mb(proxy), await live_blocks(http, proxy)
        growth = await live_blocks(http, proxy) - warm_blocks
    shown = ", ".join(f"{reading:.1f}" for reading in readings)
    print(f"Resident MB after each {REQUESTS // READINGS:,} of {REQUESTS:,} requests, one in five streamed: {shown}")
    print(f"Live blocks from request {WARM_REQUESTS:,} on: {growth:+,} on {warm_blocks:,}")
    misses = []
    if growth >= MOST_BLOCKS_A_REQUEST * (REQUESTS - WARM_REQUESTS):
        misses.append("Live blocks grow with the number of requests")
    if readings[-1] - warm_mb > MOST_GROWTH_MB:
        misses.append(f"Resident memory grew by more than {MOST_GROWTH_MB} MB")
    return misses


def main() -> None:
    with model_server() as server, proxy_for(server, PLUGIN, "benchmarks.heap_probe.handler") as proxy:
        # Memory first: what 200 streams leave free would hide a leak.
        misses = asyncio.run(memory(proxy))
        asyncio.run(concurrent_streams(proxy))
    if misses:
        raise SystemExit("\n".join(misses))


if __name__ == "__main__":
    main()
