"""Reasoning that a server sends twice: in its own field, and again at the start of the content."""

from __future__ import annotations

from collections import deque

from .scan.markers import Markers
from .scan.source import Reads, Source


class Echo:
    """The field's text, kept until the content has shown whether it repeats it."""

    def __init__(self) -> None:
        self.is_settled = False
        self._pieces: deque[str] = deque()
        self._matched = 0
        """How much of the first piece the content has repeated."""

    @property
    def is_possible(self) -> bool:
        return bool(self._pieces)

    def note_field(self, text: str) -> None:
        if not self.is_settled and (text := text if self._pieces else text.lstrip()):
            self._pieces.append(text)

    def settle(self) -> None:
        self.is_settled = True
        self._pieces.clear()

    def pass_copy(self, source: Source, closers: Markers, is_in_block: bool) -> Reads[bool]:
        """If the field's whole text and then a closer stand here, move to that closer. The field may still grow."""
        with source.holding() as start:
            yield from source.skip_space()
            while (yield from source.peek()) and (length := self._match(source)):
                source.advance(length)
            is_copy = not "".join(self._pieces)[self._matched :].strip()
            if is_copy and (yield from source.skip_space()):
                is_copy = bool((yield from source.at(closers)))
            else:  # with no markup at all, it is an answer that says what the reasoning said
                is_copy = is_copy and is_in_block
            if not is_copy:
                source.move_to(start)
        self.settle()
        return is_copy

    def _match(self, source: Source) -> int:
        if len(self._pieces) > 1 and self._matched == len(self._pieces[0]):
            self._pieces.popleft()
            self._matched = 0
        room = min(len(self._pieces[0]) - self._matched, len(source.text) - source.position)
        expected = self._pieces[0][self._matched : self._matched + room]
        given = source.text[source.position : source.position + room]
        length = room if given == expected else next(at for at in range(room) if given[at] != expected[at])
        self._matched += length
        return length
