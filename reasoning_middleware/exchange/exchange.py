"""The machine as hosts hold it: it counts each turn, records it, or only watches it in a dry run."""

from __future__ import annotations

from typing import overload

from ..checks import Json
from ..options import Options
from ..recording.store import store_in
from ..report import Observer, warn_once
from .machine import Machine
from .memory import Memory
from .protocol import Abort, Body, Delta, Done, End, Error, HostedCall, Input, Metadata, Raise, Send, Step
from .summary import Summary
from .tape import Tape
from .turn import Surface


class Exchange(Machine):
    """In a dry run this machine is switched off, so all passes as it is. A second is fed the same, and not obeyed."""

    def __init__(
        self,
        options: Options,
        request: Json,
        surface: Surface = Surface(),  # noqa: B008
        *,
        streams: bool = False,
        observer: Observer | None = None,
        tape: Tape | None = None,
    ) -> None:
        self.is_dry = options.enabled and options.dry_run
        self._options = options
        self._tape = tape or (Tape() if options.enabled and options.record else None)
        surface = self._tape.attached_to(surface) if self._tape else surface
        super().__init__(
            options._replace(enabled=False) if self.is_dry else options, request, surface, streams, observer
        )
        self._judge: Machine = self
        if self.is_dry:  # its requests are never sent, so what it would learn from their replies is not true
            self._judge = Machine(
                options, request, surface._replace(memory=surface.memory and Memory()), streams, observer
            )
        self._is_watched = bool(self._tape) or self.is_dry
        self._is_over = not options.enabled
        self._summary: Summary | None = None
        self._wants_summary = self._is_watched or bool(observer)
        if self._tape:
            self._tape.begin(self._judge)

    def start(self) -> Send:
        if self.is_dry:
            self._judge.start()
        step = super().start()
        if self._tape:
            self._tape.add_start(step)
        return step

    @overload
    def feed(self, given: Delta | HostedCall | Abort | Metadata) -> list[Json] | None: ...
    @overload
    def feed(self, given: Body | End | Error) -> Step: ...
    def feed(self, given: Input) -> Step | list[Json] | None:
        if type(given) is Delta and not self._is_watched:  # nearly every input
            return self._read_delta(given)
        if self._is_over:
            return super().feed(given)
        if self._tape:
            self._tape.add_input(given)
        output = super().feed(given)
        judged = self._judge_alone(given) if self.is_dry else output
        if self._tape:
            self._tape.add_output(given, judged)
        if isinstance(judged, (Done, Raise)) or (self.is_dry and isinstance(judged, Send)):
            self._end_turn(judged)
        return output

    def abandon(self) -> None:
        """The client has left. After the turn's end this does nothing."""
        if not self._is_over:
            self._end_turn(None)

    @property
    def summary(self) -> Summary:
        """A host may log a stream just before its end, which is then taken to come without an error."""
        return self._summary or self._judge.summary_at(Send({}) if self._judge.awaits_retry else Done())

    def _judge_alone(self, given: Input) -> Step | list[Json] | None:
        try:
            return self._judge.feed(given)
        except Exception as error:
            self.reporter.failure(error)
            self._is_over = True
            return None

    def _end_turn(self, last: Step | None) -> None:
        self._is_over = True
        if not self._wants_summary or self.is_rerouted:  # the chat API's exchange tells of that turn
            return
        try:
            self._summary = self._judge.summary_at(last)
            self._tell(self._summary, last)
        except Exception as error:
            warn_once(f"A turn could not be counted or recorded: {type(error).__name__}.")

    def _tell(self, summary: Summary, last: Step | None) -> None:
        reporter, options = self._judge.reporter, self._options
        name = self.turn.surface.name or reporter.model
        reporter.count("turns", labels=(name, summary.outcome, str(summary.dry_run).lower()))
        reporter.count("extra_requests", summary.extra_requests, (name,))
        reporter.count("extra_tokens", summary.extra_tokens, (name,))
        if self.is_dry and (summary.causes or summary.request_changes):
            changes = ", ".join(summary.request_changes) or "none"
            reporter.warn(summary.outcome, f"Causes: {', '.join(summary.causes) or 'none'}. Request fields: {changes}.")
        if self._tape:
            self._tape.end(last)
        if self._tape and options.record:
            is_wanted = (options.record_when == "always" or summary.is_problem) and not self.turn.surface.hides_text()
            store_in(options.record, options.record_max_mb).add(self._tape.record(summary, is_wanted))
