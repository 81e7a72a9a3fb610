"""A scripted model server on loopback. It speaks OpenAI chat and Ollama's APIs; `routes` takes other formats.

with ModelServer() as server:
    server.script(Reply("<think>Hm.</think>Hi."))
    ...  # call server.base_url
    assert server.bodies[-1]["messages"] == [...]
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, zip_longest
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """What the model says. The request decides whether it goes out whole or streamed."""

    content: str | Sequence[str] | None = None
    """A list holds one text per choice."""
    reasoning_content: str | None = None
    tool_calls: Sequence[Json] = ()
    """The server's own calls: `name`, and `arguments` as a dict or as raw text."""
    finish_reason: str | None = "stop"
    """None ends a stream with no finish chunk."""
    chunk_size: int = 4
    deltas: Iterable[Json] | None = None
    """Streamed as given, in place of the fields above. A generator may block or never end."""
    dies_after: int | None = None
    """Drop the connection after this many chunks, the opening role chunk included."""
    status: int = 200
    error: str = "Scripted failure"
    """The message, if `status` is not 200."""
    usage: tuple[int, int] = (5, 7)
    """The prompt's tokens, and the completion's."""

    @property
    def counts(self) -> Json:
        return {"prompt_tokens": self.usage[0], "completion_tokens": self.usage[1], "total_tokens": sum(self.usage)}

    @property
    def texts(self) -> list[str | None]:
        return [self.content] if self.content is None or isinstance(self.content, str) else list(self.content)


@dataclass(frozen=True)
class Request:
    path: str
    body: Json
    headers: dict[str, str]


@dataclass(frozen=True)
class Response:
    """A dict goes out as JSON. Anything else is streamed, piece by piece."""

    body: Json | Iterable[bytes]
    status: int = 200
    content_type: str = "text/event-stream"
    dies_after: int | None = None
    location: str | None = None
    """Where a redirect leads."""


def sse(events: Iterable[Json], named: bool = False) -> Iterator[bytes]:
    """Server-sent events: `named` by their type, as Anthropic and Responses do, or ending in [DONE], as chat does."""
    for event in events:
        name = f"event: {event['type']}\n" if named else ""
        yield f"{name}data: {json.dumps(event)}\n\n".encode()
    if not named:
        yield b"data: [DONE]\n\n"


def openai_chat(request: Request, reply: Reply, reply_id: str = "chatcmpl-1") -> Response:
    head = {"id": reply_id, "created": 1, "model": request.body.get("model")}
    if request.body.get("stream"):
        head["object"] = "chat.completion.chunk"
        return Response(sse({**head, **chunk} for chunk in _chunks(request, reply)), dies_after=reply.dies_after)
    extras = {"reasoning_content": reply.reasoning_content, "tool_calls": _calls(reply)}
    message = {"role": "assistant", **{name: value for name, value in extras.items() if value}}
    choices = [
        {"index": index, "message": {**message, "content": text}, "finish_reason": reply.finish_reason}
        for index, text in enumerate(reply.texts)
    ]
    return Response({**head, "object": "chat.completion", "choices": choices, "usage": reply.counts})


def ollama_chat(request: Request, reply: Reply) -> Response:
    def line(done: bool, **message: Any) -> Json:
        fields = {"role": "assistant", "content": "", **{name: value for name, value in message.items() if value}}
        counts = {"prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]}
        end = {"done_reason": reply.finish_reason, **counts} if done else {}
        head = {"model": request.body.get("model"), "created_at": "2026-01-01T00:00:00Z"}
        return {**head, "message": fields, "done": done, **end}

    calls = [{"function": call} for call in reply.tool_calls]
    if not request.body.get("stream", True):
        return Response(line(True, content=reply.content, thinking=reply.reasoning_content, tool_calls=calls))
    lines = [line(False, thinking=piece) for piece in _pieces(reply.reasoning_content, reply.chunk_size)]
    lines += [line(False, content=piece) for piece in _pieces(reply.texts[0], reply.chunk_size)]
    lines += [*(line(False, tool_calls=[call]) for call in calls), line(True)]
    encoded = (json.dumps(each).encode() + b"\n" for each in lines)
    return Response(encoded, content_type="application/x-ndjson", dies_after=reply.dies_after)


def ollama_generate(request: Request, reply: Reply) -> Response:
    counts = {"prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]}
    end = {"response": "", "done": True, "done_reason": reply.finish_reason, **counts}
    if not request.body.get("stream", True):
        return Response({**end, "response": reply.content})
    lines = [*({"response": piece, "done": False} for piece in _pieces(reply.texts[0], reply.chunk_size)), end]
    return Response((json.dumps(each).encode() + b"\n" for each in lines), content_type="application/x-ndjson")


def _pieces(text: str | None, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)] if text else []


def _calls(reply: Reply) -> list[Json]:
    def text(arguments: Any) -> str:
        return arguments if isinstance(arguments, str) else json.dumps(arguments)

    return [
        {"id": f"native{index}", "type": "function", "function": {**call, "arguments": text(call["arguments"])}}
        for index, call in enumerate(reply.tool_calls)
    ]


def _deltas(reply: Reply, text: str | None) -> Iterator[Json]:
    yield {"role": "assistant", "content": ""}
    if reply.deltas is not None:
        yield from reply.deltas
        return
    yield from ({"reasoning_content": piece} for piece in _pieces(reply.reasoning_content, reply.chunk_size))
    yield from ({"content": piece} for piece in _pieces(text, reply.chunk_size))
    for index, call in enumerate(_calls(reply)):
        yield {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}
        for piece in _pieces(call["function"]["arguments"], reply.chunk_size):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _chunks(request: Request, reply: Reply) -> Iterator[Json]:
    for row in zip_longest(*(_deltas(reply, text) for text in reply.texts)):
        for index, delta in enumerate(row):
            if delta is not None:
                yield {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
    if reply.finish_reason:
        for index in range(len(reply.texts)):
            yield {"choices": [{"index": index, "delta": {}, "finish_reason": reply.finish_reason}]}
    if (request.body.get("stream_options") or {}).get("include_usage"):
        yield {"choices": [], "usage": reply.counts}


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, keeps_alive: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.keeps_alive = keeps_alive
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.base_url = f"{self.url}/v1"
        self.routes: dict[str, Callable[[Request, Reply], Response]] = {
            "/chat/completions": openai_chat,
            "/api/chat": ollama_chat,
            "/api/generate": ollama_generate,
        }
        """By the end of the path. Any other path is a 404, and is not recorded."""
        self.requests: list[Request] = []
        self.disconnected = threading.Event()
        """Set when a client leaves in the middle of a stream."""
        self.script(Reply("Hello."))

    def script(self, *replies: Reply | Callable[[Json], Reply]) -> None:
        """Forget earlier requests, and give these replies in turn; the last repeats. A function gets the body."""
        self._replies = list(replies)
        self.requests.clear()
        self.disconnected.clear()

    @property
    def bodies(self) -> list[Json]:
        return [request.body for request in self.requests]

    def answer(self, request: Request) -> Response:
        path = request.path.partition("?")[0]
        route = next((route for end, route in self.routes.items() if path.endswith(end)), None)
        if route is None:
            return Response({"error": {"message": f"No route for {path}"}}, 404)
        self.requests.append(request)
        scripted = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        reply = scripted(request.body) if callable(scripted) else scripted
        if reply.status != 200:
            return Response({"error": {"message": reply.error, "type": "server_error"}}, reply.status)
        return route(request, reply)

    def __enter__(self) -> ModelServer:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(self.path, body, headers))
        self.send_response(response.status)
        if response.location:
            self.send_header("Location", response.location)
        if isinstance(response.body, dict):
            data = json.dumps(response.body).encode()
            self._end_headers({"Content-Type": "application/json", "Content-Length": str(len(data))})
            self.wfile.write(data)
        else:
            self._end_headers({"Content-Type": response.content_type, "Transfer-Encoding": "chunked"})
            self._stream(response.body, response.dies_after)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Keep test output quiet."""

    def _end_headers(self, headers: dict[str, str]) -> None:
        for name, value in headers.items():
            self.send_header(name, value)
        if not self.server.keeps_alive:
            self.send_header("Connection", "close")
        self.end_headers()

    def _stream(self, pieces: Iterable[bytes], dies_after: int | None) -> None:
        try:
            for piece in islice(pieces, dies_after):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        except ConnectionError:
            self.server.disconnected.set()
            raise
        if dies_after is None:
            self.wfile.write(b"0\r\n\r\n")
        else:
            time.sleep(1)  # aiohttp discards what it has not yet handed on when a connection drops
            self.close_connection = True
