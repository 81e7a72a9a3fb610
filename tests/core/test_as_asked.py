"""The client's own request, which goes when a host has refused what our defaults made of it."""

import copy
from pathlib import Path

import pytest

from reasoning_middleware.options import DEFAULTS
from reasoning_middleware.profiles.target import target_of
from reasoning_middleware.request.pipeline import prepare_as_asked, prepare_request
from tests.core.test_history import CALLS, RESULT, SIGNED, TARGETS, USER, called, said
from tests.support.cases import load
from tests.support.replies import TOOLS, request_to


def prepared(request, step=prepare_as_asked, **options):
    before = copy.deepcopy(request)
    sent = step(request, target_of(request["model"]), DEFAULTS.updated(options), lambda kind, text: None, None)
    assert request == before
    return sent


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        (
            "groq/qwen3-32b",
            {"messages": [USER, said("<think>a</think>b"), USER, called(reasoning_content="c"), RESULT]},
        ),
        ("hosted_vllm/gpt-oss-20b", {"reasoning_effort": "max", "tools": TOOLS}),
        ("hosted_vllm/gemma-3-27b-it", {"messages": [USER, USER]}),
        ("anthropic/claude-opus-4-8", {"temperature": 0, "thinking": {"type": "enabled", "budget_tokens": 2000}}),
        ("anthropic/claude-haiku-4-5", {"messages": [USER, said("a", thinking_blocks=[SIGNED]), USER]}),
    ],
)
def test_no_default_applies(model, fields):
    request = {**request_to(model), **fields}
    assert prepared(request) == request


def test_the_operators_options_apply():
    history = [USER, said("a"), USER, called(reasoning_content="c"), RESULT]
    request = {"model": "openai/qwen3", "messages": history, "tools": TOOLS, "tool_choice": "required"}
    options = {"history": "strip", "max_history_messages": 3, "thinking": "off", "enforce_tool_calls": True}
    sent = prepared(request, **options)
    assert sent["messages"] == [USER, called(), RESULT]
    assert sent["extra_body"].keys() == {"chat_template_kwargs", "grammar"}


def test_sampling_goes_only_where_the_option_made_it_unacceptable():
    assert "temperature" not in prepared(request_to("anthropic/claude-haiku-4-5", temperature=0), thinking="on")
    assert "temperature" in prepared(request_to("anthropic/claude-opus-4-8", temperature=0), thinking="on")


def test_another_vendors_signed_data_stays_out():
    claudes = [USER, called([SIGNED], reasoning_content="Hm.", thinking_blocks=[SIGNED]), RESULT]
    sent = prepared({"model": "groq/qwen3-32b", "messages": claudes})
    assert sent["messages"] == [USER, called(reasoning_content="Hm."), RESULT]
    call = {**CALLS[0], "id": "c1__thought__c2ln"}
    geminis = [USER, said(tool_calls=[call], thinking_blocks=[SIGNED]), {**RESULT, "tool_call_id": call["id"]}]
    assert prepared({"model": "anthropic/claude-opus-5", "messages": geminis})["messages"] == [USER, called(), RESULT]
    assert prepared({"model": "gemini/gemini-3-pro", "messages": geminis})["messages"] == geminis


@pytest.mark.parametrize("model", [*TARGETS, "openrouter/anthropic/claude-haiku-4.5", "openai/gpt-5.6"])
def test_it_is_the_usual_request_where_the_defaults_change_nothing(model):
    for case in load(Path(__file__).parents[1] / "cases" / "history.jsonl"):
        settled = prepared({"model": model, "messages": case["messages"], "tools": TOOLS}, prepare_request)
        assert prepared(settled) == prepared(settled, prepare_request)
