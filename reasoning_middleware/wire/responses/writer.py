"""The events of a streamed response, written so that the strictest client takes them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...checks import Json
from ...fields import dict_at
from .items import new_id, reasoning_item, summary_part, text_part

LAST_EVENTS = ("response.completed", "response.incomplete")
ITEM_ADDED, ITEM_DONE = "response.output_item.added", "response.output_item.done"


@dataclass
class _OpenText:
    item: Json
    place: Json
    """The fields by which an event points at the item's one part."""
    pieces: list[str] = field(default_factory=list)


class EventWriter:
    """Each item is announced before its deltas, and indexes and sequence numbers count up with no gap.

    Text and reasoning take turns: a change from one to the other, or any new item, closes the open one.
    """

    def __init__(self) -> None:
        self.output: list[Json] = []
        """Each item as it was last sent."""
        self.notes: Json = {}
        """Annotations and logprobs, for the next message that is closed."""
        self._events: list[Json] = []
        self._count = 0
        self._open: _OpenText | None = None
        self._indexes: dict[object, int] = {}
        """Of forwarded items, by each name that their source gives them."""

    def take(self) -> list[Json]:
        events, self._events = self._events, []
        return events

    def reason(self, text: str, item_id: object = None) -> None:
        if not (self._open and self._open.item["type"] == "reasoning"):
            item = {"type": "reasoning", "id": self._unused(item_id, "rs"), "status": "in_progress", "summary": []}
            self._open = self._opened(item, "summary_index")
            self._emit("response.reasoning_summary_part.added", **self._open.place, part=summary_part(""))
        self._open.pieces.append(text)
        self._emit("response.reasoning_summary_text.delta", **self._open.place, delta=text)

    def say(self, text: str, like: Json, logprobs: list[Json]) -> None:
        """`like` is the source's message, whose id and other fields are kept."""
        if not (self._open and self._open.item["type"] == "message"):
            own = {"id": self._unused(like.get("id"), "msg"), "status": "in_progress", "content": []}
            self._open = self._opened({**like, "type": "message", "role": "assistant", **own}, "content_index")
            self._emit("response.content_part.added", **self._open.place, part=text_part(""))
        self._open.pieces.append(text)
        self._emit("response.output_text.delta", **self._open.place, delta=text, logprobs=logprobs)

    def annotate(self, event: Json) -> None:
        if self._open and self._open.item["type"] == "message":
            self._send({**event, **self._open.place})

    def close_text(self, status: str = "completed") -> None:
        if self._open is None:
            return
        item, place, text = self._open.item, self._open.place, "".join(self._open.pieces)
        self._open = None
        if item["type"] == "reasoning":
            self._emit("response.reasoning_summary_text.done", **place, text=text)
            self._emit("response.reasoning_summary_part.done", **place, part=summary_part(text))
            item = reasoning_item(item["id"], text)
        else:
            part, self.notes = text_part(text) | self.notes, {}
            self._emit("response.output_text.done", **place, text=text, logprobs=part.get("logprobs", []))
            self._emit("response.content_part.done", **place, part={"logprobs": [], **part})
            item = {**item, "content": [part]}
        self.finish_item(place["output_index"], {**item, "status": status})

    def add_item(self, item: Json) -> int:
        self.close_text()
        self.output.append(item)
        self._emit(ITEM_ADDED, output_index=len(self.output) - 1, item=item)
        return len(self.output) - 1

    def add_arguments(self, index: int, piece: str) -> None:
        item_id = self.output[index]["id"]
        self._emit("response.function_call_arguments.delta", item_id=item_id, output_index=index, delta=piece)

    def finish_call(self, index: int, item: Json) -> None:
        if item["type"] == "function_call":
            place = {"item_id": item["id"], "output_index": index}
            self._emit("response.function_call_arguments.done", **place, name=item["name"], arguments=item["arguments"])
        self.finish_item(index, item)

    def finish_item(self, index: int, item: Json) -> None:
        self.output[index] = item
        self._emit(ITEM_DONE, output_index=index, item=item)

    def forward(self, event: Json) -> None:
        """An event of the source's, with our numbers in place of its own."""
        names, kind = names_of_item(event), event.get("type")
        index = next((self._indexes[name] for name in names if name in self._indexes), None)
        if kind == ITEM_ADDED or (kind == ITEM_DONE and index is None):
            index = self.add_item(event["item"])
            self._indexes.update(dict.fromkeys(names, index))
        if kind == ITEM_DONE and index is not None:
            self.finish_item(index, event["item"])
        elif kind != ITEM_ADDED:
            self._send(event if index is None else {**event, "output_index": index})

    def _opened(self, item: Json, part_field: str) -> _OpenText:
        return _OpenText(item, {"item_id": item["id"], "output_index": self.add_item(item), part_field: 0})

    def _unused(self, wanted: object, prefix: str) -> str:
        if isinstance(wanted, str) and all(item.get("id") != wanted for item in self.output):
            return wanted
        return new_id(prefix)

    def _emit(self, kind: str, **fields: object) -> None:
        self._send({"type": kind, **fields})

    def _send(self, event: Json) -> None:
        self._events.append({**event, "sequence_number": self._count})
        self._count += 1


def names_of_item(event: Json) -> list[object]:
    """Servers differ in which of these they send."""
    item = dict_at(event, "item")
    names = (event.get("item_id"), item.get("id"), item.get("call_id"), event.get("output_index"))
    return [name for name in names if name not in (None, "")]
