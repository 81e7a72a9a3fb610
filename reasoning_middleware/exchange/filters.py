"""Changes to an answer's text as it passes, which do not depend on where it is cut."""

from __future__ import annotations

import re
from os.path import commonprefix
from typing import Protocol

from ..parsing.scan.markers import Markers
from ..request.prompted.escapes import LONGEST_ENTITY, START_OF_ENTITY, restored

_OPENING_FENCE = re.compile(r"\s*```(?:json)?\s*(?=[\[{])", re.IGNORECASE)
_START_OF_OPENING_FENCE = re.compile(r"\s*(?:`{0,2}|```(?:j|js|jso|json)?\s*)", re.IGNORECASE)
_LONGEST_FENCE = 256


class TextFilter(Protocol):
    def feed(self, text: str) -> str:
        """What can go on now."""

    def flush(self) -> str:
        """What was still held at the end."""


class WithoutStart:
    """The parser reads a continued answer from its start, to know what is quoted. That start has gone out already."""

    def __init__(self, start: str) -> None:
        self._start = start

    def feed(self, text: str) -> str:
        # The end of the start does not come again if it turns out to have begun a marker.
        shared = commonprefix([text, self._start[: len(text)]])  # noqa: RUF071 (texts, not paths)
        self._start = self._start[len(shared) :] if shared == text else ""
        return text[len(shared) :]

    def flush(self) -> str:
        return ""


class WithoutEscapes:
    """What the model copies from a result arrives as the tool gave it."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._held + text
        start = START_OF_ENTITY.search(text, max(0, len(text) - LONGEST_ENTITY))
        self._held = start[0] if start else ""
        return restored(text.removesuffix(self._held))

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held


class UpToStop:
    """Ends the answer at the first of the client's `stop` sequences, as the server would have."""

    def __init__(self, sequences: tuple[str, ...]) -> None:
        self.has_stopped = False
        self._sequences = Markers(sequences)
        self._held = ""

    def feed(self, text: str, is_last: bool = False) -> str:
        if self.has_stopped:
            return ""
        text = self._held + text
        end, sequence = self._sequences.find(text, 0, is_last)
        self.has_stopped = sequence is not None
        self._held = text[end:]
        return text[:end]

    def flush(self) -> str:
        return self.feed("", is_last=True)


class WithoutFence:
    """Under `response_format` a fence around the JSON is only packaging."""

    def __init__(self) -> None:
        self._is_fenced: bool | None = None
        self._held = ""

    def feed(self, text: str) -> str:
        text, self._held = self._held + text, ""
        if self._is_fenced is None:
            if len(text) < _LONGEST_FENCE and _START_OF_OPENING_FENCE.fullmatch(text):
                self._held = text
                return ""
            opening = _OPENING_FENCE.match(text)
            self._is_fenced = opening is not None
            text = text[opening.end() :] if opening else text
        if not self._is_fenced:
            return text
        end = max(len(text.rstrip("` \t\r\n")), len(text) - _LONGEST_FENCE)
        self._held = text[end:]
        return text[:end]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return "" if self._is_fenced and held.strip() in ("", "```") else held


def unfenced(text: str) -> str:
    """A whole answer without its fence. Here it shows whether the fence is all that there is."""
    opening, rest = _OPENING_FENCE.match(text), text.rstrip()
    if not opening or not rest.endswith("```") or "\n```" in rest[opening.end() : -3]:
        return text
    return rest[opening.end() : -3].rstrip()
