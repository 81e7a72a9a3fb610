"""Streams that end badly, have several choices, or meet a fault of ours."""

import json

import litellm
import pytest

import litellm_reasoning
from reasoning_middleware.parsing.choice_parser import ChoiceParser
from tests.support.model_server import Reply, Response, sse

from .clients import Turn, folded, turn_of
from .samples import ANSWER, CALL, CALLS, CUT_CALL, QWEN, THINKS, THOUGHT, TIDE, TOOLS
from .sdk import ask, call_to
from .test_endpoints import streamed_or_not

pytestmark = pytest.mark.usefixtures("hook")
each_provider = pytest.mark.parametrize("model", ["hosted_vllm/qwen3-8b", "openai/qwen3-8b"])
NOTE = {"type": "url_citation", "url_citation": {"url": "u", "title": "t", "start_index": 0, "end_index": 1}}


async def chunks_of(server, model, **kwargs):
    stream = await litellm.acompletion(**call_to(server, model, tools=TOOLS, stream=True, **kwargs))
    chunks = [chunk.model_dump() async for chunk in stream]
    return chunks, litellm.stream_chunk_builder(stream.chunks)


def script_chunks(server, *chunks):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    server.routes["/chat/completions"] = lambda *_: Response(sse({**head, **chunk} for chunk in chunks))


def piece(content, index=0, finish_reason=None):
    delta = {"content": content} if content else {}
    return {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}]}


@each_provider
@pytest.mark.parametrize("sync", [False, True], ids=["async", "sync"])
async def test_an_upstream_that_dies_mid_call_gives_its_text_then_its_error(server, model, sync):
    server.script(Reply(deltas=[{"content": "Looking."}, {"content": CUT_CALL}], dies_after=3))
    call, chunks = call_to(server, model, tools=TOOLS, stream=True), []
    with pytest.raises(litellm.exceptions.MidStreamFallbackError):
        if sync:
            chunks.extend(chunk.model_dump() for chunk in litellm_reasoning.completion(**call))
        else:
            async for chunk in await litellm.acompletion(**call):
                chunks.append(chunk.model_dump())
    turn = turn_of(folded(chunks))
    assert (turn.text, turn.calls) == (f"Looking.{CUT_CALL}", [])


@pytest.mark.parametrize(
    ("text", "turn", "reason"),
    [("Ends in <thi", Turn(text="Ends in <thi"), "stop"), (CALLS, Turn(THOUGHT, calls=[TIDE]), "tool_calls")],
)
async def test_no_finish_chunk(server, text, turn, reason):
    server.script(Reply(text, finish_reason=None))
    chunks, logged = await chunks_of(server, QWEN)
    for choice in (folded(chunks), logged.choices[0].model_dump()):
        assert (turn_of(choice), choice["finish_reason"]) == (turn, reason)


@each_provider
async def test_trailing_usage_arrives_once(server, model):
    server.script(Reply(CALLS))
    chunks, _ = await chunks_of(server, model, stream_options={"include_usage": True})
    assert [chunk["usage"]["total_tokens"] for chunk in chunks if chunk.get("usage")] == [12]
    assert turn_of(folded(chunks)) == Turn(THOUGHT, calls=[TIDE])


@each_provider
async def test_text_finish_and_usage_in_one_chunk(server, model):
    usage = {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}
    script_chunks(server, {**piece(f"{THINKS}{CALL}", finish_reason="stop"), "usage": usage})
    chunks, logged = await chunks_of(server, model)
    for choice in (folded(chunks), logged.choices[0].model_dump()):
        assert (turn_of(choice), choice["finish_reason"]) == (Turn(THOUGHT, ANSWER, [TIDE]), "tool_calls")
    assert logged.usage.total_tokens == 12


async def test_the_record_of_a_long_stream_is_short_and_loses_nothing(server):
    pieces = [piece(text) for text in ("<think>", *THOUGHT, "</think>", *ANSWER)]
    pieces[-3]["choices"][0]["delta"]["annotations"] = [NOTE]
    script_chunks(server, *pieces, piece("", finish_reason="stop"))
    stream = await litellm.acompletion(**call_to(server, stream=True))
    assert len([chunk async for chunk in stream]) > len(pieces)
    logged = litellm.stream_chunk_builder(stream.chunks).choices[0]
    assert (turn_of(logged.model_dump()), logged.message.annotations) == (Turn(THOUGHT, ANSWER), [NOTE])
    assert len(stream.chunks) < 8


@each_provider
async def test_two_choices_keep_their_own_state_and_finish_reason(server, model):
    first, second = (piece("<think>a", 0), piece(CUT_CALL, 1, None))
    script_chunks(server, first, second, piece("", 1, "length"), piece("</think>", 0), piece(CALL, 0, "stop"))
    chunks, _ = await chunks_of(server, model, n=2)
    assert [(turn_of(choice), choice["finish_reason"]) for choice in (folded(chunks, 0), folded(chunks, 1))] == [
        (Turn("a", calls=[TIDE]), "tool_calls"),
        (Turn(diagnostics=["call_cut_off"]), "length"),
    ]


async def test_two_whole_choices(server):
    server.script(Reply([THINKS, CALLS]))
    reply = await litellm.acompletion(**call_to(server, tools=TOOLS, n=2))
    turns = [turn_of(choice.model_dump()) for choice in reply.choices]
    assert turns == [Turn(THOUGHT, ANSWER), Turn(THOUGHT, calls=[TIDE])]


@streamed_or_not
async def test_after_a_fault_in_our_parser_the_caller_gets_the_raw_reply(server, monkeypatch, caplog, stream):
    def fail(*_):
        raise RuntimeError("injected")

    monkeypatch.setattr(ChoiceParser, "feed", fail)
    monkeypatch.setattr("reasoning_middleware.report._last_logged", {})
    server.script(Reply(f"Looking.{CALLS}"))
    turn = turn_of(await ask(server, tools=TOOLS, stream=stream))
    assert (turn.text, turn.calls) == (f"Looking.{CALLS}", [])
    assert "RuntimeError" in caplog.text


@streamed_or_not
async def test_after_a_fault_in_the_adapter_the_caller_gets_the_raw_reply(server, monkeypatch, stream):
    def fail(*_):
        raise RuntimeError("injected")

    monkeypatch.setattr("litellm_reasoning._chunks.as_dict", fail)
    monkeypatch.setattr("litellm_reasoning._whole._as_sent", fail)
    server.script(Reply(f"Looking.{CALLS}"))
    assert turn_of(await ask(server, tools=TOOLS, stream=stream)).text == f"Looking.{CALLS}"


@pytest.mark.parametrize("reply", [Reply(CALLS), Reply(CALL, reasoning_content=THOUGHT)], ids=["inline", "field"])
async def test_reasoning_stays_in_the_content_where_the_operator_asks_for_that(server, reply):
    server.script(reply)
    choice = await ask(server, tools=TOOLS, stream=True, merge_reasoning_content_in_choices=True)
    assert turn_of(choice) == Turn(text=f"<think>{THOUGHT}</think>", calls=[TIDE])


@streamed_or_not
async def test_ollamas_generate_api(server, stream):
    def generate(request, _):
        lines = [{"response": text, "done": False} for text in ("<think>", THOUGHT, "</think>", ANSWER)]
        if not request.body["stream"]:
            return Response({"response": THINKS, "done": True})
        return Response(f"{json.dumps(line)}\n".encode() for line in [*lines, {"response": "", "done": True}])

    server.routes["/api/generate"] = generate
    assert turn_of(await ask(server, "ollama/qwen3:8b", stream=stream)) == Turn(THOUGHT, ANSWER)
