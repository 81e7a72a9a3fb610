"""Runs many simulated turns and counts the broken invariants, or tells the story of one seed."""

import argparse
import logging
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.simulation.hosts import client_for
from tests.simulation.runner import simulate
from tests.simulation.story import tell

BATCH = 500
EXAMPLES = 6


def broken_in(host, seeds):
    logging.disable(logging.CRITICAL)
    with client_for(host) as client:
        results = simulate(client, seeds)
        return [(name, result.seed) for result in results for name in {failure[0] for failure in result.failures}]


def sweep(host, seeds, jobs):
    started, counts, examples, failed = time.monotonic(), Counter(), defaultdict(list), 0
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    with ProcessPoolExecutor(jobs) as pool:
        for broken in pool.map(partial(broken_in, host), batches):
            failed += len({seed for _, seed in broken})
            for invariant, seed in broken:
                counts[invariant] += 1
                if counts[invariant] <= EXAMPLES:
                    examples[invariant].append(seed)
    for invariant, count in counts.most_common():
        print(f"{invariant:<20}{count:>8}   seeds {' '.join(map(str, examples[invariant]))}")
    print(f"{failed} of {len(seeds)} turns broke an invariant, in {time.monotonic() - started:.0f} s.")
    return failed


def replay(host, seed):
    with client_for(host) as client:
        (result,) = simulate(client, range(seed, seed + 1))
    print(tell(result, views=None if result.failures else result.outcomes))
    return len(result.failures)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seed", type=int, help="replay this turn, after the earlier turns of its deployment")
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--host", choices=("core", "litellm", "langchain"), default="core")
    given = parser.parse_args()
    if given.seed is not None:
        return replay(given.host, given.seed)
    return sweep(given.host, range(given.start, given.start + given.turns), given.jobs)


if __name__ == "__main__":
    sys.exit(1 if main() else 0)
