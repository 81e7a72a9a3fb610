"""BFCL's multi-turn tasks, from its wheel, with its own checker."""

import json
from itertools import pairwise

import pytest

from evals.suites import turns
from evals.task import Turn
from tests.support.proxy import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _cache(monkeypatch):
    monkeypatch.setenv("REAL_MODEL_CACHE", str(ROOT / ".cache"))


def right_calls(task, following):
    """Those of a turn stand in the history of the next."""
    messages = following.history[len(task.history) :]
    functions = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def test_a_turn_is_right_with_its_own_calls_and_wrong_without():
    pairs = [(task, following) for task, following in pairwise(turns.tasks(0)) if following.history]
    assert len(pairs) > 100
    for task, following in pairs:
        calls = right_calls(task, following)
        assert task.judge(Turn()) == (not calls), task.id
        results = [task.run_call(*call) for call in calls]
        assert not any(result.startswith("Error") for result in results), task.id
        assert task.judge(Turn()), task.id


def test_an_arguments_name_is_never_run_as_code():
    task = turns.tasks(0)[0]
    assert task.run_call("ls", {"a=print(1), b": 1}) == "Error: no argument has such a name."
