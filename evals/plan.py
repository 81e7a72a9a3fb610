"""Which tasks each arm is to run, and how far it has come."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .arms import Arm
from .model.models import system_for
from .results import Result, Results
from .setting import Setting
from .suites import SUITES
from .task import Task


@dataclass(frozen=True)
class Sample:
    suites: Sequence[str]
    count: int
    offset: int = 0
    seed: int = 0


class Plan:
    """One arm's. Each has tasks of its own, since an agent's tools keep state."""

    def __init__(self, arm: Arm, setting: Setting, sample: Sample, results_folder: Path) -> None:
        self.arm = arm
        self.results = Results(results_folder, setting, arm)
        self._tasks = {suite: self._pick(suite, sample, setting.model) for suite in sample.suites}

    def to_do(self) -> list[Task]:
        return [task for tasks in self._tasks.values() for task in tasks if self.results.get(task) is None]

    def done(self, suite: str) -> list[Result]:
        return [result for task in self._tasks[suite] if (result := self.results.get(task))]

    def beside(self, other: "Plan", suite: str) -> list[tuple[Result, Result]]:
        """The results of each task that both have finished."""
        theirs = {task.id: other.results.get(task) for task in other._tasks[suite]}
        pairs = ((self.results.get(task), theirs.get(task.id)) for task in self._tasks[suite])
        return [(own, their) for own, their in pairs if own and their]

    def start_over(self) -> None:
        for tasks in self._tasks.values():
            for task in tasks:
                self.results.forget(task)

    def _pick(self, suite: str, sample: Sample, model: str) -> list[Task]:
        tasks = SUITES[suite](sample.seed)[sample.offset :][: sample.count]
        return [replace(task, system=system_for(model, task.system)) for task in tasks if self.arm.can_run(task)]
