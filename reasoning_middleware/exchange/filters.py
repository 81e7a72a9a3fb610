"""Text that is taken out of a reply as it passes: the echo of a prefill, and a fence around a JSON answer."""

from __future__ import annotations

import re
from typing import Protocol

_OPENING_FENCE = re.compile(r"\s*```(?:json)?\s*(?=[\[{])", re.IGNORECASE)
_START_OF_OPENING_FENCE = re.compile(r"\s*(?:`{0,2}|```(?:j|js|jso|json)?\s*)", re.IGNORECASE)
_LONGEST_FENCE = 256


class TextFilter(Protocol):
    def feed(self, text: str) -> str:
        """What can go on now."""

    def flush(self) -> str:
        """What was still held at the end."""


class WithoutEcho:
    """Some servers repeat a prefill before they continue it. Their whitespace around it may differ."""

    def __init__(self, prefill: str) -> None:
        self._expected = prefill.strip()
        self._trailing_space = prefill[len(prefill.rstrip()) :]
        self._matched = 0
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        if self._matched == len(self._expected):
            return self._without_trailing_space(text)
        self._held.append(text)
        text = text if self._matched else text.lstrip()
        expected = self._expected[self._matched : self._matched + len(text)]
        if not text.startswith(expected):
            self._expected, self._matched, self._trailing_space = "", 0, ""
            return self.flush()
        self._matched += len(expected)
        if self._matched < len(self._expected):
            return ""
        self._held.clear()
        return self._without_trailing_space(text[len(expected) :])

    def flush(self) -> str:
        held, self._held = self._held, []
        return "".join(held)

    def _without_trailing_space(self, text: str) -> str:
        while text and self._trailing_space:
            if text[0] != self._trailing_space[0]:
                self._trailing_space = ""
                break
            text, self._trailing_space = text[1:], self._trailing_space[1:]
        return text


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
