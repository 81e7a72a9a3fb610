"""Runs what is left of each plan, one arm after another and several items at once."""

import asyncio
import sys
from collections.abc import Iterator, Sequence
from itertools import islice

from . import clients
from .plan import Plan
from .relay.server import Relay
from .results import result_of
from .setting import Setting
from .task import Task


async def run(plans: Sequence[Plan], setting: Setting, relay: Relay, relay_port: int, jobs: int) -> None:
    async with relay.listening(relay_port) as relay_url:
        for plan in plans:
            if tasks := plan.to_do():
                async with clients.opened(plan.arm, setting, relay_url) as client:
                    queue = iter(tasks)
                    if plan.arm.plugin and tasks[0].tools:  # so that one item pays for what the plugin learns
                        await _work(islice(queue, 1), client, plan, relay)
                    await asyncio.gather(*(_work(queue, client, plan, relay) for _ in range(jobs)))
    if relay.ledger.strays:
        print(f"{relay.ledger.strays} requests held no item's question, and were not counted.", file=sys.stderr)


async def _work(queue: Iterator[Task], client: clients.Client, plan: Plan, relay: Relay) -> None:
    for task in queue:
        async with relay.ledger.account(task.question) as meters:
            turns = await client(task)
        if relay.outage:  # it says nothing about the arm, so it must not be recorded as a wrong answer
            raise ConnectionError(relay.outage)
        result = result_of(task, turns, meters)
        plan.results.put(task, result)
        verdict = "right" if result.right else "wrong"
        print(f"{plan.arm.label} {task.id}: {verdict} {turns[-1].error or '':.200}".rstrip(), file=sys.stderr)
