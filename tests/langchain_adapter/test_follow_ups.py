"""Follow-ups and prompted tools through LangChain."""

import asyncio
from dataclasses import replace

import openai as openai_sdk
import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from pydantic import BaseModel

from langchain_reasoning import (
    HistoryCleaner,
    ReasoningCallbackHandler,
    ReasoningExtractor,
    ReasoningMiddleware,
    with_reasoning,
)
from reasoning_middleware import NoUsableReply
from tests.support.follow_ups import CALL, OLD_TURN, RUNAWAY, SCENARIOS, THOUGHT, as_text, circles, fresh_name
from tests.support.model_server import Reply, Response, openai_chat

from .support import (
    BOTH_WAYS,
    EVERY_WAY,
    anthropic,
    astream,
    calls,
    get_tide,
    kinds,
    litellm,
    ollama,
    openai,
    reasoning,
    stream,
)

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
HISTORY = [*OLD_TURN, {"role": "user", "content": "And tomorrow?"}]
NO_TOOLS = SCENARIOS["no-tools"].first


class Tide(BaseModel):
    """A harbour."""

    harbour: str


def pairs(message):
    return [(call["name"], call["arguments"]) for call in calls(message)]


def bound(server, make=openai, **options):
    return with_reasoning(make(server, fresh_name()), **options).bind_tools([get_tide])


def counting(server, name):
    return openai(server, name, stream_usage=True)


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("make", [counting, ollama])
@each_scenario
async def test_the_wrapper_gives_one_reply_with_the_total_usage(server, scenario, make, run):
    server.script(scenario.first, scenario.second)
    reply = await run(bound(server, make), HISTORY)
    assert (reply.text, pairs(reply), len(server.requests)) == (scenario.text, scenario.calls, 2)
    assert kinds(reply).count("follow_up_sent") == 1
    usage = reply.usage_metadata["input_tokens"], reply.usage_metadata["output_tokens"]
    assert usage == ((3000, 20) if scenario.is_refusal else (3900, 520))
    prompts = [each["prompt_tokens"] for each in reply.response_metadata.get("usage_attempts", ())]
    assert prompts == ([] if scenario.is_refusal else [900, 3000])
    metadata = reply.response_metadata
    assert metadata["model_name"] == server.bodies[0]["model"]
    assert metadata.get("done_reason") == "stop" or metadata["finish_reason"] == (
        "tool_calls" if scenario.calls else "stop"
    )


@pytest.mark.parametrize("run", BOTH_WAYS)
@each_scenario
async def test_a_follow_up_that_fails_leaves_the_first_reply_or_an_error_to_retry(server, scenario, run):
    server.script(scenario.first, Reply(status=503))
    if scenario.is_refusal:
        with pytest.raises(openai_sdk.InternalServerError):
            await run(bound(server), HISTORY)
        return
    reply = await run(bound(server), HISTORY)
    assert (reply.text, pairs(reply), "follow_up_failed" in kinds(reply)) == ("", scenario.first_calls, True)
    assert reply.response_metadata["finish_reason"] == ("tool_calls" if scenario.first_calls else "length")


async def test_a_follow_up_that_dies_in_mid_stream_ends_as_a_cut_reply(server):
    server.script(RUNAWAY.first, replace(RUNAWAY.second, dies_after=2))
    reply = await astream(bound(server), HISTORY)
    assert (reasoning(reply), reply.text, reply.response_metadata["finish_reason"]) == (THOUGHT, "24 p", "length")


def test_a_caller_that_leaves_between_attempts_stops_them(server):
    server.script(RUNAWAY.first, RUNAWAY.second)
    chunks, thought = bound(server).stream(HISTORY), ""
    while thought != THOUGHT:
        thought += reasoning(next(chunks))
    chunks.close()
    assert len(server.requests) == 1


@pytest.mark.parametrize("options", [{}, {"thinking": 30}], ids=["circles", "budget"])
async def test_endless_reasoning_is_closed(server, options):
    server.script(circles(), RUNAWAY.second)
    reply = await astream(bound(server, **options), HISTORY)
    assert (reply.text, reply.response_metadata["finish_reason"]) == ("24 pots.", "stop")
    assert (len(reasoning(reply)) < 200) == bool(options)
    assert await asyncio.to_thread(server.disconnected.wait, 30)


def test_a_budget_holds_for_a_whole_reply(server):
    server.script(replace(RUNAWAY.first, usage=(900, 30)), RUNAWAY.second)
    assert bound(server, thinking=30).invoke(HISTORY).text == "24 pots."
    assert [body.get("max_completion_tokens") for body in server.bodies] == [30, None]


@pytest.mark.parametrize("mode", ["invoke", "stream"])
@pytest.mark.parametrize("make", [openai, ollama])
def test_an_agent_finishes_on_a_server_that_refuses_tools(server, make, mode):
    def model(body):
        if body.get("tools"):
            return NO_TOOLS
        return Reply("At 14:10." if "14:10" in body["messages"][-1]["content"] else as_text(*CALL))

    server.script(model)
    agent = create_agent(make(server, fresh_name()), [get_tide], middleware=[ReasoningMiddleware()])
    if mode == "invoke":
        answer = agent.invoke({"messages": ["When?"]})["messages"][-1].text
    else:
        chunks = (chunk for chunk, _ in agent.stream({"messages": ["When?"]}, stream_mode="messages"))
        answer = "".join(chunk.text for chunk in chunks if isinstance(chunk, AIMessageChunk))
    assert (answer, len(server.requests)) == ("At 14:10.", 3)
    assert [message["role"] for message in server.bodies[-1]["messages"]] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("make", [openai, ollama])
async def test_structured_output_on_a_server_that_refuses_tools(server, make, run):
    server.script(NO_TOOLS, Reply('{"harbour": "North Quay"}'))
    model = with_reasoning(make(server, fresh_name())).with_structured_output(Tide, method="function_calling")
    parsed = model.invoke("Where?") if run.__name__ == "invoke" else list(model.stream("Where?"))[-1]
    assert parsed == Tide(harbour="North Quay") and "must call" in server.bodies[1]["messages"][0]["content"]


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_an_invented_result_ends_the_turn(server, run):
    server.script(Reply(f"{as_text(*CALL)}\n<tool_response>Noon.</tool_response> It is at noon."))
    reply = await run(bound(server, prompt_tools=True), HISTORY)
    assert (reply.text, pairs(reply), kinds(reply)) == ("", [CALL], ["result_invented"])
    assert reply.response_metadata["finish_reason"] == "tool_calls"


def test_a_model_without_bind_tools_gets_tools():
    def fake(*texts):
        return GenericFakeChatModel(messages=iter(texts))

    agent = create_agent(fake(as_text(*CALL), "At 14:10."), [get_tide], middleware=[ReasoningMiddleware()])
    assert [message.text for message in agent.invoke({"messages": ["When?"]})["messages"][2:]] == [
        "High water at North Quay is at 14:10.",
        "At 14:10.",
    ]
    structured = with_reasoning(fake(as_text("Tide", {"harbour": "North Quay"}))).with_structured_output(Tide)
    assert structured.invoke("Where?") == Tide(harbour="North Quay")
    with pytest.raises(NotImplementedError):
        with_reasoning(fake(), prompt_tools=False).bind_tools([get_tide])


def test_raise_lets_a_fallback_take_over(server):
    server.script(Reply(""), Reply("24 pots."))
    model = with_reasoning(openai(server), on_failure="raise")
    assert model.with_fallbacks([model], exceptions_to_handle=(NoUsableReply,)).invoke("Pots?").text == "24 pots."


def test_a_wrapper_around_the_hook_does_not_multiply_attempts(server, monkeypatch):
    import litellm as sdk

    import litellm_reasoning

    monkeypatch.setattr(sdk, "completion", litellm_reasoning.completion)
    server.script(Reply("<think>Hm.</think>"))
    with_reasoning(litellm(server, f"hosted_vllm/{fresh_name()}")).invoke("Pots?")
    assert len(server.requests) == 3


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_the_pipe_and_the_callback_name_a_dead_turn(server, run):
    server.script(RUNAWAY.first)
    assert kinds(await run(openai(server) | ReasoningExtractor(), "Pots?")) == ["no_answer"]
    assert kinds(await run(openai(server), "Pots?", config={"callbacks": [ReasoningCallbackHandler()]})) == [
        "no_answer"
    ]
    assert len(server.requests) == 2


@pytest.mark.parametrize("surface", [HistoryCleaner, ReasoningExtractor, ReasoningCallbackHandler])
@pytest.mark.parametrize("options", [{"recover": True}, {"on_overflow": "shrink"}, {"prompt_tools": True}], ids=str)
def test_surfaces_that_cannot_send_say_so(surface, options):
    with pytest.raises(ValueError, match=f"cannot apply {next(iter(options))}"):
        surface(**options)


def test_messages_that_we_did_not_make_keep_their_blocks():
    theirs = AIMessage(
        "Hi.", additional_kwargs={"reasoning_content": "Hm."}, response_metadata={"model_provider": "openai"}
    )
    assert theirs.content_blocks == [{"type": "text", "text": "Hi."}]


@pytest.mark.parametrize("make", [openai, ollama])
def test_structured_output_that_breaks_its_schema_is_asked_for_again(server, make):
    server.script(Reply('{"port": 1}'), Reply('```json\n{"harbour": "North Quay"}\n```'))
    assert with_reasoning(make(server)).with_structured_output(Tide).invoke("Where?") == Tide(harbour="North Quay")


async def test_a_follow_ups_blocks_are_not_merged_into_the_first_attempts(server):
    bad_call = Reply(None, THOUGHT, [{"name": "get_tide", "arguments": {}}], "tool_calls")
    server.script(bad_call, Reply(None, "Again.", [{"name": "get_tide", "arguments": CALL[1]}], "tool_calls"))
    reply = await astream(bound(server, anthropic, repair_native_calls=True), "When?")
    assert [block.get("thinking", block["type"]) for block in reply.content] == [THOUGHT, "Again.", "tool_use"]
    assert pairs(reply) == [CALL]


async def test_an_estimated_prompt_counts_each_message_once(server):
    server.script(circles(), RUNAWAY.second)
    reply = await astream(with_reasoning(openai(server)), "word" * 1000)
    assert 1000 < reply.response_metadata["usage_attempts"][0]["prompt_tokens"] < 1100


@pytest.mark.parametrize("make", [openai, ollama, lambda *given: openai(*given, output_version="v1")])
@pytest.mark.parametrize(("end", "finish_reason"), [(None, "stop"), (-60, "length")], ids=["whole", "cut"])
def test_streamed_arguments_add_up_to_the_call_or_to_none_that_runs(server, make, end, finish_reason):
    arguments = {"harbour": "North Quay " * 30}
    server.script(Reply(as_text(CALL[0], arguments)[:end], finish_reason=finish_reason))
    chunks = list(bound(server, make, stream_arguments=True).stream("When?"))
    assert sum(bool(chunk.tool_call_chunks) for chunk in chunks) > 10
    assert [call["args"] for call in sum(chunks[1:], chunks[0]).tool_calls] == ([] if end else [arguments])


@pytest.mark.parametrize("make", [openai, ollama])
def test_an_agent_with_a_response_format_can_call_prompted_tools(server, make):
    call = as_text("get_tide", {"harbour": "North Quay"})  # with a format, ChatOpenAI allows no further arguments
    replies = iter([Reply(call), Reply('{"harbour": "North Quay"}')])
    server.script(lambda body: NO_TOOLS if body.get("tools") else next(replies))
    agent = create_agent(with_reasoning(make(server, fresh_name())), [get_tide], response_format=ProviderStrategy(Tide))
    state = agent.invoke({"messages": ["Where?"]})
    assert (state["messages"][2].type, state["structured_response"]) == ("tool", Tide(harbour="North Quay"))
    assert not any(body.get("response_format") or body.get("format") for body in server.bodies if not body.get("tools"))


def test_a_schema_that_went_into_the_prompt_still_parses_the_answer(server):
    server.script(Reply('{"harbour": "North Quay"}'))
    model = with_reasoning(openai(server), prompt_tools=True)
    chain = model.with_structured_output(Tide, strict=True, include_raw=True, tools=[get_tide])
    assert chain.invoke("Where?")["parsed"] == Tide(harbour="North Quay")
    assert "response_format" not in server.bodies[0]


def test_half_a_structured_answer_from_a_follow_up_that_breaks_off_is_an_error(server):
    server.script(Reply(f"<think>{THOUGHT}"), Reply('{"harbour": "Nor', finish_reason=None))
    chain = with_reasoning(openai(server, fresh_name())).with_structured_output(Tide, method="json_mode")
    with pytest.raises(ConnectionError, match="ended before its reply"):
        list(chain.stream("Where?"))


@pytest.mark.parametrize("run", [stream, astream])
@pytest.mark.parametrize("dead", [Reply(""), Reply("\n\n"), SCENARIOS["invalid-call"].first, RUNAWAY.first])
async def test_fallbacks_take_over_a_stream_that_has_shown_nothing(server, dead, run):
    server.script(lambda body: Reply("At two.") if body["model"] == "spare" else dead)
    model = bound(server, on_failure="raise", reasoning_output="drop").with_fallbacks([openai(server, "spare")])
    assert (await run(model, "When?")).text == "At two."


@pytest.mark.parametrize("make", [openai, ollama])
async def test_the_usage_callback_counts_a_stream_that_we_closed(server, make):
    server.script(Reply(f"{as_text(*CALL)}<tool_response>At two.</tool_response> And so on."))
    with get_usage_metadata_callback() as callback:
        reply = await astream(bound(server, make, prompt_tools=True), "When?")
    assert callback.usage_metadata == {server.bodies[0]["model"]: reply.usage_metadata}


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("make", [counting, ollama])
async def test_the_usage_callback_counts_every_attempt_once(server, make, run):
    server.script(RUNAWAY.first, RUNAWAY.second)
    with get_usage_metadata_callback() as callback:
        await run(bound(server, make), "Pots?")
    (usage,) = callback.usage_metadata.values()
    assert (usage["input_tokens"], usage["output_tokens"], usage["total_tokens"]) == (3900, 520, 4420)


def test_the_details_of_all_attempts_add_up(server):
    def with_details(request, reply):
        body = openai_chat(request, reply).body
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 800, "audio_tokens": 3}
        return Response(body)

    server.routes["/chat/completions"] = with_details
    server.script(RUNAWAY.first, RUNAWAY.second)
    result = with_reasoning(openai(server, fresh_name())).generate([[HumanMessage("Pots?")]])
    assert result.generations[0][0].message.usage_metadata["input_token_details"] == {"cache_read": 1600, "audio": 6}
    assert result.llm_output["token_usage"]["total_tokens"] == 4420
