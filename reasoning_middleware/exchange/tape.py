"""One turn's inputs and outputs, kept as they pass. With these the turn can be run again, with no server."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from functools import partial
from hashlib import sha256
from random import Random
from typing import Any
from urllib.parse import urlsplit

from ..checks import Json
from ..fields import without
from ..options import RECORDING_OPTIONS
from ..recording.folding import folded
from ..recording.format import VERSION, plugin_version
from ..recording.scrubbing import plain, safe_error_text, safe_fields, safe_request
from ..report import warn_once
from .machine import Machine
from .protocol import Abort, Body, Delta, Done, End, Error, Failure, HostedCall, Input, Metadata, Raise, Send, Step
from .summary import Summary
from .turn import Surface

FLAGS = ("owns_call", "completes_json", "takes_usage", "holds_calls", "api", "stores_reply", "reroute")
"""The fields of `Surface` that are recorded as they are."""


class RecordedError(Exception):
    def __init__(self, status: int | None, text: str) -> None:
        super().__init__(text)
        self.status_code = status


def input_of(event: Json) -> Input:
    if "delta" in event:
        return Delta(**event)
    [(kind, value)] = event.items()
    makers: dict[str, Callable[[], Input]] = {
        "body": lambda: Body(value),
        "metadata": lambda: Metadata(**value),
        "hosted_call": lambda: HostedCall(**value),
        "error": lambda: Error(RecordedError(value["status"], value["text"])),
        "end": End,
        "abort": Abort,
    }
    return makers[kind]()


def message_key(message: Any) -> str:
    return sha256(ascii(plain(message)).encode()).hexdigest()[:16]


class Tape:
    """All is copied at once, since hosts and callers go on to change their objects."""

    def __init__(self, seed: str = "") -> None:
        self.attempts: list[Json] = []
        self.emitted: list[Json] = []
        """The choices that the client got, in order."""
        self.reply: Json = {}
        self._seed = seed or os.urandom(16).hex()
        self._time = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        self._token_counts: dict[str, int] = {}
        self._servers_id = ""
        self._would_send: Json = {}
        self._has_started = self._is_spoilt = False

    def attached_to(self, surface: Surface) -> Surface:
        """What else a turn depends on comes from the seed, or is noted."""
        count = surface.count_tokens and partial(self._noted_count, surface.count_tokens)
        return surface._replace(random_bytes=Random(self._seed).randbytes, count_tokens=count)

    def _noted_count(self, count: Callable[[Any], int], message: Any) -> int:
        tokens = self._token_counts[message_key(message)] = count(message)
        return tokens

    def begin(self, machine: Machine) -> None:
        self._machine = machine
        self._keys = [key for key in machine.turn.surface.caller if isinstance(key, str)]
        self._shared_retries = machine.attempts.budget.shared_retries
        with self._guarded():
            self._request = safe_request(machine.turn.request)

    def add_start(self, step: Send) -> None:
        with self._guarded():
            self._has_started = True
            self._begin_attempt(step.request)
            if self._machine.turn.options.dry_run and (prepared := self._machine.attempts.prepared):
                self._would_send = {"would_send": safe_request(prepared)}

    def add_input(self, given: Input) -> None:
        with self._guarded():
            if not self.attempts:
                self._begin_attempt(self._machine.sent)
            self.attempts[-1]["events"].append(self._event_of(given))

    def add_output(self, given: Input, output: Step | list[Json] | None) -> None:
        with self._guarded():
            if self._machine.closes_upstream and not self._machine.turn.options.dry_run:
                self.attempts[-1]["closed"] = True
            if isinstance(given, Delta):
                choices = output if isinstance(output, list) else [given._asdict()]
                self.emitted += [
                    {**plain(without(each, "choice", "is_last")), "index": given.choice} for each in choices
                ]
            elif output is not None:
                self.emitted += plain(output if isinstance(output, list) else list(output.emit))
            if isinstance(output, Send):
                self._begin_attempt(output.request)

    def end(self, last: Step | None) -> None:
        with self._guarded():
            machine = self._machine
            if not self.attempts:
                self._begin_attempt(machine.sent)
            for written, attempt in zip(self.attempts, machine.attempts.all, strict=False):
                written["verdicts"] = [
                    {**each._asdict(), "followed": each is attempt.followed} for each in attempt.verdicts
                ]
            whole = last.reply if isinstance(last, Done) and isinstance(last.reply, dict) else {}
            self.reply = {"choices": folded([*self.emitted, *plain(whole.get("choices") or [])])}
            if isinstance(last, Raise):
                self.reply["error"] = self._error_of(last.error)

    def record(self, summary: Summary, with_turn: bool) -> Json:
        """One line of a recording. docs/reference/formats.md has the format."""
        turn = self._machine.turn
        line = {
            "version": VERSION,
            "id": (turn.surface.call_id or self._servers_id or self._seed)[:200],
            "time": self._time,
            "deployment": turn.surface.name or self._machine.reporter.model,
            "model": self._machine.reporter.model,
            "summary": summary._asdict(),
        }
        return {**line, "turn": self.turn()} if with_turn and not self._is_spoilt else line

    def turn(self) -> Json:
        machine = self._machine
        turn, surface = machine.turn, machine.turn.surface
        address = urlsplit(surface.api_base if "://" in (surface.api_base or "") else f"//{surface.api_base or ''}")
        return {
            "plugin": plugin_version(),
            "options": plain(without(turn.options.written(), *RECORDING_OPTIONS)),
            "surface": {
                **{name: plain(getattr(surface, name)) for name in FLAGS},
                "host": address.hostname,  # the rest of an address may hold a key
                "streams": turn.streams,
                "prepares": self._has_started,
                "remembers": surface.memory is not None,
                "shared_retries": self._shared_retries,
            },
            "learnt": plain(dict(turn.facts)),
            "seed": self._seed,
            "token_counts": self._token_counts,
            "request": self._request,
            **self._would_send,
            "attempts": self.attempts,
            "diagnostics": [without(each, "model", "remedy") for each in machine.diagnostics],
            "reply": self.reply,
        }

    def _begin_attempt(self, request: Json) -> None:
        self.attempts.append({"request": safe_request(request), "events": [], "verdicts": []})

    def _event_of(self, given: Input) -> Json:
        match given:
            case Delta(delta=delta):
                return {**{name: value for name, value in given._asdict().items() if value}, "delta": plain(delta)}
            case Metadata():
                fields = {name: value for name, value in given._asdict().items() if value or value == ""}
                evidence = {"evidence": self._reply_of(given.evidence)} if isinstance(given.evidence, dict) else {}
                return {"metadata": plain(fields | evidence)}
            case Body():
                return {"body": self._reply_of(given.body)}
            case HostedCall():
                return {"hosted_call": {"entry": safe_fields(plain(given.entry)), "before": plain(given.before)}}
            case Error():
                return {"error": self._error_of(given.error)}
        return {"end" if isinstance(given, End) else "abort": True}

    def _reply_of(self, reply: Json) -> Json:
        self._servers_id = self._servers_id or str(reply.get("id") or "")
        return dict(safe_fields(plain(reply), keeps=("choices",)))

    def _error_of(self, error: Exception) -> Json:
        status, text = Failure.of(error)
        return {"status": status, "text": safe_error_text(status, text, self._keys)}

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """What cannot be copied costs the turn's text in the recording, and never the turn."""
        try:
            yield
        except Exception as error:
            self._is_spoilt = True
            warn_once(f"A turn could not be recorded in full: {type(error).__name__}.")
