"""Single turns from four of BFCL's categories, taken from each in turn."""

import random
from functools import partial

from evals.task import Json, Task, Turn

from . import bfcl

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
MAX_TOKENS = 256


def tasks(seed: int) -> list[Task]:
    columns = [_shuffled(category, seed) for category in CATEGORIES]
    return [task for row in zip(*columns, strict=False) for task in row]


def _shuffled(category: str, seed: int) -> list[Task]:
    items = bfcl.items(category)
    random.Random(f"{category} {seed}").shuffle(items)
    answers = {} if category == "irrelevance" else bfcl.answers(category)
    return [_task(category, item, answers.get(item["id"])) for item in items]


def _task(category: str, item: Json, answer: list[Json] | None) -> Task:
    return Task(
        id=item["id"],
        question=item["question"][0][0]["content"],
        judge=makes_no_call if answer is None else partial(makes_the_calls, category, item["function"], answer),
        max_tokens=MAX_TOKENS,
        system="/no_think",
        tools=[bfcl.as_tool(function) for function in item["function"]],
    )


def makes_no_call(turn: Turn) -> bool:
    return not turn.calls


def makes_the_calls(category: str, functions: list[Json], answer: list[Json], turn: Turn) -> bool:
    if any(call.parsed_arguments() is None for call in turn.calls):
        return False
    calls = [{call.name: call.parsed_arguments()} for call in turn.calls]
    return bfcl.accepts(category, functions, calls, answer)
