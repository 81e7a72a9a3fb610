"""The start of a call's arguments, while the model is still writing it.

No codec knows of this. The text so far is closed as if the model had stopped in a string, and read like any call. A
stretch that only made that string longer is then forgotten, so the cost of a piece does not grow with the value.
"""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from ...dialects.spec import Dialect
from ..scan.markers import Markers
from ..scan.source import Source
from .cursor import Place
from .patience import Patience
from .reader import CallReader, OpenCall
from .syntax import CDATA_END

_MARK = "\uf8ff"
"""Stands where the text was closed. It is of private use, so no dialect escapes it."""
_AFTER_THE_LAST_STRING = '"}'
_SHORTEST_SHOWN = 40
"""A string that seems to have just begun may be the rest of a tag."""
_LEAST_STEP = 12
_STEPS_IN_A_TEXT = 16
"""Text that cannot be forgotten is read again only once it has grown by a part, which keeps the work linear."""
_LONGEST_ESCAPE = 10
_MAY_BEGIN_AN_ESCAPE = re.compile(r"(?:[uUx][0-9a-fA-F]*)?")


class Progress(NamedTuple):
    name: str
    more: str
    """The next stretch of the JSON arguments."""


class Preview:
    """It is a guess. Only the parser's reading of the whole call counts."""

    def __init__(self, call: OpenCall) -> None:
        self.call = call
        syntax = call.envelope.cursor.syntax
        self.dialect = syntax.dialect
        self._endings = _endings_of(syntax.dialect, "key")
        self._value_ends = Markers([*syntax.value_closers.all, *syntax.quote.all, *_cdata_end(self._endings[0])])
        self._value_close = "".join(argument.partition("{value}")[2] for argument in syntax.calls.argument)
        self._stem = ""
        """The text that has been read, less what was forgotten."""
        self._shown = ""
        """The arguments that the stem gives."""
        self._fresh: list[str] = []
        self._until_next_try = _LEAST_STEP

    def feed(self, text: str) -> Progress | None:
        self._fresh.append(text)
        self._until_next_try -= len(text)
        if self._until_next_try > 0:
            return None
        fresh = "".join(self._fresh)
        end = self._settled_length(fresh)
        progress = self._advance(fresh[:end]) if end else None
        self._fresh = [fresh[end:] if progress else fresh]
        self._until_next_try = max(_LEAST_STEP, (len(self._stem) + len(self._fresh[0])) // _STEPS_IN_A_TEXT)
        return progress

    def _settled_length(self, text: str) -> int:
        """Without an end that may yet be the value's closer, the newline before that, or half an escape."""
        end, _ = self._value_ends.find(text, max(0, len(text) - self._value_ends.width), ended=False)
        text = text[:end].rstrip()
        before, backslash, after = text.rpartition("\\")
        if backslash and len(after) < _LONGEST_ESCAPE and _MAY_BEGIN_AN_ESCAPE.fullmatch(after):
            return len(before.rstrip("\\").rstrip())
        return len(text)

    def _advance(self, text: str) -> Progress | None:
        whole = self._stem + text
        name, shown = next(filter(None, (self._read(whole, end) for end in self._endings_for(whole))), ("", ""))
        more = shown[len(self._shown) :]
        # A closer that the reader took for data may be real, with the next tag not yet whole.
        if not (more and shown.startswith(self._shown)) or any(end in more for end in self._value_ends.all):
            return None
        is_in_same_string = bool(self._shown) and '"' not in more.replace("\\\\", "").replace('\\"', "")
        if not is_in_same_string:
            self._stem, self._shown = whole, shown
        return Progress(name, more)

    def _endings_for(self, text: str) -> list[str]:
        """Where a value's closer repeats its key, any key that the text holds may be the open one."""
        if "{key}" not in self._value_close:
            return self._endings
        tools = self.call.envelope.cursor.tools
        keys = {key for name in tools if name in text for key in tools.schema(name).properties if key in text}
        return [_endings_of(self.dialect, key)[0] for key in keys]

    def _read(self, text: str, ending: str) -> tuple[str, str] | None:
        """The name and the arguments so far, if the text ends in an argument that can only be a string."""
        source, cursor = Source(), self.call.envelope.cursor
        source.extend(text + _MARK + ending)
        source.end("stop")
        reader = CallReader(source, cursor.tools, Place.ANSWER, Patience(), self.call.in_section)
        try:
            next(reader.read([(cursor.syntax, self.call.read)], cursor.lexicon))
        except StopIteration as end:
            calls = end.value.calls if end.value else []
        if len(calls) != 1 or calls[0][0] not in cursor.tools:
            return None
        [(name, arguments)] = calls
        shown, mark, rest = arguments.rpartition(_MARK)
        if not mark or rest != _AFTER_THE_LAST_STRING:
            return None
        key, value = json.loads(arguments).popitem()
        is_string = cursor.tools.schema(name).member(key).types - {"null"} == {"string"}
        return (name, shown) if is_string and len(value) > _SHORTEST_SHOWN else None


def _cdata_end(ending: str) -> list[str]:
    return [CDATA_END] if ending.startswith(CDATA_END) else []


def _endings_of(dialect: Dialect, key: str) -> list[str]:
    """What closes a call after the last character of a string."""
    ending = dialect.render_calls([("f", {key: _MARK})]).partition(_MARK)[2]
    return [ending, f"'{ending[1:]}"] if dialect.calls and dialect.calls.body == "python" else [ending]
