"""A stream that has nothing to say still sends real events."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from litellm_reasoning import _heartbeat
from tests.support.model_server import Reply, Response, sse

from .responses_format import checked_output, events_of, gist, message, response_of
from .samples import CALL, FUNCTION, QUESTION, SCHEMA, TIDE, TOOLS

MESSAGES = {"messages": QUESTION, "max_tokens": 500, "tools": [{"name": "get_tide", "input_schema": SCHEMA}]}
RESPONSES = {"input": "When?", "tools": [{"type": "function", **FUNCTION}]}
REQUESTS = {
    "chat": ("chat/completions", {"model": "vllm", "messages": QUESTION, "tools": TOOLS}),
    "messages": ("messages", {"model": "vllm", **MESSAGES}),
    "messages by way of responses": ("messages", {"model": "openai", **MESSAGES}),
    "responses": ("responses", {"model": "vllm", **RESPONSES}),
    "native responses": ("responses", {"model": "native", **RESPONSES}),
}


def test_every_endpoint_speaks_while_the_model_is_stuck_inside_a_call(proxy, server):
    """The model goes on only once every client has had an event that no chunk of its own can account for."""
    heard = threading.Barrier(len(REQUESTS) + 1)
    goes_on = threading.Event()

    def deltas():
        yield {"content": CALL[:20]}
        goes_on.wait(60)
        yield {"content": CALL[20:]}

    def native_events():
        for at, event in enumerate(events_of(response_of([message(CALL)]))):
            if at == 8:
                goes_on.wait(60)
            yield event

    def listen(path, body):
        events, has_heard = [], False
        headers = {"Authorization": f"Bearer {proxy.key}"}
        url = f"{proxy.base_url}/{path}"
        with httpx.stream("POST", url, json={**body, "stream": True}, headers=headers, timeout=14) as reply:
            for line in filter(lambda line: line.startswith("data: {"), reply.iter_lines()):
                events.append(json.loads(line[6:]))
                is_beat = events[-1].get("type") in ("ping", "response.in_progress")
                if not has_heard and (is_beat or ("choices" in events[-1] and len(events) > 2)):
                    has_heard = True
                    heard.wait(60)
        return events

    server.script(lambda _: Reply(deltas=deltas()))
    server.routes["/responses"] = lambda *_: Response(sse(native_events(), named=True))
    with ThreadPoolExecutor(len(REQUESTS)) as pool:
        pending = {name: pool.submit(listen, *request) for name, request in REQUESTS.items()}
        try:
            heard.wait(60)
        finally:
            goes_on.set()
    for name, events in ((name, each.result()) for name, each in pending.items()):
        assert "get_tide" in json.dumps(events[1:]) and "<tool_call>" not in json.dumps(events), name
        if name in ("responses", "native responses"):
            assert gist(checked_output(events)) == [("function_call", TIDE)]


@pytest.mark.parametrize("error", [ValueError, asyncio.CancelledError])
async def test_the_upstreams_error_reaches_the_reader(monkeypatch, error):
    monkeypatch.setattr(_heartbeat, "TICK_SECONDS", 0.01)

    async def events():
        yield b"data: {"
        await asyncio.sleep(0.05)  # no ping may split an event
        raise error

    seen = []
    with pytest.raises(error):
        async for event in _heartbeat.with_heartbeat(events(), _heartbeat.MessagesPulse()):
            seen.append(event)
    assert seen == [b"data: {"]


async def test_a_reader_who_leaves_stops_the_upstream_and_leaves_no_task():
    stopped = asyncio.Event()

    async def events():
        try:
            yield b"data: {}\n\n"
            await asyncio.Event().wait()
        finally:
            stopped.set()

    before = asyncio.all_tasks()
    stream = _heartbeat.with_heartbeat(events(), _heartbeat.MessagesPulse())
    await anext(stream)
    await stream.aclose()
    assert stopped.is_set() and asyncio.all_tasks() == before


async def test_a_slow_reader_holds_the_upstream_back_and_gets_all_that_came_before_an_error():
    read = []

    async def events():
        for number in range(50):
            read.append(number)
            yield number
        raise ValueError

    seen = []
    with pytest.raises(ValueError):
        async for event in _heartbeat.with_heartbeat(events(), _heartbeat.ChatPulse()):
            seen.append(event)
            await asyncio.sleep(0)
            assert len(read) - len(seen) <= _heartbeat.MOST_READ_AHEAD + 1
    assert seen == list(range(50))
