"""One codec for each way to write a call's body."""

from __future__ import annotations

from typing import Protocol

from ...scan.source import Reads
from ..cursor import Cursor
from ..values import Call
from .literal import LiteralArguments, NoArguments
from .nested import NestedElements
from .sequence import JsonCalls, PythonCalls
from .tags import TaggedArguments


class Codec(Protocol):
    """`name` is the one that the call's head gave. It is empty for a body that holds names itself."""

    def begins(self, cursor: Cursor, name: str) -> Reads[bool]:
        """Whether such a body begins here. From then on, a failure is a broken call and not talk of one."""

    def read(self, cursor: Cursor, name: str) -> Reads[list[Call]]:
        """Pass the body and the call's closers. Raises `Unreadable`."""


CODECS: dict[str, tuple[Codec, ...]] = {
    "json": (JsonCalls(),),
    "python": (PythonCalls(),),
    "named-json": (LiteralArguments(), NoArguments()),
    "literal": (LiteralArguments(), NoArguments()),
    "tags": (LiteralArguments(), TaggedArguments()),
    "xml": (LiteralArguments(), NestedElements()),
}
"""The codecs to try for each `calls.body`. Models of any kind fall back on JSON arguments now and then."""
