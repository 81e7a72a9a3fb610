"""The wrapper as a chat model: runs, streams, binding, caching."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import BaseChatModel, FakeListChatModel, FakeMessagesListChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from langchain_reasoning import ReasoningCallbackHandler, ReasoningExtractor, with_reasoning
from tests.langchain_adapter.support import (
    BOTH_WAYS,
    CUT_CALL,
    EVERY_WAY,
    PRE_OPENED,
    THOUGHT,
    TIDE_CALL,
    added,
    as_text,
    astream,
    calls,
    get_tide,
    kinds,
    ollama,
    openai,
    reasoning,
)
from tests.support.model_server import Reply


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_there_is_one_run_and_one_usage_count(server, run):
    server.script(Reply(THOUGHT + "At three."))
    runs, usage = RunCollectorCallbackHandler(), UsageMetadataCallbackHandler()
    model = with_reasoning(openai(server, stream_usage=True, callbacks=[runs, usage], tags=["mine"]))

    reply = await run(model, "Hi")

    (traced,) = runs.traced_runs
    assert (traced.name, traced.tags) == ("ChatOpenAI", ["mine"])
    assert [(child.name, child.run_type) for child in traced.child_runs] == [("request", "chain")]
    assert "<think>" not in repr((traced.outputs, traced.events))
    assert [each["total_tokens"] for each in (reply.usage_metadata, *usage.usage_metadata.values())] == [12, 12]
    assert reply.response_metadata["model_provider"] == traced.extra["metadata"]["ls_provider"] == "openai"


async def test_events_hold_each_token_once_and_no_markup(server):
    server.script(Reply(f"{THOUGHT}One moment.{as_text(TIDE_CALL)}"))
    chain = with_reasoning(openai(server)).bind_tools([get_tide]) | StrOutputParser()

    events = [event async for event in chain.astream_events("Hi")]

    reply = added(event["data"]["chunk"] for event in events if event["event"] == "on_chat_model_stream")
    assert (reply.text, reasoning(reply), calls(reply)) == ("One moment.", "Look it up.", [TIDE_CALL])
    assert "<think" not in repr(events)


def test_protocol_events_have_a_block_for_each_part(server):
    other = {"name": "get_tide", "arguments": {"harbour": "Marlow"}}
    server.script(Reply(f"{THOUGHT}One moment.{as_text(TIDE_CALL)}{as_text(other)}"))
    reply = with_reasoning(openai(server)).bind_tools([get_tide]).stream_events("Hi", version="v3").output
    assert [block["type"] for block in reply.content] == ["reasoning", "text", "tool_call", "tool_call"]
    assert calls(reply) == [TIDE_CALL, other]


def test_the_user_s_model_and_messages_are_unchanged(server):
    server.script(Reply(THOUGHT + "Yes."))
    inner = openai(server, extra_body={"chat_template_kwargs": {"mine": 1}})
    history = [HumanMessage("One?"), AIMessage("<think>Old.</think>Two."), HumanMessage("And?")]
    before = repr((inner, history))

    assert with_reasoning(inner, thinking="off").invoke(history).text == "Yes."

    assert repr((inner, history)) == before
    assert inner.invoke("Hi").text == THOUGHT + "Yes."


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_a_cut_off_server_call_becomes_a_diagnostic(server, run):
    server.script(Reply(tool_calls=[TIDE_CALL, CUT_CALL], finish_reason="length"))
    reply = await run(with_reasoning(openai(server)).bind_tools([get_tide]), "Hi")
    assert (calls(reply), kinds(reply)) == ([TIDE_CALL], ["call_cut_off"])
    assert reply.invalid_tool_calls == []
    assert CUT_CALL["arguments"] in reply.response_metadata["reasoning_diagnostics"][0]["excerpt"]
    assert reply.response_metadata["finish_reason"] == "length"


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize(("name", "kept"), [("gpt-4o", [TIDE_CALL]), ("Qwen/Qwen3-8B", [])])
async def test_a_whole_call_at_the_limit_survives_only_where_no_server_closes_a_cut_one(server, run, name, kept):
    server.script(Reply(tool_calls=[TIDE_CALL], finish_reason="length"))
    assert calls(await run(with_reasoning(openai(server, name)).bind_tools([get_tide]), "Hi")) == kept


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_a_call_cut_off_before_its_arguments_does_not_run(server, run):
    server.script(Reply(tool_calls=[{"name": "get_tide", "arguments": ""}], finish_reason="length"))
    reply = await run(with_reasoning(openai(server)).bind_tools([get_tide]), "Hi")
    assert (calls(reply), kinds(reply)) == ([], ["call_cut_off"])


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("version", ["v0", "v1"])
async def test_unreadable_arguments_stay_invalid(server, run, version):
    server.script(Reply(tool_calls=[CUT_CALL], finish_reason="tool_calls"))
    reply = await run(with_reasoning(openai(server, output_version=version)).bind_tools([get_tide]), "Hi")
    assert not reply.tool_calls
    assert reply.invalid_tool_calls[0]["args"] == CUT_CALL["arguments"] + ('"]' if run.__name__ == "stream" else "")


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_server_calls_are_repaired_on_request(server, run):
    server.script(Reply(tool_calls=[{"name": "get_tide", "arguments": "{'harbour': 'North Quay',}"}]))
    reply = await run(with_reasoning(openai(server), repair_native_calls=True).bind_tools([get_tide]), "Hi")
    assert (calls(reply), kinds(reply)) == ([TIDE_CALL], ["call_repaired"])


async def test_a_dying_stream_gives_up_its_text_but_not_half_a_call(server):
    call = {"index": 0, "id": "c", "function": CUT_CALL}
    model, chunks = with_reasoning(openai(server)).bind_tools([get_tide]), []
    for deltas in ([{"content": "So\n<thi"}], [{"tool_calls": [call]}]):
        server.script(Reply(deltas=deltas, dies_after=2))
        with pytest.raises(Exception, match=r"(?i)connection|closed"):
            async for chunk in model.astream("Hi"):
                chunks.append(chunk)
    reply = added(chunks)
    assert (reply.text, calls(reply), kinds(reply)) == ("So\n<thi", [], ["call_cut_off"])


@pytest.mark.skipif("require_finish_signal" not in BaseChatModel.model_fields, reason="older LangChain")
def test_a_stream_without_a_finish_is_refused_only_if_the_model_says_so(server):
    server.script(Reply("So\n<thi", finish_reason=None))
    assert added(with_reasoning(openai(server)).stream("Hi")).text == "So\n<thi"
    with pytest.raises(Exception, match="without a finish signal"):
        list(with_reasoning(openai(server, require_finish_signal=True)).stream("Hi"))


def test_closing_a_stream_closes_the_upstream(server):
    server.script(Reply(deltas=itertools.repeat({"content": "more "})))
    chunks = with_reasoning(openai(server)).stream("Hi")
    next(chunks)
    chunks.close()
    assert server.disconnected.wait(10)


async def test_closing_an_async_stream_closes_the_upstream(server):
    server.script(Reply(deltas=itertools.repeat({"content": "more "})))
    chunks = with_reasoning(openai(server)).astream("Hi")
    await anext(chunks)
    await chunks.aclose()
    assert await asyncio.to_thread(server.disconnected.wait, 10)


@pytest.mark.parametrize("surface", ["wrapper", "handler"])
async def test_concurrent_runs_do_not_mix(server, surface):
    def echo(body):
        number = body["messages"][0]["content"]
        call = {"name": "get_tide", "arguments": {"harbour": number}}
        return Reply(f"<think>r{number}</think>a{number}{as_text(call)}", chunk_size=16)

    server.script(echo)
    plain = openai(server, callbacks=[ReasoningCallbackHandler()] if surface == "handler" else [])
    model = (with_reasoning(plain) if surface == "wrapper" else plain).bind_tools([get_tide])

    replies = await asyncio.gather(*(astream(model, str(number)) for number in range(100)))
    with ThreadPoolExecutor(20) as pool:
        replies += pool.map(lambda number: added(model.stream(str(number))), range(100, 120))

    got = [(reasoning(reply), reply.text, reply.tool_calls[0]["args"]["harbour"]) for reply in replies]
    assert got == [(f"r{number}", f"a{number}", str(number)) for number in range(120)]


@pytest.mark.parametrize("make", [openai, ollama])
def test_cache_keys_differ_by_model_and_options(server, make):
    server.script(Reply(THOUGHT + "Yes."))
    cache = InMemoryCache()

    def models():
        one = make(server, "one", cache=cache)
        yield from (one, with_reasoning(one), with_reasoning(one, reasoning_output="drop"))
        yield with_reasoning(make(server, "two", cache=cache))
        yield with_reasoning(make(server, "two", cache=cache, temperature=0.5))

    for _ in range(2):
        assert [model.invoke("Hi").text for model in models()] == [THOUGHT + "Yes.", *["Yes."] * 4]
        assert len(server.requests) == 5


def test_the_model_s_own_settings_still_count(server):
    class Counting(BaseRateLimiter):
        count = 0

        def acquire(self, *, blocking=True):
            self.count += 1

        aacquire = acquire

    limiter = Counting()
    inner = openai(server, "gpt-4o", rate_limiter=limiter, disable_streaming=True)
    model = with_reasoning(inner)

    assert [chunk.text for chunk in model.stream("Hi")] == ["Hello."]
    with_reasoning(openai(server, streaming=True)).invoke("Hi")

    assert [bool(body.get("stream")) for body in server.bodies] == [False, True]
    assert isinstance(model, BaseChatModel)
    assert (limiter.count, model.profile, model.model_name) == (1, inner.profile, "gpt-4o")


def test_bindings_retries_and_fallbacks_are_kept(server):
    server.script(Reply(status=500), Reply(THOUGHT + as_text(TIDE_CALL)))
    first, second = (openai(server, name).bind_tools([get_tide], seed=7) for name in ("first", "second"))

    reply = with_reasoning(first.with_fallbacks([second.with_retry()])).invoke("Hi")

    assert calls(reply) == [TIDE_CALL]
    assert [(body["model"], body["seed"]) for body in server.bodies] == [("first", 7), ("second", 7)]


def test_tools_can_be_bound_through_fallbacks(server):
    server.script(Reply(status=500), Reply(as_text(TIDE_CALL)))
    model = with_reasoning(openai(server).with_fallbacks([openai(server)]))
    assert calls(model.bind_tools([get_tide]).invoke("Hi")) == [TIDE_CALL]


def test_every_choice_is_normalized(server):
    server.script(Reply([THOUGHT + "One.", THOUGHT + "Two."]))
    result = with_reasoning(openai(server, n=2)).generate([[HumanMessage("Hi")]])
    assert [generation.text for generation in result.generations[0]] == ["One.", "Two."]
    assert result.llm_output["token_usage"]["total_tokens"] == 12


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_stacked_surfaces_change_nothing_twice(server, run):
    server.script(Reply("Look.</think>Write <tool_call>{broken</tool_call>"))
    told, thoughts = [], []
    options = {"base_model": PRE_OPENED, "on_diagnostic": told.append}
    once = await run(with_reasoning(openai(server), **options).bind_tools([get_tide]), "Hi")
    told_once, told[:] = told[:], []
    inner = openai(server, callbacks=[ReasoningCallbackHandler(on_reasoning=thoughts.append, **options)])
    model = with_reasoning(with_reasoning(inner, **options)).bind_tools([get_tide])

    stacked = await run(model | ReasoningExtractor(**options), "Hi")

    assert (stacked.text, reasoning(stacked), kinds(stacked)) == (once.text, "Look.", kinds(once))
    assert told == told_once != []
    assert "".join(thoughts) == "Look."


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_disabled_leaves_request_and_reply_alone(server, run):
    server.script(Reply(THOUGHT, tool_calls=[TIDE_CALL]))
    history = [HumanMessage("One?"), AIMessage("Two.", additional_kwargs={"reasoning_content": "x"}), HumanMessage("?")]
    plain, wrapped = (
        await run(openai(server), history),
        await run(with_reasoning(openai(server), enabled=False), history),
    )
    assert server.bodies[0] == server.bodies[1]
    assert wrapped.model_dump(exclude={"id"}) == plain.model_dump(exclude={"id"})


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_any_chat_model_can_be_wrapped_and_keeps_its_state(run):
    model = with_reasoning(FakeListChatModel(responses=[THOUGHT + "One.", THOUGHT + "Two."]))
    assert [(await run(model, "Hi")).text for _ in range(2)] == ["One.", "Two."]


def test_chunks_that_a_model_keeps_are_not_changed():
    kept = [ChatGenerationChunk(message=AIMessageChunk(text)) for text in ("<think>", "Hm.", "</think>", "Hi.")]

    class Replaying(FakeListChatModel):
        def _stream(self, messages, **kwargs):
            return iter(kept)

    assert added(with_reasoning(Replaying(responses=[])).stream("Hi")).text == "Hi."
    assert "".join(chunk.message.text for chunk in kept) == "<think>Hm.</think>Hi."


def test_tools_that_a_model_keeps_to_itself_are_known():
    class KeepsTools(FakeMessagesListChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    model = with_reasoning(KeepsTools(responses=[AIMessage(as_text(TIDE_CALL))])).bind_tools([get_tide])
    assert calls(model.invoke("Hi")) == calls(next(model.stream("Hi"))) == [TIDE_CALL]


def test_bad_input_is_named(server):
    with pytest.raises(TypeError, match="takes a chat model"):
        with_reasoning("openai:gpt-4o")
    with pytest.raises(ValueError, match="Did you mean 'thinking'"):
        with_reasoning(openai(server), thinkng="off")
