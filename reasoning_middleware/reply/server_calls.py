"""The server's own calls in one reply: put together from their fragments, repaired, and found cut or whole."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable
from enum import Enum, auto
from typing import Any

from ..checks import Json
from ..fields import dict_at, without
from ..messages.spoiling import spoiler
from ..parsing.calls.coercion import coerced
from ..parsing.calls.literals import decode
from ..parsing.calls.values import Number, Unreadable
from ..parsing.context import Context
from ..report import Note
from .pieces import Call, Kind, Piece
from .server_repair import is_cut_off, is_json_object, repaired

MAY_BE_PARTIAL = "_may_be_partial"
"""An adapter sets this on an entry whose arguments its host may have completed from a part of them."""
LONGEST_BUFFERED = 1024
_DIGITS_OF_A_DOUBLE = 15


class CallStreaming(Enum):
    """How the server's own calls get through a stream."""

    PASS = auto()
    GUARD = auto()
    """As they come, for a host that would complete half a call and run it: one that is broken ends in a spoiler."""
    BUFFER = auto()
    """Whole at the end, unless one grows long."""
    HOLD = auto()
    """Whole at the end."""


class _Fragments:
    """A call of the server's, as far as it has come."""

    def __init__(self, entry: Json, head: Json) -> None:
        self.call = Call(entry=entry)
        self.head = head
        """Its fields, less the arguments."""
        self.pieces: list[str] = []
        self.length = 0
        self.unshown: str | None = None
        """Once its arguments are given out as they come: the end that has not been."""
        self.has_twin = False
        """The same call came as text."""
        self.name_came_again = False
        """The name was repeated, with no id, after the last piece of the arguments."""

    @property
    def name(self) -> str:
        return str(self.head["function"].get("name") or "")

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def is_complete(self) -> bool:
        return bool(self.pieces) and self.pieces[-1].rstrip().endswith("}") and is_json_object(self.arguments)

    def add_head(self, head: Json) -> None:
        """Fields that came first stay. A name may come in pieces, or be repeated."""
        name = head["function"].get("name", self.name)
        self.head = {**head, **self.head, "function": {**head["function"], **self.head["function"]}}
        self.call.entry = self.head
        if name != self.name:
            self.head["function"]["name"] += name

    def as_call(self) -> Call:
        self.call.name, self.call.arguments, self.call.id = self.name, self.arguments, self.head.get("id") or ""
        return self.call


class ServerCalls:
    """With `drops_cut`, a call in which the reply ended does not go out."""

    def __init__(self, context: Context, streaming: CallStreaming, drops_cut: bool, note: Note) -> None:
        self._context = context
        self._streaming = streaming
        self._drops_cut = drops_cut or context.manages_calls
        self._note = note
        self._open: list[_Fragments] = []
        self._by_index: dict[Any, _Fragments] = {}
        self._in_text: list[Call] = []

    @property
    def held_length(self) -> int:
        """How much of the calls that have not been given out has come."""
        return 0 if self._streaming is CallStreaming.GUARD else sum(each.length + 1 for each in self._open)

    def read(self, entries: list[Json], is_whole: bool) -> list[Piece]:
        pieces = []
        for entry in entries:
            is_custom = not Call(entry=entry).is_function or "custom" in entry
            if self._streaming is CallStreaming.PASS or is_custom:
                pieces.append(Piece(Kind.ENTRY, fields=entry))
                continue
            text = _arguments_of(entry)
            fragments, news = self._fragments_of(entry, text, is_whole)
            if text:
                fragments.pieces.append(text)
                fragments.length += len(text)
                fragments.name_came_again = False
            if self._streaming is CallStreaming.GUARD:
                if news.get("id") or any(dict_at(news, "function").values()):
                    pieces.append(Piece(Kind.ENTRY, fields={**news, "index": fragments.head.get("index")}))
            elif self._streaming is CallStreaming.BUFFER and text:
                pieces += self._progress(fragments, text)
        return pieces

    def has_streamed(self, call: Call) -> bool:
        """Take note of a call from text, and say whether the client has it already as the server's."""
        for twin in self._open:
            if twin.unshown is not None and not twin.has_twin and self._identity(twin) == self._identity(call):
                twin.has_twin = True
                return True
        self._in_text.append(call)
        return False

    def finish(self, finish_reason: str | None, may_be_closed: bool) -> list[Piece]:
        """`may_be_closed` says that the server may have closed its last call into valid JSON where it was cut."""
        in_text = Counter(map(self._identity, self._in_text if self._open else ()))
        pieces = []
        for fragments in self._open:
            call = fragments.as_call()
            takes_arguments = bool(self._context.offered.schema(call.name).properties)
            is_last = self._drops_cut and fragments is self._open[-1]
            is_cut = is_last and (may_be_closed or is_cut_off(call.arguments, finish_reason, takes_arguments))
            if is_cut or fragments.head.get(MAY_BE_PARTIAL):
                call.is_cut = call.is_withheld = True
            else:
                self._repair(fragments)
            if in_text and fragments.unshown is None and in_text[self._identity(call)]:
                in_text[self._identity(call)] -= 1
                continue
            if call.is_cut:
                self._note("call_cut_off", f"{call.name}({call.arguments}")
            if self._streaming is not CallStreaming.GUARD:
                pieces.append(Piece(Kind.CALL, call=call))
            elif call.is_cut or call.loaded_arguments is None:
                ending = {"index": fragments.head.get("index"), "function": {"arguments": spoiler(call.arguments)}}
                pieces.append(Piece(Kind.ENTRY, fields=ending))
        self._open = []
        return pieces

    def salvage(self) -> list[Piece]:
        """After a fault of ours: the calls that were held, as they came."""
        held, self._open = [] if self._streaming is CallStreaming.GUARD else self._open, []
        return [Piece(Kind.ENTRY, fields=_unsent_part(each.as_call(), each.head)) for each in held]

    def _fragments_of(self, entry: Json, text: str, is_whole: bool) -> tuple[_Fragments, Json]:
        """The call that this entry belongs to, and the entry less whatever it only repeats of that call."""
        function = {name: value for name, value in without(entry.get("function"), "arguments").items() if value}
        head = {**{name: value for name, value in entry.items() if value is not None}, "function": function}
        known = None if is_whole else self._by_index.get(entry.get("index"))
        if known and not self._begins_another(known, head, text):
            name, call_id = known.name, known.head.get("id")
            if not (function or head.get("id") or head.keys() - known.head.keys()):
                return known, entry
            known.add_head(head)
            news = {"name": known.name.removeprefix(name) or None, "arguments": text}
            return known, {**entry, "id": None if call_id else entry.get("id"), "function": news}
        if known and not function:
            function["name"] = known.name
        self._by_index[entry.get("index")] = fragments = _Fragments(entry if is_whole else head, head)
        if self._streaming is CallStreaming.GUARD and (known or "index" not in head):
            head["index"] = 1 + max((each.head["index"] for each in self._open), default=-1)
        self._open.append(fragments)
        return fragments, entry

    def _begins_another(self, known: _Fragments, head: Json, text: str) -> bool:
        """Some servers give every call the same index, or none. Some of those give no ids either."""
        name, call_id = head["function"].get("name"), head.get("id")
        if call_id:
            return bool(name) and known.head.get("id") not in (None, "", call_id)
        if not self._context.manages_calls:
            return False
        known.name_came_again |= bool(name)
        has_other_name = bool(name) and name != known.name
        return (has_other_name or (known.name_came_again and text.lstrip().startswith("{"))) and known.is_complete

    def _progress(self, fragments: _Fragments, text: str) -> list[Piece]:
        """A long call is given out as it comes, less a brace at its end: it may yet prove cut."""
        pieces = []
        if fragments.unshown is None:
            if not self._may_stream(fragments, len(text)):
                return []
            *earlier, _ = self._open
            for each in earlier:
                self._repair(each)
            pieces = [Piece(Kind.CALL, call=each.call) for each in earlier]
            self._open, fragments.unshown, text = [fragments], "", fragments.as_call().arguments
        text = fragments.unshown + text
        shown = text.rstrip().removesuffix("}") if text.rstrip().endswith("}") else text
        fragments.unshown = text[len(shown) :]
        return [*pieces, Piece(Kind.ARGUMENTS, shown, call=fragments.call)] if shown else pieces

    def _may_stream(self, fragments: _Fragments, grown_by: int) -> bool:
        # After a call from text this may be the same again, which shows only once it is whole.
        if not fragments.length - grown_by <= LONGEST_BUFFERED < fragments.length or self._in_text:
            return False
        is_in_turn = fragments is self._open[-1] and all(
            each.is_complete or not each.length for each in self._open[:-1]
        )
        return is_in_turn and fragments.name in self._context.offered and not fragments.is_complete

    def _repair(self, fragments: _Fragments) -> None:
        call = fragments.as_call()
        try:
            if self._context.manages_calls and fragments.unshown is None:
                mended = repaired(call.name, call.arguments, self._context)
                if mended != (call.name, call.arguments):
                    self._note("call_repaired", str(call))
                call.name, call.arguments = mended
            elif self._drops_cut and call.loaded_arguments is None:
                raise Unreadable
        except Unreadable:
            self._note("call_unreadable", str(call))

    def _identity(self, call: Call | _Fragments) -> Hashable:
        """Equal for two spellings of one call."""
        name, arguments = coerced(call.name, call.arguments.strip() or "{}", self._context.offered)
        try:
            return name, _comparable(decode(arguments)[0])
        except (Unreadable, RecursionError):
            return name, arguments


def _arguments_of(entry: Json) -> str:
    """Some servers send an object in place of its text."""
    arguments = dict_at(entry, "function").get("arguments")
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False, default=str)


def _unsent_part(call: Call, head: Json) -> Json:
    if call.index is None:
        return {**head, "function": {**head["function"], "arguments": call.arguments}}
    return {"index": head.get("index"), "function": {"arguments": call.arguments[sum(map(len, call.sent)) :]}}


def _comparable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _comparable(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_comparable, value))
    if type(value) is Number:
        return Number, value.removesuffix(".0") if len(value) > _DIGITS_OF_A_DOUBLE else float(value)
    return json.dumps(value)
