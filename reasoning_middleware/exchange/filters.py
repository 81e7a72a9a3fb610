"""Text that is taken out of an answer as it passes: what has gone out already, and a fence around JSON."""

from __future__ import annotations

import re
from os.path import commonprefix
from typing import Protocol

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
