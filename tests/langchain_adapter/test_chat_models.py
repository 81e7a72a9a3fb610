"""Replies and history through each chat model that the wrapper knows."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI

from langchain_reasoning import ReasoningExtractor, with_reasoning
from tests.langchain_adapter.formats import SIGNATURE
from tests.langchain_adapter.support import (
    BOTH_WAYS,
    CUT_CALL,
    EVERY_WAY,
    QWEN,
    THOUGHT,
    TIDE_CALL,
    added,
    anthropic,
    as_text,
    calls,
    deepseek,
    get_tide,
    kinds,
    litellm,
    ollama,
    openai,
    reasoning,
    responses,
)
from tests.support.model_server import Reply
from tests.support.proxy import PLUGIN, deployment, running_proxy

OTHER_CALL = {"name": "get_tide", "arguments": {"harbour": "Marlow"}}
SERVER_PARSED = Reply("One moment.", "Look it up.", [TIDE_CALL, OTHER_CALL], "tool_calls")
THINKING = {"type": "enabled", "budget_tokens": 2000}
versions = pytest.mark.parametrize("version", ["v0", "v1"])


async def tool_loop(run, model):
    """Ask, answer the calls and ask again. Returns the first reply."""
    model, question = model.bind_tools([get_tide]), HumanMessage("When is high water?")
    reply = await run(model, [question])
    await run(model, [question, reply, *map(get_tide.invoke, reply.tool_calls)])
    return reply


@versions
@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("make", [openai, deepseek, ollama, litellm, anthropic])
async def test_raw_markup_is_read(server, make, run, version):
    server.script(Reply(f"{THOUGHT}One moment.{as_text(TIDE_CALL)}{as_text(OTHER_CALL)}"))
    model = make(server, *([QWEN] if make is anthropic else []), output_version=version)

    reply = await run(with_reasoning(model).bind_tools([get_tide]), "Hi")

    # LiteLLM takes the first block out of a whole reply by itself, and does not trim it.
    assert (reply.text, reasoning(reply).strip()) == ("One moment.", "Look it up.")
    assert calls(reply) == [TIDE_CALL, OTHER_CALL]
    assert len({call["id"] for call in reply.tool_calls}) == 2


@versions
@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize(
    ("make", "field"),
    [(openai, "reasoning_content"), (deepseek, "reasoning_content"), (ollama, "thinking"), (litellm, "reasoning")],
)
async def test_the_server_s_field_is_recovered_and_sent_back_in_a_loop(server, make, field, run, version):
    server.script(SERVER_PARSED)

    reply = await tool_loop(run, with_reasoning(make(server, output_version=version)))

    assert (reply.text, reasoning(reply), calls(reply)) == ("One moment.", "Look it up.", [TIDE_CALL, OTHER_CALL])
    assert [block["type"] for block in reply.content_blocks] == ["reasoning", "text", "tool_call", "tool_call"]
    assert server.bodies[1]["messages"][1][field] == "Look it up."
    assert "think" not in server.bodies[0]


def test_the_field_s_other_name_is_recovered(server):
    server.script(Reply(deltas=[{"reasoning": "Look "}, {"reasoning": "it up."}, {"content": "Yes."}]))
    assert reasoning(added(with_reasoning(openai(server)).stream("Hi"))) == "Look it up."


async def test_a_host_that_rejects_the_usual_name_gets_its_own(server):
    server.script(SERVER_PARSED)
    await tool_loop(BOTH_WAYS[0], with_reasoning(litellm(server, "cerebras/gpt-oss-120b")))
    sent = server.bodies[1]["messages"][1]
    assert (sent["reasoning"], sent.get("reasoning_content")) == ("Look it up.", None)


async def test_streamed_details_are_joined_and_sent_back(server):
    def detail(**fields):
        return {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, **fields}

    fragments = [detail(text="Look "), detail(text="it up."), detail(signature=SIGNATURE)]
    call = {"index": 0, "id": "c", "function": {"name": "get_tide", "arguments": '{"harbour": "Marlow"}'}}
    deltas = [*({"reasoning_details": [fragment]} for fragment in fragments), {"tool_calls": [call]}]
    server.script(Reply(deltas=deltas, finish_reason="tool_calls"))

    await tool_loop(BOTH_WAYS[1], with_reasoning(openai(server, "anthropic/claude-sonnet-4.5")))

    assert server.bodies[1]["messages"][1]["reasoning_details"] == [detail(text="Look it up.", signature=SIGNATURE)]


@versions
@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize(
    "make",
    [
        lambda server, **settings: anthropic(server, thinking=THINKING, **settings),
        lambda server, output_version: responses(server, output_version="v1" if output_version == "v1" else None),
        lambda server, **settings: litellm(server, "anthropic/claude-sonnet-4-5", **settings),
        lambda server, **settings: anthropic(server, "deepseek-v4-pro", thinking=THINKING, **settings),
        lambda server, output_version: responses(server, "gpt-oss-120b"),
    ],
    ids=["anthropic", "responses", "litellm", "open-anthropic", "open-responses"],
)
async def test_blocks_and_signatures_come_through_whole(server, make, run, version):
    server.script(SERVER_PARSED)
    model = make(server, output_version=version)

    plain, wrapped = await tool_loop(run, model), await tool_loop(run, with_reasoning(model))
    piped = await run(model.bind_tools([get_tide]) | ReasoningExtractor(), "Hi")

    assert calls(wrapped) == calls(piped) == [TIDE_CALL, OTHER_CALL]
    if isinstance(plain.content, list) and "litellm" not in type(model).__module__:
        assert wrapped.content == piped.content == plain.content
        assert server.bodies[3] == server.bodies[1]
        assert SIGNATURE in repr(server.bodies[3])
    assert repr(server.bodies[3]).count(SIGNATURE) == repr(server.bodies[1]).count(SIGNATURE)


@versions
@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("make", [anthropic, responses, litellm])
async def test_a_cut_off_call_leaves_a_diagnostic_and_nothing_to_run(server, make, run, version):
    server.script(Reply("One moment.", tool_calls=[TIDE_CALL, CUT_CALL], finish_reason="length"))
    model = make(server, output_version="v1") if version == "v1" else make(server)

    reply = await run(with_reasoning(model).bind_tools([get_tide]), "Hi")

    assert (reply.text, calls(reply), kinds(reply)) == ("One moment.", [TIDE_CALL], ["call_cut_off"])
    shown = [block["type"] for block in reply.content_blocks]
    # What has streamed cannot be taken back.
    remains = [[], ["invalid_tool_call"], ["tool_call_chunk"]] if run.__name__ == "stream" else [[]]
    assert shown[:2] == ["text", "tool_call"] and shown[2:] in remains
    assert "tool_calls" not in reply.additional_kwargs


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_dropping_reasoning_keeps_what_a_loop_needs_intact(server, run):
    server.script(SERVER_PARSED)
    await tool_loop(run, with_reasoning(anthropic(server, thinking=THINKING), reasoning_output="drop"))
    block = {"type": "thinking", "thinking": "Look it up.", "signature": SIGNATURE}
    assert server.bodies[1]["messages"][1]["content"][0] == block


@pytest.mark.parametrize("make", [openai, deepseek, ollama, litellm, anthropic])
def test_a_finished_turn_s_reasoning_stays_off_the_wire(server, make):
    content = [{"type": "thinking", "thinking": "Old."}, {"type": "text", "text": "<think>Old.</think>At two."}]
    old = AIMessage(content, additional_kwargs={"reasoning_content": "Old."})
    with_reasoning(make(server)).invoke([HumanMessage("When?"), old, HumanMessage("And?")])
    assert "At two." in repr(server.bodies[0])
    assert "Old." not in repr(server.bodies[0])


@versions
@pytest.mark.parametrize("make", [openai, deepseek, ollama, litellm, anthropic])
def test_a_reply_that_was_all_reasoning_can_be_sent_back(server, make, version):
    server.script(Reply("<think>Old.</think>", finish_reason="length"))
    model = with_reasoning(make(server, output_version=version), recover=False)
    model.invoke([HumanMessage("When?"), model.invoke("When?"), HumanMessage("Go on.")])
    assert [bool(message["content"]) for message in server.bodies[1]["messages"]] == [True] * 3
    assert "Old." not in repr(server.bodies[1])


@pytest.fixture(scope="module")
def proxy(model_server):
    deployments = [
        deployment("local", f"hosted_vllm/{QWEN}", model_server.base_url),
        deployment("smart", "anthropic/claude-sonnet-4-5", model_server.url, thinking=THINKING, max_tokens=8000),
    ]
    with running_proxy({"model_list": deployments, "litellm_settings": {"callbacks": [PLUGIN]}}) as started:
        yield lambda name: with_reasoning(ChatOpenAI(model=name, base_url=started.base_url, api_key=started.key))


@pytest.mark.slow
@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_reasoning_goes_both_ways_through_a_proxy_with_the_plugin(server, proxy, run):
    server.script(Reply(THOUGHT + as_text(TIDE_CALL).replace("}}", "},}")), Reply("At two."))

    reply = await tool_loop(run, proxy("local"))

    assert (reasoning(reply), calls(reply), kinds(reply)) == ("Look it up.", [TIDE_CALL], ["call_repaired"])
    assert server.bodies[1]["messages"][1]["reasoning_content"] == "Look it up."


@pytest.mark.slow
@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_signed_blocks_go_both_ways_through_a_proxy(server, proxy, run):
    server.script(SERVER_PARSED)
    await tool_loop(run, proxy("smart"))
    block = {"type": "thinking", "thinking": "Look it up.", "signature": SIGNATURE}
    assert server.bodies[1]["messages"][1]["content"][0] == block
