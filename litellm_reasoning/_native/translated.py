"""The response and the events that LiteLLM makes of a chat reply, mended for strict clients.

LiteLLM leaves out fields of reasoning events, announces reasoning only at the start, and keeps one item for all text
and one for all reasoning, whatever comes between.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from reasoning_middleware.adapter import (
    ANSWER,
    LAST_EVENTS,
    SUMMARY,
    EventWriter,
    Json,
    Reporter,
    arguments_in,
    dict_at,
    field_of,
    listed,
    updated,
)

from .._internals.responses import as_event, as_items

_TEXT_ITEMS = ("message", "reasoning")
_OF_TEXT_ITEMS = ("response.output_text.", "response.content_part.", "response.reasoning_summary_")


async def mended(events: AsyncIterator[Any], reporter: Reporter) -> AsyncIterator[Any]:
    """After a fault of ours, the rest passes as it comes."""
    mender, has_failed = _Mender(), False
    async for event in events:
        try:
            converted = [event] if has_failed else mender.convert(event)
        except Exception as error:
            reporter.failure(error)
            converted, has_failed = [event], True
        for each in converted:
            yield each


def add_summaries(output: list[Any]) -> None:
    """A reasoning item must have one, and it is what clients show. LiteLLM gives only the content."""
    for at, item in enumerate(output):
        if field_of(item, "type") == "reasoning" and field_of(item, "summary") is None:
            texts = (field_of(part, "text") for part in listed(field_of(item, "content")))
            output[at] = updated(item, summary=[{"type": "summary_text", "text": text} for text in texts if text])


class _Mender:
    def __init__(self) -> None:
        self._writer = EventWriter()
        self._message: Json = {"content": [ANSWER.part_of("")]}
        self._broken_calls: set[str] = set()

    def convert(self, event: Any) -> list[Any]:
        fields = event.model_dump(mode="json", exclude_none=True, exclude_unset=True, warnings=False)
        kind = fields["type"]
        if "response" not in fields:
            self._write(kind, fields)
            return list(map(as_event, self._writer.take()))
        if kind in LAST_EVENTS:
            self._writer.close_text("completed" if kind == "response.completed" else "incomplete")
            event.response.output = self._final_output(event.response.output)
            add_summaries(event.response.output)
        self._writer.forward({"type": kind})
        *earlier, own = self._writer.take()
        return [*map(as_event, earlier), event.model_copy(update={"sequence_number": own["sequence_number"]})]

    def _write(self, kind: str, event: Json) -> None:
        item = dict_at(event, "item")
        if kind == "response.reasoning_summary_text.delta":
            self._writer.write(SUMMARY, event["delta"], {"id": event["item_id"]})
        elif kind == "response.output_text.delta":
            self._message["id"] = event["item_id"]
            self._writer.write(ANSWER, event["delta"], self._message, event.get("logprobs"))
        elif kind == "response.output_text.annotation.added":
            self._message["content"][0]["annotations"].append(event["annotation"])
            self._writer.annotate(event)
        elif kind == "response.function_call_arguments.done":
            self._writer.close_text()  # agents store items in the order in which they end
            if _is_broken(event["arguments"]):
                self._broken_calls.add(event["item_id"])
            self._writer.forward(event)
        elif item.get("id") in self._broken_calls:
            # LiteLLM would hand a tool that takes free text the broken JSON itself, and the tool would run.
            emptied = {"input": ""} if "input" in item else {}
            self._writer.forward({**event, "item": {**item, **emptied, "status": "incomplete"}})
        elif item.get("type") not in _TEXT_ITEMS and not kind.startswith(_OF_TEXT_ITEMS):
            self._writer.forward(event)

    def _final_output(self, given: list[Any]) -> list[Any]:
        """LiteLLM's own items, which may hold more than the events did, except where ours differ from them."""
        unused = {field_of(item, "id"): item for item in given}
        kinds = [item["type"] for item in self._writer.output]
        output = []
        for item in self._writer.output:
            own = unused.pop(item["id"], None)
            is_split = item["type"] in _TEXT_ITEMS and kinds.count(item["type"]) > 1
            if own is None or is_split or item["id"] in self._broken_calls:
                sealed = field_of(own, "encrypted_content")
                [own] = as_items([{**item, "encrypted_content": sealed} if sealed else item])
            output.append(own)
        never_streamed = (item for item in unused.values() if field_of(item, "type") not in (*kinds, "message"))
        return [*output, *never_streamed]


def _is_broken(arguments: str) -> bool:
    return arguments.startswith("{") and arguments_in(arguments) is None
