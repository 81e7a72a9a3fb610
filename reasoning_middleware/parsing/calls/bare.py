"""A reply that is nothing but a call, in no envelope: JSON or a Python call list, perhaps in a fence or a wrong tag.

Such text is usually an answer, so it is let go at the first sign that it is not a call to an offered tool.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from ...dialects.spec import Calls, Dialect, Spellings
from ...schema import Toolbox
from ..scan.lexicon import Lexicon
from ..scan.markers import WINDOW
from ..scan.source import Reads, Source
from ..scan.templates import Pattern
from .checking import is_definition
from .codecs import CODECS
from .codecs.literal import take_arguments
from .cursor import Cursor, Place
from .envelope import Envelope
from .patience import Patience
from .reader import CallReader, Outcome
from .syntax import Syntax
from .values import ARGUMENT_KEYS, Call, NotACall, Unreadable

_JSON = Syntax(Dialect("bare"), Calls("json"))
_KEYED_JSON = Syntax(Dialect("bare"), Calls("json", name_key=""))
_PYTHON = Syntax(Dialect("bare"), Calls("python"))
_LIST_START, _SEMICOLON = Pattern(["["]), Pattern([";"])
_ANY_CLOSER = Pattern(["</{name}>", "</{name}"])
_NAME = re.compile(r"[\w.:/-]*")
_ARGUMENTS_KEY = re.compile(rf"""["'](?:{"|".join(ARGUMENT_KEYS)})["']\s*:""")


class BareReader:
    def __init__(self, source: Source, tools: Toolbox, lexicon: Lexicon) -> None:
        self._source = source
        self._tools = tools
        self._lexicon = lexicon
        # A model's own format says which keys it uses, and whether a name alone can lead its arguments.
        own = next((dialect.calls for dialect in lexicon.own if dialect.calls), _JSON.calls)
        self._json = _KEYED_JSON if own.body == "json" and not own.name_key else _JSON
        self._heads = own.head if own.body == "named-json" and "{name}" in own.head else ()
        self.answer_until = source.offset
        """The end of what looked like a call and is an answer. A call in its values is only quoted."""

    def read(self) -> Reads[Outcome | None]:
        """With None it was not such a reply, and the source has not moved."""
        source = self._source
        wrapper = yield from source.at(self._lexicon.wrappers)
        if not (wrapper or self._heads or (yield from source.peek()) in ("{", "[", "`")):
            return None
        attempts = [(self._json, self._read_sequence), (_PYTHON, self._read_sequence), (_JSON, self._read_named)]
        with source.holding() as start:
            reader = CallReader(source, self._tools, Place.BARE, Patience())
            outcome = yield from reader.read(attempts, self._lexicon)
            if outcome and outcome.problem and not self._is_meant_as_call(outcome):
                source.move_to(start)
                return None
        return outcome

    def pass_name_before_call(self, has_server_call: Callable[[], bool]) -> Reads[bool]:
        """Where a call's opener holds its name, the prompt may have held the start of that opener."""
        source = self._source
        if not any("{name}" in opener for own in self._lexicon.own if own.calls for opener in own.calls.open):
            return False
        with source.holding() as start:
            name = yield from self._at_offered_name()
            source.advance(len(name))
            is_last = bool(name) and not (yield from source.peek())
            is_header = (
                has_server_call() if is_last else bool(name and (yield from source.at(self._lexicon.call_starts)))
            )
            source.move_to(source.offset if is_header else start)
        return is_header

    def _is_meant_as_call(self, outcome: Outcome) -> bool:
        if not any(name in self._tools for name in _NAME.findall(outcome.raw)):
            return False
        if outcome.problem == "call_cut_off":
            return True
        if outcome.syntax is _PYTHON:
            return not outcome.raw.startswith("`")  # in a fence it is more likely code
        return not outcome.raw.lstrip("[ \n").startswith(("{", "`")) or bool(_ARGUMENTS_KEY.search(outcome.raw))

    def _read_sequence(self, envelope: Envelope) -> Reads[list[Call]]:
        cursor, source = envelope.cursor, self._source
        wrapper = yield from source.take_marker(self._lexicon.wrappers)
        cursor.is_repaired = bool(wrapper)
        yield from cursor.open_fence()
        if cursor.syntax is _PYTHON and not (yield from self._at_python_list(cursor)):
            raise Unreadable
        [codec] = CODECS[cursor.syntax.calls.body]
        if not (yield from codec.begins(cursor, "")):
            raise Unreadable
        envelope.has_begun = True
        try:
            calls = yield from codec.read(cursor, "")
        except NotACall:
            raise self._as_answer(envelope) from None
        yield from cursor.take_next(_SEMICOLON)
        yield from cursor.close_fence()
        if wrapper:
            yield from cursor.take_next(_ANY_CLOSER)
        return (yield from self._if_reply_ends(envelope, calls))

    def _at_python_list(self, cursor: Cursor) -> Reads[bool]:
        with self._source.lookahead():
            return (yield from cursor.take_next(_LIST_START)) and bool((yield from self._at_offered_name()))

    def _read_named(self, envelope: Envelope) -> Reads[list[Call]]:
        """`NAME{...}`, which remains when a server drops the special tokens around the name, or some of them."""
        cursor, source = envelope.cursor, self._source
        calls = []
        if self._heads:
            yield from cursor.open_fence()
        while self._heads and (name := (yield from self._at_offered_name())):
            source.advance(len(name))
            yield from source.take(_after_name(self._heads))
            if (yield from source.peek()) != "{":
                raise self._as_answer(envelope)
            envelope.has_begun = True
            calls.append(Call(name, (yield from take_arguments(cursor, name))))
        if not calls:
            raise Unreadable
        yield from cursor.close_fence()
        return (yield from self._if_reply_ends(envelope, calls))

    def _at_offered_name(self) -> Reads[str]:
        """Waits only while the text may still become an offered name."""
        source = self._source
        yield from source.skip_near()
        while True:
            found = _NAME.match(source.text, source.position, source.position + WINDOW)
            name = found[0] if found else ""
            may_grow = source.position + len(name) == len(source.text) and self._tools.has_prefix(name)
            if not may_grow or not (yield from source.more()):
                return name if name in self._tools else ""

    def _if_reply_ends(self, envelope: Envelope, calls: list[Call]) -> Reads[list[Call]]:
        """The calls, if only stop tokens follow them and each is a call to an offered tool. Else it is an answer."""
        source, lexicon = self._source, envelope.cursor.lexicon
        end = source.offset
        while (yield from source.skip_space()) and not (yield from source.at(lexicon.results)):
            if not (yield from source.take_marker(lexicon.trailers)):
                source.move_to(end)
                raise self._as_answer(envelope)
        if any(call.name not in self._tools or is_definition(call, self._tools) for call in calls):
            raise self._as_answer(envelope)
        return calls

    def _as_answer(self, envelope: Envelope) -> Unreadable:
        envelope.has_begun = False
        self.answer_until = max(self.answer_until, self._source.offset)
        return Unreadable()


@lru_cache(maxsize=256)
def _after_name(heads: Spellings) -> Pattern:
    return Pattern(head.removeprefix("{name}") for head in heads if head != "{name}")
