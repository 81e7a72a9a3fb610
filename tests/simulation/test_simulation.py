"""Simulated turns with fixed seeds. `make simulate` runs many more."""

import pytest

from tests.simulation.hosts import client_for
from tests.simulation.runner import simulate
from tests.simulation.story import summary, tell


def assert_nothing_breaks(host, seeds):
    with client_for(host) as client:
        failed = [result for result in simulate(client, seeds) if result.failures]
    count = len(failed)  # pytest would print the list
    assert count == 0, summary(failed)


@pytest.mark.parametrize("start", [0, *(pytest.param(start, marks=pytest.mark.slow) for start in (1000, 2000))])
def test_the_core_breaks_no_invariant(start):
    assert_nothing_breaks("core", range(start, start + 1000))


@pytest.mark.slow
@pytest.mark.parametrize("start", range(0, 2000, 1000))
@pytest.mark.parametrize("host", ["litellm", "langchain"])
def test_a_real_host_breaks_no_invariant(host, start):
    assert_nothing_breaks(host, range(start, start + 1000))


def test_a_seed_replays_its_turn():
    def seen(result):
        return [(each.answer, each.runnable_calls, len(each.attempts)) for each in result.outcomes.values()]

    with client_for("core") as client:
        *_, in_a_sweep = simulate(client, range(58))
        (alone,) = simulate(client, range(57, 58))
    assert (alone.turn, seen(alone)) == (in_a_sweep.turn, seen(in_a_sweep))
    assert "--seed 57" in tell(alone, views=alone.outcomes)
