"""The Markdown table that a run prints."""

from collections.abc import Iterable, Sequence
from math import sqrt
from statistics import NormalDist

from .results import Result

HEADER = (
    "| Model | Server | Suite | Arm | Right | 95% interval | Dead turns | Requests | Prompt tokens | Output tokens |\n"
    "|---|---|---|---|--:|--:|--:|--:|--:|--:|"
)
Z = NormalDist().inv_cdf(0.975)


def table(rows: Iterable[str]) -> str:
    return "\n".join([HEADER, *rows])


def row(model: str, server: str, suite: str, arm: str, results: Sequence[Result]) -> str:
    right = sum(result.right for result in results)
    dead = sum(result.dead_turns for result in results)
    turns = sum(len(result.turns) for result in results)
    cells = [
        model,
        server,
        suite,
        arm,
        f"{right} of {len(results)}",
        interval(right, len(results)),
        f"{dead} of {turns}",
        f"{sum(result.requests for result in results):,}",
        f"{sum(result.prompt_tokens for result in results):,}",
        f"{sum(result.completion_tokens for result in results):,}",
    ]
    return f"| {' | '.join(cells)} |"


def interval(right: int, count: int) -> str:
    """Wilson's, which holds for small counts and at 0 and 100%."""
    centre, half = right + Z**2 / 2, Z * sqrt(right * (count - right) / count + Z**2 / 4)
    low, high = (abs(centre + sign * half) / (count + Z**2) for sign in (-1, 1))
    return f"{low * 100:.0f}–{high:.0%}"


def comparison(rows: Iterable[str]) -> str:
    titles = "| Suite | Arm | Against | Tasks | Rescued | Spoilt | Extra requests | Extra tokens |"
    return "\n".join([titles, "|---|---|---|--:|--:|--:|--:|--:|", *rows])


def compared(suite: str, arm: str, other: str, pairs: Sequence[tuple[Result, Result]]) -> str:
    counts = [
        len(pairs),
        sum(own.right and not their.right for own, their in pairs),
        sum(their.right and not own.right for own, their in pairs),
        sum(own.requests - their.requests for own, their in pairs),
        sum(_tokens(own) - _tokens(their) for own, their in pairs),
    ]
    return f"| {' | '.join([suite, arm, other, *(f'{count:,}' for count in counts)])} |"


def _tokens(result: Result) -> int:
    return result.prompt_tokens + result.completion_tokens
