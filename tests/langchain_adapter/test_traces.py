"""What a trace and a reply's metadata tell about a call."""

import asyncio
from unittest.mock import MagicMock

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tracers import LangChainTracer
from langchain_core.tracers.context import collect_runs
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from langchain_reasoning import ReasoningCallbackHandler, ReasoningExtractor, with_reasoning
from tests.support.follow_ups import RUNAWAY, circles, fresh_name
from tests.support.model_server import Reply, Response

from .formats import anthropic_messages
from .support import BOTH_WAYS, EVERY_WAY, THOUGHT, added, anthropic, astream, kinds, openai

HISTORY = [HumanMessage("One?"), AIMessage("<think>Old.</think>Two."), HumanMessage("And?")]
ANTHROPICS = {"cache_miss_reason": {"type": "previous_message_not_found"}}


def raw_text(run):
    return run.outputs["messages"][0].text


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_a_trace_has_each_request_as_sent_and_its_raw_reply(server, run):
    server.script(RUNAWAY.first, RUNAWAY.second)
    runs = RunCollectorCallbackHandler()
    chain = with_reasoning(openai(server, fresh_name())) | RunnablePassthrough()

    await run(chain, HISTORY, config={"callbacks": [runs]})

    (model_run,) = [each for each in runs.traced_runs[0].child_runs if each.name == "ChatOpenAI"]
    first, second = model_run.child_runs
    assert [(each.name, each.run_type) for each in (first, second)] == [("request", "chain"), ("follow-up 1", "chain")]
    for child, body in zip(model_run.child_runs, server.bodies, strict=True):
        assert [message.text for message in child.inputs["messages"]] == [each["content"] for each in body["messages"]]
    assert (raw_text(first), raw_text(second)) == (RUNAWAY.first.content, RUNAWAY.second.content)
    assert "reasoning" in second.inputs["reason"] and "reason" not in first.inputs


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_a_refused_request_shows_its_error_and_no_header(server, run):
    server.script(Reply(status=400), Reply("Yes."))
    runs = RunCollectorCallbackHandler()
    model = with_reasoning(openai(server, fresh_name(), callbacks=[runs]))
    await run(model, HISTORY, extra_headers={"X-Key": "hunter2"})
    refused, accepted = runs.traced_runs[0].child_runs
    assert ("Scripted failure" in refused.error, raw_text(accepted)) == (True, "Yes.")
    assert "hunter2" not in repr(refused.inputs)


async def test_a_stream_that_we_closed_shows_what_had_come(server):
    server.script(circles(), RUNAWAY.second)
    runs = RunCollectorCallbackHandler()
    await astream(with_reasoning(openai(server, fresh_name())), "Pots?", config={"callbacks": [runs]})
    closed = runs.traced_runs[0].child_runs[0]
    assert raw_text(closed).startswith("<think>Wait") and closed.error is None
    assert await asyncio.to_thread(server.disconnected.wait, 30)


def test_a_tracer_from_the_context_hears_too(server):
    with collect_runs() as runs:
        list(with_reasoning(openai(server)).stream("Hi"))
    assert [child.name for child in runs.traced_runs[0].child_runs] == ["request"]


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_langsmith_gets_the_request_under_the_model_s_run(server, run):
    client = MagicMock(tracing_queue=None)
    await run(with_reasoning(openai(server)), "Hi", config={"callbacks": [LangChainTracer(client=client)]})
    parent, child = (call.kwargs for call in client.create_run.call_args_list)
    assert (child["name"], child["parent_run_id"], child["trace_id"]) == ("request", parent["id"], parent["id"])
    assert client.update_run.call_count == 2


async def test_other_handlers_and_event_streams_hear_nothing_of_it(server):
    class Listener(BaseCallbackHandler):
        def on_chain_start(self, *_, name, **__):
            names.append(name)

    server.script(Reply(THOUGHT + "Yes."))
    names, config = [], {"callbacks": [Listener(), RunCollectorCallbackHandler()]}
    chain = with_reasoning(openai(server)) | StrOutputParser()
    heard = [event async for event in chain.astream_events("Hi", config)]
    assert "<think" not in repr(heard) and names == ["RunnableSequence", "StrOutputParser"]


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_diagnostics_are_under_one_key(server, run):
    server.script(Reply(""))
    for make in (openai, anthropic):
        reply = await run(with_reasoning(make(server), recover=False), "Hi")
        assert kinds(reply) == ["no_answer"]
        assert not reply.response_metadata.get("diagnostics")


every_surface = pytest.mark.parametrize(
    "surface",
    [
        lambda model: with_reasoning(model, recover=True),
        lambda model: model | ReasoningExtractor(),
        lambda model: model.with_config(callbacks=[ReasoningCallbackHandler()]),
    ],
    ids=["wrapper", "pipe", "callback"],
)


@every_surface
def test_anthropic_s_own_diagnostics_stay(server, surface):
    server.routes["/messages"] = lambda *asked: Response({**anthropic_messages(*asked).body, "diagnostics": ANTHROPICS})
    server.script(Reply("<think>Hm.</think>"))
    metadata = surface(anthropic(server, fresh_name())).invoke("Hi").response_metadata
    assert metadata["diagnostics"] == anthropic(server).invoke("Hi").response_metadata["diagnostics"]
    assert metadata["diagnostics"]["cache_miss_reason"]["type"] == "previous_message_not_found"
    assert metadata["reasoning_diagnostics"][-1]["kind"] == "no_answer"


@every_surface
def test_so_do_those_that_a_provider_streams(surface):
    class Diagnosing(FakeListChatModel):
        def _stream(self, messages, **kwargs):
            for text, metadata in (
                ("", {"diagnostics": ANTHROPICS}),
                ("<think>Hm.", {}),
                ("", {"finish_reason": "stop"}),
            ):
                yield ChatGenerationChunk(message=AIMessageChunk(text, response_metadata=metadata))

    metadata = added(surface(Diagnosing(responses=[])).stream("Hi")).response_metadata
    assert (metadata["diagnostics"], metadata["reasoning_diagnostics"][-1]["kind"]) == (ANTHROPICS, "no_answer")
