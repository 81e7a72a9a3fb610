"""Each simulated turn replays to the same bytes, and under `dry_run` is the turn without the plugin."""

import json
import os
from itertools import islice

import pytest

from reasoning_middleware.review import story
from tests.simulation.clients import CoreClient, Outcome, request_for
from tests.simulation.hosts import client_for
from tests.simulation.runner import simulate
from tests.simulation.server import Server
from tests.simulation.wire import Stream, body_of
from tests.support.recordings import lines_in, replayed

TURNS = 600 * int(os.environ.get("TEST_ROUNDS", "1"))


def turns(folder, seeds, **options):
    """Each run of a turn, with its line of the recording."""
    client = CoreClient(record=folder, record_when="always", **options)
    for result in simulate(client, seeds):
        lines = lines_in(folder)
        for path in folder.iterdir():
            path.unlink()
        for outcome, line in zip(result.outcomes.values(), lines, strict=True):
            yield result, outcome, line


@pytest.mark.slow
def test_a_turn_replays_to_the_same_bytes(tmp_path):
    for result, outcome, line in turns(tmp_path, range(TURNS)):
        now = replayed(line)
        assert now.differences == [], (result.seed, outcome.view)
        assert json.dumps(now.turn) == json.dumps(line["turn"]), (result.seed, outcome.view)
        assert line["summary"]["extra_requests"] == len(outcome.attempts) - 1 or outcome.view == "hang-up"
        got = [choice for chunk in outcome.chunks for choice in chunk["choices"]]
        if outcome.is_streamed:  # a client that hangs up leaves some unread
            deltas = [choice["delta"] for choice in now.emitted][: len(got) if outcome.view == "hang-up" else None]
            assert json.dumps(deltas) == json.dumps([choice["delta"] for choice in got]), result.seed
        elif not outcome.error:
            [reply] = now.turn["reply"]["choices"]
            calls = [{"id": call.id, "name": call.name, "arguments": call.text} for call in outcome.calls.values()]
            assert (reply["reasoning"], reply["content"], reply["tool_calls"]) == (
                outcome.reasoning,
                outcome.answer,
                calls,
            )
        assert [*story.asked(now.turn), *story.attempts(now.turn), *story.final(now.turn)]


def without_plugin(deployment, turn, view):
    server = Server(deployment, turn)
    outcome, sizes = Outcome(view, server.attempts), turn.coarse if view == "coarse" else turn.fine
    try:
        attempt = server.serve(request_for(turn, view))
        chunks = [body_of(deployment, attempt)] if view == "whole" else Stream(deployment, attempt, sizes)
        for chunk in islice(chunks, turn.hangs_up_after if view == "hang-up" else None):
            outcome.read(chunk)
    except Exception as error:
        outcome.error = error
    return outcome


@pytest.mark.slow
def test_a_dry_run_is_the_turn_without_the_plugin(tmp_path):
    outcomes = set()
    for result, outcome, line in turns(tmp_path, range(TURNS), dry_run=True):
        stock = without_plugin(result.deployment, result.turn, outcome.view)
        assert (outcome.chunks, repr(outcome.error)) == (stock.chunks, repr(stock.error)), result.seed
        assert [attempt.request for attempt in outcome.attempts] == [stock.attempts[0].request]
        assert replayed(line).differences == [], result.seed
        outcomes.add(line["summary"]["outcome"])
    assert outcomes == {"unchanged", "changed", "rescued", "would_retry", "dead", "error", "abandoned"}


@pytest.mark.slow
@pytest.mark.parametrize("host", ["litellm", "langchain"])
def test_a_dry_run_changes_nothing_in_a_real_host(host, tmp_path):
    def seen(**options):
        with client_for(host, **options) as client:
            results = list(simulate(client, range(200)))
        return [
            (
                each.answer,
                each.reasoning,
                each.calls,
                each.finishes,
                each.diagnostics,
                type(each.error),
                each.attempts[0].request,
            )
            for result in results
            for each in result.outcomes.values()
        ]

    assert seen(dry_run=True, record=str(tmp_path), record_when="always") == seen(enabled=False)
    assert [replayed(line).differences for line in lines_in(tmp_path)] == [[]] * 400


@pytest.mark.slow
@pytest.mark.parametrize("host", ["litellm", "langchain"])
def test_a_real_hosts_turns_replay(host, tmp_path):
    with client_for(host, record=str(tmp_path), record_when="always") as client:
        assert not any(result.failures for result in simulate(client, range(200)))
    assert [replayed(line).differences for line in lines_in(tmp_path)] == [[]] * 400
