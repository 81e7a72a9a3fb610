"""The report as one HTML page with no outside resource. Every value is escaped, and only our own script may run."""

from __future__ import annotations

import heapq
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import count

from ..checks import Json
from . import story
from .tally import OUTCOMES, costs_in, outcomes_in, title_of, words

MOST_TURNS = 500
LONGEST_TEXT = 4000
_MOST_ROWS = 60
_WEIGHTS = {"dead": 3, "error": 2, "would_retry": 2, "rescued": 2, "changed": 1}


class Page:
    """Of the turns that were recorded in full it keeps the gravest, and of those the latest."""

    def __init__(self) -> None:
        self._turns: list[tuple[int, str, int, str]] = []
        self._order = count()
        self._in_full = 0

    def add(self, line: Json) -> None:
        if "turn" not in line:
            return
        self._in_full += 1
        rank = (_WEIGHTS.get(line["summary"]["outcome"], 0), line["time"], next(self._order))
        if len(self._turns) < MOST_TURNS:
            heapq.heappush(self._turns, (*rank, _turn(line)))
        elif rank > self._turns[0]:
            heapq.heapreplace(self._turns, (*rank, _turn(line)))

    def html(self, report: Json) -> str:
        style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
        digest = b64encode(sha256(script.encode()).digest()).decode()
        deployments = report["deployments"]
        turns = "".join(each[-1] for each in sorted(self._turns, key=lambda each: each[1:3], reverse=True))
        causes = sorted({cause["cause"] for each in deployments for cause in each["causes"]})
        outcomes = [name for name in OUTCOMES if any(each["outcomes"][name] for each in deployments)]
        legend = "".join(f'<span><i class="{name}"></i>{words(name)}</span>' for name in outcomes)
        return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'">
<link rel="icon" href="data:,"><title>reasoning-middleware report</title><style>{style}</style>
<h1>What the plugin did</h1>
<p class="dim">{report["turns"]:,} turns, from {_time(report["first"])} to {_time(report["last"])} UTC</p>
<figure>{"".join(map(_bar, deployments))}<figcaption>{legend}</figcaption></figure>
{"".join(map(_deployment, deployments))}
<h2>Turns</h2>
<form>{_select("deployment", sorted({each["deployment"] for each in deployments}))}{_select("outcome", outcomes)}
{_select("cause", causes)}<input name="text" type="search" placeholder="Call id or text" aria-label="Search"></form>
<p class="dim"><output>{len(self._turns):,}</output> shown. {self._in_full:,} turns were recorded in full, and this page
holds up to {MOST_TURNS}, the gravest first. <code>replay --id</code> shows any one uncut.</p>
{turns}
<script>{script}</script></html>
"""


def _time(time: str) -> str:
    return escape(time[:19].replace("T", " "))


def _bar(deployment: Json) -> str:
    parts = (
        f'<i class="{name}" style="flex:{turns}" title="{turns:,} {words(name)}">{turns:,}</i>'
        for name, turns in deployment["outcomes"].items()
        if turns
    )
    label = escape(outcomes_in(deployment))
    return f'<b>{escape(title_of(deployment))}</b><div role="img" aria-label="{label}">{"".join(parts)}</div>'


def _deployment(deployment: Json) -> str:
    rows = [
        (
            each["meaning"] or each["cause"],
            each["cause"],
            outcomes_in(each),
            costs_in(each) if each["extra_requests"] else "",
            each["advice"],
        )
        for each in deployment["causes"]
    ]
    rows += [
        (words(each["kind"]).capitalize(), "diagnostic", f"{each['turns']:,}", "", each["advice"])
        for each in deployment["diagnostics"]
        if each["advice"]
    ]
    body = "".join(
        f"<tr><td>{escape(meaning)} <small>{escape(name)}</small>{''.join(f'<td>{escape(cell)}' for cell in cells)}"
        for meaning, name, *cells in rows
    )
    changes = ", ".join(f"{name} in {turns:,}" for name, turns in deployment["request_changes"].items()) or "none"
    table = f"<table><thead><tr><th>Cause<th>Turns<th>Extra<th>What would save it<tbody>{body}</table>" if rows else ""
    models = ", ".join(deployment["models"][:3])
    return f"""<section><h2>{escape(title_of(deployment))} <small>{escape(models)}</small></h2>
<p>{deployment["turns"]:,} turns: {outcomes_in(deployment, with_shares=True)}.<br>
<span class="dim">Extra: {costs_in(deployment)}. Changes to requests: {escape(changes)}.</span></p>
{table}</section>"""


def _select(name: str, values: Iterable[str]) -> str:
    options = "".join(f'<option value="{escape(value)}">{escape(value)}' for value in values)
    return f'<select name="{name}" aria-label="{name}"><option value="">Any {name}{options}</select>'


def _turn(line: Json) -> str:
    turn, summary = line["turn"], line["summary"]
    outcome, causes = escape(summary["outcome"]), escape(" ".join(summary["causes"]))
    last = "What the client would have got" if summary["dry_run"] else "What the client got"
    return f"""<details data-deployment="{escape(line["deployment"])}" data-outcome="{outcome}" data-cause="{causes}">
<summary><i class="{outcome}"></i><b>{words(outcome)}</b> {causes.replace(" ", ", ")}
<small>{escape(line["deployment"])} · {_time(line["time"])} · {escape(line["id"])}</small></summary>
{_rows(story.asked(turn))}<div class="sides"><div><h3>From the server</h3>{_rows(story.attempts(turn))}</div>
<div><h3>{last}</h3>{_rows(story.final(turn))}</div></div></details>"""


def _rows(given: Iterable[story.Row]) -> str:
    rows = list(given)
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [story.Row("more", f"{len(rows) - _MOST_ROWS:,} rows are left out")]
    return f"<dl>{''.join(f'<dt>{escape(label)}<dd>{escape(_clipped(text))}' for label, text in rows)}</dl>"


def _clipped(text: str) -> str:
    half = LONGEST_TEXT // 2
    return (
        text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n[{len(text) - 2 * half:,} characters]\n{text[-half:]}"
    )
