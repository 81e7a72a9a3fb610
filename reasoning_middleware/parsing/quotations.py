"""Calls that the answer only quotes or talks about.

Their text goes out as it comes, and a copy is kept. Only when a call seems to stand outside any quotation is the copy
read, to see whether that call is in fact part of a quoted one: its head, a value, or the next of several.
"""

from __future__ import annotations

import re

from ..schema import Toolbox
from .calls.cursor import Place
from .calls.patience import ATTEMPT, Patience
from .calls.reader import CallReader, Outcome
from .scan.lexicon import Lexicon
from .scan.source import Source, result_of, source_of

_BLOCKQUOTE_PREFIX = re.compile(r"\n(?: {0,3}> ?)+")
_ONLY_NAMED = re.compile(r"""[`'”’,.;)]|"\W| [a-z]+ [a-z]""")
_UNFINISHED_OPENING = re.compile(r"(?:\w[\w.-]*(?:<[^<>]*>)?)?\s*\Z")
_HALF_A_MARKER = re.compile(r"<[^<>\s]+\Z")
"""One dialect's opener can be a part of another's marker, as `call:` is of `<|tool_call:name|>`."""
_NO_NEW_PARAGRAPH = re.compile(r"[ \t]*(?:\r?\n[ \t]*)?\Z")
_CHARACTERS_FOR_A_UNIT = 16
_LAST_OPENERS = 4


class Quotations:
    def __init__(self, tools: Toolbox) -> None:
        self._tools = tools
        self._patience = Patience()
        self._copy: list[str] = []
        """The answer from a quoted opener on, after a little of what led up to it."""
        self._length = 0
        self._open_from = 0
        """Where in the copy the first call begins that is not known to be over."""
        self._maybe_real: list[int] = []
        """Where in the copy those openers stand whose quotation may prove never to close."""

    def note_opener(self, source: Source, may_be_real: bool) -> None:
        """The opener that stands here is about to go out as text."""
        if not self._copy:
            self._copy, self._maybe_real = [source.behind], []
            self._length = self._open_from = len(source.behind)
        if may_be_real:
            self._maybe_real = [*self._maybe_real[1 - _LAST_OPENERS :], self._length]

    def add(self, text: str) -> None:
        if self._copy:
            self._copy.append(text)
            self._length += len(text)

    def is_in_call(self, lexicon: Lexicon, offset: int, behind: str) -> bool:
        """Whether the answer so far ends within a quoted call, or directly after one."""
        if not self._copy:
            return False
        if self._patience.is_spent or _HALF_A_MARKER.search(behind):
            return True
        self._copy = [copy := "".join(self._copy)]
        unread, prefixes = _BLOCKQUOTE_PREFIX.subn("\n", copy[self._open_from :])
        source = source_of(copy[: self._open_from] + unread)
        source.advance(self._open_from)
        self._patience.use(0, offset)
        start = self._start_of_open_call(source, lexicon)
        if start is None:
            self._copy = []
            return self._patience.is_spent
        if not prefixes:
            self._open_from = start
        self._patience.use(ATTEMPT + (self._length - self._open_from) // _CHARACTERS_FOR_A_UNIT, offset)
        return True

    def _start_of_open_call(self, source: Source, lexicon: Lexicon) -> int | None:
        self._patience.rest_is_balanced = False
        reader = CallReader(source, self._tools, Place.QUOTATION, self._patience)
        while marker := result_of(source.find(lexicon.call_starts)):
            start, after = source.offset, source.offset + len(marker)
            outcome = None if _ONLY_NAMED.match(source.text, after) else _read(reader, marker, lexicon)
            if not outcome:
                opening_end = max(after, source.offset)  # a header may have been passed
                if marker not in lexicon.everyday and _UNFINISHED_OPENING.match(source.text, opening_end):
                    return start
                source.move_to(after)
            elif outcome.has_no_end or _NO_NEW_PARAGRAPH.match(source.text, source.position):
                return start
        return None

    def unclosed_call(self, lexicon: Lexicon) -> str:
        """The call with which the reply ends, if it was taken for quoted and nothing closed the quotation."""
        copy = "".join(self._copy)
        for start in self._maybe_real if copy else ():
            source = source_of(copy[start:])
            marker = result_of(source.at(lexicon.call_starts))
            reader = CallReader(source, self._tools, Place.QUOTATION, Patience())
            outcome = marker and _read(reader, marker, lexicon)
            if outcome and outcome.calls and not source.take_arrived().strip():
                return copy[start:]
        return ""


def _read(reader: CallReader, marker: str, lexicon: Lexicon) -> Outcome | None:
    if marker in lexicon.triggers:
        outcome = result_of(reader.read_at(marker, lexicon))
    else:
        header = result_of(lexicon.framing.read(reader.source, trusted=False))
        outcome = result_of(reader.read_addressed(header.recipient, lexicon)) if header and header.recipient else None
    if outcome and not outcome.problem:
        result_of(reader.read_trailers(outcome, lexicon.with_own(outcome.syntax.dialect)))
    return outcome
