"""What an exchange is fed, and what comes back.

| Input | Output |
|---|---|
| `Body`, `End`, `Error` | A `Step`: `Send`, `Done` or `Raise` |
| `Delta`, `HostedCall`, `Abort` | The choices to send in its place, without their index; None if it goes on as it is |
| `Metadata` | None |
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..checks import Json
from ..diagnostics import Diagnostic
from ..messages.roles import field_of
from ..schema import listed

_LONGEST_ERROR_TEXT = 1 << 14
_TELLING_LENGTH = 40


class Body(NamedTuple):
    """A whole `chat.completion`."""

    body: Json


class Delta(NamedTuple):
    """One choice of a chunk. At least one comes back: while text is held its delta is empty, to keep the stream alive.

    Each carries one kind of payload: reasoning, content or calls. The one with the finish reason carries none.
    """

    delta: Json
    finish_reason: str | None = None
    choice: int = 0
    is_last: bool = False
    """The stream says that it is over, and not why."""


class HostedCall(NamedTuple):
    """The server runs a tool of its own, and the model then begins anew. A follow-up would run it again: none is sent.

    A whole reply too gives out what has come so far, and its `Body` holds only what comes after the last of these.
    """

    entry: Json
    """It goes out unread, as one of `tool_calls`."""
    before: Json
    """Of a whole reply: the message that leads up to it."""


class Metadata(NamedTuple):
    """What is known of the current reply beside its text."""

    evidence: Json | str | None = None
    """Something that may show which server this is: a body, a stream's first chunk."""
    usage: object = None
    """Only what the server itself reported."""
    diagnostics: object = None
    """Those of a plugin further upstream."""
    was_normalized: bool = False
    has_reasoning_field: bool = False
    """The server has separated the reasoning, though its field does not reach us."""
    is_last_attempt: bool = False
    """The host cannot send again."""
    rerouted_without: str | None = None
    """The request was meant for a Responses API, and these of its parts were left out."""


class End:
    """The upstream has ended, or was closed."""


class Error(NamedTuple):
    """The upstream request raised, at once or in mid-stream."""

    error: Exception


class Abort:
    """The adapter has failed, and passes the rest on as it comes. What was held comes back, with its index."""


Input = Body | Delta | HostedCall | Metadata | End | Error | Abort


@dataclass(frozen=True)
class Send:
    """Send this request upstream."""

    request: Json
    emit: Sequence[Json] = ()
    """In every step: choices of a chunk, which the client gets first."""


@dataclass(frozen=True)
class Done:
    """The exchange is over. For a whole reply, this is the client's."""

    reply: Any = None
    emit: Sequence[Json] = ()


@dataclass(frozen=True)
class Raise:
    """The exchange is over, and the client gets this error."""

    error: Exception
    emit: Sequence[Json] = ()


Step = Send | Done | Raise


class Failure(NamedTuple):
    status: int | None
    text: str

    @staticmethod
    def of(error: Exception) -> Failure:
        """The vendors' clients keep the status on the error, httpx and requests on its response, urllib in `code`."""
        response = getattr(error, "response", None)
        places = (getattr(error, "status_code", 0), getattr(response, "status_code", 0), getattr(error, "code", 0))
        status = next((place for place in places if isinstance(place, int) and place), None)
        return Failure(status, f"{error} {_body_of(response)}"[:_LONGEST_ERROR_TEXT])

    def may_quote(self, sign: Callable[[str], object], request: Json) -> bool:
        """Whether the request holds the sign too. Some servers quote it in their errors, so nothing is learnt then."""
        return bool(sign(str([request.get("messages"), request.get("tools")])))

    def quotes(self, sign: Callable[[str], object], request: Json) -> bool:
        """Whether the error is seen to repeat a message that holds the sign."""
        texts = (str(field_of(message, "content")) for message in listed(request.get("messages")))
        starts = (json.dumps(text[:_TELLING_LENGTH], ensure_ascii=False)[1:-1] for text in texts if sign(text))
        return any(start in self.text for start in starts)


def _body_of(response: Any) -> str:
    try:
        return str(response.text)
    except Exception:  # there is none, or it is a stream that was never read
        return ""


class NoUsableReply(RuntimeError):
    """With `on_failure: raise`: the model gave no answer and no valid call, follow-ups included."""

    def __init__(self, model: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        RuntimeError.__init__(self, model, tuple(diagnostics))
        self.model = model
        self.diagnostics = tuple(diagnostics)

    def __str__(self) -> str:
        kinds = ", ".join(dict.fromkeys(diagnostic.kind for diagnostic in self.diagnostics))
        return f"{self.model or 'The model'} gave no answer and no valid call ({kinds})."
