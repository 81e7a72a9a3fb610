"""The server's own calls beside those read from text: one numbering, no call twice, and optional repair."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..events import ToolCall
from ..parsing.calls.values import Number, Unreadable, arguments_in, decode, encode
from ..parsing.context import Context
from ..parsing.scan.source import OWN_STOPS

_FENCED = re.compile(r"\s*```\w*(.*)```\s*", re.DOTALL)


class _ServerCall:
    """A call of the server's, as far as it has come."""

    def __init__(self, head: Json) -> None:
        self.head = head
        """Its fields, less the arguments."""
        self.pieces: list[str] = []
        self.index: int | None = None
        """None while it is held."""
        self.matched = False

    @property
    def name(self) -> str:
        return str(self.head.get("function", {}).get("name") or "")

    def whole(self) -> Json:
        return {**self.head, "function": {**self.head.get("function", {}), "arguments": "".join(self.pieces)}}


class CallMerger:
    """Takes and returns the entries of a delta's `tool_calls`."""

    def __init__(self, context: Context, tell: Callable[[Diagnostic], None], hold: bool) -> None:
        self._context = context
        self._tell = tell
        self._holds_all = hold or context.options.repair_native_calls
        self._server_calls: list[_ServerCall] = []
        self._by_server_index: dict[Any, _ServerCall] = {}
        self._unmatched_text_calls: list[ToolCall] = []
        self._ids: set[str] = set()
        self._text_ids: set[str] = set()
        self._indexes: set[int] = set()
        self._next_index = 0

    def from_text(self, call: ToolCall) -> list[Json]:
        for twin in self._server_calls:
            if not twin.matched and twin.name == call.name and _same(call.arguments, "".join(twin.pieces)):
                twin.matched = True
                return []
        self._unmatched_text_calls.append(call)
        call_id = _unused(call.id, self._ids)
        self._ids.add(call_id)
        self._text_ids.add(call_id)
        function = {"name": call.name, "arguments": call.arguments}
        return [{"index": self._take_index(None), "id": call_id, "type": "function", "function": function}]

    def from_server(self, parts: list[Json]) -> list[Json]:
        passed = []
        for part in parts:
            if part.get("type") not in (None, "", "function"):  # a custom tool's input is free text
                self._take_index(part.get("index"))
                passed.append(part)
                continue
            call = self._call_of(part)
            function = part.get("function") or {}
            arguments = function.get("arguments")
            call.pieces.append(
                arguments if isinstance(arguments, str) else "" if arguments is None else encode(arguments)
            )
            if call.index is not None:
                passed.append(part if part.get("index", call.index) == call.index else {**part, "index": call.index})
        return passed

    def finish(self, finish_reason: str | None) -> list[Json]:
        """The calls that were held, each whole."""
        released = []
        for call in self._server_calls:
            if call.index is None and (whole := self._checked(call, finish_reason)) and not self._repeats_text(whole):
                call.index = self._take_index(None)
                released.append(self._with_own_id({**whole, "index": call.index}))
        self._server_calls.clear()
        return released

    def salvage(self) -> list[Json]:
        """After a fault: the calls that were held, as they came."""
        return [call.whole() for call in self._server_calls if call.index is None]

    def finish_reason(self, given: str | None) -> str | None:
        return "tool_calls" if given == "stop" and self._indexes else given

    def _call_of(self, part: Json) -> _ServerCall:
        key, call_id = part.get("index"), part.get("id")
        call = self._by_server_index.get(key)
        function = {
            name: value for name, value in (part.get("function") or {}).items() if name != "arguments" and value
        }
        head = {**{name: value for name, value in part.items() if value is not None}, "function": function}
        # Some servers give every call the same index, or none.
        if call is None or (call_id and function.get("name") and call.head.get("id") not in (None, "", call_id)):
            self._by_server_index[key] = call = _ServerCall(head)
            self._server_calls.append(call)
            self._ids.add(call_id or "")
            # After a call from text, this one may be the same again, which shows only once it is whole.
            if not (self._holds_all or self._text_ids):
                call.index = self._take_index(key)
        elif call.index is None or function:
            call.head = {**head, **call.head, "function": {**function, **call.head["function"]}}
            if function.get("name", call.name) != call.name:
                call.head["function"]["name"] += function["name"]
        return call

    def _take_index(self, wanted: object) -> int:
        index = wanted if isinstance(wanted, int) and wanted not in self._indexes else self._next_index
        self._indexes.add(index)
        self._next_index = max(self._next_index, index + 1)
        return index

    def _with_own_id(self, call: Json) -> Json:
        if call.get("id") not in self._text_ids:
            return call
        self._ids.add(call_id := _unused(call["id"], self._ids))
        return {**call, "id": call_id}

    def _repeats_text(self, call: Json) -> bool:
        function = call["function"]
        for twin in self._unmatched_text_calls:
            if twin.name == function.get("name") and _same(twin.arguments, function["arguments"]):
                self._unmatched_text_calls.remove(twin)
                return True
        return False

    def _checked(self, held: _ServerCall, finish_reason: str | None) -> Json | None:
        call = held.whole()
        if not self._holds_all:
            return call
        name, arguments = held.name, call["function"]["arguments"]
        is_last = held is self._server_calls[-1]
        ends_at_name = not (finish_reason or arguments) and bool(self._context.offered.schema(name).properties)
        is_cut = is_last and (finish_reason not in OWN_STOPS or ends_at_name)
        mended = arguments if _is_json_object(arguments) else None
        if mended is None and is_cut:
            self._note("call_cut_off", f"{name}({arguments}")
            return None
        if self._context.options.repair_native_calls:
            mended, name = mended or _repaired(arguments), self._repaired_name(name)
            if mended and (name, mended) != (held.name, arguments):
                self._note("call_repaired", f"{held.name}({arguments})")
                return {**call, "function": {**call["function"], "name": name, "arguments": mended}}
        if mended is None and arguments.strip():
            self._note("call_unreadable", f"{name}({arguments})")
        return call

    def _repaired_name(self, name: str) -> str:
        """A name without the markup that a server's parser left on it."""
        tools = self._context.offered
        plain = tools.offered_name(re.split(r"[<\[\s]", name.strip())[0])
        return plain if name not in tools and plain in tools else name

    def _note(self, kind: str, excerpt: str) -> None:
        self._tell(diagnose(kind, self._context.model, excerpt))


def _unused(call_id: str, used: set[str]) -> str:
    while call_id in used:
        stem = call_id.rstrip("0123456789")
        call_id = f"{stem}{int(call_id[len(stem) :] or 0) + 1}"
    return call_id


def _is_json_object(text: str) -> bool:
    try:
        value, is_json = decode(text)
    except Unreadable:
        return False
    return is_json and isinstance(value, dict)


def _repaired(arguments: str) -> str | None:
    fenced = _FENCED.fullmatch(arguments)
    try:
        return encode(arguments_in(fenced[1] if fenced else arguments))
    except Unreadable:
        return None


def _same(arguments: str, other: str) -> bool:
    def comparable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: comparable(member) for key, member in value.items()}
        if isinstance(value, list):
            return [comparable(item) for item in value]
        if type(value) is Number:
            return (value.removesuffix(".0") if len(value) > 15 else float(value),)
        return value

    try:
        return bool(comparable(decode(arguments)[0]) == comparable(decode(other.strip() or "{}")[0]))
    except (Unreadable, RecursionError):
        return False
