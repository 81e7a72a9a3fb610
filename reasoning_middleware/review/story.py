"""A recorded turn as labelled rows, for the terminal and the page alike."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from ..checks import Json
from ..exchange.summary import changed_fields
from ..messages.reasoning import text_in
from ..messages.roles import field_of, role_of
from ..recording.folding import folded
from ..schema import listed


class Row(NamedTuple):
    label: str
    text: str


def asked(turn: Json) -> Iterator[Row]:
    messages, tools = listed(turn["request"].get("messages")), listed(turn["request"].get("tools"))
    yield Row("request", f"messages: {len(messages)}, tools: {len(tools)}" + ", streamed" * turn["surface"]["streams"])
    yield from map(_message, messages[-1:])
    for label in ("options", "learnt"):
        if turn[label]:
            yield Row(label, json.dumps(turn[label], ensure_ascii=False))


def attempts(turn: Json) -> Iterator[Row]:
    previous = turn["request"]
    if changed := changed_fields(previous, turn.get("would_send") or previous):
        yield Row("would change", ", ".join(changed))
    for number, attempt in enumerate(turn["attempts"]):
        label = f"follow-up {number}" if number else "sent"
        is_unsent = number and turn["options"].get("dry_run")
        changed = changed_fields(previous, attempt["request"])
        changes = f"with other {', '.join(changed)}" if changed else "as it was"
        yield Row(label, f"would be sent {changes}" if is_unsent else changes)
        if number and "messages" in changed:
            before, after = listed(previous.get("messages")), listed(attempt["request"].get("messages"))
            yield from map(_message, after[-1:] if after[-1:] != before[-1:] else ())
        yield from _reply(_raw(attempt["events"]), "raw ")
        for verdict in attempt["verdicts"]:
            untried = bool(verdict["reason"]) and not verdict["followed"]
            yield Row(
                "verdict", f"{verdict['cause']}: {verdict['reason'] or 'read in place'}" + " (not followed)" * untried
            )
        previous = attempt["request"]


def final(turn: Json) -> Iterator[Row]:
    if turn["options"].get("dry_run") and len(turn["attempts"]) > 1:
        yield Row("reply", "unknown, since the follow-up was not sent")
    else:
        yield from _reply(turn["reply"], "")
    for found in turn["diagnostics"]:
        yield Row("diagnostic", f"{found['kind']}: {found['excerpt']}".removesuffix(": "))


def _message(message: object) -> Row:
    return Row(f"last: {role_of(message)}"[:15], text_in(field_of(message, "content")))


def _raw(events: list[Json]) -> Json:
    choices = [{**event, "index": event.get("choice")} for event in events if "delta" in event]
    choices += [choice for event in events if "body" in event for choice in listed(event["body"].get("choices"))]
    return {"choices": folded(choices), "error": next((event["error"] for event in events if "error" in event), None)}


def _reply(reply: Json, prefix: str) -> Iterator[Row]:
    for choice in reply["choices"]:
        rows = [("reasoning", choice["reasoning"]), ("text", choice["content"])]
        rows += [("call", f"{call['name']} {call['arguments']}") for call in choice["tool_calls"]]
        rows += [("other", json.dumps(choice["other"], ensure_ascii=False) if "other" in choice else "")]
        yield from (
            Row(prefix + label, str(text)) for label, text in [*rows, ("finish", choice["finish_reason"])] if text
        )
    if error := reply.get("error"):
        yield Row("error", f"{error['status'] or ''} {error['text']}".strip())
