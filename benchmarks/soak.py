"""Many requests through the real proxy, with follow-ups, faults and hang-ups. A stock proxy gets the same. Linux only.

python -m benchmarks.soak [REQUESTS]
"""

from __future__ import annotations

import asyncio
import os
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import aiohttp

from tests.support.proxy import PLUGIN, Proxy

from .proxy_traffic import Fault, Job, chunks_in, model_server, post, proxy_for, run, session

REQUESTS, AT_ONCE, STREAMS_AT_ONCE, READINGS = 20_000, 32, 200, 4
MIX: dict[Fault, int] = {"": 60, "runs away": 15, "breaks its call": 10, "500": 5, "dies": 5, "is left": 5}
PROBE = "benchmarks.heap_probe.handler"
CHUNK_SIZE = 48
SETTLING_SECONDS = 5
"""LiteLLM holds a request until it is logged."""
MOST_BLOCKS_A_REQUEST = 0.5
MOST_MB_OVER_STOCK = 10


class Reading(NamedTuple):
    blocks: int
    tasks: int
    sockets: int
    resident_mb: float


async def reading_of(proxy: Proxy) -> Reading:
    await asyncio.sleep(SETTLING_SECONDS)
    async with session() as http, http.get(f"{proxy.url}/heap") as response:
        blocks, tasks = await response.json()
        process = Path(f"/proc/{proxy.pid}")
        sockets = sum(os.readlink(each).startswith("socket:") for each in (process / "fd").iterdir())
    pages = int((process / "statm").read_text().split()[1])
    return Reading(blocks, tasks, sockets, round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, 1))


async def send(http: aiohttp.ClientSession, proxy: Proxy, job: Job, stream: bool, has_plugin: bool) -> None:
    """Raises unless the job ends as it should."""
    if job.fault == "is left":
        async with post(http, proxy, job, stream=True) as response:
            await response.content.readany()
            response.close()
    elif job.fault in ("500", "dies"):
        with suppress(aiohttp.ClientResponseError):
            async with post(http, proxy, job, stream=stream or job.fault == "dies") as response:
                chunks = chunks_in(await response.text())
            if not any("error" in chunk for chunk in chunks):
                raise AssertionError(f"Job {job.number} failed upstream, and looks finished: {chunks}")
    elif has_plugin or not job.fault:
        await run(http, proxy, job, stream=stream, normalized=has_plugin)
    else:
        async with post(http, proxy, job, stream=stream) as response:
            await response.read()


async def soak(proxy: Proxy, requests: int, has_plugin: bool) -> list[Reading]:
    rng, readings, sent = random.Random(0), [], Counter[str]()

    async def work(http: aiohttp.ClientSession, numbers: range) -> None:
        for number in numbers:
            [fault] = rng.choices(list(MIX), list(MIX.values()))
            sent[fault or "works"] += 1
            await send(http, proxy, Job(number, 1, fault, chunk_size=CHUNK_SIZE), rng.random() < 0.3, has_plugin)

    part = requests // READINGS
    for first in range(0, requests, part):
        async with session() as http:
            await asyncio.gather(*(work(http, range(first + at, first + part, AT_ONCE)) for at in range(AT_ONCE)))
        readings.append(await reading_of(proxy))
        print(f"{'Plugin' if has_plugin else 'Stock'}, after {first + part:,}: {readings[-1]}", flush=True)
    print(f"Sent: {dict(sent)}")
    return readings


async def concurrent_streams(proxy: Proxy) -> None:
    jobs = (Job(number, 2, "" if number % 3 else "runs away") for number in range(STREAMS_AT_ONCE))
    async with session() as http:
        await asyncio.gather(*(run(http, proxy, job, stream=True) for job in jobs))
    print(f"{STREAMS_AT_ONCE} streams at once: each came back exact, with nothing of another")


def misses(ours: list[Reading], stock: list[Reading], requests: int) -> list[str]:
    """Caches fill at first, so growth counts from the first reading."""
    first, last, stock_growth = ours[0], ours[-1], stock[-1].resident_mb - stock[0].resident_mb
    found = {
        "Live blocks grow": last.blocks - first.blocks > MOST_BLOCKS_A_REQUEST * requests,
        "Tasks are left": last.tasks > stock[0].tasks,
        "Connections are left": last.sockets > stock[0].sockets,
        "Resident memory outgrows stock's": last.resident_mb - first.resident_mb > stock_growth + MOST_MB_OVER_STOCK,
    }
    return [miss for miss, is_so in found.items() if is_so]


def main(requests: int = REQUESTS) -> None:
    # A server that keeps no connection alive, so that any which is left is a leak.
    with model_server(keeps_alive=False) as server:
        with proxy_for(server, PLUGIN, PROBE) as proxy:
            ours = asyncio.run(soak(proxy, requests, has_plugin=True))
            asyncio.run(concurrent_streams(proxy))  # last: what they leave free would hide a leak
        with proxy_for(server, PROBE) as proxy:
            stock = asyncio.run(soak(proxy, requests, has_plugin=False))
    if found := misses(ours, stock, requests):
        raise SystemExit("\n".join(found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
