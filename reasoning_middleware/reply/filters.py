"""Changes to a reply's text as it passes. None depends on where the text is cut."""

from __future__ import annotations

import re

from ..parsing.scan.markers import Markers
from ..request.prompted.escapes import LONGEST_ENTITY, START_OF_ENTITY, restored

_OPENING_FENCE = re.compile(r"\s*```(?:json)?\s*(?=[\[{])", re.IGNORECASE)
_START_OF_OPENING_FENCE = re.compile(r"\s*(?:`{0,2}|```(?:j|js|jso|json)?\s*)", re.IGNORECASE)
_CLOSING_FENCE = re.compile(r"\r?\n[ \t]*```(?=\s)")
_LONGEST_FENCE = 256


def begins_as_json(answer: str) -> bool:
    return answer.lstrip().startswith(("{", "[", '"'))


class TextFilter:
    ends_turn = False
    """Nothing that the model writes after this counts."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str, is_last: bool = False) -> str:
        """What can go on now."""
        ready, self._held = self._split(self._held + text, is_last)
        return ready

    def _split(self, text: str, is_last: bool) -> tuple[str, str]:
        """What goes on, and what only more text can decide."""
        raise NotImplementedError


class WithoutEscapes(TextFilter):
    """What the model copies from a result arrives as the tool gave it."""

    def _split(self, text: str, is_last: bool) -> tuple[str, str]:
        start = None if is_last else START_OF_ENTITY.search(text, max(0, len(text) - LONGEST_ENTITY))
        return (restored(text[: start.start()]), start[0]) if start else (restored(text), "")


class UpToStop(TextFilter):
    """Ends the answer at the first of the client's `stop` sequences, as the server would have."""

    def __init__(self, sequences: tuple[str, ...]) -> None:
        super().__init__()
        self._sequences = Markers(sequences)

    def _split(self, text: str, is_last: bool) -> tuple[str, str]:
        end, sequence = self._sequences.find(text, 0, is_last)
        self.ends_turn = sequence is not None
        return text[:end], text[end:]


class AfterPrefill(TextFilter):
    """The content after a prefill. One that begins with a turn's header shows that the server closed the prefill."""

    def __init__(self, headers: tuple[str, ...]) -> None:
        super().__init__()
        self._headers: tuple[str, ...] | None = headers

    def _split(self, text: str, is_last: bool) -> tuple[str, str]:
        if self._headers is None or self.ends_turn:
            return "" if self.ends_turn else text, ""
        text = text.lstrip("\r\n")
        self.ends_turn = text.startswith(self._headers)
        may_be_header = not text or any(header.startswith(text) for header in self._headers)
        if self.ends_turn or (may_be_header and not is_last):
            return "", text
        self._headers = None
        return text, ""


class WithoutEcho(TextFilter):
    """Some servers repeat a prefill's reasoning before they go on. A template may have changed its whitespace."""

    def __init__(self, prefilled: str) -> None:
        super().__init__()
        self._expected = "".join(prefilled.split())
        self._matched = 0
        self._echo: list[str] = []

    def _split(self, text: str, is_last: bool) -> tuple[str, str]:
        if self._matched == len(self._expected):
            return text, ""
        for at, character in enumerate(text):
            if character.isspace():
                continue
            if character != self._expected[self._matched]:
                self._matched = len(self._expected)
                return "".join([*self._echo, text]), ""
            self._matched += 1
            if self._matched == len(self._expected):
                return text[at + 1 :], ""
        self._echo.append(text)
        return "", ""


class WithoutFence(TextFilter):
    """Under `response_format` a fence around the JSON is only packaging."""

    def __init__(self) -> None:
        super().__init__()
        self._is_inside: bool | None = None

    def _split(self, text: str, is_last: bool) -> tuple[str, str]:
        if self._is_inside is None:
            if not is_last and len(text) < _LONGEST_FENCE and _START_OF_OPENING_FENCE.fullmatch(text):
                return "", text
            opening = _OPENING_FENCE.match(text, 0, _LONGEST_FENCE + 1)
            self._is_inside = opening is not None
            text = text[opening.end() :] if opening else text
        if not self._is_inside:
            return text, ""
        end = max(len(text.rstrip("` \t\r\n")), len(text) - _LONGEST_FENCE)
        if closing := _CLOSING_FENCE.search(text, 0, end):  # words follow it
            self._is_inside = False
            return text[: closing.start()] + text[closing.end() :], ""
        if is_last:
            return text[:end] if text[end:].strip() in ("", "```") else text, ""
        return text[:end], text[end:]
