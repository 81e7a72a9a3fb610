"""The text of a reply as it arrives.

Readers are generators written as if the whole reply were there: a step that needs more text yields, and goes on
when it comes. No step decides on less text than it needs, so no result depends on where chunks are cut.
"""

from __future__ import annotations

import re
from collections.abc import Generator
from enum import Enum
from typing import TypeVar

from .markers import WINDOW, Markers, Pattern, Wake, compile_template

QUOTE_MARKS = frozenset("\"'`“”‘’«»„「『")
OWN_STOPS = (None, "stop", "tool_calls", "function_call")
"""The finish reasons after which nothing was cut off."""
_LOOKBEHIND = 64
NOT_SPACE = re.compile(r"\S")


class Flow(Enum):
    """What becomes of chunks that a waiting reader has no need to see one by one."""

    ANSWER = 1
    REASONING = 2
    HELD = 3


Wait = tuple[Flow, Wake] | None
"""What a reader yields: that chunks that do not wake it may bypass it, or None if none may."""

Result = TypeVar("Result")
Reads = Generator[Wait, None, Result]


class TooLarge(Exception):
    """A call passed the size that we hold."""


class Source:
    def __init__(self) -> None:
        self.text = ""
        """A window on the reply: a little that was read, and all that was not."""
        self.position = 0
        self.ended = False
        self.finish_reason: str | None = None
        self.starved = False
        """A step wanted more text after the reply had ended."""
        self.limit: int | None = None
        self._base = 0
        self.holds: list[int] = []
        self._kept: list[str] = []
        self._searched: dict[re.Pattern[str], tuple[int, int]] = {}

    def extend(self, text: str) -> None:
        done = self.position - _LOOKBEHIND
        if done > 0:
            if self.holds:
                self._kept.append(self.text[:done])
            self._base += done
            self.position = _LOOKBEHIND
            self.text = self.text[done:] + text
        else:
            self.text += text

    @property
    def offset(self) -> int:
        return self._base + self.position

    @property
    def stopped(self) -> bool:
        """The model ended its turn itself, as far as we are told."""
        return self.ended and self.finish_reason in OWN_STOPS

    def hold(self) -> int:
        """Keep the text from here until `release`, for `since` and `rewind`."""
        self.holds.append(self.offset)
        return self.holds[-1]

    def release(self, offset: int) -> None:
        self.holds.remove(offset)
        if not self.holds:
            self._kept.clear()

    def since(self, offset: int) -> str:
        self._reach_back(offset)
        return self.text[offset - self._base : self.position]

    def rewind(self, offset: int) -> None:
        self._reach_back(offset)
        self.position = offset - self._base

    def unread(self, offset: int) -> str:
        """All that has arrived from `offset` on."""
        self._reach_back(offset)
        return self.text[offset - self._base :]

    def _reach_back(self, offset: int) -> None:
        pieces = [self.text]
        while self._kept and self._base > offset - _LOOKBEHIND:
            pieces.append(self._kept.pop())
            self._base -= len(pieces[-1])
            self.position += len(pieces[-1])
        if len(pieces) > 1:
            self.text = "".join(reversed(pieces))

    @property
    def previous(self) -> str:
        return self.text[self.position - 1] if self.position else ""

    @property
    def behind(self) -> str:
        return self.text[max(0, self.position - _LOOKBEHIND) : self.position]

    @property
    def at_line_start(self) -> bool:
        line = self.behind.rstrip(" \t")
        return not line or line[-1] == "\n"

    @property
    def after_word(self) -> bool:
        """A space stands between here and earlier text on the line, as before a marker that is only mentioned."""
        return self.previous == " " and not self.at_line_start

    def more(self, wake: Wake | None = None) -> Reads[bool]:
        """Wait for text, and say whether any can come. Only text that fits `wake` is worth a look."""
        if self.limit is not None and self._base + len(self.text) > self.limit:
            raise TooLarge
        if self.ended:
            self.starved = True
            return False
        yield (Flow.HELD, wake) if wake else None
        return True

    def peek(self, length: int = 1) -> Reads[str]:
        while len(self.text) < self.position + length and (yield from self.more()):
            pass
        return self.text[self.position : self.position + length]

    def skip_to(self, regex: re.Pattern[str]) -> Reads[str]:
        """Move to the next character that `regex` matches and return it; empty at the end of the reply."""
        while not (found := regex.search(self.text, self.position)):
            self.position = len(self.text)
            if not (yield from self.more(Wake(regex))):
                return ""
        self.position = found.start()
        return found[0]

    def skip_space(self) -> Reads[str]:
        return self.skip_to(NOT_SPACE)

    def skip_near(self, regex: re.Pattern[str] = NOT_SPACE) -> Reads[str]:
        """Like `skip_to`, but stay put if the character is not within the window."""
        while not (found := regex.search(self.text, self.position, self.position + WINDOW + 1)):
            if len(self.text) > self.position + WINDOW or not (yield from self.more()):
                return ""
        self.position = found.start()
        return found[0]

    def find(self, markers: Markers) -> Reads[str | None]:
        """Move to the next marker and return it; None at the end of the reply."""
        while True:
            self.position, marker = markers.find(self.text, self.position, self.ended)
            if marker or not (yield from self.more(markers.wake if self.position == len(self.text) else None)):
                return marker

    def at(self, markers: Markers) -> Reads[str]:
        """The marker that stands here, if any."""
        while True:
            found = markers.regex.match(self.text, self.position)
            undecided = markers.may_grow(found) if found else self.position == len(self.text)
            if not undecided or not (yield from self.more()):
                return markers.longest(found[0]) if found else ""

    def take_marker(self, markers: Markers) -> Reads[str]:
        marker = yield from self.at(markers)
        self.position += len(marker)
        return marker

    def take(self, pattern: Pattern) -> Reads[re.Match[str] | None]:
        """Pass the first of the pattern's templates that stands here."""
        for template in pattern.templates:
            if found := (yield from self.take_template(template)):
                return found
        return None

    def take_template(self, template: str) -> Reads[re.Match[str] | None]:
        if template[0] not in '{"' and self.text[self.position : self.position + 1] not in ("", template[0]):
            return None
        whole, unfinished = compile_template(template)
        while unfinished.match(self.text, self.position) and (yield from self.more()):
            pass
        if found := whole.match(self.text, self.position):
            self.position = found.end()
        return found

    def ahead(self, regex: re.Pattern[str], reach: int, width: int) -> Reads[re.Match[str] | None]:
        """The first match that starts within `reach`, without moving. A match and its context span at most `width`."""
        here = start = self.offset
        # Many markers may ask about the same stretch; it is searched once.
        clear_from, clear_to = self._searched.get(regex, (0, 0))
        if clear_from <= here < clear_to:
            start = clear_to
        while True:
            last = here + reach - self._base
            found = regex.search(self.text, start - self._base, last + width)
            if found and found.start() <= last and (self.ended or found.end() < len(self.text)):
                self._searched[regex] = (here, self._base + found.start())
                return found
            if self.ended or len(self.text) > last + width:
                self._searched[regex] = (here, here + reach)
                return None
            start = max(start, self._base + len(self.text) - width)
            yield None
