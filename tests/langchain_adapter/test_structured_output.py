import json

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from openai import LengthFinishReasonError
from pydantic import BaseModel, ValidationError

from langchain_reasoning import with_reasoning
from tests.langchain_adapter.support import (
    EVERY_WAY,
    QWEN,
    added,
    anthropic,
    as_text,
    deepseek,
    get_tide,
    litellm,
    ollama,
    openai,
    reasoning,
    responses,
)
from tests.support.follow_ups import fresh_name
from tests.support.model_server import Reply

DRAFT = '<think>Perhaps {"harbour": "Draft", "hour": 1}</think>\n'


class Tide(BaseModel):
    """When high water is."""

    harbour: str
    hour: int


ANSWER = Tide(harbour="Marlow", hour=14)


def as_asked(body):
    arguments = ANSWER.model_dump()
    return Reply(
        DRAFT + (as_text({"name": "Tide", "arguments": arguments}) if body.get("tools") else json.dumps(arguments))
    )


@pytest.mark.filterwarnings("ignore:Unrecognized structured output method")
@pytest.mark.parametrize("method", ["json_schema", "json_mode", "function_calling"])
@pytest.mark.parametrize("make", [openai, deepseek, ollama, litellm, anthropic])
async def test_every_method_gets_the_answer(server, make, method):
    server.script(as_asked)
    model = with_reasoning(make(server, QWEN) if make is anthropic else make(server))
    typed = model.with_structured_output(Tide, method=method)
    with_raw = model.with_structured_output(Tide, method=method, include_raw=True)

    assert typed.invoke("Hi") == await typed.ainvoke("Hi") == ANSWER
    assert list(typed.stream("Hi"))[-1] == [part async for part in typed.astream("Hi")][-1] == ANSWER
    result = with_raw.invoke("Hi")
    assert (result["parsed"], result["parsing_error"]) == (ANSWER, None)
    assert "Draft" in reasoning(result["raw"])
    parts = list(with_raw.stream("Hi"))
    assert [part["parsed"] for part in parts if "parsed" in part][-1] == ANSWER
    assert reasoning(added(part["raw"] for part in parts if "raw" in part)) == reasoning(result["raw"])


def test_a_plain_schema_streams_in_parts(server):
    server.script(as_asked)
    parts = list(with_reasoning(openai(server)).with_structured_output(Tide.model_json_schema()).stream("Hi"))
    assert parts[-1] == ANSWER.model_dump()
    assert len(parts) > 2
    assert "Draft" not in repr(parts)


def test_the_schema_on_the_wire_is_the_model_s_own(server):
    server.script(Reply(ANSWER.model_dump_json()))
    plain, wrapped = (
        each.invoke("Hi", response_format=Tide) for each in (openai(server), with_reasoning(openai(server)))
    )
    assert server.bodies[0] == server.bodies[1]
    assert wrapped.additional_kwargs == plain.additional_kwargs


@pytest.mark.parametrize("make", [openai, deepseek])
def test_the_server_s_reasoning_streams_once(server, make):
    server.script(Reply(ANSWER.model_dump_json(), "Look it up."))
    chunks = with_reasoning(make(server)).stream("Hi", response_format={"type": "json_object"})
    assert reasoning(added(chunks)) == "Look it up."


def test_an_answer_that_does_not_fit_is_a_parsing_error(server):
    server.script(Reply(DRAFT + '{"harbour": "Marlow"}'))
    result = with_reasoning(openai(server)).with_structured_output(Tide, include_raw=True).invoke("Hi")
    assert result["parsed"] is None
    assert isinstance(result["parsing_error"], ValidationError)


def test_a_cut_off_answer_is_not_completed(server):
    server.script(Reply(DRAFT + '{"harbour": "Mar', finish_reason="length"))
    with pytest.raises(LengthFinishReasonError):
        with_reasoning(openai(server)).with_structured_output(Tide.model_json_schema()).invoke("Hi")


FENCED = f"```json\n{ANSWER.model_dump_json()}\n```"
ONLY_THOUGHT = Reply("<think>The tide at Marlow.", finish_reason="length")


@pytest.mark.filterwarnings("ignore:Unrecognized structured output method")
@pytest.mark.parametrize("method", ["json_schema", "json_mode", "function_calling"])
@pytest.mark.parametrize("make", [openai, deepseek, ollama, litellm, anthropic, responses])
def test_every_method_reads_fenced_json_in_one_request(server, make, method):
    server.script(Reply(DRAFT + FENCED))
    model = with_reasoning(make(server, QWEN) if make in (anthropic, responses) else make(server))
    typed = model.with_structured_output(Tide, method=method)
    assert (typed.invoke("Hi"), list(typed.stream("Hi"))[-1], len(server.requests)) == (ANSWER, ANSWER, 2)


@pytest.mark.parametrize("strategy", [ProviderStrategy, ToolStrategy])
def test_an_agent_reads_fenced_json(server, strategy):
    server.script(Reply(DRAFT + FENCED))
    agent = create_agent(with_reasoning(openai(server)), response_format=strategy(Tide))
    assert agent.invoke({"messages": ["Hi"]})["structured_response"] == ANSWER


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_the_responses_api_gets_the_schema_that_it_would_without_us(server, run):
    server.script(Reply(ANSWER.model_dump_json()))
    plain = await run(responses(server), "Hi", response_format=Tide)
    wrapped = await run(with_reasoning(responses(server)), "Hi", response_format=Tide)
    assert server.bodies[0] == server.bodies[1]
    assert wrapped.additional_kwargs["parsed"] == plain.additional_kwargs["parsed"] == ANSWER


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("tools", [[], [get_tide]], ids=["alone", "strict tools"])
async def test_reasoning_that_fills_the_limit_gets_its_forced_answer(server, run, tools):
    server.script(ONLY_THOUGHT, Reply(ANSWER.model_dump_json()))
    model = with_reasoning(openai(server, fresh_name()))
    reply = await run(model.bind_tools(tools, strict=True) if tools else model, "Hi", response_format=Tide)
    assert (reply.additional_kwargs["parsed"], reasoning(reply)) == (ANSWER, "The tide at Marlow.")
    assert (reply.response_metadata["finish_reason"], len(server.requests)) == ("stop", 2)


@pytest.mark.parametrize("method", ["json_schema", "json_mode"])
def test_with_structured_output_gets_the_forced_answer(server, method):
    server.script(ONLY_THOUGHT, Reply(FENCED))
    assert (
        with_reasoning(openai(server, fresh_name())).with_structured_output(Tide, method=method).invoke("Hi") == ANSWER
    )


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize(
    "second", [Reply('{"harbour": "Mar', finish_reason="length"), Reply(status=503)], ids=["cut", "503"]
)
async def test_the_client_s_error_stands_if_no_follow_up_finishes(server, run, second):
    server.script(ONLY_THOUGHT, second)
    with pytest.raises(LengthFinishReasonError):
        await run(with_reasoning(openai(server, fresh_name())), "Hi", response_format={"type": "json_object"})
    assert len(server.requests) > 1
