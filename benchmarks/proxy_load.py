"""Many streams at once through the real proxy, then its memory over many requests. Linux only.

A third of the requests need a follow-up. Every reply is checked.

python -m benchmarks.proxy_load
"""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

from tests.support.proxy import PLUGIN, Proxy

from .proxy_traffic import Job, model_server, proxy_for, run, session

STREAMS = 200
REQUESTS, AT_ONCE, READINGS = 2500, 10, 5
WARM_READING = 1
"""Memory settles during the first thousand requests, so growth counts from there."""
MOST_GROWTH_MB = 10


def resident_mb(proxy: Proxy) -> float:
    return int(Path(f"/proc/{proxy.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


async def concurrent_streams(proxy: Proxy) -> None:
    async with session() as http:
        await asyncio.gather(
            *(run(http, proxy, Job(number, 2, number % 3 == 0), stream=True) for number in range(STREAMS))
        )
    print(f"{STREAMS} concurrent streams: each came back exactly, with nothing of another")


async def memory(proxy: Proxy) -> None:
    readings = []
    async with session() as http:
        for first in range(0, REQUESTS, AT_ONCE):
            numbers = range(first, first + AT_ONCE)
            await asyncio.gather(
                *(run(http, proxy, Job(number, 1, number % 3 == 0), stream=number % 5 == 0) for number in numbers)
            )
            if numbers.stop % (REQUESTS // READINGS) == 0:
                readings.append(resident_mb(proxy))
    shown = ", ".join(f"{reading:.1f}" for reading in readings)
    print(f"Resident MB after each {REQUESTS // READINGS:,} of {REQUESTS:,} requests, one in five streamed: {shown}")
    if readings[-1] - readings[WARM_READING] > MOST_GROWTH_MB:
        raise SystemExit(f"Memory grew by more than {MOST_GROWTH_MB} MB")


def main() -> None:
    with model_server() as server, proxy_for(server, PLUGIN) as proxy:
        # Memory first: what 200 streams leave free would hide a leak.
        asyncio.run(memory(proxy))
        asyncio.run(concurrent_streams(proxy))


if __name__ == "__main__":
    main()
