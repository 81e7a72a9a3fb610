"""What the parser reports. Events are not frozen, which would triple the cost of making one for each token."""

from __future__ import annotations

from dataclasses import dataclass

from .diagnostics import Diagnostic


@dataclass(slots=True)
class Text:
    """A piece of the answer."""

    text: str


@dataclass(slots=True)
class ReasoningStart:
    """A reasoning block begins. A `ReasoningEnd` always follows."""


@dataclass(slots=True)
class ReasoningText:
    """A piece of reasoning. The separator between two blocks leads the second one."""

    text: str


@dataclass(slots=True)
class ReasoningEnd:
    """The reasoning block is over."""


@dataclass(slots=True)
class ToolCall:
    """A whole call. `arguments` is a valid JSON object, as text."""

    id: str
    name: str
    arguments: str


@dataclass(slots=True)
class BrokenCall:
    """The text of a call that cannot be read. It becomes answer text unless the call is asked for again. Not public."""

    text: str


@dataclass(slots=True)
class InventedResult:
    """The model has begun to write a tool's result itself. Its turn ends here, and no event follows. Not public."""


@dataclass(slots=True)
class NoCalls:
    """The model has written an empty list of calls. Not public."""


_Public = Text | ReasoningStart | ReasoningText | ReasoningEnd | ToolCall | Diagnostic
Event = _Public | BrokenCall | InventedResult | NoCalls


def joined(events: list[Event], kind: type[Text | ReasoningText]) -> str:
    return "".join([event.text for event in events if isinstance(event, kind)])
