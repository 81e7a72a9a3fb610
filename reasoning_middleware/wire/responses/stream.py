"""A server's own streamed response. Its messages are written anew, and its other items pass under new indexes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from ...checks import Json
from ...exchange.machine import Exchange
from ...exchange.protocol import Abort, Delta, Metadata
from ...fields import dict_at, without
from .items import arguments_in, as_chat_call, dicts_in, notes_on_text, other_parts, refusal_in, text_of, text_parts
from .reading import MODELS_OWN, Reading
from .writer import ITEM_ADDED, ITEM_DONE, LAST_EVENTS, EventWriter, names_of_item

_OF_A_MESSAGE = ("response.output_text.", "response.refusal.", "response.content_part.")


@dataclass
class _Source:
    """A message or a function call of the server's."""

    item: Json
    number: int
    step: Exchange
    read: list[str] = field(default_factory=list)
    """Its text or arguments so far."""
    is_forwarded: bool = False

    def rest_of(self, final: str) -> str:
        """Some servers trim the deltas and not the finished item, or the other way round."""
        so_far = "".join(self.read)
        if not final.startswith(so_far):
            so_far, final = so_far.lstrip(), final.lstrip()
        return final[len(so_far) :] if final.startswith(so_far) else ""


@dataclass
class _Call:
    """One that the exchange has given out."""

    call_id: str
    name: str
    index: int | None = None
    """None until it is whole, for a tool that takes free text."""
    pieces: list[str] = field(default_factory=list)
    held: Json | None = None
    """The server's own item, if it is one of those."""


class EventConverter:
    """No method raises: after a fault of ours, held text is flushed and the rest passes as it comes."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._writer = EventWriter()
        self._step: Exchange | None = None
        self._sources: dict[object, _Source] = {}
        self._seen: Counter[object] = Counter()
        self._message: Json = {}
        self._latest_message: _Source | None = None
        self._held: dict[object, Json] = {}
        self._logprobs: list[Json] = []
        self._calls: dict[int, _Call | None] = {}
        """By the exchange's index. None for a call whose own events are forwarded."""
        self._is_over = False

    def convert(self, event: Json) -> list[Json]:
        if self._is_over:
            return [event]
        try:
            self._convert(event, str(event.get("type")))
        except Exception as error:
            self._reading.reporter.failure(error)
            return [*self.give_up(), event]
        return self._writer.take()

    def give_up(self) -> list[Json]:
        """The stream has broken off. Returns what was still held."""
        if self._step and not self._is_over:
            with suppress(Exception):  # the same fault may strike again
                self._write(self._step.feed(Abort()) or ())
        self._is_over = True
        return self._writer.take()

    def _convert(self, event: Json, kind: str) -> None:
        if kind == "response.output_text.delta":
            self._logprobs += dicts_in(event.get("logprobs"))
            self._read_more(self._source_of(event, {"type": "message", "id": event.get("item_id")}), event["delta"])
        elif kind in (ITEM_ADDED, ITEM_DONE):
            self._read_item(event, event["item"])
        elif kind.startswith("response.function_call_arguments."):
            self._read_arguments(event)
        elif kind == "response.output_text.annotation.added":
            self._writer.annotate(event)
        elif kind in ("response.created", "response.in_progress"):  # llama.cpp leaves out what strict clients need
            needed = {"created_at": int(time.time()), "model": self._reading.reporter.model, "output": []}
            self._writer.forward({**event, "response": needed | event["response"]})
        elif kind in LAST_EVENTS:
            self._finish(event, event["response"])
        elif kind in ("response.failed", "error"):
            self._write(self._step.feed(Abort()) or () if self._step else ())
            self._writer.forward(event)
            self._is_over = True
        elif not kind.startswith(_OF_A_MESSAGE) or dict_at(event, "part").get("type") == "reasoning_text":
            self._writer.forward(event)

    # The server's items

    @property
    def _exchange(self) -> Exchange:
        if self._step is None:
            self._step = self._reading.begin_step(streams=True)
            if self._seen["reasoning"]:  # a server that has split reasoning off once does so in every step
                self._step.feed(Metadata(has_reasoning_field=True))
        return self._step

    def _known_source(self, event: Json, kind: object) -> _Source | None:
        if not names_of_item(event) and kind == "message":  # it can only be of the latest
            return self._latest_message
        named = (self._sources[name] for name in names_of_item(event) if name in self._sources)
        return next((source for source in named if source.item.get("type") == kind), None)

    def _source_of(self, event: Json, item: Json) -> _Source:
        """Some servers announce no item before its deltas."""
        if event["type"] != ITEM_ADDED and (known := self._known_source(event, item.get("type"))):
            return known
        source = _Source(item, self._seen.total(), self._exchange)
        self._sources.update(dict.fromkeys(names_of_item(event), source))
        self._seen[item.get("type")] += 1
        if item.get("type") == "message":
            self._message, self._latest_message = item, source
            if self._seen["message"] > 1:
                self._writer.close_text()
        elif item.get("type") == "reasoning":
            self._exchange.feed(Metadata(has_reasoning_field=True))
            source.is_forwarded = True
        else:
            self._begin_call(source)
        return source

    def _begin_call(self, source: _Source) -> None:
        """The exchange passes it on at once, unless it may be the twin of a call that came as text."""
        head = as_chat_call(without(source.item, "arguments"), source.number)
        for choice in self._push({"tool_calls": [head]}):
            for call in choice["delta"].get("tool_calls", ()):
                if call.get("id") == head["id"] and call["index"] not in self._calls:
                    self._calls[call["index"]], source.is_forwarded = None, True
            self._write([choice])
        if source.item.get("type") not in MODELS_OWN:
            source.is_forwarded = True
            self._end_step("stop")
        elif not source.is_forwarded:
            self._held[head["id"]] = dict(source.item)

    def _read_item(self, event: Json, item: Json) -> None:
        source = self._source_of(event, item)
        is_done = event["type"] == ITEM_DONE
        if is_done and item.get("type") == "function_call":
            self._read_more(source, source.rest_of(item.get("arguments") or ""))
            self._held.get(item.get("call_id"), {})["status"] = item.get("status")
        if source.is_forwarded:
            self._writer.forward(event)
        elif is_done and item.get("type") == "message":
            self._writer.notes = notes_on_text(text_parts(item))
            self._read_more(source, source.rest_of(text_of(item)))
            if parts := other_parts(item):
                self._write(self._push({"refusal": refusal_in(item)}))
                rest = {**item, "id": f"{item.get('id')}_rest", "content": parts}
                self._writer.finish_item(self._writer.add_item({**rest, "content": []}), rest)

    def _read_arguments(self, event: Json) -> None:
        source = self._known_source(event, "function_call")
        if source:
            self._read_more(source, event.get("delta") or "")
        if source is None or source.is_forwarded:
            self._writer.forward(event)

    def _read_more(self, source: _Source, text: str) -> None:
        source.read.append(text)
        if not text:
            return
        if source.item.get("type") == "message":
            self._write(self._push({"content": text}))
        elif source.step is self._step:
            self._write(self._push({"tool_calls": [{"index": source.number, "function": {"arguments": text}}]}))

    def _finish(self, event: Json, response: Json) -> None:
        given = dicts_in(response.get("output"))
        listed_so_far: Counter[object] = Counter()
        if not self._seen["reasoning"] and any(item.get("type") == "reasoning" for item in self._writer.output):
            given = [item for item in given if item.get("type") != "reasoning"]  # it has gone out, from the text
        for item in given:  # they are counted, since some servers give their items new ids here
            listed_so_far[item.get("type")] += 1
            if listed_so_far[item.get("type")] > self._seen[item.get("type")]:
                self._latest_message = None
                self._read_item({"type": ITEM_DONE, "item": item}, item)
        if self._step or not self._seen:
            self._end_step(self._reading.finish_reason_of(response))
        final = {item.get("id"): item for item in given if item.get("id") and item.get("type") != "message"}
        output = [final.get(item.get("id"), item) for item in self._writer.output]
        self._writer.forward({**event, "response": {**response, "output": output}})
        self._is_over = True

    # What the exchange makes of them

    def _push(self, delta: Json, finish_reason: str | None = None) -> list[Json]:
        choices = self._exchange.feed(Delta(delta, finish_reason))
        return [{"delta": delta}] if choices is None else choices

    def _write(self, choices: Iterable[Json]) -> None:
        for delta in (choice["delta"] for choice in choices):
            if reasoning := delta.get("reasoning_content"):
                self._writer.reason(reasoning)
            if text := delta.get("content"):
                self._writer.say(text, self._message, self._logprobs)
                self._logprobs = []
            for part in delta.get("tool_calls", ()):
                self._write_call(part, dict_at(part, "function"))

    def _write_call(self, part: Json, function: Json) -> None:
        if part["index"] not in self._calls:
            call = _Call(part["id"], function["name"], held=self._held.get(part["id"]))
            if not self._reading.tools.takes_free_text(call.name):
                call.index = self._writer.add_item({**self._item_of(call), "status": "in_progress"})
            self._calls[part["index"]] = call
        if (begun := self._calls[part["index"]]) and (piece := function.get("arguments")):
            begun.pieces.append(piece)
            if begun.index is not None:
                self._writer.add_arguments(begun.index, piece)

    def _end_step(self, finish_reason: str) -> None:
        self._write(self._push({}, finish_reason))
        self._writer.close_text("completed" if finish_reason == "stop" else "incomplete")
        for call in filter(None, self._calls.values()):
            item = self._item_of(call)
            index = self._writer.add_item({**item, "status": "in_progress"}) if call.index is None else call.index
            self._writer.finish_call(index, {**item, "id": self._writer.output[index]["id"]})
        self._step, self._calls = None, {}

    def _item_of(self, call: _Call) -> Json:
        arguments = "".join(call.pieces)
        item = self._reading.tools.item_of(call.call_id, call.name, arguments)
        if call.held:
            item = {"id": item["id"], **call.held, "arguments": arguments}
        is_cut = arguments_in(arguments or "{}") is None or (call.held or {}).get("status") == "incomplete"
        return {**item, "status": "incomplete" if is_cut else "completed"}
