"""GSM8K word problems, with thinking on and too few tokens for all of it."""

import json
import random
import re
from functools import partial
from pathlib import Path

from evals.judging import answer_of, numbers_in
from evals.task import Task, Turn

PROBLEMS = Path(__file__).with_name("data") / "gsm8k.jsonl"
MAX_TOKENS = 400
INSTRUCTION = "End with the final number."
BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
LATEX_THOUSANDS = re.compile(r"\{,\}|,\\!|\\,(?=\d{3})")


def tasks(seed: int) -> list[Task]:
    problems = [json.loads(line) for line in PROBLEMS.read_text(encoding="utf-8").splitlines()]
    random.Random(seed).shuffle(problems)
    # No system message: SmolLM3 thinks by default, and a /think there would outrank an arm that turns it off.
    return [
        Task(
            id=problem["id"],
            question=f"{problem['question']}\n{INSTRUCTION}",
            judge=partial(ends_with, float(problem["answer"].replace(",", ""))),
            max_tokens=MAX_TOKENS,
        )
        for problem in problems
    ]


def ends_with(expected: float, turn: Turn) -> bool:
    """The answer's result is its last boxed number, or else its last number."""
    answer = LATEX_THOUSANDS.sub(",", answer_of(turn))
    boxes = BOXED.findall(answer)
    numbers = numbers_in(boxes[-1] if boxes else answer)
    return numbers[-1:] == [expected]
