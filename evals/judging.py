"""What counts as an answer, a right task and a dead turn. The same rules hold for every arm."""

import re
from collections.abc import Sequence

from jsonschema import Draft202012Validator

from .task import Call, Task, Turn

# Closed, or cut off by the end of the reply.
MARKUP = re.compile(r"<(think|tool_call)>.*?(</\1>|\Z)", re.DOTALL)
NUMBER = re.compile(r"(?:(?<![\w)])-)?\d+(?:,\d{3})*(?:\.\d+)?")


def answer_of(turn: Turn) -> str:
    """The content without reasoning or calls that were left in it as text. Neither is an answer."""
    return MARKUP.sub("", turn.content).rpartition("</think>")[2].strip()


def numbers_in(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in NUMBER.findall(text)]


def is_right(task: Task, turns: Sequence[Turn]) -> bool:
    last = turns[-1]
    return last.error is None and task.judge(last)


def is_dead(task: Task, turn: Turn) -> bool:
    if turn.error is not None:
        return True
    return not answer_of(turn) and not any(is_valid(task, call) for call in turn.calls)


def is_valid(task: Task, call: Call) -> bool:
    """It names an offered tool, and fits that tool's schema."""
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in task.tools}
    arguments = call.parsed_arguments()
    if call.name not in schemas or arguments is None:
        return False
    return bool(Draft202012Validator(schemas[call.name]).is_valid(arguments))
