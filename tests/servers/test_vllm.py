"""Each way in, whole and streamed, against vLLM's own templates, parsers and errors. The model is a script."""

import json
import re
from itertools import count
from typing import NamedTuple

import httpx
import pytest
from langchain_openai import ChatOpenAI

import litellm_reasoning
from langchain_reasoning import with_reasoning
from tests.support.cases import fold
from tests.support.replies import tool

from .families import CELLS

pytestmark = pytest.mark.parametrize(
    ("vllm", "family"),
    CELLS,
    indirect=["vllm"],
    scope="module",
    ids=[f"{each}-{family.name}" for each, family in CELLS],
)

THOUGHT = "Three trays of eight."
RAMBLING = " ".join(f"Tray {number} has eight pots." for number in range(400))
TIDE = tool("tide", port="string", days="integer")
OBAN, WRONG = ("tide", {"port": "Oban", "days": 2}), ("tide", {"port": "Oban", "days": "a few"})
OPEN_BLOCK = r"<think>\s*\Z"
keys = count()


class Got(NamedTuple):
    reasoning: str
    answer: str
    calls: list
    finish: str
    seen: list
    """What the engine was given."""


def through_litellm(prefix, address, name, key, stream, fields):
    messages = [{"role": "user", "content": "Go."}]
    reply = litellm_reasoning.completion(
        model=f"{prefix}/{name}",
        api_base=address,
        api_key=key,
        messages=messages,
        stream=stream,
        max_retries=0,
        **fields,
    )
    choice = (
        fold([chunk.model_dump(exclude_none=True) for chunk in reply]) if stream else reply.model_dump()["choices"][0]
    )
    message = choice["message"]
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = [(function["name"], json.loads(function["arguments"])) for function in functions]
    return message.get("reasoning_content") or "", message.get("content") or "", calls, choice["finish_reason"]


def through_langchain(address, name, key, stream, fields):
    model = with_reasoning(ChatOpenAI(model=name, base_url=address, api_key=key, max_retries=0)).bind(**fields)
    first, *rest = model.stream("Go.") if stream else [model.invoke("Go.")]
    reply = sum(rest, first)
    calls = [(call["name"], call["args"]) for call in reply.tool_calls]
    return (
        reply.additional_kwargs.get("reasoning_content", ""),
        reply.text,
        calls,
        reply.response_metadata["finish_reason"],
    )


@pytest.fixture(
    params=[(way, stream) for way in ("hosted_vllm", "openai", "ChatOpenAI") for stream in (False, True)], ids=str
)
def ask(request, vllm, family, wheel):
    way, stream = request.param
    template = wheel.read(f"trl/chat_templates/{family.template}.jinja").decode()
    key = f"key-{next(keys)}"  # so that nothing is remembered from another test

    def ask(first, second="", after="no such words", thought=THOUGHT, **fields):
        """The model thinks, and writes `first`. Once the prompt holds `after`, it writes `second`."""
        script = [
            [f"{after}.*{OPEN_BLOCK}", f"Again.\n</think>\n\n{second}"],
            [after, second],
            [OPEN_BLOCK, f"{thought}\n</think>\n\n{first}"],
            ["", f"<think>\n{thought}\n</think>\n\n{first}"],
        ]
        httpx.post(f"{vllm}/script", json=script).raise_for_status()
        given = (f"{vllm}/v1", family.name, key, stream, {**fields, "extra_body": {"chat_template": template}})
        reasoning, answer, *rest = through_langchain(*given) if way == "ChatOpenAI" else through_litellm(way, *given)
        return Got(reasoning.strip(), answer.strip(), *rest, httpx.get(f"{vllm}/seen").json())

    return ask


def test_a_plain_turn_is_one_request(ask):
    got = ask("24 pots.")
    assert (got.reasoning, got.answer, got.finish, len(got.seen)) == (THOUGHT, "24 pots.", "stop", 1)


def test_a_call_arrives_and_the_model_has_seen_its_tool(ask, family):
    got = ask(family.written(OBAN), tools=[TIDE])
    assert (got.answer, got.calls, got.finish) == ("", [OBAN], "tool_calls")
    assert ["days" in seen["prompt"] for seen in got.seen] == [True]


def test_an_invalid_call_is_corrected(ask, family):
    got = ask(family.written(WRONG), family.written(OBAN), after="corrected call", tools=[TIDE])
    assert got.calls == [OBAN] and "a few" in got.seen[-1]["prompt"]


def test_a_demanded_call_that_is_invalid_is_corrected(ask, family):
    got = ask(
        family.written(WRONG),
        family.written(OBAN),
        after="(corrected call|must call a function now, and)",
        tools=[TIDE],
        tool_choice="required",
    )
    assert got.calls == [OBAN]


def test_a_call_that_the_limit_cuts_never_goes_out(ask, family):
    got = ask(family.written(("tide", {"days": 2, "port": RAMBLING[:900]})), tools=[TIDE], max_tokens=120)
    assert (got.calls, got.finish) == ([], "length")


def test_a_format_beside_tools_leaves_the_model_free_to_call(ask, family):
    got = ask(
        family.written(OBAN),
        tools=[{**TIDE, "function": {**TIDE["function"], "strict": True}}],
        response_format={"type": "json_object"},
    )
    assert got.calls == [OBAN] and "json_object" not in (got.seen[-1]["constraint"] or {})


@pytest.mark.parametrize("limit", [200, 1900], ids=["with room", "filling the context"])
def test_reasoning_that_hits_the_limit_gets_an_answer(ask, limit):
    got = ask("", "24 pots.", after="has eight pots", thought=RAMBLING, max_tokens=limit)
    assert (got.answer, got.finish) == ("24 pots.", "stop")
    assert not re.search(r"<think>\s*(</think>\s*)?<think>", got.seen[-1]["prompt"])
    assert sum(seen["written"] for seen in got.seen) <= 1.5 * limit
