"""Where one request's diagnostics and counts go: the user's function, an adapter's metrics and the log."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from functools import cache

from .diagnostics import KINDS, Diagnostic, diagnose
from .events import Event, ReasoningEnd, ToolCall

logger = logging.getLogger("reasoning_middleware")

LOG_INTERVAL_SECONDS = 60.0
_MOST_LOG_KEYS = 1024
_last_logged: dict[tuple[str, str], float] = {}

Note = Callable[[str, str], object]
"""Takes the kind and excerpt of a diagnostic."""

COUNTERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "blocks_extracted": ("Reasoning blocks taken out of reply text", ()),
    "calls_recovered": ("Tool calls read out of reply text", ()),
    "calls_repaired": ("Tool calls whose packaging was mended", ()),
    "history_changes": ("Messages changed or removed before a request was sent", ()),
    "diagnostics": ("Diagnostics, by kind", ("kind",)),
    "follow_ups": ("Follow-up requests, by cause and outcome", ("cause", "outcome")),
    "turns": ("Turns, by outcome", ("model_name", "outcome", "dry_run")),
    "extra_requests": ("Requests beyond each turn's first", ("model_name",)),
    "extra_tokens": ("Prompt and completion tokens of replies beyond each turn's first", ("model_name",)),
}
"""What is counted: each counter's meaning, and the names of its labels."""

Observer = Callable[[str, tuple[str, ...], int], None]
"""Called with a counter's name, the values of its labels, and the amount."""


@cache
def warn_once(message: str) -> None:
    """For a host whose private API is not as an adapter expects."""
    logger.warning(message)


def _is_due(kind: str, model: str) -> bool:
    now = time.monotonic()
    last = _last_logged.get((kind, model))
    if last is not None and now - last < LOG_INTERVAL_SECONDS:
        return False
    if len(_last_logged) >= _MOST_LOG_KEYS:
        _last_logged.clear()
    _last_logged[kind, model] = now
    return True


class Reporter:
    def __init__(
        self,
        model: str,
        on_diagnostic: Callable[[Diagnostic], object] | None = None,
        observer: Observer | None = None,
        request_id: str = "",
        is_dry: bool = False,
    ) -> None:
        self.model = model
        self.counted: set[str] = set()
        """The counters that this request has added to."""
        self._request_id = request_id
        self._is_dry = is_dry
        self._on_diagnostic = on_diagnostic
        self._observer = observer

    def count(self, what: str, amount: int = 1, labels: tuple[str, ...] = ()) -> None:
        if amount:
            self.counted.add(what)
            if self._observer:
                self._observer(what, labels, amount)

    def warn(self, topic: str, text: str) -> None:
        """At most once a minute for each topic and model."""
        if _is_due(topic, self.model):
            logger.warning("%s%s from %s. %s", "Dry run, so not acted on: " * self._is_dry, topic, self._origin, text)

    def tally(self, event: Event) -> None:
        if isinstance(event, ToolCall):
            self.count("calls_recovered")
        elif isinstance(event, ReasoningEnd):
            self.count("blocks_extracted")

    def tell(self, diagnostic: Diagnostic) -> Diagnostic:
        self.count("diagnostics", labels=(diagnostic.kind,))
        if diagnostic.kind == "call_repaired":
            self.count("calls_repaired")
        self.warn(diagnostic.kind, f"{KINDS[diagnostic.kind][0]} What to do: {diagnostic.remedy}")
        logger.debug("%s: %r", diagnostic.kind, diagnostic.excerpt)
        if self._on_diagnostic:
            try:
                self._on_diagnostic(diagnostic)
            except Exception as error:
                self._log_error("on_diagnostic", error)
        return diagnostic

    def failure(self, error: Exception) -> Diagnostic:
        """Record a fault of our own."""
        return self.tell(self.logged_failure(error))

    def logged_failure(self, error: Exception) -> Diagnostic:
        """As `failure`, for a caller who tells the diagnostic itself."""
        self._log_error("the middleware", error)
        return diagnose("internal_error", self.model, type(error).__name__)

    @property
    def _origin(self) -> str:
        # A client may choose the id, so it is quoted and cut.
        return f"model {self.model!r}" + (f", request {self._request_id[:100]!r}" if self._request_id else "")

    def _log_error(self, where: str, error: Exception) -> None:
        # An error's message may quote the conversation, so only its type is logged above debug level.
        if _is_due(where, self.model):
            logger.error("%s raised %s on %s; debug level has the trace", where, type(error).__name__, self._origin)
        logger.debug("%s failed", where, exc_info=error)
