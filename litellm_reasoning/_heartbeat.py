"""Real events for a proxy's stream that has fallen silent, as it does while a call is held or a follow-up is read.

LiteLLM's own keep-alives are comments, which clients such as Codex do not count.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable
from typing import Any, NamedTuple, Protocol

from anyio import CancelScope

from reasoning_middleware.adapter import LAST_EVENTS, PING

from . import _internals
from ._chunks import chunk_like
from ._internals.responses import as_event

TICK_SECONDS = 2.0
"""A beat follows the first whole tick with no event, so a silence lasts two ticks at most."""
MOST_READ_AHEAD = 8
"""Events that arrive together are handed over together. A switch of tasks for each costs more than the parsing."""
_SILENCE = object()


class Pulse(Protocol):
    """What keeps one format's streams alive."""

    def passed(self, event: Any) -> Any:
        """The event as it is to go out, or None."""

    def beat(self) -> Any:
        """The event that breaks a silence, or None if none fits here."""


class _End(NamedTuple):
    error: BaseException | None


async def with_heartbeat(events: AsyncIterable[Any], pulse: Pulse) -> AsyncGenerator[Any, None]:
    """One task reads and one keeps time for the whole stream. A time-out for each event would cost far more."""
    ready: deque[Any] = deque()  # an asyncio.Queue costs as much for each event as all of the parsing
    has_events, has_room = asyncio.Event(), asyncio.Event()
    is_silent = True

    def hand_over(event: Any) -> None:
        ready.append(event)
        has_events.set()

    async def read() -> None:
        nonlocal is_silent
        try:
            async for event in events:
                is_silent = False
                hand_over(event)
                if len(ready) >= MOST_READ_AHEAD:
                    has_room.clear()
                    await has_room.wait()
        except Exception as error:
            hand_over(_End(error))
        else:
            hand_over(_End(None))

    async def keep_time() -> None:
        nonlocal is_silent
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if not ready and (is_silent or reader.done()):
                hand_over(_End(asyncio.CancelledError()) if reader.done() else _SILENCE)
            is_silent = True

    reader, clock = asyncio.create_task(read()), asyncio.create_task(keep_time())
    try:
        while True:
            if not ready:
                has_events.clear()
                has_room.set()
                await has_events.wait()
            if type(event := ready.popleft()) is _End:
                break
            if (shown := pulse.beat() if event is _SILENCE else pulse.passed(event)) is not None:
                yield shown
        if event.error:
            raise event.error
    finally:
        reader.cancel()
        clock.cancel()
        with CancelScope(shield=True):  # after a hang-up, LiteLLM bills the stream once the reader has let go of it
            await asyncio.wait([reader, clock])


def pulse_for(logging_obj: Any) -> Pulse | None:
    def opening() -> Any:
        call = _internals.find_call(logging_obj)
        return call and call.opening

    pulses: dict[str, Pulse] = {
        "acompletion": ChatPulse(),
        "anthropic_messages": MessagesPulse(),
        "aresponses": ResponsesPulse(opening),
    }
    return pulses.get(logging_obj.call_type)


class ChatPulse:
    """An empty delta, for a choice that is still open."""

    def __init__(self) -> None:
        self._latest: Any = None

    def passed(self, event: Any) -> Any:
        self._latest = event
        return event

    def beat(self) -> Any:
        choices = getattr(self._latest, "choices", None)
        if not choices or choices[0].finish_reason or getattr(self._latest, "usage", None):
            return None
        return chunk_like(self._latest, [{"index": choices[0].index, "delta": {}}])


class MessagesPulse:
    """Anthropic's `ping`, between whole events."""

    def __init__(self) -> None:
        self._may_ping = True

    def passed(self, event: Any) -> Any:
        is_whole = not isinstance(event, bytes) or event.endswith(b"\n\n")
        self._may_ping = is_whole and not (isinstance(event, bytes) and event.startswith(b"event: message_stop"))
        return event

    def beat(self) -> Any:
        return PING if self._may_ping else None


class ResponsesPulse:
    """`response.in_progress`. The Router holds `response.created` back until there is output, so that may go first.

    `opening` gives the response as that event has it, or None while the server has not begun.
    """

    def __init__(self, opening: Callable[[], Any]) -> None:
        self._opening = opening
        self._is_created = self._has_beaten = self._is_over = False
        self._next_number = 0

    def passed(self, event: Any) -> Any:
        kind = getattr(event, "type", None)
        self._is_over |= kind in LAST_EVENTS
        if kind == "response.created":
            if self._is_created and self._has_beaten:
                return None
            self._is_created = True
        self._next_number += 1
        if self._has_beaten and hasattr(event, "model_copy"):
            return event.model_copy(update={"sequence_number": self._next_number - 1})
        return event

    def beat(self) -> Any:
        if self._is_over or (response := self._opening()) is None:
            return None
        kind = "response.in_progress" if self._is_created else "response.created"
        self._has_beaten = True
        return self.passed(as_event({"type": kind, "response": response}))
