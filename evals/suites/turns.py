"""The user turns of BFCL's multi-turn base tasks. Each starts from the right calls of the turns before it.

Scored as whole tasks, a small model gets hardly any right, and no arm could be told from another.
"""

import ast
import json
import random
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

from evals.task import Json, Task, Turn

from . import bfcl

CATEGORY = "multi_turn_base"
TOOL_SETS = ("GorillaFileSystem", "TradingBot", "TravelAPI", "VehicleControlAPI")
RUN_LENGTH = 8
"""Tasks with one tool set stand together, for the server's prompt cache."""
MAX_TOKENS = 256
SPARE_REPLIES = 3


def tasks(seed: int) -> list[Task]:
    items, answers = bfcl.items(CATEGORY), bfcl.answers(CATEGORY)
    runs = []
    for name in TOOL_SETS:
        own = [item for item in items if item["involved_classes"] == [name]]
        random.Random(f"{name} {seed}").shuffle(own)
        runs.append([own[at : at + RUN_LENGTH] for at in range(0, len(own), RUN_LENGTH)])
    ordered = (item for row in zip_longest(*runs, fillvalue=()) for run in row for item in run)
    return [task for item in ordered for task in _turns_of(item, answers[item["id"]])]


def _turns_of(item: Json, answer: list[list[str]]) -> Iterator[Task]:
    offered = bfcl.functions_of(item)
    world, history = bfcl.World(item), list[Json]()
    for number, (messages, right) in enumerate(zip(item["question"], answer, strict=True)):
        attempt = _Attempt(item, answer[: number + 1])
        yield Task(
            id=f"{item['id']}_{number}",
            question=messages[0]["content"],
            judge=attempt.is_right,
            max_tokens=MAX_TOKENS,
            system="/no_think",
            history=tuple(history),
            tools=[bfcl.as_tool(function) for function in offered.values()],
            functions={name: partial(attempt.run, name) for name in offered},
            runs_every_call=True,
            max_turns=len(right) + SPARE_REPLIES,
        )
        history += messages
        for at, code in enumerate(right):
            call = {"id": f"call_{number}_{at}", "type": "function", "function": _as_function(code, offered)}
            history.append({"role": "assistant", "content": "", "tool_calls": [call]})
            history.append({"role": "tool", "tool_call_id": call["id"], "content": world.run(code)})
        history.append({"role": "assistant", "content": "Done."})


def _as_function(code: str, offered: dict[str, Json]) -> Json:
    """BFCL writes its right calls in Python, some with arguments by position."""
    call = ast.parse(code, mode="eval").body
    assert isinstance(call, ast.Call)
    name = ast.unparse(call.func)
    given = dict(zip(offered[name]["parameters"]["properties"], call.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in call.keywords}
    return {"name": name, "arguments": json.dumps({key: ast.literal_eval(value) for key, value in given.items()})}


class _Attempt:
    """The model's calls in the last of these turns."""

    def __init__(self, item: Json, answer: list[list[str]]) -> None:
        self._item, self._answer = item, answer
        self._made: list[str] = []
        self._world: bfcl.World | None = None

    def run(self, name: str, /, **arguments: object) -> object:
        if not all(key.isidentifier() for key in arguments):  # BFCL evaluates the call as code
            raise ValueError("no argument has such a name.")
        if self._world is None:
            self._world = bfcl.World(self._item)
            for code in (code for turn in self._answer[:-1] for code in turn):
                self._world.run(code)
        self._made.append(f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})")
        return self._world.run(self._made[-1])

    def is_right(self, _last: Turn) -> bool:
        return bfcl.accepts_turns(self._item, [*self._answer[:-1], self._made], self._answer)
