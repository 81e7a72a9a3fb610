"""A conversation with the proxy through the vendors' own clients, the same on each of its three endpoints."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import anthropic
import openai

from tests.support.cases import fold
from tests.support.proxy import Proxy

from .samples import FUNCTION, SCHEMA, TOOLS, Json

Refused = (openai.BadRequestError, anthropic.BadRequestError)


@dataclass
class Turn:
    reasoning: str = ""
    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)


def turn_of(choice: Json) -> Turn:
    """Of a chat choice."""
    message = choice["message"]
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = [(function["name"], json.loads(function["arguments"])) for function in functions]
    kinds = _kinds(choice, "diagnostics")
    return Turn(message.get("reasoning_content") or "", message.get("content") or "", calls, kinds)


def folded(chunks: list[Json], index: int = 0) -> Json:
    """One choice of a chat stream, with its diagnostics."""
    choices = [choice for chunk in chunks for choice in chunk["choices"] if choice["index"] == index]
    diagnostics = [each for choice in choices for each in choice.get("diagnostics") or ()]
    return {**fold([{"choices": choices}]), "diagnostics": diagnostics}


def _kinds(holder: Json, field: str = "reasoning_diagnostics") -> list[str]:
    return [diagnostic["kind"] for diagnostic in holder.get(field) or ()]


class Conversation:
    """Sends back what it received, as an agent does. `extra` goes in each request's body."""

    def __init__(self, proxy: Proxy, model: str, stream: bool = False, **extra: Any) -> None:
        self.openai = self.client(openai, openai.OpenAI, proxy.base_url, proxy.key)
        self.proxy, self.model, self.stream, self.extra = proxy, model, stream, extra
        self.history: list[Any] = []
        self.call_ids: list[str] = []

    def client(self, sdk: Any, kind: Any, base_url: str, key: str) -> Any:
        http = sdk.DefaultHttpxClient(event_hooks={"response": [lambda reply: setattr(self, "headers", reply.headers)]})
        return kind(base_url=base_url, api_key=key, max_retries=0, http_client=http)

    def say(self, text: str = "How many pots?") -> Turn:
        self.history.append({"role": "user", "content": text})
        return self.send()

    def answer_calls(self, result: str) -> Turn:
        self.history += [self.result(call_id, result) for call_id in self.call_ids]
        return self.send()

    def send(self) -> Turn:
        raise NotImplementedError

    def result(self, call_id: str, result: str) -> Json:
        raise NotImplementedError


class Chat(Conversation):
    def send(self) -> Turn:
        reply = self.openai.chat.completions.create(
            model=self.model, messages=self.history, tools=TOOLS, stream=self.stream, extra_body=self.extra
        )
        choice = folded([chunk.to_dict() for chunk in reply]) if self.stream else reply.choices[0].to_dict()
        calls = [{"type": "function", **call} for call in choice["message"].get("tool_calls") or ()]
        self.history.append({"role": "assistant", **choice["message"], "tool_calls": calls or None})
        self.call_ids = [call["id"] for call in calls]
        return turn_of(choice)

    def result(self, call_id: str, result: str) -> Json:
        return {"role": "tool", "tool_call_id": call_id, "content": result}


class Messages(Conversation):
    def send(self) -> Turn:
        client = self.client(anthropic, anthropic.Anthropic, self.proxy.url, self.proxy.key)
        tools = [{"name": FUNCTION["name"], "description": FUNCTION["description"], "input_schema": SCHEMA}]
        request = {"model": self.model, "messages": self.history, "tools": tools, "max_tokens": 500}
        if self.stream:
            with client.messages.stream(**request, extra_body=self.extra) as events:
                last = [event for event in events if event.type == "message_delta"][-1].model_extra
                self.reply = events.get_final_message()
        else:
            self.reply = client.messages.create(**request, extra_body=self.extra)
            last = self.reply.to_dict()
        assert self.reply.diagnostics is None  # that field is Anthropic's
        blocks = self.reply.content
        self.history.append({"role": "assistant", "content": blocks})
        self.call_ids = [block.id for block in blocks if block.type == "tool_use"]
        return Turn(
            "".join(block.thinking for block in blocks if block.type == "thinking"),
            "".join(block.text for block in blocks if block.type == "text"),
            [(block.name, block.input) for block in blocks if block.type == "tool_use"],
            _kinds(last),
        )

    def result(self, call_id: str, result: str) -> Json:
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}]}


class Responses(Conversation):
    def send(self) -> Turn:
        tools = [{"type": "function", **FUNCTION}]
        request = {"model": self.model, "input": self.history, "tools": tools, "extra_body": self.extra}
        if self.stream:
            events = list(self.openai.responses.create(**request, stream=True))
            reply = events[-1].response
            assert "".join(e.delta for e in events if e.type == "response.output_text.delta") == reply.output_text
        else:
            reply = self.openai.responses.create(**request)
        items = [item.to_dict(warnings=False) for item in reply.output]
        self.history += items
        calls = [item for item in items if item["type"] == "function_call"]
        self.call_ids = [call["call_id"] for call in calls]
        thoughts = [item.get("content") or item["summary"] for item in items if item["type"] == "reasoning"]
        return Turn(
            "".join(part["text"] for parts in thoughts for part in parts),
            reply.output_text,
            [(call["name"], json.loads(call["arguments"])) for call in calls],
            _kinds(reply.model_extra),
        )

    def result(self, call_id: str, result: str) -> Json:
        return {"type": "function_call_output", "call_id": call_id, "output": result}


ENDPOINTS = (Chat, Messages, Responses)
