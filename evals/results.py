"""Each finished item on disk, so that a run resumes where it stopped."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from .arms import Arm
from .judging import is_dead, is_right, is_valid
from .relay.meter import Meter
from .setting import Setting
from .task import Json, Task, Turn


@dataclass(frozen=True)
class Result:
    right: bool
    dead_turns: int
    invalid_calls: int
    requests: int
    prompt_tokens: int
    completion_tokens: int
    turns: list[Json]


def result_of(task: Task, turns: Sequence[Turn], meters: Sequence[Meter]) -> Result:
    return Result(
        right=is_right(task, turns),
        dead_turns=sum(is_dead(task, turn) for turn in turns),
        invalid_calls=sum(not is_valid(task, call) for turn in turns for call in turn.calls),
        requests=len(meters),
        prompt_tokens=sum(meter.prompt_tokens for meter in meters),
        completion_tokens=sum(meter.completion_tokens for meter in meters),
        turns=[asdict(turn) for turn in turns],
    )


class Results:
    """One arm's. An arm or a task whose definition changes starts afresh."""

    def __init__(self, root: Path, setting: Setting, arm: Arm) -> None:
        definition = _digest([asdict(setting), asdict(arm)])
        self._folder = root / file_name(setting.server) / f"{file_name(arm.label)}-{definition}"

    def get(self, task: Task) -> Result | None:
        file = self._file(task)
        return Result(**json.loads(file.read_bytes())) if file.exists() else None

    def put(self, task: Task, result: Result) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._file(task).with_suffix(".partial")
        partial.write_text(json.dumps(asdict(result), indent=1))
        partial.replace(self._file(task))

    def forget(self, task: Task) -> None:
        self._file(task).unlink(missing_ok=True)

    def _file(self, task: Task) -> Path:
        definition = _digest([task.question, task.system, task.tools, task.max_tokens, task.max_turns])
        return self._folder / f"{task.id}-{definition}.json"


def file_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]
