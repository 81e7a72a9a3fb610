"""A server's streamed responses, fed to the exchange. The client gets the events of one."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from copy import deepcopy
from dataclasses import dataclass, field

from ...checks import Json
from ...exchange import drivers
from ...exchange.exchange import Exchange
from ...exchange.protocol import Abort, Delta, Done, HostedCall, Metadata, Send, Step
from ...fields import dict_at
from ..chat import ErrorInStream
from .items import CALLS, MODELS_OWN, Tools, dicts_in, text_in, text_of
from .output import Output
from .writer import FORMS, ITEM_ADDED, ITEM_DONE, LAST_EVENTS, TextForm, names_of_item

Events = AsyncGenerator[Json, None]
_WRITTEN_ANEW = tuple(
    f"response.{name}"
    for name in ("output_text", "refusal", "content_part", "reasoning", "function_call_arg", "custom_tool_call")
)


class _EndedEarly(ConnectionError):
    """The stream is over, and its response is not."""


@dataclass
class _Source:
    """An item of the server's."""

    item: Json
    """It is kept up to date in place, since what goes out of it takes its other fields from here."""
    number: int
    form: TextForm | None = None
    read: list[str] = field(default_factory=list)
    """Its text or arguments so far."""

    @property
    def rest(self) -> str:
        """Some servers trim the deltas and not the finished item, or the other way round."""
        so_far, final = "".join(self.read), text_in(self.item.get(self.form.field)) if self.form else text_of(self.item)
        if not final.startswith(so_far):
            so_far, final = so_far.lstrip(), final.lstrip()
        return final[len(so_far) :] if final.startswith(so_far) else ""


class EventConverter:
    """After a fault of ours, held text is flushed and the rest passes as it comes."""

    def __init__(self, exchange: Exchange, tools: Tools) -> None:
        self._exchange = exchange
        self._tools = tools
        self._output = Output(exchange, tools)
        self._writer = self._output.writer
        self._response: Json = {}
        """The first, whose id is the client's."""
        self._is_follow_up = self._has_failed = False
        self._begin_attempt()

    def _begin_attempt(self) -> None:
        self._sources: dict[object, _Source] = {}
        self._seen: Counter[object] = Counter()
        self._has_ended = False

    async def stream(self, first: Events, send: Callable[[Json], Awaitable[Events]]) -> Events:
        """A stream that fails or stops short ends as the server's did, for the host to raise its own error."""

        async def read(request: Json) -> Events:
            async with aclosing(await send(request) if self._is_follow_up else first) as events:
                try:
                    async for event in events:
                        yield event
                except Exception:
                    if not self._has_ended:
                        raise
            if not (self._has_ended or self._has_failed):
                raise _EndedEarly("The server's stream ended before its response did.")

        converter: drivers.Converter[Json] = self
        if self._exchange.is_dry:
            converter = drivers.Tap(self._exchange, lambda event: self.convert(deepcopy(event)))
        try:
            async with aclosing(drivers.astream(self._exchange, Send({}), read, converter)) as events:
                async for event in events:
                    yield event
        except ErrorInStream as error:
            self._writer.send(error.chunk["event"])
            yield self._writer.take()[0]
        except _EndedEarly:
            return

    def convert(self, event: Json) -> list[Json]:
        if self._has_failed or self._has_ended:
            return [event] * self._has_failed
        if event.get("type") in ("response.failed", "error"):
            error = dict_at(event, "response").get("error") or event.get("error") or event
            raise ErrorInStream({"error": error, "event": event})
        try:
            self._convert(event, str(event.get("type")))
        except Exception as error:
            self._exchange.reporter.failure(error)
            self._has_failed = True
            with suppress(Exception):  # the same fault may strike again
                self._write(self._exchange.feed(Abort()) or [])
            return [*self._writer.take(), event]
        return self._writer.take()

    def after_attempt(self, step: Step) -> list[Json]:
        if self._has_failed:
            return []
        self._write(list(step.emit))
        if isinstance(step, Done):
            response = self._response | self._output.finish()
            self._writer.emit(LAST_EVENTS[response["status"] == "incomplete"], response=response)
        self._is_follow_up = True
        self._begin_attempt()
        return self._writer.take()

    def _convert(self, event: Json, kind: str) -> None:
        if form := FORMS.get(kind):
            source = self._source_of(event, {"type": form.item, "id": event.get("item_id")})
            source.form = source.form or form
            if source.form is form:  # of reasoning and its summary, the one that comes first
                self._output.logprobs += dicts_in(event.get("logprobs"))
                self._read(source, event["delta"])
        elif kind in (ITEM_ADDED, ITEM_DONE):
            self._read_item(event, event["item"])
        elif kind == "response.function_call_arguments.delta":
            if call := self._known_source(event, "function_call"):
                self._read(call, event["delta"])
        elif kind == "response.output_text.annotation.added":
            self._writer.annotate(event)
        elif kind in LAST_EVENTS:
            self._finish(event["response"])
        elif kind.startswith(_WRITTEN_ANEW):
            return
        elif hosted := self._known_source(event, None):
            self._output.pass_on(event, hosted.item)
        elif "response" not in event:
            self._writer.send(event)
        elif not (self._is_follow_up and self._response):  # llama.cpp leaves out what strict clients need
            needed = {"created_at": int(time.time()), "model": self._exchange.reporter.model, "output": []}
            self._exchange.feed(Metadata(evidence={"model": event["response"].get("model")}))
            self._response = needed | event["response"]
            self._writer.send({**event, "response": self._response})

    def _known_source(self, event: Json, kind: object) -> _Source | None:
        """An event that names no item can only be of the latest of its type."""
        named = (self._sources[name] for name in names_of_item(event) or [kind] if name in self._sources)
        return next((source for source in named if kind in (None, source.item.get("type"))), None)

    def _source_of(self, event: Json, item: Json) -> _Source:
        """Some servers announce no item before its deltas."""
        kind = item.get("type")
        if event["type"] != ITEM_ADDED and (known := self._known_source(event, kind)):
            return known
        source = _Source(dict(item), self._seen.total())
        self._sources.update(dict.fromkeys([*names_of_item(event), kind], source))
        if self._seen[kind] and kind not in CALLS:
            self._writer.close_text()
        self._seen[kind] += 1
        self._output.follow(source.item)
        if kind in CALLS:
            self._push({"tool_calls": [self._tools.entry_of(source.item, source.number)]})
        elif kind not in MODELS_OWN:
            self._write(self._exchange.feed(HostedCall(self._tools.entry_of(source.item, source.number), {})) or [])
        if self._seen["reasoning"]:  # a server that has split reasoning off does so after a hosted tool too
            self._exchange.feed(Metadata(has_reasoning_field=True))
        return source

    def _read_item(self, event: Json, item: Json) -> None:
        source = self._source_of(event, item)
        if event["type"] == ITEM_ADDED:
            return
        source.item.update(item)
        if item.get("type") not in MODELS_OWN:
            self._output.pass_on(event, source.item)
            return
        if not source.read:
            self._output.follow(source.item)
        self._read(source, source.rest)
        self._output.keep_seal(item, source.read)
        if refusal := text_in(dicts_in(item.get("content")), "refusal"):
            self._push({"refusal": refusal})

    def _read(self, source: _Source, text: str) -> None:
        if not text:
            return
        source.read.append(text)
        if source.item["type"] in CALLS:
            self._push({"tool_calls": [{"index": source.number, "function": {"arguments": text}}]})
        elif source.item["type"] == "message":
            self._push({"content": text})
        else:
            self._output.reasoning_form = source.form or self._output.reasoning_form
            self._push({"reasoning_content": text})

    def _finish(self, response: Json) -> None:
        given = dicts_in(response.get("output"))
        if (
            self._seen
            and not self._seen["reasoning"]
            and any(each["type"] == "reasoning" for each in self._writer.output)
        ):
            given = [item for item in given if item.get("type") != "reasoning"]  # it has gone out, from the text
        listed: Counter[object] = Counter()
        for item in given:  # they are counted, since some servers give their items new ids here
            listed[item.get("type")] += 1
            if listed[item.get("type")] > self._seen[item.get("type")]:
                self._read_item({"type": ITEM_DONE, "item": item, "output_index": object()}, item)
            elif source := self._sources.get(item.get("id")):
                source.item.update(item)
                self._read(source, "" if source.read else source.rest)
        self._output.add_seals(given)
        self._response = response | self._response if self._is_follow_up else self._response | response
        self._push({}, self._output.end_attempt(response))
        self._has_ended = True

    def _push(self, delta: Json, finish_reason: str | None = None) -> None:
        choices = self._exchange.feed(Delta(delta, finish_reason))
        self._write([{"delta": delta}] if choices is None else choices)

    def _write(self, choices: list[Json]) -> None:
        self._output.write(choice["delta"] for choice in choices)
