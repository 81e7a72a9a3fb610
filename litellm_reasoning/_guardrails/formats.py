"""Where each endpoint's replies and events keep reasoning and calls, and how a text is written as its answer."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator
from typing import Any, Literal, NamedTuple, Protocol

from litellm.types.llms.openai import ResponsesAPIResponse
from litellm.types.utils import Choices, Message, ModelResponse

from reasoning_middleware.adapter import Json, field_of, listed

Kind = Literal["reasoning", "call", "arguments"]
"""`call` is a call's plain text, such as its name. `arguments` is JSON."""


class Field(NamedTuple):
    holder: Any
    name: str
    kind: Kind
    run: Hashable = None
    """The deltas of one text share it. None for a text that is whole."""

    @property
    def value(self) -> Any:
        return field_of(self.holder, self.name)

    def write(self, value: Any) -> None:
        if isinstance(self.holder, dict):
            self.holder[self.name] = value
        else:
            setattr(self.holder, self.name, value)


class Format(Protocol):
    def as_reply(self, text: str, model: str) -> Any: ...

    def answer_of(self, reply: Any) -> str: ...

    def fields_of_reply(self, reply: Any) -> Iterator[Field]: ...

    def fields_of_event(self, event: Any) -> Iterator[Field]: ...

    def runs_ended_by(self, event: Any) -> Iterator[Hashable]: ...


def _each(holder: Any, name: str) -> list[Any]:
    return listed(field_of(holder, name))


class Chat:
    def as_reply(self, text: str, model: str) -> Any:
        return ModelResponse(model=model, choices=[Choices(finish_reason="stop", message=Message(content=text))])

    def answer_of(self, reply: Any) -> str:
        return "".join(field_of(field_of(choice, "message"), "content") or "" for choice in _each(reply, "choices"))

    def fields_of_reply(self, reply: Any) -> Iterator[Field]:
        for choice in _each(reply, "choices"):
            message = field_of(choice, "message")
            yield from (field._replace(run=None) for field in self._fields(message, 0))
            copies = field_of(message, "provider_specific_fields")
            yield from (Field(copies, name, "reasoning") for name in ("reasoning_content", "reasoning"))

    def fields_of_event(self, event: Any) -> Iterator[Field]:
        for choice in _each(event, "choices"):
            yield from self._fields(field_of(choice, "delta"), field_of(choice, "index"))

    def runs_ended_by(self, event: Any) -> Iterator[Hashable]:
        """Calls may interleave, so only the stream's end shows that one is whole."""
        for choice in _each(event, "choices"):
            if field_of(field_of(choice, "delta"), "content") or field_of(choice, "finish_reason"):
                yield field_of(choice, "index") or 0

    def _fields(self, message: Any, index: int | None) -> Iterator[Field]:
        in_blocks = "".join(field_of(block, "thinking") or "" for block in _each(message, "thinking_blocks"))
        if field_of(message, "reasoning_content") != in_blocks:  # blocks are the vendor's own, and signed
            yield Field(message, "reasoning_content", "reasoning", index or 0)
        for call in _each(message, "tool_calls"):
            function = field_of(call, "function")
            yield Field(function, "name", "call")
            yield Field(function, "arguments", "arguments", (index, field_of(call, "index")))


class Messages:
    """Its events are the data of server-sent ones, as dicts."""

    def as_reply(self, text: str, model: str) -> Any:
        head = {"id": "msg_guardrail", "type": "message", "role": "assistant", "model": model}
        usage = {"input_tokens": 0, "output_tokens": 0}
        return {**head, "content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}

    def answer_of(self, reply: Any) -> str:
        return "".join(field_of(block, "text") or "" for block in _each(reply, "content"))

    def fields_of_reply(self, reply: Any) -> Iterator[Field]:
        for block in _each(reply, "content"):
            if field_of(block, "type") == "tool_use":
                yield Field(block, "name", "call")
                yield Field(block, "input", "arguments")
            elif not field_of(block, "signature"):
                yield Field(block, "thinking", "reasoning")

    def fields_of_event(self, event: Any) -> Iterator[Field]:
        index, delta = field_of(event, "index"), field_of(event, "delta")
        for field in self.fields_of_reply({"content": field_of(event, "content_block")}):
            yield field._replace(run=index) if field.kind == "reasoning" else field
        yield Field(delta, "thinking", "reasoning", index)
        yield Field(delta, "partial_json", "arguments", index)

    def runs_ended_by(self, event: Any) -> Iterator[Hashable]:
        if field_of(event, "type") == "content_block_stop":
            yield field_of(event, "index")


class Responses:
    def as_reply(self, text: str, model: str) -> Any:
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "id": "msg_guardrail", "role": "assistant", "status": "completed", "content": [part]}
        fields: Json = {"id": "resp_guardrail", "created_at": 0, "model": model, "object": "response", "output": [item]}
        return ResponsesAPIResponse(**fields, status="completed")

    def answer_of(self, reply: Any) -> str:
        parts = (part for item in _each(reply, "output") for part in _each(item, "content"))
        return "".join(field_of(part, "text") or "" for part in parts)

    def fields_of_reply(self, reply: Any) -> Iterator[Field]:
        for item in _each(reply, "output"):
            if field_of(item, "type") == "reasoning":
                parts = (*_each(item, "summary"), *_each(item, "content"))
                yield from (Field(part, "text", "reasoning") for part in parts)
            elif field_of(item, "type") in ("function_call", "custom_tool_call"):
                yield Field(item, "name", "call")
                yield Field(item, "input", "call")
                yield Field(item, "arguments", "arguments")

    def fields_of_event(self, event: Any) -> Iterator[Field]:
        """The events that end a text, its item and the response each repeat it."""
        yield from self.fields_of_reply(field_of(event, "response") or {"output": [field_of(event, "item")]})
        if field_of(part := field_of(event, "part"), "type") in ("summary_text", "reasoning_text"):
            yield Field(part, "text", "reasoning")
        if kind := _KINDS_OF_EVENTS.get(self._subject(event)):
            yield Field(event, "delta", kind, self._run(event))
            yield from (Field(event, name, kind) for name in ("text", "arguments", "input"))
            yield Field(event, "name", "call")

    def runs_ended_by(self, event: Any) -> Iterator[Hashable]:
        if self._subject(event) in _KINDS_OF_EVENTS and event.type.endswith(".done"):
            yield self._run(event)

    def _subject(self, event: Any) -> str:
        kind = field_of(event, "type")
        return kind.rpartition(".")[0] if isinstance(kind, str) else ""

    def _run(self, event: Any) -> Hashable:
        return self._subject(event), field_of(event, "item_id")


_KINDS_OF_EVENTS: dict[str, Kind] = {
    "response.reasoning_summary_text": "reasoning",
    "response.reasoning_text": "reasoning",
    "response.function_call_arguments": "arguments",
    "response.custom_tool_call_input": "call",
}
FORMATS: dict[str, Format] = {"acompletion": Chat(), "anthropic_messages": Messages(), "aresponses": Responses()}
"""By the proxy's call type."""


def as_frame(data: Json) -> bytes:
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n".encode()
