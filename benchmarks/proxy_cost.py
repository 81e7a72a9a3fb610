"""The real proxy's CPU time per streamed chunk and per request, with the plugin over without it. Linux only.

python -m benchmarks.proxy_cost
"""

from __future__ import annotations

import asyncio
import time
from math import ceil
from statistics import median, quantiles

from tests.support.model_server import Reply
from tests.support.proxy import PLUGIN, Proxy

from .proxy_traffic import Job, model_server, proxy_for, run, session

ROUNDS = 60
JOINED_LOG = "benchmarks.joined_log.handler"
PACED = Job(1, paragraphs=8, pause=0.003)
# name: (the other proxy's callbacks, job, streamed, jobs in a round)
WORK = {
    "streamed chunk": ((), Job(1, paragraphs=14), True, 1),
    "streamed chunk, when both join their logs": ((JOINED_LOG,), Job(1, paragraphs=14), True, 1),
    "paced chunk": ((), PACED, True, 1),
    "paced chunk, when both join their logs": ((JOINED_LOG,), PACED, True, 1),
    "whole request": ((), Job(1, paragraphs=3), False, 40),
}


def cpu_seconds(proxy: Proxy) -> float:
    """Of all its threads, to the nanosecond. This is how Linux numbers another process's CPU clock."""
    return time.clock_gettime(~proxy.pid << 3 | 2)


async def measure(proxies: dict[bool, Proxy], job: Job, stream: bool, jobs: int) -> dict[bool, list[float]]:
    """Seconds per job, by round. The proxies take turns job by job, so both meet the same machine."""
    seconds: dict[bool, list[float]] = {plugin: [] for plugin in proxies}
    async with session() as http:
        for number in range(ROUNDS + 2):
            before = {plugin: cpu_seconds(proxy) for plugin, proxy in proxies.items()}
            for plugin in sorted(proxies, reverse=number % 2 == 0) * jobs:
                await run(http, proxies[plugin], job, stream=stream, normalized=plugin)
            await asyncio.sleep(0.1)  # LiteLLM logs after it has replied
            for plugin, proxy in proxies.items():
                seconds[plugin].append((cpu_seconds(proxy) - before[plugin]) / jobs)
    return {plugin: rounds[2:] for plugin, rounds in seconds.items()}  # two rounds warm up


def main() -> None:
    with model_server() as server, proxy_for(server, PLUGIN) as on:
        for name, (callbacks, job, stream, jobs) in WORK.items():
            with proxy_for(server, *callbacks) as off:
                seconds = asyncio.run(measure({False: off, True: on}, job, stream, jobs))
            low, ratio, high = quantiles(a / b for a, b in zip(seconds[True], seconds[False], strict=True))
            units = ceil(len(job.raw) / Reply.chunk_size) if stream else 1
            print(
                f"Proxy CPU per {name}: {ratio:.3f} times stock (quartiles {low:.3f} to {high:.3f}, "
                f"{ROUNDS} rounds; stock {median(seconds[False]) / units * 1e6:,.0f} µs)"
            )


if __name__ == "__main__":
    main()
