"""Every marker that is read for one model, and what each means. Compiled once for each set of dialects."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ...dialects.registry import built_in_names
from ...dialects.sections import Messages, Region
from ...dialects.spec import Dialect, built_in
from ...profiles.prompting import RESULT_MARKERS
from ..calls.syntax import Syntax, syntax_of
from ..headers import Framing
from .markers import Markers, any_of

CODE_TAGS = frozenset(form.format(tag) for tag in ("code", "pre", "CODE", "PRE") for form in ("<{}>", "<{} ", "</{}>"))
_SHORTEST_RESIDUE = 5


class Lexicon:
    """The model's own dialects in full, then the unmistakable markers of all others, since aliases hide names."""

    def __init__(self, own: tuple[Dialect, ...], reads_calls: bool) -> None:
        self.own = own
        self._reads_calls = reads_calls
        self.openers: dict[str, Region] = {}
        self.closers: dict[str, Region] = {}
        self.first_openers: dict[str, Region] = {}
        self.answer_openers: dict[str, Region] = {}
        self.answer_closers: dict[str, Region] = {}
        self.stops: set[str] = set()
        self._framings: list[Messages] = []
        self.framed_syntaxes: list[Syntax] = []
        self.header_starts: set[str] = set()
        self.first_header_starts: set[str] = set()
        self.message_ends: set[str] = set()
        self.triggers: dict[str, list[Syntax]] = {}
        """The markers with which a call can begin, and the dialects in which each does."""
        self.everyday: set[str] = set()
        """The model's own markers that are also ordinary words or tags."""
        self.value_openers: frozenset[str] = frozenset()
        self.value_closers: frozenset[str] = frozenset()
        self._wrappers: set[str] = set()
        self._call_closers: set[str] = set()
        self._combined: dict[frozenset[str], Markers] = {}
        self._in_raw_value: dict[Syntax, Markers] = {}
        self._markup: set[str] = set()
        self._in_block: dict[Region | None, Markers] = {}
        dialects = dict.fromkeys((*own, *map(built_in, built_in_names())))
        for dialect in dialects:
            self._add(dialect)
        wrappers = (dialect.prompt.result_markers[0] for dialect in dialects if dialect.prompt)
        self.results = Markers(filter(None, (*wrappers, *RESULT_MARKERS)) if reads_calls else ())
        """What begins a tool's result, which the model must not write itself."""

    def _add(self, dialect: Dialect) -> None:
        hidden = () if dialect in self.own else dialect.own_only

        def read(markers: Iterable[str]) -> list[str]:
            shown = [marker for marker in markers if marker and marker.strip("\n") not in hidden]
            # Half a tag that is everyday text, such as `<function`, shows nothing on its own model either.
            telling = (marker for marker in shown if not (marker[-1].isalnum() and marker in dialect.own_only))
            self._markup.update(map(str.strip, telling))
            return shown

        def define(table: dict[str, Region], markers: Iterable[str], region: Region) -> None:
            for marker in read(markers):
                table.setdefault(marker, region)

        syntax = syntax_of(dialect)
        self.everyday.update(dialect.own_only if dialect in self.own else ())
        if messages := dialect.messages:
            self._framings.append(messages)
            self.framed_syntaxes += [syntax] if syntax else []
            self.header_starts.update(read(messages.start))
            self.first_header_starts.update(read(messages.first))
            self.message_ends.update(read(messages.end))
            read(messages.body)
        elif reasoning := dialect.reasoning:
            define(self.first_openers if reasoning.first_only else self.openers, reasoning.open, reasoning)
            define(self.closers, () if reasoning.first_only else reasoning.close, reasoning)
        if answer := dialect.answer:
            define(self.answer_openers, answer.open, answer)
            define(self.answer_closers, answer.close, answer)
        self.stops.update(read(dialect.stop), self.message_ends)
        if syntax:
            read(syntax.markup)
            self.value_openers |= {marker for marker in syntax.argument.leads if marker not in syntax.triggers}
            self.value_closers |= set(syntax.value_close.leads)
            self._wrappers.update(syntax.calls.wrappers)
            self._call_closers.update(closer for closer in read(syntax.closers) if closer.strip("`"))  # not a fence
            for trigger in dict.fromkeys(read(syntax.triggers) if self._reads_calls else ()):
                self.triggers.setdefault(trigger, []).append(syntax)

    def with_own(self, dialect: Dialect) -> Lexicon:
        """The lexicon for the rest of a reply in which this dialect was seen."""
        unchanged = dialect in self.own or not dialect.own_only
        return self if unchanged else lexicon_of((*self.own, dialect), self._reads_calls)

    def is_only_a_head(self, trigger: str) -> bool:
        return all(trigger in syntax.head.leads for syntax in self.triggers[trigger])

    @cached_property
    def in_answer(self) -> Markers:
        around_calls = CODE_TAGS | self.leftovers.all if self._reads_calls else ()
        return Markers([*self.openers, *self.wrapper_openers, *self.boundaries.all, *around_calls])

    @cached_property
    def wrapper_openers(self) -> tuple[str, ...]:
        """The openers of the answer that count wherever they stand."""
        return tuple(marker for marker, region in self.answer_openers.items() if not region.first_only)

    @cached_property
    def leftovers(self) -> Markers:
        """What a server's own parser may leave of a call."""
        return Markers(self._call_closers | (self.value_closers & self._markup))

    @cached_property
    def wrappers(self) -> Markers:
        """Wrong tags in which models put a bare call."""
        return Markers(self._wrappers - self.triggers.keys())

    @cached_property
    def call_starts(self) -> Markers:
        return Markers([*self.triggers, *self.header_starts])

    def call_starts_and(self, others: frozenset[str]) -> Markers:
        """These markers, and all that begin a call or a result."""
        if others not in self._combined:
            self._combined[others] = Markers(others | self.call_starts.all | self.results.all)
        return self._combined[others]

    def in_raw_value(self, syntax: Syntax) -> Markers:
        if syntax not in self._in_raw_value:
            own = (*syntax.value_markers.all, *syntax.tag_middle, *syntax.element_openers)
            foreign = (self.triggers.keys() - self.everyday) | self.results.all
            self._in_raw_value[syntax] = Markers([*own, *foreign])
        return self._in_raw_value[syntax]

    def in_block(self, region: Region | None) -> Markers:
        """Markers that count in reasoning. With no region, in the server's reasoning field."""
        if region not in self._in_block:
            own = () if region is None else (*region.close, *self.stops, *(() if region.first_only else region.open))
            self._in_block[region] = Markers([*own, *self.triggers])
        return self._in_block[region]

    @cached_property
    def message_block(self) -> Region:
        """A reasoning message ends at its end marker or, if that is missing, at the next header."""
        return Region((), tuple(sorted(self.message_ends | self.header_starts)))

    @cached_property
    def framing(self) -> Framing:
        return Framing(self._framings)

    @cached_property
    def usual_block(self) -> Region:
        """The block that a prompt leaves open: any of the model's own closers ends it, and so does `</think>`."""
        regions = [dialect.reasoning for dialect in (*self.own, built_in("think")) if dialect.reasoning]
        return Region((), tuple(closer for region in regions if not region.first_only for closer in region.close))

    @cached_property
    def at_start(self) -> Markers:
        """Markers that count before any answer text."""
        blocks = [*self.openers, *self.closers, *self.first_openers]
        return Markers([*blocks, *self.answer_openers, *self.header_starts])

    @cached_property
    def block_starts(self) -> Markers:
        return Markers([*self.openers, *self.header_starts])

    @cached_property
    def block_ends(self) -> re.Pattern[str]:
        """Text in which this finds nothing holds no closed block."""
        first_only = [closer for region in self.first_openers.values() for closer in region.close]
        return re.compile(any_of([*self.closers, *first_only, *self.message_block.close]))

    @cached_property
    def first_headers(self) -> Markers:
        return Markers(self.first_header_starts)

    @cached_property
    def last_markers(self) -> Markers:
        """Markers that mean nothing at the end of a reply."""
        closers = (marker for marker, region in self.answer_closers.items() if not region.first_only)
        return Markers([*self.stops, *closers])

    @cached_property
    def in_plain_answer(self) -> Markers:
        """All that counts in an answer which can hold no call, no block and no frame."""
        return Markers([*self.stops, *self.answer_closers])

    @cached_property
    def trailers(self) -> Markers:
        """Markers that mean nothing directly after a call."""
        return Markers(self._call_closers | self.stops | self.results.all)

    @cached_property
    def boundaries(self) -> Markers:
        """Markers that show that a call is over."""
        ends = [*self.stops, *self.closers, *self.answer_closers]
        return Markers([*ends, *self.header_starts, *self.triggers, *self.results.all])

    @cached_property
    def residue(self) -> Markers:
        """Known markup. None is the start of another, so each is found the moment that it is whole."""
        markup = {marker for marker in self._markup if len(marker) >= _SHORTEST_RESIDUE and not marker[0].isalnum()}
        shortest: list[str] = []
        for marker in sorted(markup):
            if not (shortest and marker.startswith(shortest[-1])):
                shortest.append(marker)
        return Markers(shortest)


@lru_cache(maxsize=64)
def lexicon_of(own: tuple[Dialect, ...], reads_calls: bool) -> Lexicon:
    return Lexicon(own, reads_calls)
