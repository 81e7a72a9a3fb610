"""A dialect's call format, made ready for reading. Each part is compiled when it is first needed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ...dialects.sections import Calls
from ...dialects.spec import Dialect
from ..scan.markers import Markers, any_of, lead
from ..scan.templates import Pattern

CDATA_START, CDATA_END = "<![CDATA[", "]]>"
_SHORTEST_CUT_CLOSER = 4
_CLOSING_TAG = re.compile(r"</(\w+)>")
_PLAIN_TAG = re.compile(r"<[^<>{}]+>")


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
        sides = [argument.partition("{value}") for argument in self._respelled(calls.argument)]
        self.argument = Pattern(before for before, _, _ in sides)
        self.value_close = Pattern(after.removeprefix(CDATA_END) for _, _, after in sides)
        self.value_pairs = {(lead(before), lead(after.removeprefix(CDATA_END))) for before, _, after in sides}
        """The markers of each argument's tag and its closer."""
        self._written_tag = sides[0][0] if sides else ""
        self.framed_values = self._written_tag.endswith("\n")
        """A newline on each side of a value belongs to the markup."""
        after_key = self._written_tag.partition("{key}")[2]
        self.tag_middle = _PLAIN_TAG.findall(after_key) if after_key.startswith("</") else []
        """Where a key is an element of its own, as in GLM: its closer, and the value's opener."""
        self.string_label = dict(calls.type_labels).get("string", "string")

    def _pattern(self, templates: Iterable[str]) -> Pattern:
        return Pattern(self._respelled(templates))

    def _respelled(self, templates: Iterable[str]) -> list[str]:
        spellings = list(templates)
        for old in dict(self.dialect.respell):
            news = [new for key, new in self.dialect.respell if key == old]
            spellings += [template.replace(old, new) for new in news for template in spellings]
        return [template for template in spellings if template.strip()]

    @cached_property
    def openers(self) -> list[str]:
        return self.section_open.leads + self.open.leads

    @cached_property
    def triggers(self) -> list[str]:
        """What a call can begin with. An opener may be missing, but a mere word, mark or brace is no stand-in."""
        if not self.openers:
            return self.head.leads
        marked = (head for head in self.head.leads if len(head) > 1 and head[0] != "{" and not head[0].isalnum())
        return [*self.openers, *marked]

    @cached_property
    def closers(self) -> list[str]:
        return self.tail.leads + self.close.leads + self.section_close.leads

    @cached_property
    def markup(self) -> list[str]:
        return [*self.triggers, *self.closers, *self.argument.leads, *self.value_close.leads, self.calls.quote]

    @cached_property
    def closer_markers(self) -> Markers:
        return Markers(self.closers)

    @cached_property
    def any_closer(self) -> re.Pattern[str]:
        return re.compile(any_of(self.closers))

    def is_cut_closer(self, text: str) -> bool:
        """Whether this is the start of a closer, and can be the start of nothing else."""
        others = (*self.triggers, *self.argument.leads, *self.value_close.leads)
        is_telling = len(text) >= _SHORTEST_CUT_CLOSER and not any(marker.startswith(text) for marker in others)
        return is_telling and text in self.closer_markers.beginnings

    @cached_property
    def last_closers(self) -> Markers:
        """What ends one call for certain."""
        ends = self.dialect.messages.end if self.dialect.messages else ()
        return Markers([*(self.close.leads or self.tail.leads), *self.section_close.leads, *ends])

    @cached_property
    def value_closers(self) -> Markers:
        return Markers(self.value_close.leads)

    @cached_property
    def value_markers(self) -> Markers:
        """All that can end a raw value."""
        return Markers([*self.triggers, *self.closers, *self.argument.leads, *self.value_close.leads])

    @cached_property
    def element_openers(self) -> list[str]:
        """How any element begins that has a value's closer for its own: `<parameter` for `</parameter>`."""
        return [f"<{found[1]}" for closer in self.value_close.leads if (found := _CLOSING_TAG.fullmatch(closer))]

    @cached_property
    def torn_argument(self) -> Pattern:
        """An argument's tag whose first marker is missing, or has the call's opener in its place."""
        if not self.tag_middle:
            return Pattern([])
        rest = "{key}" + self._written_tag.partition("{key}")[2]
        return Pattern(opener + rest for opener in (*self.open.leads, ""))

    @cached_property
    def quote(self) -> Markers:
        return Markers(filter(None, [self.calls.quote]))

    @cached_property
    def structure(self) -> Markers:
        """Characters that matter between the strings of a literal."""
        return Markers(self._first_characters + "{}[]()<`.\"'")

    @cached_property
    def end_of_noise(self) -> re.Pattern[str]:
        """Characters that noise cannot hold: they begin markup, or show that it is data."""
        return re.compile(f"[{re.escape(self._first_characters.replace('`', '') + '{[<=' + chr(34))}]")

    @cached_property
    def _first_characters(self) -> str:
        return "".join(sorted({marker[0] for marker in self.markup if marker and not marker[0].isalnum()}))


@lru_cache(maxsize=256)
def syntax_of(dialect: Dialect) -> Syntax | None:
    return Syntax(dialect, dialect.calls) if dialect.calls else None
