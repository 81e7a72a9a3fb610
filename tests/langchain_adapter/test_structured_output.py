import json

import pytest
from openai import LengthFinishReasonError
from pydantic import BaseModel, ValidationError

from langchain_reasoning import with_reasoning
from tests.langchain_adapter.support import (
    QWEN,
    added,
    anthropic,
    as_text,
    deepseek,
    litellm,
    ollama,
    openai,
    reasoning,
)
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
