"""A dialect's call format, made ready for reading. Each part is compiled when it is first needed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ...dialects.spec import Calls, Dialect
from ..scan.markers import Markers, Pattern, lead

CDATA_START, CDATA_END = "<![CDATA[", "]]>"


class Syntax:
    def __init__(self, dialect: Dialect, calls: Calls) -> None:
        self.dialect = dialect
        self.calls = calls
        self.section_open = self._pattern(calls.section_open)
        self.open = self._pattern(calls.open)
        self.head = self._pattern(calls.head)
        self.tail = self._pattern(calls.tail)
        self.close = self._pattern(calls.close)
        self.section_close = self._pattern(calls.section_close)
        sides = [argument.partition("{value}") for argument in calls.argument]
        self.argument = self._pattern(before for before, _, _ in sides)
        self.value_close = self._pattern(after.removeprefix(CDATA_END) for _, _, after in sides)
        self.framed_values = bool(sides) and sides[0][0].endswith("\n")
        """A newline on each side of a value belongs to the markup."""
        after_key = sides[0][0].partition("{key}")[2].split() if sides else []
        self.after_key = after_key[0] if after_key and after_key[0].startswith("</") else ""
        """The closer of a key that is an element of its own."""
        self.string_label = dict(calls.type_labels).get("string", "string")

    def _pattern(self, templates: Iterable[str]) -> Pattern:
        spellings = list(templates)
        for old in dict(self.dialect.respell):
            news = [new for key, new in self.dialect.respell if key == old]
            spellings += [template.replace(old, new) for new in news for template in spellings]
        return Pattern(template for template in spellings if template.strip())

    @property
    def triggers(self) -> list[str]:
        """What a call can begin with. An outer opener may be missing, but a mere word or mark is no stand-in."""
        openers = self.section_open.leads + self.open.leads
        return openers + [head for head in self.head.leads if not (openers and (head[0].isalnum() or len(head) == 1))]

    @property
    def closers(self) -> list[str]:
        return self.tail.leads + self.close.leads + self.section_close.leads

    @property
    def markup(self) -> list[str]:
        return [*self.triggers, *self.closers, *self.argument.leads, *self.value_close.leads, self.calls.quote]

    @cached_property
    def closer_markers(self) -> Markers:
        return Markers(self.closers)

    @cached_property
    def last_closers(self) -> Markers:
        """What ends one call for certain."""
        ends = self.dialect.messages.end if self.dialect.messages else ()
        return Markers([*(self.close.leads or self.tail.leads), *self.section_close.leads, *ends])

    @cached_property
    def value_closers(self) -> Markers:
        return Markers(map(lead, self.value_close.templates))

    @cached_property
    def value_markers(self) -> Markers:
        """All that can end a raw value."""
        return Markers([*self.triggers, *self.closers, *self.argument.leads, *self.value_close.leads])

    @cached_property
    def quote(self) -> Markers:
        return Markers(filter(None, [self.calls.quote]))

    @cached_property
    def structure(self) -> re.Pattern[str]:
        """Characters that matter between the strings of a literal."""
        return re.compile(f"[{re.escape(self._starts + '{}[]()<`' + chr(34) + chr(39))}]")

    @cached_property
    def end_of_noise(self) -> re.Pattern[str]:
        """Characters that noise cannot hold: they begin markup, or show that it is data."""
        return re.compile(f"[{re.escape(self._starts.replace('`', '') + '{[<=' + chr(34))}]")

    @cached_property
    def _starts(self) -> str:
        return "".join({marker[0] for marker in self.markup if marker and not marker[0].isalnum()})


@lru_cache(maxsize=256)
def syntax_of(dialect: Dialect) -> Syntax | None:
    return Syntax(dialect, dialect.calls) if dialect.calls else None
