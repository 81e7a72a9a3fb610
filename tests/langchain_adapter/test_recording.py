"""A dry run and recordings, on each of LangChain's surfaces."""

import json
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI

from langchain_reasoning import (
    HistoryCleaner,
    ReasoningCallbackHandler,
    ReasoningExtractor,
    ReasoningMiddleware,
    with_reasoning,
)
from tests.support.model_server import Reply
from tests.support.recordings import lines_in, replayed

THINKS = "<think>Three trays.</think>24."
CUT = Reply("<think>Three trays, and", finish_reason="length", usage=(30, 200))
KEY = "k3y-0123456789abcdef"
SURFACES = {
    "wrapper": lambda chat, **options: with_reasoning(chat, **options),
    "pipe": lambda chat, record, **options: (
        HistoryCleaner(**options) | chat | ReasoningExtractor(record=record, **options)
    ),
    "callback": lambda chat, **options: chat.with_config(
        callbacks=[ReasoningCallbackHandler(strip_history=True, **options)]
    ),
}


@pytest.fixture
def chat(server):
    return ChatOpenAI(model="Qwen/Qwen3-8B", base_url=server.base_url, api_key=KEY, include_response_headers=True)


async def parts_of(runnable, method, config=None):
    messages = [HumanMessage("Pots?"), AIMessage(THINKS), HumanMessage("Sure?")]
    result = getattr(runnable, method)(messages, config)
    if method == "astream":
        return [part async for part in result]
    return list(result) if method == "stream" else [await result if method == "ainvoke" else result]


methods = pytest.mark.parametrize("method", ["invoke", "stream", "ainvoke", "astream"])


@methods
@pytest.mark.parametrize("surface", SURFACES)
async def test_a_dry_run_changes_nothing_and_records_what_it_would(server, chat, tmp_path, surface, method):
    async def seen(runnable):
        server.script(Reply(THINKS))
        dumps = [
            part.model_dump(exclude={"id": True, "response_metadata": {"headers"}})
            for part in await parts_of(runnable, method)
        ]
        return dumps, server.bodies

    assert await seen(SURFACES[surface](chat, dry_run=True, record=tmp_path)) == await seen(chat)
    [line] = lines_in(tmp_path)
    assert (line["summary"]["outcome"], line["turn"]["reply"]["choices"][0]["content"]) == ("changed", "24.")
    assert replayed(line).differences == []


@methods
@pytest.mark.parametrize("surface", ["wrapper", "callback"])
async def test_a_turn_is_recorded_under_its_run_id(server, chat, tmp_path, surface, method):
    server.script(CUT, Reply("24."))
    await parts_of(SURFACES[surface](chat, record=tmp_path), method, {"run_id": (run_id := uuid4())})
    [line] = lines_in(tmp_path)
    assert (line["id"], line["summary"]["outcome"]) == (str(run_id), "rescued" if surface == "wrapper" else "dead")
    assert replayed(line).differences == []
    assert KEY not in json.dumps(line) and "headers" not in json.dumps(line)


def test_an_agents_message_names_its_turn(server, chat, tmp_path):
    server.script(CUT, Reply("24."))
    agent = create_agent(chat, middleware=[ReasoningMiddleware(record=tmp_path)])
    assert agent.invoke({"messages": ["Pots?"]})["messages"][-1].id.count(lines_in(tmp_path)[0]["id"]) == 1


def test_a_stream_that_its_reader_leaves_is_counted(server, chat, tmp_path):
    server.script(Reply(THINKS * 20))
    chunks = with_reasoning(chat, record=tmp_path).stream("Pots?")
    next(chunks)
    chunks.close()
    assert [line["summary"]["outcome"] for line in lines_in(tmp_path)] == ["abandoned"]
