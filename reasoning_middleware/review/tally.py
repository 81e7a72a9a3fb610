"""Adds recorded turns up for each deployment. It keeps counts and no turn, so its memory stays flat."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import get_args

from ..causes import CAUSES
from ..checks import Json
from ..diagnostics import KINDS
from ..exchange.summary import NEED_ACTION, Outcome

OUTCOMES: tuple[str, ...] = get_args(Outcome)
COSTS = ("extra_requests", "extra_tokens", "extra_seconds")


@dataclass
class _Count:
    outcomes: Counter[str] = field(default_factory=Counter)
    costs: dict[str, float] = field(default_factory=lambda: dict.fromkeys(COSTS, 0))

    def add(self, summary: Json, bears_cost: bool = True) -> None:
        self.outcomes[summary["outcome"]] += 1
        for name in COSTS if bears_cost else ():
            self.costs[name] += summary[name]

    def as_json(self) -> Json:
        outcomes = {name: self.outcomes[name] for name in OUTCOMES}
        costs = {name: round(cost, 3) for name, cost in self.costs.items()}
        return {"turns": self.outcomes.total(), "outcomes": outcomes, **costs}


@dataclass
class _Deployment:
    all: _Count = field(default_factory=_Count)
    causes: dict[str, _Count] = field(default_factory=lambda: defaultdict(_Count))
    models: Counter[str] = field(default_factory=Counter)
    request_changes: Counter[str] = field(default_factory=Counter)
    diagnostics: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    def as_json(self) -> Json:
        causes = sorted(self.causes.items(), key=lambda each: -each[1].outcomes.total())
        return {
            "models": [name for name, _ in self.models.most_common()],
            **self.all.as_json(),
            "seconds": round(self.seconds, 3),
            "causes": [
                {
                    "cause": name,
                    **dict(zip(("meaning", "advice"), CAUSES.get(name, ("", "")), strict=True)),
                    **count.as_json(),
                }
                for name, count in causes
            ],
            "request_changes": dict(self.request_changes.most_common()),
            "diagnostics": [
                {"kind": kind, "turns": turns, "advice": KINDS[kind][1] if kind in NEED_ACTION else ""}
                for kind, turns in self.diagnostics.most_common()
            ],
        }


class Tally:
    def __init__(self) -> None:
        self._deployments: dict[tuple[str, bool], _Deployment] = defaultdict(_Deployment)
        self._first = self._last = ""

    def add(self, line: Json) -> None:
        summary, time = line["summary"], line["time"]
        if summary["outcome"] not in OUTCOMES:
            raise ValueError(f"unknown outcome {summary['outcome']!r}")
        deployment = self._deployments[line["deployment"], bool(summary["dry_run"])]
        deployment.all.add(summary)
        deployment.seconds += summary["seconds"]
        deployment.models[line["model"]] += 1
        deployment.request_changes.update(map(str, summary["request_changes"]))
        deployment.diagnostics.update(map(str, summary["diagnostics"]))
        for rank, cause in enumerate(summary["causes"]):  # costs go to the first cause alone, so that they add up
            deployment.causes[str(cause)].add(summary, bears_cost=rank == 0)
        self._first, self._last = min(self._first or time, time), max(self._last, time)

    def as_json(self) -> Json:
        deployments = [
            {"deployment": name, "dry_run": is_dry, **each.as_json()}
            for (name, is_dry), each in sorted(self._deployments.items())
        ]
        turns = sum(each["turns"] for each in deployments)
        return {"turns": turns, "first": self._first, "last": self._last, "deployments": deployments}


def title_of(deployment: Json) -> str:
    return f"{deployment['deployment']}{' (dry run)' * deployment['dry_run']}"


def outcomes_in(count: Json, with_shares: bool = False) -> str:
    def share(turns: int) -> str:
        return f" ({turns / count['turns']:.1%})" if with_shares else ""

    return ", ".join(f"{turns:,} {words(name)}{share(turns)}" for name, turns in count["outcomes"].items() if turns)


def costs_in(count: Json) -> str:
    return (
        f"requests {count['extra_requests']:,}, tokens {count['extra_tokens']:,}, seconds {count['extra_seconds']:,.1f}"
    )


def words(name: str) -> str:
    return name.replace("_", " ")
