"""The text of a reply as it arrives.

Readers are generators written as if the whole reply were there: a step that needs more text yields, and goes on
when it comes. No step decides on less text than it needs, so no result depends on where chunks are cut.
"""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple, TypeVar

from .markers import WINDOW, Markers, Wake
from .templates import Pattern, Template

QUOTE_MARKS = frozenset("\"'`“”‘’«»„「『")
AFTER_MENTION = frozenset(" .,;:)…")
"""What follows a marker that a sentence only names."""
OWN_STOPS = (None, "stop", "tool_calls", "function_call")
"""The finish reasons after which nothing was cut off."""
NOT_SPACE = re.compile(r"\S")
_LOOKBEHIND = 64
_KEPT_PIECE = 4096
"""Held text is kept in pieces, so that a short step back costs little."""


class Flow(Enum):
    """What becomes of chunks that a waiting reader has no need to see one by one."""

    ANSWER = 1
    REASONING = 2
    HELD = 3


class Bypass(NamedTuple):
    """What a waiting reader yields if chunks that do not wake it may pass it by. If none may, it yields None."""

    flow: Flow
    wake: Wake


Result = TypeVar("Result")
Reads = Generator[Bypass | None, None, Result]


class TooLarge(Exception):
    """A call passed the size that we hold."""


class Source:
    """A place in the text. An *offset* counts from the reply's start; `position` counts within the window."""

    def __init__(self) -> None:
        self.text = ""
        """A window on the reply: a little that was read, and all that was not."""
        self.position = 0
        self.ended = False
        self.finish_reason: str | None = None
        self.starved = False
        """A step wanted more text after the reply had ended."""
        self.limit: int | None = None
        """The offset past which waiting for more text raises `TooLarge`."""
        self.holds: list[int] = []
        self._base = 0
        self._kept: list[str] = []
        self._searched: dict[re.Pattern[str], tuple[int, int]] = {}

    # Taking text in

    def extend(self, text: str) -> None:
        done = self.position - _LOOKBEHIND
        if done <= 0 or not text:
            self.text += text
            return
        if self.holds:
            self._kept += [self.text[at : min(at + _KEPT_PIECE, done)] for at in range(0, done, _KEPT_PIECE)]
        self._base += done
        self.position = _LOOKBEHIND
        self.text = self.text[done:] + text

    def end(self, finish_reason: str | None) -> None:
        self.ended, self.finish_reason = True, finish_reason

    @property
    def stopped(self) -> bool:
        """The model ended its turn itself, as far as we are told."""
        return self.ended and self.finish_reason in OWN_STOPS

    @property
    def was_cut(self) -> bool:
        """A step wanted text that the token limit or a failure took away."""
        return self.starved and not self.stopped

    # Moving

    @property
    def offset(self) -> int:
        return self._base + self.position

    def advance(self, length: int) -> None:
        self.position += length

    def move_to(self, offset: int) -> None:
        """Go to an offset that is held or has arrived."""
        self._reach_back(offset)
        self.position = offset - self._base

    def take_until(self, position: int) -> str:
        text, self.position = self.text[self.position : position], position
        return text

    def take_arrived(self) -> str:
        return self.take_until(len(self.text))

    def hold(self) -> int:
        """Keep the text from here until `release`, so that it can be read again."""
        self.holds.append(self.offset)
        return self.holds[-1]

    def release(self, offset: int) -> None:
        self.holds.remove(offset)
        if not self.holds:
            self._kept.clear()

    @contextmanager
    def holding(self) -> Iterator[int]:
        """Hold from here. After a fault the hold stays, so that the text can be salvaged."""
        start = self.hold()
        yield start
        self.release(start)

    @contextmanager
    def lookahead(self) -> Iterator[int]:
        """Come back here, whatever happens."""
        start = self.hold()
        try:
            yield start
        finally:
            self.move_to(start)
            self.release(start)

    def _reach_back(self, offset: int) -> None:
        pieces = [self.text]
        while self._kept and self._base > offset - _LOOKBEHIND:
            pieces.append(self._kept.pop())
            self._base -= len(pieces[-1])
            self.position += len(pieces[-1])
        if len(pieces) > 1:
            self.text = "".join(reversed(pieces))

    # Looking back

    def between(self, start: int, end: int) -> str:
        self._reach_back(start)
        return self.text[start - self._base : end - self._base]

    def since(self, offset: int) -> str:
        return self.between(offset, self.offset)

    def arrived_from(self, offset: int) -> str:
        return self.between(offset, self._base + len(self.text))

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

    @property
    def in_sentence(self) -> bool:
        """After a word that ends no sentence."""
        return self.after_word and not self.behind.rstrip().endswith((".", "!", "?", ":"))

    # Reading on. Each of these waits for as much text as it needs.

    def more(self, wake: Wake | None = None) -> Reads[bool]:
        """Wait for text, and say whether any can come. Only text that fits `wake` is worth a look."""
        if self.limit is not None and self._base + len(self.text) > self.limit:
            raise TooLarge
        if self.ended:
            self.starved = True
            return False
        yield Bypass(Flow.HELD, wake) if wake else None
        return True

    def peek(self, length: int = 1) -> Reads[str]:
        while len(self.text) < self.position + length and (yield from self.more()):
            pass
        return self.text[self.position : self.position + length]

    def peek_after(self, marker: str) -> Reads[str]:
        """The character after the marker that stands here."""
        return (yield from self.peek(len(marker) + 1))[len(marker) :]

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
        while self.position == len(self.text) or markers.may_grow(self.text, self.position):
            if not (yield from self.more()):
                break
        return markers.at(self.text, self.position)

    def next_is(self, markers: Markers) -> Reads[str]:
        """The marker that stands here or after a little whitespace, if any. Does not move."""
        start = self.hold()
        marker = (yield from self.skip_near()) and (yield from self.at(markers))
        self.move_to(start)
        self.release(start)
        return marker

    def take_marker(self, markers: Markers) -> Reads[str]:
        marker = yield from self.at(markers)
        self.position += len(marker)
        return marker

    def take(self, pattern: Pattern) -> Reads[re.Match[str] | None]:
        """Pass the first of the pattern's templates that stands here."""
        for template in pattern.templates:
            if self._may_begin(template) and (found := (yield from self.take_template(template))):
                return found
        return None

    def take_template(self, template: Template) -> Reads[re.Match[str] | None]:
        while self._may_begin(template):
            if template.unfinished.match(self.text, self.position) and (yield from self.more()):
                continue
            if found := template.whole.match(self.text, self.position):
                self.position = found.end()
            return found
        return None

    def _may_begin(self, template: Template) -> bool:
        start = template.rigid_start
        return start.startswith(self.text[self.position : self.position + len(start)])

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


def source_of(text: str) -> Source:
    """A source that holds all of its text already."""
    source = Source()
    source.extend(text)
    source.end("stop")
    return source


def result_of(steps: Reads[Result]) -> Result:
    """Run a reader on a source that has ended, where it never has to wait."""
    try:
        next(steps)
    except StopIteration as done:
        result: Result = done.value
        return result
    raise AssertionError("A reader waited for text after the end.")
