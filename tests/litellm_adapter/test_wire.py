"""The HTTP body that LiteLLM really sends to each provider, with the hook registered. A loopback server takes it."""

import pytest

from tests.core.test_history import RESULT, SIGNED, USER, called, said
from tests.support.replies import TOOLS

ADAPTIVE, DISABLED, ENABLED = {"type": "adaptive"}, {"type": "disabled"}, {"type": "enabled"}
NONE, MAX, OFF = {"reasoning_effort": "none"}, {"reasoning_effort": "max"}, {"thinking": DISABLED}
BEDROCK, GEMINI = "additionalModelRequestFields", "generationConfig.thinkingConfig"


def budget(tokens):
    return {**ENABLED, "budget_tokens": tokens}


def at(body, path):
    for step in path.split("."):
        body = body and (body[int(step)] if isinstance(body, list) else body.get(step))
    return body


@pytest.mark.parametrize(
    ("model", "fields", "expected"),
    [
        ("anthropic/claude-opus-5", NONE, {"thinking": DISABLED}),
        ("anthropic/claude-haiku-5-5", {**OFF, "output_config": {"effort": "max"}}, {"output_config.effort": "high"}),
        ("anthropic/claude-sonnet-5-5", OFF, {"thinking": {"type": "between_tools"}}),
        ("anthropic/claude-opus-5-6", OFF, {"thinking": ADAPTIVE, "output_config.effort": "low"}),
        (
            "anthropic/claude-opus-4-8",
            {"thinking": budget(5000)},
            {"thinking": ADAPTIVE, "output_config.effort": "high"},
        ),
        ("anthropic/claude-opus-4-8", {"temperature": 0, "top_k": 3}, {"temperature": None, "top_k": None}),
        ("anthropic/claude-sonnet-4-6", {"reasoning_effort": "xhigh"}, {"output_config.effort": "high"}),
        ("anthropic/claude-sonnet-4-5", {"thinking": ADAPTIVE}, {"thinking": budget(2048)}),
        (
            "anthropic/claude-haiku-4-5",
            {"reasoning_effort": "high", "max_tokens": 2000, "temperature": 0.2},
            {"thinking": budget(1999), "max_tokens": 2000, "temperature": None},
        ),
        ("anthropic/claude-haiku-4-5", {"reasoning_effort": "low", "max_tokens": 900}, {"thinking": None}),
        ("anthropic/claude-haiku-4-5", {"temperature": 0.2, "top_p": 0.5}, {"temperature": 0.2, "top_p": None}),
        ("gemini/gemini-2.5-flash", OFF, {f"{GEMINI}.thinkingBudget": 0}),
        ("gemini/gemini-2.5-pro", NONE, {f"{GEMINI}.thinkingBudget": 128}),
        ("gemini/gemini-2.5-flash", MAX, {f"{GEMINI}.thinkingBudget": 16384}),
        ("gemini/gemini-2.5-flash", {"thinking": budget(90000)}, {f"{GEMINI}.thinkingBudget": 24576}),
        ("gemini/gemini-3-flash-preview", OFF, {f"{GEMINI}.thinkingLevel": "minimal"}),
        ("gemini/gemini-3-pro-preview", MAX, {f"{GEMINI}.thinkingLevel": "high"}),
        ("gemini/gemma-4-31b-it", NONE, {GEMINI: {"thinkingLevel": "minimal"}}),
        ("gemini/gemma-4-31b-it", {"reasoning_effort": "high"}, {GEMINI: {"thinkingLevel": "high"}}),
        ("anthropic/claude-opus-5", {**OFF, "reasoning_effort": "low"}, {"output_config.effort": "low"}),
        ("anthropic/claude-opus-4-7", {"reasoning_effort": "minimal"}, {"thinking.display": "summarized"}),
        ("openai/gpt-5.5", {"temperature": 0.2, "top_p": 1}, {"temperature": None, "top_p": None}),
        ("hosted_vllm/gpt-oss-20b", {"skip_special_tokens": True}, {"skip_special_tokens": True}),
        ("openai/o3", MAX, {"reasoning_effort": "high"}),
        ("openai/gpt-5.5", MAX, {"reasoning_effort": "xhigh"}),
        ("openai/gpt-5", NONE, {"reasoning_effort": "minimal"}),
        ("openai/gpt-5.1", OFF, {"reasoning_effort": "none", "thinking": None}),
        ("deepseek/deepseek-v4-pro", MAX, {"thinking": ENABLED, "reasoning_effort": "max"}),
        ("deepseek/deepseek-v4-pro", {"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        ("moonshot/kimi-k2.5", NONE, {"thinking": DISABLED, "reasoning_effort": None}),
        ("moonshot/kimi-k2.6", {"thinking": {**ENABLED, "keep": "all"}}, {"thinking": {**ENABLED, "keep": "all"}}),
        ("moonshot/kimi-k3", NONE, {"thinking": None, "reasoning_effort": "low"}),
        ("zai/glm-5.3", NONE, {"reasoning_effort": "low"}),
        ("dashscope/qwen3.6-plus", NONE, {"enable_thinking": False, "reasoning_effort": None}),
        ("xiaomi_mimo/mimo-v2.6-pro", NONE, {"thinking": DISABLED, "reasoning_effort": None}),
        ("groq/openai/gpt-oss-20b", NONE, {"reasoning_effort": "low"}),
        ("groq/qwen/qwen3-32b", OFF, {"reasoning_effort": "none"}),
        ("groq/qwen/qwen3-32b", NONE, {"reasoning_effort": "none"}),
        ("mistral/magistral-medium-2506", NONE, {"reasoning_effort": None, "messages": [USER]}),
        ("hosted_vllm/Qwen/Qwen3-8B", OFF, {"chat_template_kwargs": {"enable_thinking": False}, "thinking": None}),
        (
            "hosted_vllm/Qwen/Qwen3.8-27B",
            {"reasoning_effort": "high"},
            {"chat_template_kwargs.reasoning_effort": "medium"},
        ),
        (
            "hosted_vllm/DeepSeek-V3.1",
            {"thinking": budget(500)},
            {"chat_template_kwargs.thinking": True, "thinking_token_budget": None},
        ),
        ("ollama_chat/qwen3", MAX, {"think": True}),
        ("ollama_chat/gpt-oss:20b", NONE, {"think": "low"}),
    ],
)
async def test_a_clients_field_is_corrected(wire, model, fields, expected):
    body = await wire(model, **fields)
    assert {path: at(body, path) for path in expected} == expected


@pytest.mark.parametrize(
    ("model", "thinking", "expected"),
    [
        ("anthropic/claude-opus-4-8", "off", {"thinking": None}),
        ("anthropic/claude-opus-4-8", "xhigh", {"thinking": ADAPTIVE, "output_config.effort": "xhigh"}),
        ("anthropic/claude-sonnet-4-6", 3000, {"thinking": budget(3000)}),
        ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", "on", {f"{BEDROCK}.thinking": budget(2048)}),
        ("gemini/gemini-2.5-flash-lite", "on", {f"{GEMINI}.thinkingBudget": -1}),
        ("gemini/gemini-3-pro-preview", 500, {f"{GEMINI}.thinkingLevel": "low"}),
        ("openai/gpt-5.2", "on", {"reasoning_effort": "medium"}),
        ("openai/claude-sonnet-4-5", "high", {"reasoning_effort": "high", "thinking": None}),
        ("xai/grok-4", "off", {"reasoning_effort": "none"}),
        ("mistral/mistral-large-2411", "off", {"reasoning_effort": None}),
        ("bedrock/qwen.qwen3-32b-v1:0", "medium", {BEDROCK: {"reasoning_effort": "medium"}}),
        ("openai/gpt-4o", "high", {"reasoning_effort": None}),
        ("deepseek/deepseek-v4-flash", "off", {"thinking": DISABLED}),
        ("openrouter/qwen/qwen3-8b", "off", {"reasoning": {"effort": "none"}}),
        ("openai/acme-7b", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("hosted_vllm/gpt-oss-20b", "max", {"reasoning_effort": "high", "skip_special_tokens": False}),
        ("ollama_chat/acme", "off", {"think": False}),
    ],
)
async def test_the_option(wire, model, thinking, expected):
    body = await wire(model, {"thinking": thinking})
    assert {path: at(body, path) for path in expected} == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("anthropic/claude-haiku-4-5", {"messages.1.content.0.type": "text", "messages.3.content.0": SIGNED}),
        ("anthropic/claude-opus-5-5", {"messages.1.content.0": SIGNED, "messages.3.content.0": SIGNED}),
        (
            "bedrock/us.anthropic.claude-opus-5",
            {"messages.3.content.0.reasoningContent.reasoningText": {"text": "Hm.", "signature": "c2ln"}},
        ),
        (
            "gemini/gemini-3-pro-preview",
            {"contents.1.parts": [{"text": "At two."}], "contents.3.parts.0.thought": None},
        ),
        ("openai/gpt-5", {"messages.1": said("At two."), "messages.3.reasoning_content": None}),
        ("deepseek/deepseek-v4-pro", {"messages.1.reasoning_content": "Old.", "messages.3.reasoning_content": "New."}),
        ("moonshot/kimi-k2.5", {"messages.1.reasoning_content": None, "messages.3.reasoning_content": "New."}),
        ("groq/openai/gpt-oss-20b", {"messages.3.reasoning": "New.", "messages.3.reasoning_content": None}),
        ("cerebras/gpt-oss-120b", {"messages.3.reasoning": "New.", "messages.3.thinking_blocks": None}),
        ("hosted_vllm/qwen3", {"messages.1": said("At two."), "messages.3.reasoning": "New."}),
        ("ollama_chat/gpt-oss:20b", {"messages.1.thinking": None, "messages.3.thinking": "New."}),
    ],
)
async def test_history(wire, model, expected):
    old = said("At two.", reasoning_content="Old.", thinking_blocks=[SIGNED])
    new = called(reasoning_content="New.", thinking_blocks=[SIGNED])
    body = await wire(model, messages=[USER, old, USER, new, RESULT], tools=TOOLS)
    assert {path: at(body, path) for path in expected} == expected
    assert ("c2ln" in str(body)) == ("claude" in model)


async def test_a_clients_off_is_left_to_litellm_where_the_switch_is_unconfirmed(wire):
    model = "bedrock/us.anthropic.claude-opus-5"
    assert await wire(model, **NONE) == await wire(model, stock=True, **NONE)
