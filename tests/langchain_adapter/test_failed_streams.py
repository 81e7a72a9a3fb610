"""When a stream fails, each surface gives out what it held, and then the error."""

import asyncio

import pytest
from langchain_core.callbacks import BaseCallbackHandler

from langchain_reasoning import ReasoningCallbackHandler, ReasoningExtractor, with_reasoning
from tests.langchain_adapter.support import CUT_CALL, THOUGHT, added, get_tide, kinds, ollama, openai, reasoning
from tests.support.model_server import Reply, Response, ollama_chat, openai_chat

SURFACES = {
    "wrapper": with_reasoning,
    "pipe": lambda model: model | ReasoningExtractor([get_tide]),
    "callback": lambda model: model.with_config(callbacks=[ReasoningCallbackHandler()]),
}
HALF_CALL = '<tool_call>\n{"name": "get_tide", "arguments": {"harbour": "Nor'
FAILURE = "The worker died"


@pytest.fixture(autouse=True)
def _streams_end_in_an_error(server):
    def chat(request, reply):
        events = [event for event in openai_chat(request, reply).body if b'"finish_reason": null' in event]
        return Response([*events, b'data: {"error": {"message": "%s"}}\n\n' % FAILURE.encode()])

    def native(request, reply):
        *lines, _ = ollama_chat(request, reply).body
        return Response([*lines, b'{"error": "%s"}\n' % FAILURE.encode()], content_type="application/x-ndjson")

    server.routes.update({"/chat/completions": chat, "/api/chat": native})


async def streamed(runnable, chunks):
    await asyncio.to_thread(lambda: chunks.extend(runnable.stream("Hi")))


async def astreamed(runnable, chunks):
    async for chunk in runnable.astream("Hi"):
        chunks.append(chunk)


async def until_it_fails(run, runnable):
    chunks = []
    with pytest.raises(Exception, match=FAILURE) as caught:
        await run(runnable, chunks)
    return added(chunks), caught.value


@pytest.mark.parametrize("run", [streamed, astreamed])
@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize(("make", "settings"), [(openai, {}), (openai, {"output_version": "v1"}), (ollama, {})])
@pytest.mark.parametrize(
    ("written", "thought", "text"),
    [
        ("<thi", "", "<thi"),
        ("<think>Look.</thi", "Look.</thi", ""),
        (f"{THOUGHT}So <tool_c", "Look it up.", "So <tool_c"),
        (f"{THOUGHT}So {HALF_CALL}", "Look it up.", f"So {HALF_CALL}"),
    ],
    ids=["half an opener", "half a closer", "half a marker", "half a call"],
)
async def test_held_text_is_given_out(server, run, surface, make, settings, written, thought, text):
    server.script(Reply(written))
    reply, error = await until_it_fails(run, SURFACES[surface](make(server, **settings).bind_tools([get_tide])))
    for each in (reply, error.partial_reply) if surface == "callback" else (reply,):
        assert (reasoning(each), each.text, each.tool_calls) == (thought, text, [])


@pytest.mark.parametrize("run", [streamed, astreamed])
@pytest.mark.parametrize("surface", SURFACES)
async def test_half_of_a_server_s_call_cannot_run(server, run, surface):
    server.script(Reply("So", tool_calls=[CUT_CALL]))
    reply, _ = await until_it_fails(run, SURFACES[surface](openai(server).bind_tools([get_tide])))
    assert (reply.text, reply.tool_calls, kinds(reply)) == ("So", [], ["call_cut_off"])


@pytest.mark.parametrize("run", [streamed, astreamed])
async def test_the_callback_s_listeners_get_held_text_too(server, run):
    class Tracer(BaseCallbackHandler):
        def on_llm_error(self, error, *, response, **kwargs):
            traced.append(reasoning(response.generations[0][0].message))

    server.script(Reply("<think>Look.</thi"))
    thoughts, traced = [], []
    handlers = [ReasoningCallbackHandler(on_reasoning=thoughts.append), Tracer()]
    await until_it_fails(run, openai(server, callbacks=handlers))
    assert ["".join(thoughts)] == traced == ["Look.</thi"]
