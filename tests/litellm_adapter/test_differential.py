"""The same calls through LiteLLM with the plugin and without. Each difference on the wire must have a reason."""

import copy

import litellm
import pytest

from litellm_reasoning import ReasoningHook
from reasoning_middleware.cli import main
from reasoning_middleware.profiles.target import target_of
from reasoning_middleware.request.reasons import reasons_for
from tests.core.test_history import RESULT, SIGNED, USER, called, said
from tests.support.model_server import Reply, openai_chat
from tests.support.replies import TOOLS

MODELS = """
    anthropic/claude-haiku-4-5 anthropic/claude-opus-5 anthropic/claude-sonnet-5-5
    bedrock/us.anthropic.claude-sonnet-4-6 bedrock/us.amazon.nova-2-lite-v1:0
    gemini/gemini-2.5-flash gemini/gemini-3-pro-preview openai/gpt-4o openai/gpt-5 xai/grok-4.3
    deepseek/deepseek-v4-pro moonshot/kimi-k2.6 zai/glm-5.3 minimax/MiniMax-M3 dashscope/qwen3.6-plus
    mistral/magistral-medium-2506 tencent/deepseek-v4-pro groq/openai/gpt-oss-20b cerebras/gpt-oss-120b
    fireworks_ai/gpt-oss-120b together_ai/Qwen/Qwen3.5-9B deepinfra/acme-7b openrouter/qwen/qwen3-8b
    hosted_vllm/Qwen/Qwen3.5-9B hosted_vllm/gpt-oss-20b hosted_vllm/Devstral-Small-2507 hosted_vllm/gpt-4o
    openai/Qwen3-8B openai/my-alias llamafile/SmolLM3-3B llamafile/acme lm_studio/gemma-3-12b ollama_chat/qwen3:8b
""".split()  # noqa: SIM905

SYSTEM = {"role": "system", "content": "Be brief."}
OLD = said("At two.", reasoning_content="Old.", thinking_blocks=[SIGNED])

# Each request, and the topics of the reasons that may explain a change to it.
REQUESTS = [
    ({"messages": [SYSTEM, USER, said("At two."), USER], "max_tokens": 500, "stop": ["END"]}, []),
    ({"tools": TOOLS, "tool_choice": "required"}, []),
    ({"temperature": 0.2, "top_p": 0.5}, ["sampling"]),
    ({"reasoning_effort": "none"}, ["thinking"]),
    ({"reasoning_effort": "medium"}, ["thinking"]),
    ({"reasoning_effort": "xhigh", "allowed_openai_params": ["reasoning_effort"]}, ["thinking"]),
    ({"thinking": {"type": "disabled"}}, ["thinking"]),
    ({"thinking": {"type": "enabled", "budget_tokens": 2000}, "max_tokens": 4000}, ["thinking"]),
    ({"messages": [USER, OLD, USER]}, ["history"]),
    ({"messages": [USER, called(reasoning_content="New."), RESULT], "tools": TOOLS}, ["history", "mending"]),
    ({"messages": [SYSTEM, SYSTEM, USER, USER, said("At two."), SYSTEM, USER]}, ["mending"]),
]

# LiteLLM's names and wrappers for the fields that a reason names.
WRAPPERS = ("generationConfig", "additionalModelRequestFields", "inferenceConfig", "options")
RENAMED = {"contents": "messages", "system": "messages", "topP": "top_p", "reasoningConfig": "reasoning_effort"}


def flat(body):
    fields = {key: value for key, value in body.items() if key not in WRAPPERS}
    for wrapper in WRAPPERS:
        fields.update(body.get(wrapper) or {})
    return fields


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
async def test_each_difference_has_a_reason_that_explain_prints(hook, server, capsys, model):
    server.routes = dict.fromkeys(("/completions", "/messages", "/converse", "Content", "/api/chat"), openai_chat)

    async def body_of(fields, callbacks):
        """None if LiteLLM refused the call itself."""
        litellm.callbacks[:] = callbacks
        server.script(Reply(status=401))  # it ends the call, and no follow-up answers it
        count = len(server.bodies)
        region = {"aws_region_name": "us-east-1"} if model.startswith("bedrock") else {}
        call = {"model": model, "messages": [USER], "api_base": server.url, "api_key": "k", "max_retries": 0}
        with pytest.raises(Exception):  # noqa: B017
            await litellm.acompletion(**copy.deepcopy(call | region | fields))
        return flat(server.bodies[-1]) if len(server.bodies) > count else None

    main(["explain", model])
    explained, reasons = capsys.readouterr().out, reasons_for(target_of(model))
    assert all(reason.source and reason.text in explained and reason.source in explained for reason in reasons)
    compared, unexplained = 0, []
    for fields, topics in REQUESTS:
        stock, ours = await body_of(fields, []), await body_of(fields, [ReasoningHook()])
        if stock is None:
            continue
        assert ours is not None, f"LiteLLM refuses {fields} only with the plugin"
        compared += 1
        may_change = {name for reason in reasons if reason.topic in (*topics, "decoding") for name in reason.fields}
        unexplained += [
            (list(fields), key, stock.get(key), ours.get(key))
            for key in stock.keys() | ours.keys()
            if stock.get(key) != ours.get(key) and RENAMED.get(key, key) not in may_change
        ]
    assert unexplained == [] and compared >= len(REQUESTS) // 2
