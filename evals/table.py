"""The Markdown table that a run prints."""

from collections.abc import Iterable, Sequence

from .results import Result

HEADER = (
    "| Server | Suite | Arm | Tasks right | Dead turns | Upstream requests | Prompt tokens | Completion tokens |\n"
    "|---|---|---|--:|--:|--:|--:|--:|"
)


def table(rows: Iterable[str]) -> str:
    return "\n".join([HEADER, *rows])


def row(server: str, suite: str, arm: str, results: Sequence[Result]) -> str:
    right = sum(result.right for result in results)
    dead = sum(result.dead_turns for result in results)
    turns = sum(len(result.turns) for result in results)
    cells = [
        server,
        suite,
        arm,
        f"{right} of {len(results)} ({right / len(results):.0%})",
        f"{dead} of {turns}",
        f"{sum(result.requests for result in results):,}",
        f"{sum(result.prompt_tokens for result in results):,}",
        f"{sum(result.completion_tokens for result in results):,}",
    ]
    return f"| {' | '.join(cells)} |"
