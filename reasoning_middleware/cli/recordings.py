"""`reasoning-middleware replay` and `report`."""

from __future__ import annotations

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..checks import Json
from ..recording.reading import BadRecording, Line, lines_in
from ..review import story
from ..review.config import Config
from ..review.page import Page
from ..review.replay import replay as run_again
from ..review.tally import Tally, costs_in, outcomes_in, title_of, words
from .display import DIM, GREEN, YELLOW, row

_WIDTH = 16
_SECONDS_BETWEEN_PROGRESS = 2
_SHORTEST_PART_OF_AN_ID = 8
_COLOURS = {"reasoning": DIM, "call": GREEN, "verdict": YELLOW, "diagnostic": YELLOW, "error": YELLOW}


def replay(given: Namespace) -> int:
    config = Config(given.config and Path(given.config))
    found = replayed = differing = 0
    for line in _lines(given.path):
        if given.id and not _is_meant(line.fields["id"], given.id):
            continue
        found += 1
        with line.being_read() as fields:
            if given.json:
                print(json.dumps(fields))
            elif given.id:
                _tell(fields)
            if turn := fields.get("turn"):
                now = run_again(turn, config.options_for(fields["deployment"], turn["options"]))
                replayed, differing = replayed + 1, differing + bool(now.differences)
                if not given.json:
                    _compare(fields, now.turn, now.differences, in_full=bool(given.id))
    if given.id and not found:
        raise BadRecording(f"{given.path} holds no turn with the id {given.id!r}. Old turns make way for new ones.")
    if not (given.id or given.json):
        print(f"Replayed: {replayed:,}. Different now: {differing:,}. Only counted: {found - replayed:,}.")
    return int(differing > 0)


def _is_meant(recorded: str, wanted: str) -> bool:
    """The start of an id will do, and so will a LangChain message's id, which holds that of its run."""
    shorter, longer = sorted((recorded, wanted), key=len)
    return recorded == wanted or (len(shorter) >= _SHORTEST_PART_OF_AN_ID and shorter in longer)


def _tell(line: Json) -> None:
    summary = line["summary"]
    row("turn", f"{line['id']} at {line['time']}", width=_WIDTH)
    row("deployment", f"{line['deployment']} ({line['model']})" + ", dry run" * summary["dry_run"], width=_WIDTH)
    row("outcome", f"{words(summary['outcome'])}: {', '.join(summary['causes'])}".removesuffix(": "), width=_WIDTH)
    if "turn" not in line:
        row(
            "note",
            "Its text was not recorded: it had no problem, or message logging is off. See record_when.",
            width=_WIDTH,
        )
        return
    _print(story.asked(line["turn"]))
    _print(story.attempts(line["turn"]))
    row("final", "what the client would have got" if summary["dry_run"] else "what the client got", width=_WIDTH)
    _print(story.final(line["turn"]))


def _compare(line: Json, turn: Json | None, differences: list[str], in_full: bool) -> None:
    if in_full:
        row("now", "\n".join(differences) or "the same", YELLOW if differences else GREEN, _WIDTH)
        _print(story.final(turn) if turn and differences else ())
    elif differences:
        row("differs", "\n".join([f"{line['id']} ({line['deployment']}, {line['time']})", *differences]), width=_WIDTH)


def _print(rows: Iterable[story.Row]) -> None:
    for label, text in rows:
        row(label, text, _COLOURS.get(label.removeprefix("raw "), ""), _WIDTH)
    print()


def report(given: Namespace) -> int:
    tally, page = Tally(), Page()
    for line in _lines(given.path):
        with line.being_read() as fields:
            tally.add(fields)
            if given.html:
                page.add(fields)
    data = tally.as_json()
    if given.html:  # it holds conversations, as the recording does
        with open(given.html, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(page.html(data).encode(errors="backslashreplace"))
    if given.json:
        print(json.dumps(data, indent=2))
        return 0
    print(
        f"{data['turns']:,} turns" + f", from {data['first']!s:.19} to {data['last']!s:.19} UTC" * bool(data["turns"])
    )
    for deployment in data["deployments"]:
        _print_deployment(deployment)
    if given.html:
        print(f"\nThe page is in {given.html}")
    return 0


def _print_deployment(deployment: Json) -> None:
    width = 21
    print()
    row("deployment", f"{title_of(deployment)}: {', '.join(deployment['models'][:3])}", width=width)
    row("turns", f"{deployment['turns']:,}: {outcomes_in(deployment, with_shares=True)}", width=width)
    row("extra", costs_in(deployment), width=width)
    if changes := deployment["request_changes"]:
        row("requests changed", ", ".join(f"{name} in {turns:,}" for name, turns in changes.items()), width=width)
    for each in deployment["causes"]:
        extra = f"Extra: {costs_in(each)}" if each["extra_requests"] else ""
        row(
            each["cause"],
            "\n".join(filter(None, [f"{each['meaning']}: {outcomes_in(each)}", extra, each["advice"]])),
            width=width,
        )
    for each in deployment["diagnostics"]:
        if each["advice"]:
            row("diagnostic", f"{each['kind']} in {each['turns']:,}. {each['advice']}", YELLOW, width)


def _lines(path: str) -> Iterator[Line]:
    shown = time.monotonic()

    def progress(share: float) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _SECONDS_BETWEEN_PROGRESS:
            shown = time.monotonic()
            print(f"{share:.0%} read", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True)

    return lines_in(Path(path), lambda note: print(f"Note: {note}", file=sys.stderr), progress)
