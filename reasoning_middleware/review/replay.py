"""Runs a recorded turn through today's code. The recording stands in for the server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..checks import Json
from ..exchange.exchange import Exchange
from ..exchange.memory import Deployment, Fact, Memory
from ..exchange.protocol import End, Send, Step
from ..exchange.summary import changed_fields
from ..exchange.tape import FLAGS, Tape, input_of, message_key
from ..exchange.turn import Reroute, Surface
from ..options import Options
from ..recording.scrubbing import safe_request
from ..request.history.trimming import estimate_tokens
from ..request.thinking.control import ThinkingOffUnsupported


class Replayed(NamedTuple):
    turn: Json | None
    """As it would be recorded now. None if it could not be run to its end."""
    differences: list[str]
    emitted: list[Json]


def replay(recorded: Json, options: Options) -> Replayed:
    """Whether it was a dry run is part of the turn, and not of `options`."""
    given, tape = recorded["surface"], Tape(recorded["seed"])
    options = options._replace(dry_run=bool(recorded["options"].get("dry_run")), record=None)
    if given["shared_retries"] is not None:
        options = options._replace(max_attempts=min(options.max_attempts, given["shared_retries"] + 1))
    if not options.enabled:
        return Replayed(None, ["the plugin would be disabled"], [])
    exchange = Exchange(options, recorded["request"], _surface(recorded), streams=given["streams"], tape=tape)
    try:
        step: Step | None = exchange.start() if given["prepares"] else Send(recorded["request"])
    except ThinkingOffUnsupported as error:
        return Replayed(None, [f"the request would be refused: {error}"], [])
    unused, gaps = list(recorded["attempts"]), list[str]()
    while isinstance(step, Send):
        number = len(recorded["attempts"]) - len(unused) + 1
        if (attempt := _attempt_for(step.request, number, unused, gaps)) is None:
            return Replayed(None, gaps, tape.emitted)
        unused.remove(attempt)
        step = _fed(exchange, attempt, number, gaps)
    exchange.abandon()
    turn = tape.turn()
    return Replayed(turn, [*gaps, *_differences(recorded, turn)], tape.emitted)


def _surface(recorded: Json) -> Surface:
    given, counts = recorded["surface"], recorded["token_counts"]
    host = f"[{given['host']}]" if ":" in (given["host"] or "") else given["host"]

    def count_tokens(message: Any) -> int:
        return int(counts.get(message_key(message)) or estimate_tokens(message))

    surface = Surface(**{name: given[name] for name in FLAGS}, api_base=host, count_tokens=count_tokens)
    memory = Memory()
    for name, value in recorded["learnt"].items():
        deployment = Deployment(host or "", str(recorded["request"].get("model") or ""), repr(surface.caller))
        memory.learn(deployment, Fact(name, value))
    reroute = Reroute(*given["reroute"]) if given["reroute"] else None
    return surface._replace(memory=memory if given["remembers"] else None, reroute=reroute)


def _attempt_for(request: Json, number: int, unused: list[Json], gaps: list[str]) -> Json | None:
    wanted = safe_request(request)
    if found := next((attempt for attempt in unused if attempt["request"] == wanted), None):
        return found
    nearest = f" (it differs in {', '.join(changed_fields(unused[0]['request'], wanted))})" if unused else ""
    gap = f"request {number} was never recorded{nearest}"
    if number == 1 and unused and not any("error" in event for event in unused[0]["events"]):
        gaps.append(f"{gap}, so the recorded reply stands in for its own")
        return unused[0]
    gaps.append(f"{gap}, so what follows is unknown")
    return None


def _fed(exchange: Exchange, attempt: Json, number: int, gaps: list[str]) -> Step | None:
    """The step at the end of the attempt. None if its client left before that."""
    for given in map(input_of, attempt["events"]):
        if isinstance(given, End) and attempt.get("closed") and not exchange.closes_upstream:
            gaps.append(f"the rest of reply {number} was never recorded, since its stream was closed")
        if isinstance(output := exchange.feed(given), Step):
            return output
    return None


def _differences(then: Json, now: Json) -> Iterator[str]:
    if changed := changed_fields(then.get("would_send", {}), now.get("would_send", {})):
        yield f"the request would differ in {', '.join(changed)}"
    if len(then["attempts"]) != len(now["attempts"]):
        yield f"requests: {len(now['attempts'])}, not {len(then['attempts'])}"
    elif then["options"].get("dry_run") and then["attempts"][-1]["request"] != now["attempts"][-1]["request"]:
        yield "the follow-up would differ"
    before, after = then["reply"]["choices"], now["reply"]["choices"]
    for one, other in zip(before, after, strict=False):
        yield from (f"{name} would differ" for name in changed_fields(one, other))
    if len(before) != len(after) or then["reply"].get("error") != now["reply"].get("error"):
        yield "it would end otherwise"
    kinds = [[found["kind"] for found in turn["diagnostics"]] for turn in (then, now)]
    if kinds[0] != kinds[1]:
        yield f"diagnostics: {', '.join(kinds[1]) or 'none'}, not {', '.join(kinds[0]) or 'none'}"
