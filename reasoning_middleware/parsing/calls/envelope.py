"""One attempt to read a call in one dialect: its openers, its head, and then its body by the codec that fits."""

from __future__ import annotations

import re

from ..scan.markers import WINDOW, Markers
from ..scan.source import QUOTE_MARKS, Reads, Source
from ..scan.templates import Pattern
from .codecs import CODECS
from .cursor import Cursor, Place
from .values import Call, Unreadable

LARGEST_CALL = 16 << 20
_MOST_OPENERS = 4
"""Hosts repeat openers."""
_LONGEST_CALL_IN_SENTENCE = 4 * WINDOW
_EMPTY_LIST = Pattern(["[ ]"])


def may_be_prose(source: Source) -> bool:
    """Whether the opener that stands here is an ordinary word, or is led up to by a sentence."""
    is_word = source.text[source.position : source.position + 1].isalnum()
    return is_word or source.after_word or source.previous in QUOTE_MARKS


class Envelope:
    """Each `read` method returns the calls, or raises `Unreadable`."""

    def __init__(self, cursor: Cursor, in_section: bool = False) -> None:
        self.cursor = cursor
        self.has_begun = False
        """A body has begun, so a failure is a broken call and not a mention of a marker."""
        self.opens_section = False
        self._in_section = in_section
        self._opens_call = False
        self._start = cursor.source.offset
        self._may_be_prose = may_be_prose(cursor.source)
        self._after_word = cursor.source.after_word

    def read(self) -> Reads[list[Call]]:
        yield from self._take_openers()
        if (yield from self._take_empty_section()):
            return []
        calls = yield from self._read_opened()
        if self._lacks_call_markers():
            raise Unreadable
        return calls

    def read_after_noise(self) -> Reads[list[Call]]:
        """The same, with a little prose after an opener."""
        cursor = self.cursor
        if self._may_be_prose and not cursor.source.behind.endswith((". ", "! ", "? ")):
            raise Unreadable
        yield from self._take_openers()
        noise_is_in_call = self._opens_call
        cursor.noise = (yield from cursor.skip_noise()) if cursor.is_opened else ""
        if not cursor.noise:
            raise Unreadable
        cursor.is_fenced = "```" in cursor.noise
        repeats_section = yield from cursor.take_next(cursor.syntax.section_open)
        yield from self._take_openers()
        # After a sentence, noise may stand only between a section's opener and a call's.
        if self._may_be_prose and (noise_is_in_call or repeats_section or not self._opens_call):
            raise Unreadable
        return (yield from self._read_opened())

    def read_body(self, name: str) -> Reads[list[Call]]:
        """Read what follows the name."""
        cursor = self.cursor
        yield from cursor.open_fence()
        yield from cursor.source.skip_near()
        for codec in CODECS[cursor.syntax.calls.body]:
            if (yield from codec.begins(cursor, name)):
                self.has_begun = True
                return (yield from codec.read(cursor, name))
        raise Unreadable

    def _lacks_call_markers(self) -> bool:
        """Whether a section's content has neither the opener nor the closer that make it a call."""
        syntax = self.cursor.syntax
        if self._opens_call or not (self.opens_section and syntax.open):
            return False
        written = self.cursor.source.since(self._start)
        return not any(closer in written for closer in syntax.close.leads)

    def _take_openers(self) -> Reads[None]:
        cursor, syntax = self.cursor, self.cursor.syntax
        for _ in range(_MOST_OPENERS):
            if (yield from cursor.take_next(syntax.section_open)):
                self.opens_section = True
            elif (yield from cursor.take_next(syntax.open)):
                self._opens_call = True
            else:
                break
            cursor.is_opened = True

    def _take_empty_section(self) -> Reads[bool]:
        cursor, syntax = self.cursor, self.cursor.syntax
        if self._may_be_prose or not cursor.is_opened:
            return False
        if (yield from cursor.take_next(_EMPTY_LIST)):
            yield from cursor.take_next(syntax.close)
            return True
        return (yield from cursor.take_next(syntax.close)) or bool(
            self.opens_section
            and (yield from cursor.source.next_is(syntax.closer_markers)) in syntax.section_close.leads
        )

    def _read_opened(self) -> Reads[list[Call]]:
        cursor, source = self.cursor, self.cursor.source
        if not cursor.syntax.head:
            return (yield from self.read_body(""))
        yield from cursor.open_fence()
        yield from source.skip_near()
        start = source.offset
        for template in cursor.syntax.head.templates:
            source.move_to(start)
            is_any_word = template.text == "{name}"
            if is_any_word and cursor.syntax.open and not self._opens_call:
                continue
            head = yield from source.take_template(template)
            if not head:
                continue
            try:
                is_unmarked = is_any_word or (not cursor.is_opened and template.text[0].isalnum())
                return (yield from self._read_headed(head, is_unmarked))
            except Unreadable:
                if self.has_begun:
                    raise
        raise Unreadable

    def _read_headed(self, head: re.Match[str], is_unmarked: bool) -> Reads[list[Call]]:
        cursor, syntax = self.cursor, self.cursor.syntax
        name = yield from self._name_in(head)
        is_offered = name in cursor.tools
        stands_alone = not (cursor.is_opened or self._in_section)
        # With no opener, `<function name="main">` is ordinary XML unless it names a tool.
        is_everyday = stands_alone and syntax.value_markers.at(head[0], 0) in syntax.dialect.own_only
        if not is_offered and (cursor.needs_offered_name or (is_everyday and not is_unmarked)):
            raise Unreadable
        if head[0].endswith("/>"):
            if stands_alone and (is_everyday or self._after_word):
                raise Unreadable
            self.has_begun = True
            yield from cursor.take_next(syntax.close)
            return [Call(name, {})]
        if stands_alone and self._after_word and (yield from self._is_talk_of_a_call()):
            raise Unreadable
        cursor.name_is_doubtful = is_unmarked and not is_offered and not self._is_written_as_own()
        return (yield from self.read_body(name))

    def _name_in(self, head: re.Match[str]) -> Reads[str]:
        """GLM may leave out the tag between the name and the first key. The tools show where to part them."""
        cursor, written = self.cursor, head["name"]
        name = cursor.tools.offered_name(written)
        if name in cursor.tools or not (yield from cursor.source.at(Markers(cursor.syntax.tag_middle[:1]))):
            return name
        splits = [(written[:end], written[end:]) for end in range(1, len(written)) if written[:end] in cursor.tools]
        fitting = [(tool, key) for tool, key in splits if key in cursor.tools.schema(tool).properties]
        if len(fitting) != 1 or not head[0].endswith(written):
            return name
        name, key = fitting[0]
        cursor.source.advance(-len(key))
        return name

    def _is_talk_of_a_call(self) -> Reads[bool]:
        """After a word, a head with no opener must have arguments, and must close soon or end its line."""
        source, syntax = self.cursor.source, self.cursor.syntax
        if (yield from source.next_is(syntax.closer_markers)):  # as in "write <function=f></function> to call it"
            return True
        follower = yield from source.peek()
        if not syntax.argument or self.cursor.place is Place.QUOTATION or follower in ("\r", "\n"):
            return False
        if follower == " ":
            return True
        return not (yield from source.ahead(syntax.any_closer, _LONGEST_CALL_IN_SENTENCE, syntax.closer_markers.width))

    def _is_written_as_own(self) -> bool:
        """Any word fits "between <tool_call> and </tool_call>", but only a name stands tight after the opener."""
        cursor = self.cursor
        is_tight = not (cursor.noise or self._after_word or " " in cursor.source.since(self._start))
        return cursor.is_opened and is_tight and cursor.is_own_dialect
