"""What a reply is made of once it has been read, whether it came whole or streamed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ..checks import Json
from ..diagnostics import Diagnostic
from ..events import BrokenCall, Event, InventedResult, ReasoningText, Text, ToolCall
from ..fields import dict_at
from ..report import Reporter
from .server_calls import CallMerger

Tell = Callable[[Diagnostic], None]


class Kind(Enum):
    REASONING = auto()
    ANSWER = auto()
    BROKEN_CALL = auto()
    """The text of a call that cannot be read. If it goes out, it does so as answer text."""
    TEXT_CALL = auto()
    """A whole call that was read out of the text."""
    SERVER_CALL = auto()
    """A whole call of the server's."""
    CALL_FRAGMENT = auto()
    """A little of a call that is being streamed."""
    PART = auto()
    """A content part that is not text."""
    FIELDS = auto()
    """Fields that we do not read: `role`, signed blocks, unknown ones."""
    INVENTED_RESULT = auto()
    """Here the model began to write a tool's result itself, which ends its turn."""


WHOLE_CALLS = (Kind.TEXT_CALL, Kind.SERVER_CALL)


@dataclass(slots=True)
class Piece:
    kind: Kind
    text: str = ""
    fields: Json | None = None
    """The call, the part or the fields."""
    fault: str = ""
    """What is wrong with this call, in words for the model."""
    is_forbidden: bool = False
    """It was read from text, and `tool_choice` excludes it. So it does not go out even if no follow-up replaces it."""
    is_cut_opener: bool = False
    """Text that may have begun call markup at the limit. It goes out only if no follow-up goes on from before it."""
    sent_ahead: int = 0
    """How many characters of this call's arguments the client has already."""

    @property
    def data(self) -> Json:
        return self.fields or {}

    @property
    def name(self) -> str:
        return str(dict_at(self.data, "function").get("name") or "")

    @property
    def arguments(self) -> str:
        """As text, though some servers give an object."""
        given = dict_at(self.data, "function").get("arguments") or ""
        return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False, default=str)

    @property
    def loaded_arguments(self) -> Json | None:
        """None unless they are a JSON object."""
        try:
            arguments = json.loads(self.arguments or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None


def pieces_of(events: Iterable[Event], calls: CallMerger, reporter: Reporter, tell: Tell) -> list[Piece]:
    pieces = []
    for event in events:
        if isinstance(event, Text):
            pieces.append(Piece(Kind.ANSWER, event.text))
        elif isinstance(event, ReasoningText):
            pieces.append(Piece(Kind.REASONING, event.text))
        elif isinstance(event, BrokenCall):
            pieces.append(Piece(Kind.BROKEN_CALL, event.text))
        elif isinstance(event, InventedResult):
            pieces.append(Piece(Kind.INVENTED_RESULT))
        elif isinstance(event, Diagnostic):
            tell(event)
        else:
            reporter.tally(event)
            if isinstance(event, ToolCall):
                pieces += call_pieces(Kind.TEXT_CALL, calls.from_text(event))
    return pieces


def call_pieces(kind: Kind, calls: Iterable[Json]) -> list[Piece]:
    return [Piece(kind, fields=call) for call in calls]


def text_of(pieces: Iterable[Piece], *kinds: Kind) -> str:
    return "".join(piece.text for piece in pieces if piece.kind in kinds)
