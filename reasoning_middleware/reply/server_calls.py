"""The server's own calls beside those read from text: one numbering, no call twice, and optional repair."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import Any

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..events import ToolCall
from ..parsing.calls.coercion import coerced
from ..parsing.calls.literals import decode
from ..parsing.calls.values import Number, Unreadable
from ..parsing.context import Context
from .server_repair import is_cut_off, is_json_object, repaired
from .spoiling import spoiler

_DIGITS_OF_A_DOUBLE = 15


class Passage(Enum):
    """How the server's own calls pass through a stream. `repair_native_calls` always holds them."""

    AS_THEY_COME = auto()
    GUARDED = auto()
    """Piece by piece, for a client that would complete half a call and run it: one that is cut ends in a spoiler."""
    HELD = auto()
    """They come whole at the end, and one that is cut does not come."""


class _ServerCall:
    """A call of the server's, as far as it has come."""

    def __init__(self, head: Json) -> None:
        self.head = head
        """Its fields, less the arguments."""
        self.pieces: list[str] = []
        self.index: int | None = None
        """None while it is held."""
        self.has_begun = False
        """Some of it has gone out under guard."""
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
        if name != self.name:
            self.head["function"]["name"] += name

    def whole(self) -> Json:
        return {**self.head, "function": {**self.head["function"], "arguments": self.arguments}}


class CallMerger:
    """Takes and returns the entries of a delta's `tool_calls`."""

    def __init__(self, context: Context, tell: Callable[[Diagnostic], None], passage: Passage) -> None:
        self._context = context
        self._tell = tell
        self._repairs = context.options.repair_native_calls
        self._guards = passage is Passage.GUARDED
        # To raise, it must be known whether a call is valid before any of it has gone out.
        must_judge = self._guards and context.options.on_failure == "raise"
        self._holds_all = passage is Passage.HELD or self._repairs or must_judge
        self._came_whole: set[int] = set()
        self._server_calls: list[_ServerCall] = []
        self._by_server_index: dict[Any, _ServerCall] = {}
        self._text_calls: list[ToolCall] = []
        self._ids: set[str] = set()
        self._sent_ids: set[str] = set()
        """Those of calls from text and, under repair, of held calls that have gone out."""
        self._indexes: set[int] = set()
        self._next_index = 0

    def from_text(self, call: ToolCall) -> list[Json]:
        alike = [twin for twin in self._server_calls if not twin.has_twin and twin.name.lower() == call.name.lower()]
        for twin in alike:
            if self._identity(twin.name, twin.arguments) == self._identity(call.name, call.arguments):
                twin.has_twin = True
                return []
        self._text_calls.append(call)
        function = {"name": call.name, "arguments": call.arguments}
        return [
            {"index": self._take_index(None), "id": self._take_id(call.id), "type": "function", "function": function}
        ]

    def from_server(self, parts: list[Json]) -> list[Json]:
        passed = []
        for part in parts:
            if part.get("type") not in (None, "", "function"):  # a custom tool's input is free text
                self._take_index(part.get("index"))
                passed.append(part)
                continue
            piece = _arguments_of(part)
            call, news = self._call_of(part, piece)
            if piece:
                call.pieces.append(piece)
                call.name_came_again = False
            if call.index is None:
                continue
            if self._guards:
                passed += self._guarded(call, call.index, news)
            else:
                passed.append(part if part.get("index", call.index) == call.index else {**part, "index": call.index})
        return passed

    def came_whole(self, entry: Json) -> bool:
        """Whether this entry from `from_server` is all of a guarded call, which can then be checked before it goes."""
        return entry.get("index") in self._came_whole

    def spoilers(self, finish_reason: str | None) -> list[Json]:
        """Before `finish`: the entry that ends a guarded call, if the reply ended inside one."""
        streamed = [call for call in self._server_calls if self._guards and call.index is not None]
        return [
            {"index": call.index, "function": {"arguments": spoiler(call.arguments)}}
            for call in streamed
            if self._checked(call, finish_reason) is None
        ]

    def finish(self, finish_reason: str | None) -> list[Json]:
        """The calls that were held, each whole."""
        held = [call for call in self._server_calls if call.index is None]
        in_text = Counter(self._identity(call.name, call.arguments) for call in self._text_calls if held)
        released = []
        for call in held:
            whole = self._checked(call, finish_reason) if self._holds_all or self._guards else call.whole()
            if whole is None:
                continue
            identity = in_text and self._identity(str(whole["function"].get("name")), whole["function"]["arguments"])
            if identity and in_text[identity]:
                in_text[identity] -= 1
            else:
                call.index = self._take_index(None)
                released.append(self._with_own_id({**whole, "index": call.index}))
        self._server_calls.clear()
        return released

    def salvage(self) -> list[Json]:
        """After a fault: the calls that were held, as they came."""
        return [call.whole() for call in self._server_calls if call.index is None]

    def finish_reason(self, given: str | None) -> str | None:
        """It says `tool_calls` just when there are some, since agents loop or stop by it."""
        if given in ("stop", "tool_calls"):
            return "tool_calls" if self._indexes else "stop"
        return given

    # Putting the server's calls together

    def _call_of(self, part: Json, piece: str) -> tuple[_ServerCall, Json]:
        """The call that this part belongs to, and the part less whatever it only repeats of that call."""
        key = part.get("index")
        function = {name: value for name, value in (part.get("function") or {}).items() if value}
        function.pop("arguments", None)
        head = {**{name: value for name, value in part.items() if value is not None}, "function": function}
        call = self._by_server_index.get(key)
        if call and not self._begins_another(call, head, piece):
            if not (call.index is None or function or head.get("id")):
                return call, part
            known_name, known_id = call.name, call.head.get("id")
            call.add_head(head)
            news = {"name": call.name.removeprefix(known_name) or None, "arguments": piece}
            return call, {**part, "id": None if known_id else part.get("id"), "function": news}
        if call and not function:
            function["name"] = call.name
        self._by_server_index[key] = call = _ServerCall(head)
        self._server_calls.append(call)
        self._ids.add(part.get("id") or "")
        # After a call from text, this one may be the same again, which shows only once it is whole.
        if not (self._holds_all or self._text_calls):
            call.index = self._take_index(key)
        return call, part

    def _guarded(self, call: _ServerCall, index: int, news: Json) -> list[Json]:
        if not (news.get("id") or any((news.get("function") or {}).values())):
            return []
        if not call.has_begun and call.name and call.is_complete:
            self._came_whole.add(index)
        else:
            self._came_whole.discard(index)
        call.has_begun = True
        return [{**news, "index": index}]

    def _begins_another(self, call: _ServerCall, head: Json, piece: str) -> bool:
        """Some servers give every call the same index, or none. Some of those give no ids either."""
        name, call_id = head["function"].get("name"), head.get("id")
        if call_id:
            return bool(name) and call.head.get("id") not in (None, "", call_id)
        if not self._repairs:
            return False
        call.name_came_again |= bool(name)
        has_other_name = bool(name) and name != call.name
        return (has_other_name or (call.name_came_again and piece.lstrip().startswith("{"))) and call.is_complete

    def _take_index(self, wanted: object) -> int:
        index = wanted if isinstance(wanted, int) and wanted not in self._indexes else self._next_index
        self._indexes.add(index)
        self._next_index = max(self._next_index, index + 1)
        return index

    def _take_id(self, wanted: str) -> str:
        while wanted in self._ids:
            stem = wanted.rstrip("0123456789")
            wanted = f"{stem}{int(wanted[len(stem) :] or 0) + 1}"
        self._ids.add(wanted)
        self._sent_ids.add(wanted)
        return wanted

    def _with_own_id(self, call: Json) -> Json:
        call_id = call.get("id")
        if self._repairs and (not call_id or call_id in self._sent_ids):
            fresh = self._context.call_id(None, str(call["function"].get("name")), call["index"])
            return {**call, "id": self._take_id(fresh), "type": "function"}
        if call_id in self._sent_ids:
            return {**call, "id": self._take_id(call["id"])}
        if self._repairs:
            self._sent_ids.add(call["id"])
        return call

    # Judging them

    def _checked(self, held: _ServerCall, finish_reason: str | None) -> Json | None:
        call, given = held.whole(), (held.name, held.arguments)
        written = f"{held.name}({held.arguments}"
        takes_arguments = bool(self._context.offered.schema(held.name).properties)
        if held is self._server_calls[-1] and is_cut_off(held.arguments, finish_reason, takes_arguments):
            self._note("call_cut_off", written)
            return None
        if not self._repairs:
            if held.arguments.strip() and not is_json_object(held.arguments):
                self._note("call_unreadable", f"{written})")
            return call
        try:
            name, arguments = repaired(*given, self._context)
        except Unreadable:
            self._note("call_unreadable", f"{written})")
            return call
        if (name, arguments) == given:
            return call
        self._note("call_repaired", f"{written})")
        return {**call, "function": {**call["function"], "name": name, "arguments": arguments}}

    def _identity(self, name: str, arguments: str) -> Hashable:
        """Equal for two spellings of one call."""
        name, arguments = coerced(name, arguments.strip() or "{}", self._context.offered)
        try:
            return name, _comparable(decode(arguments)[0])
        except (Unreadable, RecursionError):
            return name, arguments

    def _note(self, kind: str, excerpt: str) -> None:
        self._tell(diagnose(kind, self._context.model, excerpt))


def _arguments_of(part: Json) -> str:
    """Some servers send an object in place of its text."""
    arguments = (part.get("function") or {}).get("arguments")
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def _comparable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _comparable(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_comparable, value))
    if type(value) is Number:
        return Number, value.removesuffix(".0") if len(value) > _DIGITS_OF_A_DOUBLE else float(value)
    return json.dumps(value)
