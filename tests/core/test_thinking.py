"""What models accept, and the edges of thinking control. test_wire.py checks what LiteLLM then sends."""

import pytest

from reasoning_middleware import Normalizer, ThinkingOffUnsupported, capabilities
from tests.support.replies import kinds_of, request_to, streamed, whole

BUDGET = {"type": "enabled", "budget_tokens": 2000}


@pytest.mark.parametrize(
    ("model", "facts"),
    [
        ("claude-3-7-sonnet-20250219", {"mechanism": "budget", "predates_adaptive": True, "structured_output": False}),
        ("claude-opus-4-20250514", {"mechanism": "budget", "exclusive_sampling": False}),
        ("vertex_ai/claude-opus-4-1@20250805", {"exclusive_sampling": True, "predates_adaptive": True}),
        (
            "Claude-4.5-Opus",
            {"effort_with_budget": True, "efforts": ("low", "medium", "high"), "structured_output": True},
        ),
        ("bedrock/eu.anthropic.claude-sonnet-4-6-v1:0", {"mechanism": "both", "on_by_default": False, "off": {}}),
        ("claude-opus-4-8", {"mechanism": "adaptive", "rejects_sampling": True, "on_by_default": False}),
        ("claude-opus-5-20260601", {"on_by_default": True, "off": {"thinking": {"type": "disabled"}}}),
        ("openrouter/anthropic/claude-opus-5.5", {"always_on": True, "can_disable": False, "off": None}),
        ("claude-sonnet-5-5", {"off": {"thinking": {"type": "between_tools"}}}),
        ("claude-fable-5-1", {"always_on": True, "mechanism": "adaptive"}),
        ("claude-mythos-preview", {"mechanism": "both", "rejects_sampling": True}),
        ("claude-3-5-haiku-latest", {"known": True, "reasoning": False, "predates_adaptive": True}),
        ("claude-opus-6", {"known": False, "can_disable": True}),
        ("gemini-2.5-flash-lite", {"budget_range": (512, 24576), "on_by_default": False}),
        ("gemini-2.5-pro", {"mechanism": "budget", "can_disable": False}),
        ("gemini-3.6-flash", {"mechanism": "level", "efforts": ("minimal", "low", "medium", "high")}),
        ("gemini-3.7-flash", {"efforts": ("low", "medium", "high"), "can_disable": False}),
        ("gemini/gemma-4-31b-it", {"off": {"thinkingConfig": {"thinkingLevel": "minimal"}}}),
        ("gpt-5-2025-08-07", {"efforts": ("minimal", "low", "medium", "high"), "can_disable": False}),
        ("gpt-5.1-codex", {"can_disable": False}),
        ("gpt-5.4-pro", {"efforts": ("medium", "high", "xhigh")}),
        ("gpt-6-sol", {"off": {"reasoning_effort": "none"}}),
        ("gpt-6.1-sol", {"off": None}),
        ("gpt-4o-mini", {"known": True, "reasoning": False}),
        ("DeepSeek-R1-Distill-Llama-8B", {"reasoning": True, "always_on": True}),
        ("Qwen3-30B-A3B-Instruct-2507", {"reasoning": False}),
        ("ollama_chat/qwen3:8b", {"off": {"think": False}}),
        (
            "deepseek/deepseek-v4-pro",
            {"on_by_default": True, "off": {"extra_body": {"thinking": {"type": "disabled"}}}},
        ),
        ("acme-7b", {"known": False, "reasoning": False}),
    ],
)
def test_capabilities(model, facts):
    assert {name: getattr(capabilities(model), name) for name in facts} == facts


def test_efforts_clamp_down_or_else_to_the_lowest_and_users_add_models():
    assert [capabilities("o3").clamp_effort(effort) for effort in ("none", "minimal", "max")] == ["low", "low", "high"]
    assert capabilities("acme-7b-q4", reasoning_models=["Acme-7B"]).reasoning


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5-5", "gemini/gemini-2.5-pro", "o3", "hosted_vllm/QwQ-32B"])
def test_off_where_there_is_none(model):
    with pytest.raises(ThinkingOffUnsupported, match=model):
        Normalizer(thinking="off").prepare(request_to(model))
    assert kinds_of(whole(request_to(model, reasoning_effort="none"), "Hi.")) == ["thinking_adjusted"]


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("anthropic/claude-sonnet-4-6", {"thinking": BUDGET, "max_tokens": 4000, "top_p": 0.95}),
        ("anthropic/claude-sonnet-4-6", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}}),
        ("anthropic/claude-haiku-4-5", {"reasoning_effort": "high"}),
        ("anthropic/claude-haiku-4-5", {"thinking": {"type": "disabled"}, "temperature": 0}),
        (
            "anthropic/claude-opus-4-5",
            {"thinking": BUDGET, "max_tokens": 1500, "betas": ["interleaved-thinking-2025-05-14"]},
        ),
        ("anthropic/claude-opus-6", {"thinking": BUDGET, "temperature": 0}),
        ("anthropic/deepseek-v4-pro", {"thinking": BUDGET}),
        ("gemini/gemini-2.5-flash", {"thinking": {"type": "enabled", "budget_tokens": -1}}),
        ("gemini/gemini-2.5-flash", {"reasoning_effort": "low"}),
        ("openai/gpt-5.2", {"reasoning_effort": {"effort": "xhigh", "summary": "auto"}}),
        ("openai/gpt-5.1", {"reasoning_effort": "none", "temperature": 0}),
        ("hosted_vllm/qwen3", {"reasoning_effort": "low"}),
        ("hosted_vllm/acme-7b", {"reasoning_effort": "max", "thinking": {"type": "disabled"}}),
        ("ollama_chat/qwen3", {"reasoning_effort": "high"}),
        ("ollama_chat/deepseek-r1:8b", {"reasoning_effort": "none"}),
        ("openai/claude-opus-5", {"reasoning_effort": "none"}),
        ("openai/gemini-2.5-pro", {"reasoning_effort": "max"}),
        ("litellm_proxy/qwen3-32b", {"thinking": {"type": "disabled"}}),
        ("zai/glm-4.7", {"reasoning_effort": "high", "extra_body": {"thinking": {"type": "disabled"}}}),
        ("hosted_vllm/AIDC-AI/Marco-o1", {"temperature": 0.2}),
    ],
)
def test_a_request_that_is_accepted_today_is_left_alone(model, fields):
    request = request_to(model, **fields)
    assert Normalizer().prepare(request) == request


def test_budget_thinking_is_left_off_in_a_loop_that_began_without_it():
    call = {"role": "assistant", "tool_calls": [{"id": "c"}], "reasoning_content": "From another model."}
    request = request_to("anthropic/claude-haiku-4-5", thinking=BUDGET, temperature=0)
    request["messages"] += [call, {"role": "tool", "tool_call_id": "c", "content": "r"}]
    assert Normalizer().prepare(request).keys() == {"model", "messages", "temperature"}


def test_the_option_wins_and_keeps_the_clients_other_settings():
    request = request_to("qwen3", reasoning_effort="high", chat_template_kwargs={"enable_thinking": True, "x": 1})
    expected = request_to("qwen3", chat_template_kwargs={"enable_thinking": False, "x": 1})
    assert Normalizer(thinking="off").prepare(request) == expected


@pytest.mark.parametrize(
    ("model", "thinking", "text", "reasoning"),
    [("hosted_vllm/qwen3.5-9b", "off", "Hi.", ""), ("hosted_vllm/deepseek-v3.1", "on", "Hm.</think>Hi.", "Hm.")],
)
def test_the_parser_starts_as_the_switch_that_was_sent_says(model, thinking, text, reasoning):
    message = streamed(request_to(model), text, options={"thinking": thinking})["message"]
    assert (message["reasoning_content"], message["content"]) == (reasoning, "Hi.")
