"""A server's whole responses, fed to the exchange."""

from __future__ import annotations

from ...checks import Json
from ...exchange.exchange import Exchange
from ...exchange.protocol import Body, Done, HostedCall, Step
from ...fields import without
from .items import CALLS, MODELS_OWN, Tools, dicts_in, text_in, text_of
from .output import Output


class BodyConverter:
    def __init__(self, exchange: Exchange, tools: Tools) -> None:
        self._exchange = exchange
        self._tools = tools
        self._output = Output(exchange, tools)
        self._attempts: list[tuple[list[Json], Json]] = []
        """Of each, the items after its last hosted tool, and those as a message."""

    def receive(self, response: Json) -> Step:
        if response.get("status") not in ("completed", "incomplete", None):  # it has failed, or runs in the background
            return self._exchange.feed(Body({})) if self._attempts else Done()
        items: list[Json] = []
        has_split = any(item.get("type") == "reasoning" for item in dicts_in(response.get("output")))
        for at, item in enumerate(dicts_in(response.get("output"))):
            if item.get("type") in MODELS_OWN:
                items.append(item)
                continue
            choices = self._exchange.feed(HostedCall(self._tools.entry_of(item, at), self._message(items, has_split)))
            self._write(items, [choice["delta"] for choice in choices or ()])
            items = []
        message = self._message(items, has_split)
        self._attempts.append((items, message))
        choice = {"message": message, "finish_reason": self._output.end_attempt(response)}
        return self._exchange.feed(Body({"model": response.get("model"), "choices": [choice]}))

    def changes(self, reply: Json) -> Json:
        """The fields to lay over the first response, for the exchange's reply."""
        message = reply["choices"][0]["message"]
        items, given = next((each for each in self._attempts if each[1] == message), self._attempts[-1])
        if message == given:
            for item in items:
                self._output.writer.finish_item(self._output.writer.add_item(item), item)
        else:
            self._write(items, [message])
        return self._output.finish()

    def _message(self, items: list[Json], has_split: bool) -> Json:
        def of_type(*kinds: str) -> list[Json]:
            return [item for item in items if item.get("type") in kinds]

        message = {
            "reasoning_content": "".join(map(text_of, of_type("reasoning"))),
            "refusal": "".join(text_in(item.get("content"), "refusal") for item in of_type("message")),
            "tool_calls": [without(self._tools.entry_of(item, 0, text_of(item)), "index") for item in of_type(*CALLS)],
            "thinking_blocks": [{}] * has_split,  # it only shows that the server separates reasoning itself
        }
        return {"content": "".join(map(text_of, of_type("message")))} | {k: v for k, v in message.items() if v}

    def _write(self, items: list[Json], deltas: list[Json]) -> None:
        for item in items:
            self._output.follow(item)
            self._output.keep_seal(item, text_of(item))
        self._output.write(deltas)
