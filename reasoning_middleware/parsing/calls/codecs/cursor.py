"""What every codec works with: the source, one dialect's syntax, and the calls read so far."""

from __future__ import annotations

from enum import Enum
from typing import Any

from ....schema import Toolbox
from ...scan.lexicon import Lexicon
from ...scan.markers import Pattern
from ...scan.source import Reads, Source
from ..syntax import Syntax
from ..values import Unreadable, encode
from .coerce import unwrapped

_FENCE_OPEN = Pattern(f"```{language}" for language in ("json", "python", "xml", "tool_code", "tool_call", ""))
_FENCE_CLOSE = Pattern(["```"])


class Follower(Enum):
    """What comes after a call's closers."""

    END = 1
    """The end of the turn, or markup that cannot be part of this call."""
    CUT = 2
    SPACED_TEXT = 3
    TEXT = 4


class Cursor:
    def __init__(self, source: Source, syntax: Syntax, tools: Toolbox, lexicon: Lexicon) -> None:
        self.source = source
        self.syntax = syntax
        self.tools = tools
        self.lexicon = lexicon
        self.begun = False
        """A body has begun, so a failure is a broken call and not a mention of a marker."""
        self.repaired = False
        self.fenced = False
        self.noise = ""
        self.calls: list[tuple[str, str]] = []
        self.whole_calls = 0
        self.whole_until = source.offset

    def add(self, name: str, arguments: dict[str, Any]) -> None:
        self.calls.append((name, encode(self.unpacked(name, arguments))))

    def unpacked(self, name: str, arguments: Any) -> Any:
        inner = unwrapped(arguments, self.tools.schema(name)) if isinstance(arguments, dict) else None
        self.repaired |= inner is not None
        return inner or arguments

    def confirm(self) -> None:
        """The calls so far stand, whatever becomes of the rest."""
        self.whole_calls = len(self.calls)
        self.whole_until = self.source.offset

    @property
    def is_cut(self) -> bool:
        return self.source.starved and not self.source.stopped

    def repair(self) -> None:
        if self.is_cut:
            raise Unreadable
        self.repaired = True

    def take_next(self, pattern: Pattern) -> Reads[bool]:
        """Pass whitespace and the pattern, or nothing."""
        mark = self.source.offset
        if pattern and (yield from self.source.skip_near()) and (yield from self.source.take(pattern)):
            return True
        self.source.rewind(mark)
        return False

    def open_fence(self) -> Reads[None]:
        if (yield from self.source.skip_near()) == "`" and (yield from self.source.take(_FENCE_OPEN)):
            self.fenced = self.repaired = True

    def close_fence(self) -> Reads[bool]:
        return self.fenced and (yield from self.take_next(_FENCE_CLOSE))

    def skip_noise(self) -> Reads[str]:
        """Pass a little prose that stands between markers, and return it."""
        mark = self.source.offset
        yield from self.source.skip_near(self.syntax.end_of_noise)
        return self.source.since(mark).strip()

    def take_closers(self) -> Reads[tuple[bool, bool]]:
        """Pass the call's closers. Returns whether any closer stood here, and whether all of the call's own did."""
        source, taken = self.source, []
        for part in (self.syntax.tail, self.syntax.close):
            if part:
                yield from self.close_fence()
                taken.append((yield from self.take_next(part)))
        if any(taken) or not taken:
            return bool(taken), all(taken)
        mark = source.offset
        outer = (yield from source.skip_near()) and (yield from source.at(self.syntax.closer_markers))
        source.rewind(mark)
        return bool(outer), False

    def follower(self) -> Reads[Follower]:
        """Look past any further closers, without moving."""
        source = self.source
        mark = source.offset
        while True:
            end = source.offset
            character = yield from source.skip_space()
            if not character:
                follower = Follower.END if source.stopped else Follower.CUT
            elif (yield from source.take_marker(self.syntax.closer_markers)):
                continue
            elif (yield from source.at(self.lexicon.boundaries)):
                follower = Follower.END
            else:
                follower = Follower.SPACED_TEXT if source.offset > end else Follower.TEXT
            source.rewind(mark)
            return follower
