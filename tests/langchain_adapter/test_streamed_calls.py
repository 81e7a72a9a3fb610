"""A vendor's calls stream through the wrapper piece by piece, and one that fails on the way never runs."""

import threading
from dataclasses import replace

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from langchain_reasoning import ReasoningExtractor, with_reasoning
from reasoning_middleware import NoUsableReply
from reasoning_middleware.parsing.choice_parser import ChoiceParser
from tests.support.model_server import Reply

from .support import (
    CUT_CALL,
    TIDE_CALL,
    added,
    anthropic,
    as_text,
    calls,
    get_tide,
    kinds,
    litellm,
    ollama,
    openai,
    responses,
)

OTHER_CALL = {"name": "get_tide", "arguments": {"harbour": "Marlow"}}
CUT = Reply("One moment.", tool_calls=[TIDE_CALL, CUT_CALL], finish_reason="length")
SPOILED = CUT_CALL["arguments"] + '"]'
versions = pytest.mark.parametrize("settings", [{}, {"output_version": "v1"}], ids=["v0", "v1"])


def vendors_openai(server, **settings):
    return openai(server, "gpt-4o", **settings)


def vendors_litellm(server, **settings):
    return litellm(server, "openai/gpt-4o", **settings)


every_format = pytest.mark.parametrize(
    "make", [vendors_openai, anthropic, responses, vendors_litellm], ids=["openai", "anthropic", "responses", "litellm"]
)


def part(arguments, name=None, call_id=None, index=0):
    return {"tool_calls": [{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}}]}


def bound(model, **options):
    return with_reasoning(model, **options).bind_tools([get_tide])


def fragments(model):
    return [(call["name"], call["args"], call["id"]) for chunk in model.stream("Hi") for call in chunk.tool_call_chunks]


@pytest.mark.parametrize("first", ['{"harbour": "No', '{"harbour": "Nore"}'], ids=["a piece", "a whole call"])
def test_arguments_arrive_while_the_server_is_still_writing(server, first):
    has_arrived, waits = threading.Event(), []

    def deltas():
        yield part(first, "get_tide", "a")
        waits.append(has_arrived.wait(20))
        yield part('{"harbour": "Nore"}'.removeprefix(first))

    server.script(Reply(deltas=deltas(), finish_reason="tool_calls"))
    chunks = []
    for chunk in bound(openai(server, "gpt-4o")).stream("Hi"):
        chunks.append(chunk)
        if chunk.tool_call_chunks:
            has_arrived.set()
    assert (waits, added(chunks).tool_calls[0]["args"]) == ([True], {"harbour": "Nore"})


@versions
@every_format
def test_the_pieces_are_those_of_the_bare_model(server, make, settings):
    server.script(Reply("One moment.", tool_calls=[TIDE_CALL, OTHER_CALL], finish_reason="tool_calls"))
    model = make(server, **settings)
    assert fragments(bound(model)) == fragments(model.bind_tools([get_tide]))
    assert calls(added(bound(model).stream("Hi"))) == [TIDE_CALL, OTHER_CALL]


@versions
@every_format
@pytest.mark.parametrize("written", ["", CUT_CALL["arguments"]])
def test_a_cut_call_is_invalid_in_chunks_and_in_protocol_events(server, make, settings, written):
    server.script(Reply(tool_calls=[TIDE_CALL, {**CUT_CALL, "arguments": written}], finish_reason="length"))
    model = bound(make(server, **settings))
    for reply in (added(model.stream("Hi")), model.stream_events("Hi", version="v3").output):
        assert (calls(reply), kinds(reply)) == ([TIDE_CALL], ["call_cut_off"])
        assert [call["args"] for call in reply.invalid_tool_calls] == [SPOILED if written else "]"]
        assert [block["type"] for block in reply.content_blocks].count("tool_call") == 1


@pytest.mark.parametrize(
    ("make", "route", "events"), [(vendors_openai, "/chat/completions", 4), (anthropic, "/messages", 5)]
)
def test_an_interrupted_call_is_ended_before_the_error(server, make, route, events):
    answer = server.routes[route]
    server.routes[route] = lambda *asked: replace(answer(*asked), dies_after=events)
    server.script(Reply(tool_calls=[TIDE_CALL], chunk_size=5))
    chunks = []
    with pytest.raises(Exception, match=r"(?i)connection|closed"):
        for chunk in bound(make(server)).stream("Hi"):
            chunks.append(chunk)
    assert added(chunks[:-2]).tool_calls, "until then, it would have run"
    assert (calls(added(chunks)), kinds(added(chunks))) == ([], ["call_cut_off"])


@versions
@every_format
def test_the_turn_after_a_cut_call_is_sent_without_it(server, make, settings):
    server.script(CUT, Reply("At two."))
    model = bound(make(server, **settings))
    reply = added(model.stream("Hi"))
    model.invoke([HumanMessage("Hi"), reply, ToolMessage("14:10", tool_call_id=reply.tool_calls[0]["id"])])
    sent = repr(server.bodies[1])
    assert reply.tool_calls[0]["id"] in sent and reply.invalid_tool_calls[0]["id"] not in sent


def test_a_cut_call_that_the_program_answered_stays_in_the_history(server):
    server.script(Reply(tool_calls=[CUT_CALL], finish_reason="length"), Reply("Sorry."))
    model = bound(vendors_openai(server))
    model.invoke([HumanMessage("Hi"), added(model.stream("Hi")), ToolMessage("Cut off.", tool_call_id="native0")])
    assert [call["id"] for call in server.bodies[1]["messages"][1]["tool_calls"]] == ["native0"]


def test_a_streaming_agent_runs_only_the_whole_call_and_goes_on(server):
    server.script(CUT, Reply("At 14:10."))
    agent = create_agent(with_reasoning(openai(server)), [get_tide], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    list(agent.stream({"messages": ["When?"]}, config, stream_mode="messages"))
    messages = agent.get_state(config).values["messages"]
    results = [message.text for message in messages if message.type == "tool" and message.status == "success"]
    assert (results, messages[-1].text) == (["High water at North Quay is at 14:10."], "At 14:10.")


@pytest.mark.parametrize(
    "deltas",
    [
        [part('{"harbour": "Nor', "get_tide", "a"), part('{"harbour": "Marlow"}', "get_tide", "b", 1)],
        [part("{}", "get_tide", "a"), part('{"harbour": "Nor"}'), part('{"harbour": "Marlow"}', "get_tide", "b", 1)],
    ],
    ids=["left open", "two objects"],
)
def test_an_unreadable_call_before_the_last_does_not_run(server, deltas):
    server.script(Reply(deltas=deltas, finish_reason="tool_calls"))
    reply = added(bound(vendors_openai(server)).stream("Hi"))
    assert (calls(reply), len(reply.invalid_tool_calls)) == ([OTHER_CALL], 1)
    assert "call_unreadable" in kinds(reply)


@pytest.mark.parametrize("names", [["get_tide", "get_tide"], ["get_", "tide"]], ids=["repeated", "in pieces"])
def test_a_name_and_an_id_add_up_once(server, names):
    server.script(Reply(deltas=[part('{"harbour": ', names[0], "a"), part('"Marlow"}', names[1], "a")]))
    reply = added(bound(openai(server)).stream("Hi"))
    assert (calls(reply), reply.tool_calls[0]["id"]) == ([OTHER_CALL], "a")


def test_calls_that_share_an_index_stay_apart(server):
    pieces = [part("", "get_tide", "a"), part('{"harbour": "North Quay"}')]
    server.script(Reply(deltas=[*pieces, part("", "get_tide", "b"), part('{"harbour": "Marlow"}')]))
    assert calls(added(bound(openai(server)).stream("Hi"))) == [TIDE_CALL, OTHER_CALL]


def test_a_cut_call_after_a_call_in_the_text_is_held_and_left_out(server):
    server.script(Reply(as_text(TIDE_CALL), tool_calls=[CUT_CALL], finish_reason="length"))
    reply = added(bound(openai(server)).stream("Hi"))
    assert (calls(reply), reply.invalid_tool_calls, kinds(reply)) == ([TIDE_CALL], [], ["call_cut_off"])


def test_a_call_that_comes_whole_is_still_checked_and_asked_for_again(server):
    server.script(Reply(tool_calls=[{"name": "get_tide", "arguments": {"port": 1}}]), Reply(tool_calls=[TIDE_CALL]))
    reply = added(bound(ollama(server)).stream("Hi"))
    assert (calls(reply), len(server.requests)) == ([TIDE_CALL], 2)


def test_raise_holds_calls_so_that_a_fallback_can_take_over(server):
    server.script(Reply(tool_calls=[CUT_CALL], finish_reason="length"))
    seen = []
    with pytest.raises(NoUsableReply):
        for chunk in bound(openai(server), on_failure="raise").stream("Hi"):
            seen += chunk.tool_call_chunks
    assert seen == []


def test_a_cut_call_does_not_run_after_a_fault_of_ours(server, monkeypatch):
    monkeypatch.setattr(ChoiceParser, "note_native_call", lambda _: 1 / 0)
    server.script(CUT)
    reply = added(bound(openai(server)).stream("Hi"))
    assert (calls(reply), kinds(reply)) == ([TIDE_CALL], ["internal_error"])


def test_a_later_extractor_keeps_the_whole_call(server):
    server.script(CUT)
    chain = bound(openai(server, streaming=True)) | ReasoningExtractor(reasoning_output="drop")
    assert calls(chain.invoke("Hi")) == calls(added(chain.stream("Hi"))) == [TIDE_CALL]
