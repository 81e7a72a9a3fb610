"""What reaches the wire agrees with each host's own code and docs. The rows of data name those sources."""

import litellm
import pytest
from litellm.llms.openai_like.json_loader import JSONProviderRegistry

from litellm_reasoning import ReasoningHook
from reasoning_middleware.profiles.hosts import HOSTS
from tests.core.test_history import RESULT, USER, called, said
from tests.support.model_server import Reply
from tests.support.proxy import deployment
from tests.support.replies import TOOLS

from .sdk import choice_of
from .test_wire import ADAPTIVE, BEDROCK, DISABLED, GEMINI, NONE, OFF, at, budget

KWARGS = "chat_template_kwargs"
ALLOWED = {"allowed_openai_params": ["reasoning_effort"]}
MISTRALS_OWN = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}], "signature": "c2ln"}


def effort(level):
    return {"reasoning_effort": level}


@pytest.fixture
def check(wire):
    async def check(model, expected, options=None, **fields):
        body = await wire(model, options, **fields)
        assert {path: at(body, path) for path in expected} == expected

    return check


def test_every_provider_of_litellms_has_a_row():
    priced = {row.get("litellm_provider") for row in litellm.model_cost.values() if row.get("mode") == "chat"}
    providers = {provider.value for provider in litellm.LlmProviders} | set(JSONProviderRegistry.list_providers())
    # Vertex's price list has a name for each kind of model, which is no prefix.
    assert {name for name in providers | priced if name and not name.startswith("vertex_ai-")} <= HOSTS.keys()


@pytest.mark.parametrize(
    ("model", "server_name", "given", "read"),
    [
        ("fireworks_ai/gpt-oss-120b", "auto", "reasoning_content", ["reasoning_content"]),
        ("fireworks_ai/minimax-m2", "auto", "reasoning_content", ["reasoning_content"]),
        ("azure_ai/gpt-oss-120b", "auto", "reasoning_content", []),
        ("databricks/databricks-gpt-oss-120b", "auto", "reasoning_content", []),
        ("llamafile/gpt-oss-20b", "auto", "reasoning", ["reasoning_content"]),
        ("openai/gpt-oss-20b", "auto", "reasoning_content", ["reasoning_content"]),
        ("openai/qwen3", "auto", "reasoning", ["reasoning"]),
        ("openai/qwen3", "ollama", "reasoning_content", ["reasoning"]),
        ("openai/qwen3", "sglang", "reasoning", ["reasoning_content"]),
        ("openai/qwen3", "vllm", "reasoning", ["reasoning", "reasoning_content"]),
        ("ollama_chat/minimax-m2", "auto", "reasoning_content", ["thinking"]),
    ],
)
async def test_the_loops_reasoning_is_sent_once_where_the_host_reads_it(wire, model, server_name, given, read):
    history = [USER, called(**{given: "Hm."}), RESULT]
    message = (await wire(model, {"server": server_name}, history, tools=TOOLS))["messages"][1]
    assert sorted(key for key, value in message.items() if "Hm." in str(value)) == read


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("fireworks_ai/qwen3p6-plus", {}),
        ("fireworks_ai/glm-4p7", {"extra_body": {"reasoning_history": "preserved"}}),
    ],
)
async def test_fireworks_gets_the_older_reasoning_that_it_preserves(check, model, fields):
    history = [USER, said("At two.", reasoning_content="Old."), USER]
    await check(model, {"messages.1.reasoning_content": "Old."}, messages=history, **fields)


async def test_mistral_gets_its_signed_chunk_back_and_claude_does_not(wire):
    history = [USER, called([MISTRALS_OWN]), RESULT]
    assert "c2ln" in str(await wire("mistral/mistral-medium-3-5", messages=history, tools=TOOLS))
    assert "c2ln" not in str(await wire("anthropic/claude-opus-5", messages=history, tools=TOOLS))


@pytest.mark.parametrize(
    ("model", "fields", "expected"),
    [
        ("minimax/MiniMax-M3", {"thinking": ADAPTIVE}, {"thinking": ADAPTIVE}),
        ("hosted_vllm/qwen3", {"thinking": budget(2000)}, {"thinking_token_budget": None}),
        (
            "anthropic/claude-sonnet-5-5",
            {**OFF, "output_config": {"effort": "max"}},
            {"thinking.type": "between_tools", "output_config.effort": "high"},
        ),
        ("tencent/deepseek-v4-pro", OFF, {"thinking": DISABLED, KWARGS: None}),
        ("qwencloud/qwen3.6-plus", NONE, {"enable_thinking": False, KWARGS: None}),
        ("deepseek/deepseek-v4-pro", effort("medium"), effort("high")),
        ("zai/glm-5.3", effort("medium"), effort("high")),
        ("zai/glm-5.3", effort("xhigh"), effort("max")),
        ("zai/glm-5.2", effort("xhigh"), effort("max")),
        ("zai/glm-5.2", effort("minimal"), effort("minimal")),
        ("groq/qwen/qwen3.8-27b", {**effort("high"), **ALLOWED}, effort("high")),
        ("hosted_vllm/Kimi-K3", NONE, {f"{KWARGS}.thinking": False, "reasoning_effort": None}),
        ("azure_ai/kimi-k3", NONE, NONE),
        ("openai/qwen3", NONE, {**NONE, f"{KWARGS}.enable_thinking": False}),
        ("hosted_vllm/GLM-5.2", effort("low"), effort("high")),
        ("hosted_vllm/GLM-5.2", effort("xhigh"), effort("max")),
        ("gemini/gemini-3-pro-preview", NONE, {GEMINI: {"thinkingLevel": "low", "includeThoughts": False}}),
        ("gemini/gemini-3-flash-preview", OFF, {GEMINI: {"thinkingLevel": "minimal", "includeThoughts": False}}),
        ("ollama_chat/qwen3.8:27b", effort("low"), {"think": "low"}),
    ],
)
async def test_a_clients_field_means_what_it_means_to_the_host(check, model, fields, expected):
    await check(model, expected, **fields)


@pytest.mark.parametrize(
    ("model", "thinking", "expected"),
    [
        ("minimax/MiniMax-M3", "on", {"thinking": ADAPTIVE}),
        ("hosted_vllm/qwen3", 500, {"thinking_token_budget": None}),
        ("llamafile/qwen3", 500, {"thinking_budget_tokens": 500}),
        ("groq/qwen/qwen3.8-27b", "max", effort("high")),
        ("cerebras/qwen-3.8-27b", "max", effort("high")),
        ("hosted_vllm/Kimi-K3", "off", {f"{KWARGS}.thinking": False}),
        ("hosted_vllm/Kimi-K3", "low", {f"{KWARGS}.thinking_effort": "low"}),
        ("hosted_vllm/SmolLM3-3B", "off", {KWARGS: {"enable_thinking": False}}),
        ("lm_studio/qwen3", "off", NONE),
        ("hosted_vllm/GLM-5.2", "minimal", {f"{KWARGS}.reasoning_effort": "high"}),
        ("xai/grok-4.20-0309-reasoning", "high", effort(None)),
        ("xai/grok-4.20-0309-non-reasoning", "off", effort(None)),
        ("xai/grok-4.3", "minimal", effort("low")),
        ("xai/grok-4.3", "max", effort("xhigh")),
        ("hosted_vllm/Ministral-3-14B-Reasoning-2512", "on", {KWARGS: None}),
        ("hosted_vllm/Mistral-Large-4", "on", {KWARGS: None, **effort(None)}),  # its template's default is high
        ("hosted_vllm/Mistral-Large-4", "minimal", {KWARGS: None, **effort("low")}),
        ("hosted_vllm/Mistral-Medium-3.5", "off", {KWARGS: None, **NONE}),
        (
            "bedrock/us.amazon.nova-2-lite-v1:0",
            "max",
            {BEDROCK: {"reasoningConfig": {"type": "enabled", "maxReasoningEffort": "high"}}},
        ),
        ("bedrock/us.amazon.nova-2-lite-v1:0", "off", {BEDROCK: None}),
        ("anthropic/claude-sonnet-4-5", "on", {"max_tokens": 64000}),
        ("ollama_chat/qwen3.8:27b", "high", {"think": "high"}),
        ("ollama_chat/deepseek-r1:8b", "off", {"think": False}),
        ("cerebras/gemma-4-31b", "on", effort("medium")),
    ],
)
async def test_the_option_is_said_in_words_that_the_host_takes(check, model, thinking, expected):
    await check(model, expected, {"thinking": thinking})


@pytest.mark.parametrize(("options", "fields"), [({"thinking": "off"}, {}), ({}, OFF), ({}, NONE)])
async def test_off_reaches_ollamas_openai_style_api_as_an_effort(check, options, fields):
    await check("openai/qwen3", {**NONE, KWARGS: None}, {"server": "ollama", **options}, **fields)


@pytest.mark.parametrize(
    ("model", "server_name", "field", "tool_choice"),
    [
        ("hosted_vllm/qwen3", "auto", "structured_outputs.grammar", "auto"),
        ("hosted_vllm/qwen3", "sglang", "ebnf", "auto"),
        ("openai/qwen3", "llama.cpp", "grammar", "none"),
        ("openai/qwen3", "ollama", None, "required"),
        ("lm_studio/qwen3", "auto", None, "required"),
    ],
)
async def test_a_grammar_goes_in_the_servers_own_field(wire, model, server_name, field, tool_choice):
    options = {"enforce_tool_calls": True, "server": server_name}
    body = await wire(model, options, tools=TOOLS, tool_choice="required")
    filled = [path for path in ("grammar", "ebnf", "structured_outputs.grammar") if at(body, path)]
    assert (filled, body["tool_choice"]) == ([field] if field else [], tool_choice)


async def test_sglang_reads_the_spacing_switch_from_the_templates_settings(check):
    expected = {"skip_special_tokens": False, f"{KWARGS}.spaces_between_special_tokens": False}
    await check("hosted_vllm/gpt-oss-20b", expected, {"server": "sglang"})


@pytest.mark.parametrize(
    ("model", "server_name", "expected"),
    [
        ("openai/Qwen3-8B", "auto", {**NONE, KWARGS: {"enable_thinking": False}}),
        ("openai/DeepSeek-V3.1", "vllm", {KWARGS: {"thinking": False}}),
        ("openai/Qwen3-8B", "ollama", {**NONE, KWARGS: None}),
        ("openai/my-alias", "llama.cpp", {KWARGS: {"enable_thinking": False}}),
    ],
)
async def test_an_anthropic_clients_off_reaches_the_server_as_its_switch(hook, server, model, server_name, expected):
    litellm.callbacks[:] = [ReasoningHook(server=server_name)]
    call = {"model": model, "api_base": server.base_url, "api_key": "k", "max_tokens": 500}
    await litellm.anthropic.messages.acreate(**call, messages=[USER], thinking=DISABLED)
    assert {path: at(server.bodies[0], path) for path in expected} == expected


async def test_a_budget_field_that_the_client_sends_carries_the_option(check):
    await check("hosted_vllm/qwen3", {"thinking_token_budget": 500}, {"thinking": 500}, thinking_token_budget=9000)


@pytest.mark.parametrize(
    ("group", "model", "starts_in_reasoning"),
    [
        ("qwen3.5-9b", "hosted_vllm/default", True),
        ("qwen3.5-9b", "hosted_vllm/gpt-4o", True),
        ("qwen3.5-9b", "hosted_vllm/Llama-3.1-8B", False),
        ("gpt-4o", "hosted_vllm/default", False),
    ],
)
async def test_the_routers_name_serves_where_the_deployments_says_nothing(
    hook, server, group, model, starts_in_reasoning
):
    server.script(Reply("Hm.</think>At two."))
    router = litellm.Router([deployment(group, model, server.base_url)])
    choice = await choice_of(await router.acompletion(group, [USER], stream=True))
    assert (choice["message"].get("reasoning_content") == "Hm.") == starts_in_reasoning
