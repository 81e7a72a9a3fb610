"""A turn's calls as the client gets them: one numbering and fresh ids, however many replies they came from."""

from __future__ import annotations

from functools import cached_property

from ..checks import Json
from ..fields import dict_at
from ..messages.roles import call_ids
from ..messages.spoiling import spoiler
from ..parsing.context import Context
from ..schema import listed
from .pieces import Call


class CallWriter:
    """Each method returns entries of `tool_calls`."""

    def __init__(self, messages: object) -> None:
        self._messages = messages
        self._indexes: set[int] = set()
        self._first_free = 0
        self._for_server_index: dict[object, int] = {}

    @property
    def count(self) -> int:
        return len(self._indexes)

    def begin_attempt(self) -> None:
        self._for_server_index.clear()

    def passed(self, entry: Json) -> Json:
        """An entry of the server's that nobody has read. It is the same object if its index is free."""
        given = entry.get("index")
        if given not in self._for_server_index:
            self._for_server_index[given] = self._take_index(given)
        index = self._for_server_index[given]
        return entry if entry.get("index", index) == index else {**entry, "index": index}

    def extend(self, call: Call, more: str, context: Context) -> list[Json]:
        """More of the arguments of a call that is still being written."""
        head = [self._head(call, "", context)] if call.index is None else []
        call.sent.append(more)
        return [*head, _fragment(call, more)]

    def finish(self, call: Call, context: Context) -> list[Json]:
        """All that the client lacks of a call. What has begun to go out cannot be taken back, only spoiled."""
        if call.index is None:
            return [self._head(call, call.arguments, context)]
        sent = "".join(call.sent)
        is_readable = not call.is_cut and call.loaded_arguments is not None
        if is_readable and call.arguments.startswith(sent):
            return [_fragment(call, call.arguments[len(sent) :])]
        spoiled = _fragment(call, spoiler(sent))
        # The whole call may read otherwise than its start did.
        return [spoiled, self._head(call, call.arguments, context)] if is_readable else [spoiled]

    def _head(self, call: Call, arguments: str, context: Context) -> Json:
        call.index = self._take_index(None)
        entry = {**(call.entry or {}), "index": call.index}
        if call.entry is None or context.manages_calls:
            entry |= {"id": self._take_id(call, call.index, context), "type": "function"}
        function = dict_at(entry, "function")
        is_as_given = isinstance(function.get("arguments"), dict) and function["arguments"] == call.loaded_arguments
        if not (is_as_given and function.get("name") == call.name):
            entry["function"] = {**function, "name": call.name, "arguments": arguments}
        if call.entry is not None:
            self._for_server_index[call.entry.get("index")] = call.index
        return entry

    def _take_index(self, wanted: object) -> int:
        while self._first_free in self._indexes:
            self._first_free += 1
        index = wanted if isinstance(wanted, int) and wanted not in self._indexes else self._first_free
        self._indexes.add(index)
        return index

    @cached_property
    def _used_ids(self) -> set[str]:
        """A server may number each reply's calls from the start, and clients drop a call whose id they know."""
        return {str(call_id) for message in listed(self._messages) for call_id in call_ids(message)}

    def _take_id(self, call: Call, index: int, context: Context) -> str:
        call_id = call.id if call.id and call.id not in self._used_ids else context.call_id(None, call.name, index)
        while call_id in self._used_ids:
            stem = call_id.rstrip("0123456789")
            call_id = f"{stem}{int(call_id[len(stem) :] or 0) + 1}"
        self._used_ids.add(call_id)
        return call_id


def _fragment(call: Call, text: str) -> Json:
    return {"index": call.index, "function": {"arguments": text}}
