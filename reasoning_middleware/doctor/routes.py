"""The ways to ask a server: as it is, or through the exchange machine. Either gives what a client would see."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..checks import Json
from ..events import Event
from ..exchange import drivers
from ..exchange.exchange import Exchange
from ..exchange.memory import Memory
from ..exchange.protocol import Body
from ..exchange.turn import Surface
from ..fields import dict_at
from ..messages.reasoning import is_text_part, reasoning_of
from ..options import DEFAULTS
from ..parsing.parser import Parser
from ..schema import listed
from ..wire.chat import ChunkConverter
from .endpoint import Endpoint, Refused
from .samples import TOOLS, Limits

PREFIX = "openai/"
"""LiteLLM's provider for any OpenAI-compatible server."""


@dataclass
class Seen:
    content: str = ""
    reasoning: str = ""
    calls: dict[object, tuple[str, str]] = field(default_factory=dict)
    """The name and the arguments of each, by its index."""
    calls_with_id: set[object] = field(default_factory=set)
    lacks_index: bool = False
    """A piece of a streamed call did not say which call it belongs to."""
    finish_reason: str | None = None
    prompt_tokens: int = 0
    """Of the last attempt. 0 if the server gives no count."""
    diagnostics: list[str] = field(default_factory=list)
    refusal: Refused | None = None
    evidence: Json = field(default_factory=dict)
    """The body, or the first chunk."""

    def add(self, chunk: Json, holder: str) -> None:
        self.evidence = self.evidence or chunk
        usage = dict_at(chunk, "usage")
        count = (_objects(usage, "attempts") or [usage])[-1].get("prompt_tokens")
        self.prompt_tokens = count if isinstance(count, int) else self.prompt_tokens
        for choice in _objects(chunk, "choices")[:1]:
            message = dict_at(choice, holder)
            self.content += content if isinstance(content := message.get("content"), str) else ""
            self.content += "".join(part["text"] for part in _objects(message, "content") if is_text_part(part))
            self.reasoning += reasoning_of(message)
            for place, call in enumerate(_objects(message, "tool_calls")):
                index, function = call.get("index", place) if holder == "delta" else place, dict_at(call, "function")
                self.lacks_index |= holder == "delta" and not isinstance(call.get("index"), int)
                self.calls_with_id |= {index} if call.get("id") else set()
                name, arguments = self.calls.get(index, ("", ""))
                self.calls[index] = (
                    f"{name}{function.get('name') or ''}",
                    f"{arguments}{function.get('arguments') or ''}",
                )
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            self.diagnostics += [str(found.get("kind")) for found in _objects(choice, "diagnostics")]

    def content_events(self, model: str) -> list[Event]:
        """What the parser still finds in the text that a client would show."""
        parser = Parser(model, TOOLS, start_with_reasoning=False)
        return parser.feed(self.content) + parser.finish(self.finish_reason)


def _objects(holder: Json, key: str) -> list[Json]:
    return [each for each in listed(holder.get(key)) if isinstance(each, dict)]


class Route:
    """With `options` of None, the plugin is left out. `fields` go into every request."""

    def __init__(
        self, endpoint: Endpoint, model: str, limits: Limits, options: Json | None, fields: Json | None = None
    ) -> None:
        self.options = options
        self._endpoint = endpoint
        self._model = model
        self._limits = limits
        self._fields = fields or {}
        self._surface = Surface(owns_call=True, memory=Memory(), api_base=endpoint.base_url)

    def without_plugin(self) -> Route:
        return Route(self._endpoint, self._model, self._limits, None, self._fields)

    def ask(self, request: Json) -> Seen:
        request = {"model": PREFIX + self._model, "temperature": 0, **self._fields, **self._limits.fitted(request)}
        seen = Seen()
        try:
            if request.get("stream"):
                for chunk in self._streamed(request):
                    seen.add(chunk, "delta")
            else:
                seen.add(self._whole(request), "message")
        except Refused as refusal:
            seen.refusal = Refused(refusal.status_code, self._endpoint.without_key(str(refusal)))
        return seen

    def prepared(self, request: Json) -> Json:
        return self._exchange({"model": PREFIX + self._model, **request}).start().request

    def _whole(self, request: Json) -> Json:
        def send(request: Json) -> Json:
            return self._endpoint.whole({**request, "model": self._model})

        if self.options is None:
            return send(request)
        exchange = self._exchange(request)
        reply: Json = drivers.generate(exchange, exchange.start(), send, lambda body: exchange.feed(Body(body)))
        return reply

    def _streamed(self, request: Json) -> list[Json]:
        def send(request: Json) -> list[Json]:
            return self._endpoint.stream({**request, "model": self._model})

        if self.options is None:
            return send(request)
        exchange = self._exchange(request)
        return list(drivers.stream(exchange, exchange.start(), send, ChunkConverter(exchange)))

    def _exchange(self, request: Json) -> Exchange:
        options = DEFAULTS.updated(self.options or {})
        return Exchange(options, request, self._surface, streams=bool(request.get("stream")))
