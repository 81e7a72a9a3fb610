"""The relay's counting, replaying and streaming, in front of the scripted server."""

import asyncio
import itertools

import aiohttp
import pytest

from evals.relay.server import Relay
from evals.relay.store import KeptReply, ReplyStore
from tests.support.model_server import Reply

CHAT = "/v1/chat/completions"
KEY = "sk-not-to-be-kept"


@pytest.fixture
def relay(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", KEY)
    return Relay(server.url, ReplyStore(tmp_path), "SERVER_KEY")


@pytest.fixture
async def client(relay):
    async with relay.listening() as url, aiohttp.ClientSession(url) as session:
        yield session


def request(question, **fields):
    return {"messages": [{"role": "user", "content": question}], "temperature": 0, **fields}


async def ask(client, body, path=CHAT):
    async with client.post(path, json=body) as response:
        return await response.read()


def tokens(meters):
    return [(meter.prompt_tokens, meter.completion_tokens) for meter in meters]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("path", [CHAT, "/api/chat"])
async def test_a_repeated_request_is_replayed_and_still_counted(server, relay, client, tmp_path, path, stream):
    body = request("Why?", stream=stream, stream_options={"include_usage": True})
    async with relay.ledger.account("Why?") as meters:
        assert await ask(client, body, path) == await ask(client, body, path)
    assert tokens(meters) == [(5, 7), (5, 7)]
    [sent], [kept] = server.requests, tmp_path.iterdir()
    assert KEY in sent.headers["authorization"] and KEY not in kept.read_text()


async def test_call_ids_do_not_make_a_request_new(server, client):
    for call_id in ("call_a", "call_b"):
        history = [{"role": "assistant", "tool_calls": [{"id": call_id}]}, {"role": "tool", "tool_call_id": call_id}]
        await ask(client, request("Why?", messages=history))
    assert len(server.requests) == 1


async def test_errors_and_sampled_replies_are_counted_and_not_kept(server, relay, client, tmp_path):
    server.script(Reply(status=400), Reply("Hello."))
    async with relay.ledger.account("Why?") as meters:
        await ask(client, request("Why?"))
        await ask(client, request("Why?", temperature=1))
    assert tokens(meters) == [(0, 0), (5, 7)]
    assert not list(tmp_path.iterdir())


async def test_items_that_run_at_once_are_told_apart(relay, client):
    async def item(question, requests):
        async with relay.ledger.account(question) as meters:
            for _ in range(requests):
                await ask(client, request(f"Tools: none.\n{question}"))
        return len(meters)

    questions = ['Is "é" a letter?', "Why?", "Why? Say.", "Why?"]
    assert await asyncio.gather(*map(item, questions, [1, 2, 3, 4])) == [1, 2, 3, 4]
    await ask(client, request("Who?"))
    assert relay.ledger.strays == 1


async def test_a_stream_is_live_and_ends_when_its_client_leaves(server, relay, client, tmp_path):
    server.script(Reply(deltas=itertools.repeat({"content": "on "})))
    async with relay.ledger.account("Why?") as meters:
        response = await client.post(CHAT, json=request("Why?", stream=True))
        await response.content.readuntil(b"on ")
        response.close()
        assert await asyncio.to_thread(server.disconnected.wait, 10)
    assert meters[0].completion_tokens > 0
    assert not list(tmp_path.iterdir())


async def test_a_stream_that_dies_does_not_look_finished(server, client, tmp_path):
    server.script(Reply("Hello there.", dies_after=2))
    with pytest.raises(aiohttp.ClientPayloadError):
        await ask(client, request("Why?", stream=True))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("finish", "limit", "is_kept"), [("stop", 600, True), ("stop", 200, False), ("length", 600, False)]
)
def test_a_reply_that_ended_by_itself_serves_a_higher_limit(tmp_path, finish, limit, is_kept):
    store, reply = ReplyStore(tmp_path), KeptReply({}, f'{{"finish_reason": "{finish}"}}')
    store.put("/", {"temperature": 0, "max_tokens": 400}, reply)
    assert store.get("/", {"temperature": 0, "max_tokens": limit}) == (reply if is_kept else None)
