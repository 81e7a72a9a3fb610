"""What became of a turn and what that cost, in no words of the conversation. Metrics, logs and recordings hold it."""

from __future__ import annotations

import time
from collections.abc import Container, Iterator
from typing import Literal, NamedTuple

from ..checks import Json
from ..diagnostics import KINDS
from ..fields import dict_at
from ..profiles.errors import overflow_in
from ..reply.outbox import Outbox
from .attempt import Attempt
from .attempts import Attempts
from .protocol import Failure, NoUsableReply, Raise, Send, Step
from .turn import Turn
from .usage import usage_of

Outcome = Literal["unchanged", "changed", "rescued", "would_retry", "dead", "error", "abandoned"]

_BY_COUNTER = {"calls_recovered": "calls_in_text", "blocks_extracted": "reasoning_in_text"}
_BY_DIAGNOSTIC = {"call_repaired": "call_repaired", "call_cut_off": "cut_call"}
NEED_ACTION = frozenset(kind for kind, (_, remedy) in KINDS.items() if not remedy.startswith("None needed"))


class Summary(NamedTuple):
    outcome: Outcome
    causes: list[str]
    """Names in `CAUSES`, the weightiest first."""
    diagnostics: list[str]
    request_changes: list[str]
    """The fields in which our first request differs from the client's."""
    extra_requests: int
    extra_tokens: int
    extra_seconds: float
    seconds: float
    dry_run: bool

    @property
    def is_problem(self) -> bool:
        """In a dry run, every reply that would be changed is worth a look."""
        is_fine = self.outcome in ("unchanged", "abandoned") or (
            self.outcome in ("changed", "rescued") and not self.dry_run
        )
        return not is_fine or bool(self.extra_requests) or not NEED_ACTION.isdisjoint(self.diagnostics)


def summarize(turn: Turn, attempts: Attempts, outbox: Outbox, counted: Container[str], last: Step | None) -> Summary:
    now, is_dry = time.monotonic(), turn.options.dry_run
    sent = (attempts.all or [attempts.current])[: 1 if is_dry else None]
    kinds = list(dict.fromkeys(found.kind for found in outbox.diagnostics))
    outcome, causes = _outcome(sent, outbox, [*_changes(sent[-1], kinds, counted)], last)
    replies = [attempt for attempt in sent if attempt.is_accepted]
    # Without us, the turn would have taken as long as its first reply.
    own = sent.index((replies or sent)[0])
    own_seconds = (sent[own + 1].began if sent[own + 1 :] else now) - sent[own].began
    return Summary(
        outcome,
        list(dict.fromkeys(causes)),
        kinds,
        changed_fields(turn.request, attempts.prepared or turn.request),
        extra_requests=len(sent) - 1,
        extra_tokens=sum(usage_of(attempt)["total_tokens"] for attempt in replies[1:]),
        extra_seconds=round(now - sent[0].began - own_seconds, 3),
        seconds=round(now - sent[0].began, 3),
        dry_run=is_dry,
    )


def _outcome(sent: list[Attempt], outbox: Outbox, changes: list[str], last: Step | None) -> tuple[Outcome, list[str]]:
    followed = [attempt.followed.cause for attempt in sent if attempt.followed]
    objections = [verdict.cause for verdict in sent[-1].verdicts if verdict.reason]
    if last is None or isinstance(last, Send):
        return ("would_retry", followed or objections) if last else ("abandoned", followed)
    if isinstance(last, Raise) and not isinstance(last.error, NoUsableReply):
        is_too_long = overflow_in(Failure.of(last.error).text)
        return "error", [*followed, *objections] or ["overflow" if is_too_long else "server_error"]
    if not outbox.has_result:
        return "dead", [*followed, *objections] or ["cut_call" if "cut_call" in changes else "no_answer"]
    has_failed = any(found.kind == "follow_up_failed" for found in outbox.diagnostics)
    if (followed and not has_failed) or "calls_in_text" in changes or "misplaced" in changes:
        return "rescued", followed + changes
    return "changed" if changes else "unchanged", followed + changes


def _changes(last: Attempt, kinds: list[str], counted: Container[str]) -> Iterator[str]:
    yield from (verdict.cause for verdict in last.verdicts if not verdict.reason)
    yield from (in_text := [cause for counter, cause in _BY_COUNTER.items() if counter in counted])
    yield from (cause for kind, cause in _BY_DIAGNOSTIC.items() if kind in kinds)
    drops_reasoning = last.plan.options.reasoning_output == "drop" and last.transcript.reasoning_length
    if not in_text and (last.transcript.is_rewritten or drops_reasoning or "left_out" in kinds):
        yield "markup"


def changed_fields(asked: Json, sent: Json) -> list[str]:
    before, after = ({**request, **dict_at(request, "extra_body"), "extra_body": None} for request in (asked, sent))
    return [str(name) for name in before | after if before.get(name) != after.get(name)]
