"""From seeds to failures. Consecutive seeds are the turns of one deployment, which the plugin remembers."""

from random import Random
from typing import NamedTuple

from tests.simulation.deployment import Deployment, draw_deployment
from tests.simulation.oracle import judge
from tests.simulation.turn import Turn, draw_turn

TURNS_PER_DEPLOYMENT = 20


class Result(NamedTuple):
    seed: int
    deployment: Deployment
    turn: Turn
    outcomes: dict
    failures: list
    """(invariant, view, detail)"""


def simulate(client, seeds):
    """Yields a result for each seed of a range. Earlier turns of the first one's deployment are run unseen."""
    for seed in range(seeds.start - seeds.start % TURNS_PER_DEPLOYMENT, seeds.stop):
        if seed % TURNS_PER_DEPLOYMENT == 0:
            # A host would take a provider's name on a loopback address for a server of one's own.
            deployment = draw_deployment(Random(f"deployment {seed}"), may_be_hosted=client.name == "core")
            client.connect(deployment)
        turn = draw_turn(Random(seed), deployment)
        outcomes = {view: client.run(turn, view) for view in client.views if view != "hang-up" or turn.hangs_up_after}
        if seed in seeds:
            yield Result(seed, deployment, turn, outcomes, list(judge(deployment, turn, outcomes)))
