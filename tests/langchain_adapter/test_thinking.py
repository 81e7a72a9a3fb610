"""Thinking control and trimming, as they reach the wire from each chat model."""

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage

from langchain_reasoning import with_reasoning
from reasoning_middleware import ThinkingOffUnsupported
from tests.langchain_adapter.support import (
    BOTH_WAYS,
    QWEN,
    anthropic,
    deepseek,
    get_tide,
    kinds,
    litellm,
    ollama,
    openai,
    responses,
)
from tests.support.model_server import Reply

BUDGET = {"type": "enabled", "budget_tokens": 2000}
INTERLEAVED = "interleaved-thinking-2025-05-14"
OFF_IN_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}


@pytest.mark.parametrize(
    ("make", "name", "settings", "thinking", "sent"),
    [
        (openai, QWEN, {"extra_body": {"min_p": 0.1}}, "off", {**OFF_IN_TEMPLATE, "min_p": 0.1}),
        (openai, "gpt-5.2", {"reasoning_effort": "high"}, "off", {"reasoning_effort": "none"}),
        (openai, "o3", {"reasoning_effort": "max"}, None, {"reasoning_effort": "high"}),
        (
            responses,
            "gpt-5.2",
            {"reasoning": {"summary": "auto"}},
            "low",
            {"reasoning": {"summary": "auto", "effort": "low"}},
        ),
        (openai, "claude-sonnet-4-5", {"temperature": 0.2}, 2000, {"reasoning_effort": "low", "temperature": None}),
        (deepseek, "deepseek-v4-pro", {}, "off", {"thinking": {"type": "disabled"}}),
        (ollama, "qwen3:8b", {"reasoning": True}, "off", {"think": False}),
        (ollama, "qwen3:8b", {}, "on", {"think": True}),
        (ollama, "gpt-oss:20b", {}, "low", {"think": "low"}),
        (litellm, f"hosted_vllm/{QWEN}", {}, "off", OFF_IN_TEMPLATE),
        (litellm, "anthropic/claude-opus-5", {}, "off", {"thinking": {"type": "disabled"}}),
        (anthropic, "claude-sonnet-4-5", {"temperature": 0.2}, 2000, {"thinking": BUDGET, "temperature": None}),
        (anthropic, "claude-sonnet-4-5", {"thinking": BUDGET}, "off", {"thinking": None}),
        (anthropic, "claude-opus-5", {"effort": "high"}, "low", {"output_config": {"effort": "low"}}),
        (anthropic, "claude-opus-4-7", {"temperature": 0.2}, None, {"temperature": None}),
    ],
)
def test_one_wish_reaches_the_wire_in_the_model_s_form(server, make, name, settings, thinking, sent):
    with_reasoning(make(server, name, **settings), thinking=thinking).invoke("Hi")
    assert {key: server.bodies[0].get(key) for key in sent} == sent


@pytest.mark.parametrize(
    ("make", "name", "settings"),
    [
        (openai, QWEN, {"temperature": 0.3, "max_tokens": 99, "extra_body": OFF_IN_TEMPLATE}),
        (openai, "gpt-5.2", {"reasoning_effort": "high"}),
        (responses, "gpt-5.2", {"reasoning": {"effort": "low"}}),
        (deepseek, "deepseek-v4-pro", {}),
        (ollama, "qwen3:8b", {"num_predict": 99, "reasoning": False}),
        (litellm, f"hosted_vllm/{QWEN}", {"model_kwargs": {"seed": 3}}),
        (anthropic, "claude-sonnet-4-5", {"thinking": BUDGET}),
        (anthropic, "claude-opus-5", {"effort": "low"}),
        (anthropic, "claude-sonnet-4-5", {"thinking": BUDGET, "max_tokens": 1500, "betas": [INTERLEAVED]}),
        (anthropic, "MiniMax-M2", {"thinking": BUDGET}),
        (anthropic, "glm-4.7", {"thinking": {"type": "disabled"}}),
    ],
)
def test_a_request_that_is_right_goes_as_it_would_without_us(server, make, name, settings):
    model = make(server, name, **settings)
    for each in (model, with_reasoning(model)):
        each.bind_tools([get_tide]).invoke("Hi", stop=["END"])
    assert server.bodies[1] == server.bodies[0]


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_a_correction_of_the_call_s_own_argument_is_reported(server, run):
    reply = await run(with_reasoning(openai(server, "o3")), "Hi", reasoning_effort="max")
    assert (server.bodies[0]["reasoning_effort"], kinds(reply)) == ("high", ["thinking_adjusted"])


def test_off_where_it_is_impossible_names_the_model(server):
    with pytest.raises(ThinkingOffUnsupported, match="o3"):
        with_reasoning(openai(server, "o3"), thinking="off").invoke("Hi")
    assert not server.requests


def test_the_parser_starts_as_the_switch_says(server):
    server.script(Reply("At three."))
    chunks = list(with_reasoning(openai(server, "Qwen/Qwen3.5-4B"), thinking="off").stream("Hi"))
    assert [chunk.text for chunk in chunks if chunk.text] == ["At t", "hree", "."]


def test_an_unknown_chat_model_gets_the_switch_as_an_argument():
    class Recording(FakeListChatModel):
        model: str = QWEN

        def _call(self, messages, stop=None, run_manager=None, **kwargs):
            return repr(kwargs)

    assert with_reasoning(Recording(responses=[]), thinking="off").invoke("Hi").text == repr(
        {"extra_body": OFF_IN_TEMPLATE}
    )
    assert with_reasoning(Recording(responses=[])).invoke("Hi").text == "{}"


@pytest.mark.parametrize("make", [openai, anthropic])
def test_a_token_budget_costs_no_request_of_its_own(server, make):
    history = [HumanMessage("word " * 200), AIMessage("Noted."), HumanMessage("And?")]
    with_reasoning(make(server), max_history_tokens=100).invoke(history)
    assert [body["messages"] for body in server.bodies] == [[{"role": "user", "content": "And?"}]]
