from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import litellm
import pytest
from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

from litellm_reasoning import ReasoningHook
from litellm_reasoning._hook import registry
from tests.support.model_server import ModelServer, Reply, openai_chat
from tests.support.proxy import PLUGIN, Proxy, deployment, running_proxy

from .samples import QWEN, Json

_CALLBACK_LISTS = ("callbacks", "input_callback", "success_callback", "failure_callback")


@pytest.fixture
async def hook(monkeypatch: pytest.MonkeyPatch) -> Any:
    """A hook with no options, registered for one test. LiteLLM copies callbacks into lists of its own."""
    for name in (*_CALLBACK_LISTS, "_async_success_callback", "_async_failure_callback"):
        monkeypatch.setattr(litellm, name, [])
    monkeypatch.setattr(litellm, "cache", None)
    monkeypatch.setattr(registry, "was_uninstalled", False)  # an earlier test's `uninstall` would silence a warning
    litellm.callbacks.append(ReasoningHook())
    GLOBAL_LOGGING_WORKER.start()  # on this test's loop, or stopping it would wait on an earlier one
    yield litellm.callbacks[0]
    await GLOBAL_LOGGING_WORKER.stop()


@pytest.fixture(scope="session")
def witness_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("witness") / "seen.jsonl"
    path.touch()
    return path


@pytest.fixture
def witnessed(witness_file: Path) -> Callable[[str], Json]:
    """Waits for the first entry that holds a text."""

    def find(text: str) -> Json:
        for _ in range(600):
            for line in witness_file.read_text(encoding="utf-8").split("\n")[:-1]:
                if text in line:
                    return json.loads(line)
            time.sleep(0.05)
        raise AssertionError(f"No callback saw {text!r}")

    return find


@pytest.fixture(scope="session")
def proxy(model_server: ModelServer, witness_file: Path) -> Iterator[Proxy]:
    url, drops = model_server.base_url, {"reasoning_output": "drop"}
    witnesses = f"{__package__}.witnesses"
    guardrail = {"guardrail": f"{witnesses}.Guardrail", "mode": ["pre_call", "post_call"]}
    config = {
        "model_list": [
            deployment("vllm", QWEN, url),
            deployment("openai", "openai/qwen3-8b", url),
            deployment("ollama", "ollama_chat/qwen3:8b", model_server.url),
            deployment("dropping", QWEN, url, drops),
            deployment("native", QWEN, url, {"reroute": False}),
            deployment("responses-only", "openai/responses/qwen3-8b", url),
            deployment("gpt", "openai/gpt-5", url),
            deployment("claude", "anthropic/claude-haiku-4-5", model_server.url),
            deployment("claude-dropping", "anthropic/claude-haiku-4-5", model_server.url, drops),
            deployment("claude-short", "anthropic/claude-haiku-4-5", model_server.url, {"max_history_messages": 1}),
            deployment("claude-off", "anthropic/claude-opus-5-6", model_server.url, {"thinking": "off"}),
            deployment("gpt-dropping", "openai/gpt-5", url, drops),
            deployment("always-thinks", "hosted_vllm/deepseek-ai/DeepSeek-R1", url, {"thinking": "off"}),
            deployment("raising", QWEN, url, {"on_failure": "raise"}),
            deployment("streaming-arguments", QWEN, url, {"stream_arguments": True}),
            deployment("hosted_vllm/*", "hosted_vllm/*", url),  # a name of its own gives a test a memory of its own
            deployment("flaky", "hosted_vllm/flaky", url, {"history": "strip"}),
            deployment("keeping", QWEN, url, {"history": "keep", "separator": " / "}),
        ],
        "litellm_settings": {
            "callbacks": [PLUGIN, "prometheus", f"{witnesses}.spend_log"],
            "cache": True,
            "cache_params": {"type": "local", "mode": "default_off"},
        },
        "router_settings": {
            "num_retries": 0,
            "fallbacks": [{"flaky": ["keeping"]}, {"raising": ["keeping"]}],
            "disable_cooldowns": True,
        },
        "guardrails": [{"guardrail_name": "witness", "litellm_params": guardrail}],
        "callback_settings": {
            "reasoning_middleware": {
                "separator": " + ",
                "allow_request_options": ["separator", "reasoning_output", "dialect", "enabled"],
            }
        },
    }
    with running_proxy(config, env={"WITNESS_FILE": str(witness_file)}) as started:
        yield started


@pytest.fixture
def wire(hook, server):
    """Sends a request, which the server refuses, and gives the body that arrived."""

    async def send(model, options=None, messages=({"role": "user", "content": "When?"},), stock=False, **fields):
        litellm.callbacks[:] = [] if stock else [ReasoningHook(**options or {})]
        server.routes = dict.fromkeys(("/completions", "/messages", "/converse", "Content", "/api/chat"), openai_chat)
        server.script(Reply(status=400))
        region = {"aws_region_name": "us-east-1"} if model.startswith("bedrock") else {}
        with pytest.raises(Exception, match="Scripted failure"):
            await litellm.acompletion(
                model=model,
                messages=list(messages),
                api_base=server.url,
                api_key="k",
                max_retries=0,
                **region,
                **fields,
            )
        return server.bodies[0]  # the 400 may bring a follow-up

    return send
