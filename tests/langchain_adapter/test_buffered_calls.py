"""An open model's calls, as its server streams them: short ones wait to be checked, and long ones stream."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from langchain_reasoning import ReasoningExtractor, with_reasoning
from tests.support.model_server import Reply

from .support import (
    BOTH_WAYS,
    CUT_CALL,
    QWEN,
    TIDE_CALL,
    added,
    anthropic,
    calls,
    get_tide,
    kinds,
    litellm,
    openai,
    responses,
)

LONG_CALL = {"name": "get_tide", "arguments": {"harbour": "North Quay " * 150}}
FIRST_IDS = {openai: "native0", litellm: "native0", anthropic: "toolu_0", responses: "call_0"}
every_format = pytest.mark.parametrize("make", FIRST_IDS)
versions = pytest.mark.parametrize("version", ["v0", "v1"])
lengths = pytest.mark.parametrize("call", [TIDE_CALL, LONG_CALL], ids=["short", "long"])


def bound(server, make, version="v0", **settings):
    name = f"hosted_vllm/{QWEN}" if make is litellm else QWEN
    return with_reasoning(make(server, name, output_version=version, **settings)).bind_tools([get_tide])


def calling(*tool_calls, finish_reason="tool_calls", **more):
    return Reply("One moment.", tool_calls=tool_calls, finish_reason=finish_reason, chunk_size=40, **more)


def assert_blocks_agree(reply):
    def said(call):
        return call["id"], call["name"], call["args"]

    blocks = [block for block in reply.content_blocks if block["type"] == "tool_call"]
    assert list(map(said, blocks)) == list(map(said, reply.tool_calls))
    for block in reply.content if isinstance(reply.content, list) else ():
        if block["type"] in ("tool_use", "function_call"):  # the provider's own, which is what gets sent back
            text = block.get("partial_json") or block.get("arguments")
            call = block.get("call_id") or block["id"], block["name"], json.loads(text) if text else block["input"]
            assert call in map(said, reply.tool_calls)


@versions
@every_format
def test_a_short_call_comes_in_one_chunk_and_repaired(server, make, version):
    server.script(calling({"name": "get_tide", "arguments": "{'harbour': 'North Quay', } " + " " * 40}))
    chunks = list(bound(server, make, version).stream("Hi"))
    reply = added(chunks)
    assert sum(bool(chunk.tool_call_chunks) for chunk in chunks) == 1
    assert (reply.text, calls(reply), kinds(reply)) == ("One moment.", [TIDE_CALL], ["call_repaired"])
    assert_blocks_agree(reply)


@versions
@every_format
def test_a_long_call_streams_between_short_ones(server, make, version):
    server.script(calling(TIDE_CALL, LONG_CALL, TIDE_CALL))
    model = bound(server, make, version)
    chunks = list(model.stream("Hi"))
    assert sum(bool(chunk.tool_call_chunks) for chunk in chunks) > 10
    for reply in (added(chunks), model.stream_events("Hi", version="v3").output):
        assert (calls(reply), kinds(reply)) == ([TIDE_CALL, LONG_CALL, TIDE_CALL], [])
        assert_blocks_agree(reply)


@versions
@every_format
@pytest.mark.parametrize(("cut", "invalid"), [(CUT_CALL, 0), (LONG_CALL, 1)], ids=["short", "long and closed"])
def test_a_cut_call_never_runs_and_is_not_sent_back(server, make, version, cut, invalid):
    server.script(calling(TIDE_CALL, cut, finish_reason="length"), Reply("At two."))
    model = bound(server, make, version)
    reply = added(model.stream("Hi"))
    assert (calls(reply), len(reply.invalid_tool_calls), kinds(reply)) == ([TIDE_CALL], invalid, ["call_cut_off"])
    assert [block["type"] for block in reply.content_blocks].count("tool_call") == 1
    model.invoke([HumanMessage("Hi"), reply, ToolMessage("14:10", tool_call_id=FIRST_IDS[make])])
    assert FIRST_IDS[make].replace("0", "1") not in repr(server.bodies[1])


@versions
@every_format
def test_a_corrected_call_takes_the_place_of_the_faulty_one(server, make, version):
    other = {"name": "get_tide", "arguments": {"harbour": "Marlow"}}
    server.script(calling(other, {"name": "get_tide", "arguments": {"port": 1}}), calling(TIDE_CALL))
    reply = added(bound(server, make, version).stream("Hi"))
    assert (reply.text, calls(reply)) == ("One moment.", [other, TIDE_CALL])
    assert len({call["id"] for call in reply.tool_calls}) == 2
    assert_blocks_agree(reply)


@versions
@every_format
@lengths
@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_an_id_that_the_history_holds_is_replaced_in_the_block_too(server, make, version, call, run):
    used = FIRST_IDS[make]
    earlier = AIMessage("", tool_calls=[{"name": "get_tide", "args": {"harbour": "Marlow"}, "id": used}])
    server.script(calling(call))
    history = [HumanMessage("Hi"), earlier, ToolMessage("Noon.", tool_call_id=used)]
    reply = await run(bound(server, make, version), history)
    assert calls(reply) == [call] and reply.tool_calls[0]["id"] != used
    assert used not in repr(reply.content)
    assert_blocks_agree(reply)


@versions
@lengths
@pytest.mark.parametrize(("written", "finish_reason"), [(19, "tool_calls"), (20, "length")])
def test_the_finish_waits_for_the_usage_that_shows_a_closed_call(server, version, call, written, finish_reason):
    server.script(calling(call, usage=(5, written)))
    inner = openai(server, output_version=version, max_tokens=20, stream_usage=True)
    chunks = list(with_reasoning(inner, recover=False).bind_tools([get_tide]).stream("Hi"))
    reply = added(chunks)
    assert calls(reply) == ([] if finish_reason == "length" else [call])
    assert list(filter(None, (chunk.response_metadata.get("finish_reason") for chunk in chunks))) == [finish_reason]
    assert (reply.usage_metadata["total_tokens"], reply.response_metadata["model_name"]) == (5 + written, QWEN)
    assert_blocks_agree(reply)


@every_format
@versions
def test_the_pipe_keeps_blocks_and_calls_in_step(server, make, version):
    server.script(calling(TIDE_CALL, LONG_CALL, CUT_CALL, finish_reason="length"))
    model = make(server, output_version=version).bind_tools([get_tide])
    reply = added((model | ReasoningExtractor([get_tide])).stream("Hi"))
    assert (calls(reply), reply.invalid_tool_calls) == ([TIDE_CALL, LONG_CALL], [])
    assert_blocks_agree(reply)
