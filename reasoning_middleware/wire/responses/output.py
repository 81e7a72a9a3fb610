"""The client's one response, made of what the exchange gives out over all of its attempts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...checks import Json
from ...exchange.exchange import Exchange
from ...exchange.protocol import Metadata
from ...fields import dict_at, output_limit
from ...messages.roles import SOURCE_KEY
from ..dropping import without_text
from .items import Tools, new_id, text_in
from .writer import ANSWER, ITEM_DONE, REASONING, SUMMARY, EventWriter

_CHAT_NAMES = {
    f"{ours}_tokens{detail}": f"{chats}_tokens{detail}"
    for ours, chats in (("input", "prompt"), ("output", "completion"))
    for detail in ("", "_details")
}
_OWN_NAMES = {chats: ours for ours, chats in _CHAT_NAMES.items()}
_CUT = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}


class _OpenCall(NamedTuple):
    entry: Json
    place: int | None
    """None until it is whole, for a tool that takes free text."""
    pieces: list[str]


class Output:
    def __init__(self, exchange: Exchange, tools: Tools) -> None:
        self.writer = EventWriter()
        self.reasoning_form = SUMMARY
        self.logprobs: list[Json] = []
        """For the next text that goes out."""
        self._exchange = exchange
        self._tools = tools
        self._sources: dict[object, Json] = {}
        """The server's latest item of each type."""
        self._calls: dict[object, _OpenCall] = {}
        """By the exchange's index; those of hosted tools by the identity of their item."""
        self._endings: dict[str, Json] = {}

    def follow(self, item: Json) -> None:
        """The text that goes out next is that of this item of the server's."""
        self._sources[item.get("type")] = item
        if item.get("type") == "reasoning":
            self.reasoning_form = REASONING if text_in(item.get("content")) else SUMMARY

    def keep_seal(self, item: Json, text: object) -> None:
        """The server wants a reasoning item back even where none of its text goes out."""
        drops_text = self._exchange.turn.options.reasoning_output == "drop"
        if item.get("type") == "reasoning" and (drops_text or not text):
            self._add_whole(without_text(item))

    def add_seals(self, final: list[Json]) -> None:
        """Some servers give them only in their last event."""
        seals = {item.get("id"): seal for item in final if (seal := item.get("encrypted_content"))}
        for at, item in enumerate(self.writer.output):
            if item.get("id") in seals:
                self.writer.output[at] = {**item, "encrypted_content": seals[item.get("id")]}

    def end_attempt(self, response: Json) -> str:
        """Tell the exchange the usage of a response that is over, and give its finish reason."""
        usage = _renamed(response.get("usage"), _CHAT_NAMES) or {}
        self._exchange.feed(Metadata(usage=usage))
        limit, details = output_limit(self._exchange.sent), dict_at(response, "incomplete_details")
        # llama.cpp calls a response completed even if the limit has cut it.
        is_cut = response.get("status") == "incomplete" or (limit and (usage.get("completion_tokens") or 0) >= limit)
        reason = "content_filter" if details.get("reason") == "content_filter" else "length" if is_cut else "stop"
        self._endings[reason] = {"status": response.get("status") or "completed", "incomplete_details": details or None}
        return reason

    def write(self, deltas: Iterable[Json]) -> None:
        for delta in deltas:
            if reasoning := delta.get("reasoning_content"):
                self.writer.write(self.reasoning_form, reasoning, self._sources.get("reasoning", {}))
            if text := delta.get("content"):
                self.writer.write(ANSWER, text, self._sources.get("message", {}), self.logprobs)
                self.logprobs = []
            if refusal := delta.get("refusal"):
                said = {
                    "role": "assistant",
                    "status": "completed",
                    "content": [{"type": "refusal", "refusal": refusal}],
                }
                self._add_whole({"type": "message", "id": new_id("msg"), **said})
            for at, entry in enumerate(delta.get("tool_calls") or ()):
                self._write_call(entry.get("index", f"whole {at}"), entry)

    def pass_on(self, event: Json, hosted: Json) -> None:
        """An event of a hosted tool's item, if that has gone out."""
        if (call := self._calls.get(id(hosted))) and event["type"] == ITEM_DONE:
            self._finish_call(id(hosted))
        elif call:
            self.writer.send({**event, "output_index": call.place})

    def finish(self) -> Json:
        """The fields of the response that say what it holds, and how it ended."""
        reason = self._exchange.ending["finish_reason"]
        ending = self._endings.get(reason) or (_CUT if reason == "length" else self._endings.get("stop"))
        self.writer.close_text("completed" if reason in ("stop", "tool_calls") else "incomplete")
        for key in list(self._calls):
            self._finish_call(key)
        usage = {"usage": _renamed(self._exchange.usage, _OWN_NAMES)} if self._exchange.owns_usage else {}
        return {"status": "completed", **(ending or {}), "output": self.writer.output, **usage}

    def _add_whole(self, item: Json) -> None:
        self.writer.finish_item(self.writer.add_item({**item, "content": []}), item)

    def _write_call(self, key: object, entry: Json) -> None:
        if "function" not in entry:
            self._calls[id(entry[SOURCE_KEY])] = _OpenCall(entry, self.writer.add_item(dict(entry[SOURCE_KEY])), [])
            return
        if is_new := key not in self._calls:
            item = {**self._tools.item_of(entry, ""), "status": "in_progress"}
            self._calls[key] = _OpenCall(
                entry, None if self._tools.takes_free_text(entry) else self._add_call(item), []
            )
        call = self._calls[key]
        if piece := entry["function"].get("arguments"):
            call.pieces.append(piece)
            if call.place is not None:
                self.writer.emit("response.function_call_arguments.delta", **self._where(call.place), delta=piece)
            if is_new:  # one that streams begins with none
                self._finish_call(key)

    def _add_call(self, item: Json) -> int:
        """A server may number each response's items from the start."""
        is_taken = any(each.get("id") == item["id"] for each in self.writer.output)
        return self.writer.add_item({**item, "id": new_id("fc")} if is_taken else item)

    def _finish_call(self, key: object) -> None:
        entry, place, pieces = self._calls.pop(key)
        item = self._tools.item_of(entry, "".join(pieces)) if "function" in entry else entry[SOURCE_KEY]
        place = self._add_call({**item, "status": "in_progress"}) if place is None else place
        if item["type"] == "function_call":
            called = {"name": item["name"], "arguments": item["arguments"]}
            self.writer.emit("response.function_call_arguments.done", **self._where(place), **called)
        self.writer.finish_item(place, {**item, "id": self.writer.output[place].get("id")})

    def _where(self, place: int) -> Json:
        return {"item_id": self.writer.output[place]["id"], "output_index": place}


def _renamed(usage: Any, names: dict[str, str]) -> Any:
    if isinstance(usage, list):
        return [_renamed(each, names) for each in usage]
    return {names.get(key, key): _renamed(usage[key], names) for key in usage} if isinstance(usage, dict) else usage
