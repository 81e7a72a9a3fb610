"""The events of a streamed response, written so that the strictest client takes them."""

from __future__ import annotations

from typing import NamedTuple

from ...checks import Json
from ...fields import dict_at
from ...schema import listed
from .items import dicts_in, new_id, text_in

LAST_EVENTS = ("response.completed", "response.incomplete")
ITEM_ADDED, ITEM_DONE = "response.output_item.added", "response.output_item.done"


class TextForm(NamedTuple):
    """Where an item keeps its text, and what the events of that are called."""

    item: str
    field: str
    part: str
    part_events: str
    text_events: str

    def part_of(self, text: str) -> Json:
        return {"type": self.part, "text": text, **({"annotations": []} if self is ANSWER else {})}


ANSWER = TextForm("message", "content", "output_text", "response.content_part", "response.output_text")
REASONING = TextForm("reasoning", "content", "reasoning_text", "response.content_part", "response.reasoning_text")
SUMMARY = TextForm(
    "reasoning", "summary", "summary_text", "response.reasoning_summary_part", "response.reasoning_summary_text"
)
FORMS = {f"{form.text_events}.delta": form for form in (ANSWER, REASONING, SUMMARY)}


class _OpenText(NamedTuple):
    form: TextForm
    source: Json
    place: Json
    """The fields by which an event points at the item's one part."""
    pieces: list[str]


class EventWriter:
    """Each item is announced before its deltas, and indexes and sequence numbers count up with no gap.

    Text and reasoning take turns: a change from one to the other, or any new item, closes the open one.
    """

    def __init__(self) -> None:
        self.output: list[Json] = []
        """Each item as it was last sent."""
        self._events: list[Json] = []
        self._count = 0
        self._open: _OpenText | None = None
        self._indexes: dict[object, int] = {}
        """Of forwarded items, by each name that their source gives them."""

    def take(self) -> list[Json]:
        events, self._events = self._events, []
        return events

    def write(self, form: TextForm, text: str, source: Json, logprobs: object = None) -> None:
        """The item keeps the id of `source`, and the other fields that this has by the time it is closed."""
        if not (self._open and self._open.form is form):
            is_free = source.get("id") and all(item.get("id") != source["id"] for item in self.output)
            item_id = source["id"] if is_free else new_id("msg" if form is ANSWER else "rs")
            source = source if is_free or form is ANSWER else {}  # a seal is that of one item
            own: Json = {"role": "assistant"} if form is ANSWER else {"summary": []}
            item = {**own, **source, "type": form.item, "id": item_id, "status": "in_progress", form.field: []}
            place = {"item_id": item_id, "output_index": self.add_item(item), f"{form.field}_index": 0}
            self._open = _OpenText(form, source, place, [])
            self.emit(f"{form.part_events}.added", **place, part=form.part_of(""))
        self._open.pieces.append(text)
        notes = {"logprobs": logprobs or []} if form is ANSWER else {}
        self.emit(f"{form.text_events}.delta", **self._open.place, delta=text, **notes)

    def annotate(self, event: Json) -> None:
        if self._open and self._open.form is ANSWER:
            self.send({**event, **self._open.place})

    def close_text(self, status: str = "completed") -> None:
        if self._open is None:
            return
        (form, source, place, pieces), self._open = self._open, None
        text, given = "".join(pieces), [each for each in dicts_in(source.get(form.field)) if "text" in each]
        notes = {key: [note for each in given for note in listed(each.get(key))] for key in ("annotations", "logprobs")}
        part = form.part_of(text) | {key: found for key, found in notes.items() if found}
        logprobs = {"logprobs": notes["logprobs"]} if form is ANSWER else {}
        self.emit(f"{form.text_events}.done", **place, text=text, **logprobs)
        self.emit(f"{form.part_events}.done", **place, part=part | logprobs)
        item = {**self.output[place["output_index"]], **source, "id": place["item_id"], "status": status}
        item[form.field] = given if len(given) > 1 and text_in(given) == text else [part]
        if form is SUMMARY and "type" not in source:  # clients show the summary, and servers want the content back
            item["content"] = [REASONING.part_of(text)]
        self.finish_item(place["output_index"], item)

    def add_item(self, item: Json) -> int:
        self.close_text()
        self.output.append(item)
        self.emit(ITEM_ADDED, output_index=len(self.output) - 1, item=item)
        return len(self.output) - 1

    def finish_item(self, index: int, item: Json) -> None:
        self.output[index] = item
        self.emit(ITEM_DONE, output_index=index, item=item)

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
            self.send(event if index is None else {**event, "output_index": index})

    def emit(self, kind: str, **fields: object) -> None:
        self.send({"type": kind, **fields})

    def send(self, event: Json) -> None:
        self._events.append({**event, "sequence_number": self._count})
        self._count += 1


def names_of_item(event: Json) -> list[object]:
    """Servers differ in which of these they send."""
    item = dict_at(event, "item")
    names = (event.get("item_id"), item.get("id"), item.get("call_id"), event.get("output_index"))
    return [name for name in names if name not in (None, "")]
