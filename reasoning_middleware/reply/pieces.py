"""What a reply is made of once it has been read, whether it came whole or streamed."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from ..checks import Json
from ..messages.reasoning import is_reasoning_part

_OTHER_ANSWERS = ("audio", "images", "refusal", "function_call")


@dataclass(eq=False)
class Call:
    """One call that the model wrote or began, in its text or through the server's parser."""

    name: str = ""
    arguments: str = ""
    id: str = ""
    entry: Json | None = None
    """The server's own entry in `tool_calls`. None for a call from text."""
    markup: str = ""
    """The text of a call that could not be read. If it goes out, it does so as answer text."""
    fault: str = ""
    """What is wrong with it, in words for the model."""
    is_cut: bool = False
    is_withheld: bool = False
    """It does not go out, even if nothing takes its place."""
    index: int | None = None
    """Set once the client has its start."""
    sent: list[str] = field(default_factory=list)
    """What the client has of its arguments."""

    @property
    def is_sound(self) -> bool:
        return not (self.fault or self.markup or self.is_cut or self.is_withheld)

    @property
    def is_function(self) -> bool:
        """A custom tool's input is free text."""
        return (self.entry or {}).get("type") in (None, "", "function")

    @property
    def loaded_arguments(self) -> Json | None:
        """None unless they are a JSON object."""
        try:
            arguments = json.loads(self.arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) and not self.markup else None

    def __str__(self) -> str:
        return self.markup or f"{self.name}({self.arguments})"


class Kind(Enum):
    REASONING = auto()
    ANSWER = auto()
    CALL = auto()
    """A call that has ended, be it whole, broken or cut."""
    ARGUMENTS = auto()
    """More of the arguments of a long call that is still being written."""
    ENTRY = auto()
    """An entry of `tool_calls`, as it goes to the client."""
    PART = auto()
    """A content part that is not text."""
    FIELDS = auto()
    """Fields that we do not read: `role`, signed blocks, unknown ones."""


@dataclass(slots=True)
class Piece:
    kind: Kind
    text: str = ""
    fields: Json | None = None
    """The entry, the part or the fields."""
    call: Call | None = None

    @property
    def data(self) -> Json:
        return self.fields or {}

    @property
    def is_answer(self) -> bool:
        """Whether this is something for the user, of any kind."""
        if self.kind is Kind.ANSWER:
            return not self.text.isspace()
        if self.kind is Kind.PART:
            return not is_reasoning_part(self.fields)
        return self.kind is Kind.FIELDS and any(map(self.data.get, _OTHER_ANSWERS))


def text_of(pieces: Iterable[Piece], kind: Kind) -> str:
    return "".join(piece.text for piece in pieces if piece.kind is kind)
