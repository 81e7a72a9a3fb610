"""Each suite gives all its tasks in an order that depends on the seed alone, so a run is a slice of that order."""

from collections.abc import Callable

from evals.task import Task

from . import agent, calls, sums, turns

SUITES: dict[str, Callable[[int], list[Task]]] = {
    "sums": sums.tasks,
    "agent": agent.tasks,
    "calls": calls.tasks,
    "turns": turns.tasks,
}
