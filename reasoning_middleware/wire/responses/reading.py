"""A server's own response, read for markup as a chat reply is. It is never asked for again."""

from __future__ import annotations

from collections.abc import Iterator

from ...checks import Json
from ...exchange.machine import Exchange
from ...exchange.protocol import Body, Done
from ...exchange.turn import Surface
from ...fields import dict_at, without
from ...messages.tool_choice import allowed_names
from ...options import Options
from ...report import Observer, Reporter
from .items import (
    Tools,
    as_chat_call,
    dicts_in,
    new_id,
    notes_on_text,
    other_parts,
    reasoning_item,
    refusal_in,
    text_of,
    text_part,
    text_parts,
)

MODELS_OWN = ("reasoning", "message", "function_call")
"""Any other item ends a step: the server runs a tool of its own there, and the model then begins anew."""


class Reading:
    """`request` has a Responses request's own fields, beside the switches for thinking as chat spells them."""

    def __init__(
        self, options: Options, request: Json, surface: Surface, observer: Observer | None, request_id: str
    ) -> None:
        self.tools = Tools(request.get("tools"))
        self.reporter = Reporter(request["model"], options.on_diagnostic, observer)
        self.reporter.request_id = request_id
        self._options = options._replace(recover=(), on_failure="pass", on_overflow="pass", repair_native_calls=False)
        self._request = _for_chat(request, self.tools)
        self._limit = request.get("max_output_tokens")
        self._surface = surface
        self._observer = observer
        self._steps: list[Exchange] = []

    @property
    def diagnostics(self) -> list[Json]:
        return [found for step in self._steps for found in step.diagnostics]

    @property
    def has_begun(self) -> bool:
        return bool(self._steps)

    def begin_step(self, streams: bool) -> Exchange:
        step = Exchange(self._options, self._request, self._surface, streams=streams, observer=self._observer)
        step.reporter.request_id = self.reporter.request_id
        self._steps.append(step)
        return step

    def finish_reason_of(self, response: Json) -> str:
        if dict_at(response, "incomplete_details").get("reason") == "content_filter":
            return "content_filter"
        # llama.cpp calls a response completed even if the limit has cut it.
        written = dict_at(response, "usage").get("output_tokens")
        is_at_limit = isinstance(written, int) and isinstance(self._limit, int) and written >= self._limit
        return "length" if is_at_limit or response.get("status") == "incomplete" else "stop"

    def output_of(self, response: Json) -> list[Json]:
        """Of a whole response. Items that need no change come back as the same objects."""
        output = dicts_in(response.get("output"))
        if response.get("status") not in ("completed", "incomplete", None):
            return output
        steps = list(_steps_in(output))
        reasons = [*["stop"] * (len(steps) - 1), self.finish_reason_of(response)]
        split_off = [item for item in output if item.get("type") == "reasoning"]
        read = (self._read(step, reason, split_off) for step, reason in zip(steps, reasons, strict=True))
        return [item for items in read for item in items]

    def _read(self, items: list[Json], finish_reason: str, split_off: list[Json]) -> list[Json]:
        thoughts = [item for item in items if item.get("type") == "reasoning"]
        messages = [item for item in items if item.get("type") == "message"]
        calls = [item for item in items if item.get("type") not in ("reasoning", "message")]
        given = {
            "content": "".join(map(text_of, messages)),
            "refusal": "".join(map(refusal_in, messages)),
            "tool_calls": [as_chat_call(call, index) for index, call in enumerate(calls)],
            "thinking_blocks": split_off,  # they only show that the server separates reasoning itself
        }
        exchange = self.begin_step(streams=False)
        step = exchange.feed(Body({"choices": [{"message": given, "finish_reason": finish_reason}]}))
        assert isinstance(step, Done)  # follow-ups and errors are off
        read = step.reply["choices"][0]["message"]
        text, reasoning = read.get("content") or "", read.get("reasoning_content")
        if text == given["content"] and not reasoning:
            return items
        if reasoning:
            thoughts = [*thoughts, reasoning_item(new_id("rs"), reasoning)]
        return [*thoughts, *_with_text(messages, text), *self._call_items(read.get("tool_calls") or [], calls)]

    def _call_items(self, read: list[Json], servers_own: list[Json]) -> list[Json]:
        unused = [(without(as_chat_call(item, 0), "index"), item) for item in servers_own]
        items = []
        for call in (without(each, "index") for each in read):
            if own := next((pair for pair in unused if pair[0] == call), None):
                unused.remove(own)
                items.append(own[1])
            else:
                items.append(self.tools.item_of(call["id"], call["function"]["name"], call["function"]["arguments"]))
        return items


def _steps_in(output: list[Json]) -> Iterator[list[Json]]:
    start = 0
    for at, item in enumerate(output[:-1], start=1):
        if item.get("type") not in MODELS_OWN:
            yield output[start:at]
            start = at
    yield output[start:]


def _with_text(messages: list[Json], text: str) -> list[Json]:
    notes = notes_on_text([part for message in messages for part in text_parts(message)])
    parts = [text_part(text) | notes] if text else []
    parts += [part for message in messages for part in other_parts(message)]
    return [{**messages[0], "content": parts}] if parts else []


def _for_chat(request: Json, tools: Tools) -> Json:
    chat = {**without(request, "text", "input", "max_output_tokens"), "messages": [], "tools": tools.for_chat()}
    if dict_at(dict_at(request, "text"), "format").get("type") in ("json_object", "json_schema"):
        chat["response_format"] = {"type": "json_object"}
    if names := tools.spellings_of(allowed_names(request.get("tool_choice"))):
        chat["tool_choice"] = {"type": "allowed_tools", "tools": [{"name": name} for name in names]}
    # Some models number their calls through the conversation.
    earlier = [item for item in dicts_in(request.get("input")) if item.get("type") == "function_call"]
    if earlier:
        chat["messages"] = [{"role": "assistant", "tool_calls": [as_chat_call(item, 0) for item in earlier]}]
    return chat
