"""Whitespace around markup: what is trimmed, what waits to see whether text follows, and where a separator goes."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from enum import Enum

from ..events import BrokenCall, Event, ReasoningText, Text
from ..options import Options

Emit = Callable[[Event], None]


def without_blank_lines(text: str) -> str:
    """What follows a block. One space on the closer's own line only parts two words, and is no indent."""
    gap = text[: len(text) - len(text.lstrip())]
    return text[1:] if gap == " " else text[gap.rfind("\n") + 1 :]


class ReasoningWriter:
    """Trims each block and joins the blocks. The server's field is not trimmed."""

    def __init__(self, options: Options, emit: Emit) -> None:
        self._options = options
        self._emit = emit
        self.is_field = False
        self.has_text = False
        """The current block has."""
        self._follows_reasoning = False
        self._held_space: list[str] = []

    @property
    def held_space(self) -> str:
        return "".join(self._held_space)

    @property
    def flows(self) -> bool:
        """Text can go out as it is, but for whitespace at the end of an inline block's."""
        return self.has_text and (self.is_field or (self._options.trim_whitespace and not self._held_space))

    def open(self, is_field: bool) -> None:
        # The server's field is one text, however often content interrupts it.
        self.has_text = self.has_text and is_field and self.is_field
        self.is_field = is_field

    def write(self, text: str) -> None:
        if self._options.trim_whitespace and not self.is_field:
            text = self._trimmed(text)
        if not text:
            return
        if not self.has_text and self._follows_reasoning:
            text = self._options.separator + text
        self.has_text = self._follows_reasoning = True
        self._emit(ReasoningText(text))

    def close(self) -> None:
        self._held_space.clear()

    def _trimmed(self, text: str) -> str:
        text = text if self.has_text else text.lstrip()
        body = text.rstrip()
        earlier_space = ""
        if body:
            earlier_space = self.held_space
            self._held_space.clear()
        if len(body) < len(text):
            self._held_space.append(text[len(body) :])
        return earlier_space + body


class _Space(Enum):
    """What becomes of whitespace that comes next in the answer."""

    PASS = 1
    HOLD = 2
    """It goes out only before text, or at the end of a reply that does not end in a call."""
    AFTER_MARKUP = 3
    """Blank lines go, and the first line's indent stays."""


class AnswerWriter:
    def __init__(self, options: Options, emit: Emit) -> None:
        self._options = options
        self._emit = emit
        self.has_text = False
        self._space = _Space.HOLD if options.trim_whitespace else _Space.PASS
        self._held_space: list[str] = []
        self._gap_parts: list[str] = []
        """The whitespace after markup, from its last line break on."""
        self._last_character = ""
        self._follows_call = False
        self._owes_separator = False

    @property
    def held_space(self) -> str:
        return "".join(self._held_space)

    @property
    def flows(self) -> bool:
        return self.has_text and self._space is _Space.PASS and not self._owes_separator

    def write(self, text: str, kind: type[Text | BrokenCall]) -> None:
        """Write text that is not all whitespace."""
        self.has_text = True
        if self._space is _Space.AFTER_MARKUP:
            text = without_blank_lines("".join(self._gap_parts) + text)
        self._send(text, kind)

    def write_space(self, space: str, must_wait: bool) -> None:
        if self._space is _Space.AFTER_MARKUP:
            if "\n" in space:
                self._gap_parts.clear()
            self._gap_parts.append(space[max(0, space.rfind("\n")) :])
        elif self._space is _Space.HOLD or must_wait:
            self._held_space.append(space)
        else:
            self._send(space, Text)

    def note_bypassed(self, text: str) -> None:
        self._last_character = text[-1]

    def note_call(self) -> None:
        if self._follows_call:
            self.trim_held_space()
        self._follows_call = True
        self._space = _Space.HOLD if self._options.trim_whitespace else _Space.PASS

    def break_text(self) -> None:
        """Markup was taken out, so the texts on its two sides must not run together."""
        self._owes_separator = bool(self._last_character)
        self.drop_next_space()

    def drop_next_space(self) -> None:
        if self._options.trim_whitespace:
            self._space = _Space.AFTER_MARKUP
            self._gap_parts.clear()

    def copy(self) -> AnswerWriter:
        twin = copy(self)
        twin._held_space, twin._gap_parts = self._held_space.copy(), self._gap_parts.copy()
        return twin

    def keep_all_space(self) -> None:
        self._space = _Space.PASS

    def trim_held_space(self) -> None:
        if self._options.trim_whitespace:
            self._held_space.clear()

    def forget_held_space(self) -> None:
        self._held_space.clear()

    def finish(self) -> None:
        if self._follows_call:
            self.trim_held_space()
        if self._held_space:
            self._send("", Text)

    def _send(self, text: str, kind: type[Text | BrokenCall]) -> None:
        text = self.held_space + text
        is_separated = self._options.trim_whitespace and self._last_character.isspace()
        if self._owes_separator and not is_separated:
            text = self._options.separator + text
        self._held_space.clear()
        self._space, self._last_character = _Space.PASS, text[-1]
        self._owes_separator = self._follows_call = False
        self._emit(kind(text))
