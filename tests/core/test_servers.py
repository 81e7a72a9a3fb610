"""Which server a request goes to, and what follows from that."""

import pytest

from reasoning_middleware import Normalizer
from reasoning_middleware.profiles.capabilities import capabilities_of, enforces_budget
from reasoning_middleware.profiles.hosts import HOSTS
from reasoning_middleware.profiles.servers import SERVERS, server_shown_by
from reasoning_middleware.profiles.start import is_pre_opened
from reasoning_middleware.profiles.target import target_of
from tests.support.replies import TOOLS, events_of, kinds_of, request_to, summary, whole

LOCAL = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("model", "address", "option", "server", "closed"),
    [
        ("openai/qwen3", LOCAL, "auto", "", False),
        ("openai/qwen3", LOCAL, "sglang", "sglang", False),
        ("openai/qwen3", LOCAL, "hosted", "hosted", False),
        ("openai/qwen3", "https://user:key@API.groq.com:443/openai/v1", "auto", "hosted", False),
        ("openai/qwen3", "api.gmi-serving.com/v1", "auto", "hosted", False),
        ("openai/qwen3", "https://gpu.example.org/api.groq.com", "auto", "", False),
        ("openai/qwen3", "http://[broken", "auto", "", False),
        ("openai/gpt-4o", LOCAL, "auto", "hosted", True),
        ("openai/gpt-4o", LOCAL, "llama.cpp", "llama.cpp", False),
        ("hosted_vllm/gpt-4o", LOCAL, "auto", "vllm", False),
        ("lm_studio/claude-sonnet-4-5", None, "auto", "lm-studio", False),
        ("ollama_chat/qwen3", None, "auto", "ollama", False),
        ("ollama_chat/qwen3", "https://ollama.com", "auto", "hosted", False),
        ("tencent/deepseek-v4-pro", None, "auto", "hosted", False),
        ("deepseek/Qwen/Qwen3.5-9B", LOCAL, "auto", "", False),
        ("deepseek/deepseek-r1:8b", "http://gpu-box:11434/v1", "auto", "", False),
        ("deepseek/deepseek-v4-pro", LOCAL, "auto", "hosted", False),
        ("deepseek/deepseek-v4-pro", LOCAL, "vllm", "vllm", False),
        ("anthropic/qwen3", "http://192.168.1.4:8080", "auto", "", False),
        ("anthropic/glm-4.7", "https://api.z.ai/api/anthropic", "auto", "hosted", False),
        ("anthropic/claude-opus-5", LOCAL, "auto", "hosted", True),
    ],
)
def test_the_prefix_the_address_and_the_option_say_who_serves_a_model(model, address, option, server, closed):
    target = target_of(model, None, address, option)
    assert (target.server, target.closed) == (server, closed)


def test_every_row_names_its_source():
    assert all(facts.source for facts in [*HOSTS.values(), *(server.facts for server in SERVERS.values())])


@pytest.mark.parametrize(
    ("evidence", "server"),
    [
        ({"system_fingerprint": "b9222-9a532ae4b", "choices": []}, "llama.cpp"),
        ({"timings": {"predicted_n": 3}}, "llama.cpp"),
        ({"system_fingerprint": "fp_ollama"}, "ollama"),
        ({"system_fingerprint": "vllm-0.35.0-tp2-0a1b2c3d"}, "vllm"),
        ({"prompt_logprobs": None, "choices": [{"stop_reason": None}]}, "vllm"),
        ({"choices": [{"matched_stop": None}]}, "sglang"),
        ({"choices": [{"provider_specific_fields": {"matched_stop": 2}}]}, "sglang"),
        ({"system_fingerprint": "fp_44709d6fcb", "choices": [None]}, ""),
        ({"system_fingerprint": None, "choices": "broken"}, ""),
        ('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set', "vllm"),
        ("tools param requires --jinja flag", "llama.cpp"),
        ("library/acme:latest does not support tools", "ollama"),
        ("This model's maximum context length is 4096 tokens on this server.", "sglang"),
        ("This model's maximum context length is 4096 tokens. However, you requested more.", ""),
    ],
)
def test_a_server_gives_itself_away(evidence, server):
    assert server_shown_by(evidence) == server


@pytest.mark.parametrize(
    ("model", "server", "fields", "enforced"),
    [
        ("openai/qwen3", "llama.cpp", {}, True),
        ("openai/qwen3", "auto", {}, False),
        ("openai/qwen3", "ollama", {}, False),
        ("hosted_vllm/qwen3", "auto", {}, False),
        ("hosted_vllm/qwen3", "auto", {"extra_body": {"thinking_token_budget": 9000}}, True),
        ("ollama_chat/acme", "auto", {}, False),
        ("groq/acme", "auto", {}, False),
        ("dashscope/qwen3.6-plus", "auto", {}, True),
        ("anthropic/MiniMax-M2", "auto", {}, False),
        ("anthropic/claude-haiku-4-5", "auto", {}, True),
        ("gemini/gemini-2.5-flash", "auto", {}, True),
    ],
)
def test_who_enforces_a_budget(model, server, fields, enforced):
    request, options = request_to(model, **fields), {"thinking": 2000, "server": server}
    sent = Normalizer(**options).prepare(request)
    assert enforces_budget(target_of(model, server=server), sent) == enforced
    assert "9000" not in str(sent) and kinds_of(whole(request, "Hi.", options=options)) == []


@pytest.mark.parametrize(("model", "server"), [("ollama_chat/smollm3", "auto"), ("openai/smollm3", "ollama")])
def test_a_budget_sends_no_switch_that_ollama_refuses_for_an_imported_model(model, server):
    assert Normalizer(thinking=200, server=server).prepare(request_to(model)) == request_to(model)


def template(**settings):
    return {"extra_body": {"chat_template_kwargs": settings}}


@pytest.mark.parametrize(
    ("model", "server", "fields", "is_open"),
    [
        ("gmi/Qwen/Qwen3.5-9B", "auto", {}, False),
        ("deepseek/Qwen/Qwen3.5-9B", "auto", {}, True),
        ("openai/qwen3.5-9b", "ollama", {}, False),
        ("openai/qwen4", "auto", {"extra_body": {"reasoning_effort": "none"}}, False),
        ("openai/qwen4", "auto", {"reasoning_effort": "none", **template(enable_thinking=True)}, True),
        ("openai/qwen4", "sglang", {"extra_body": {"thinking": {"type": "disabled"}}}, False),
        ("openai/qwen4", "llama.cpp", {"extra_body": {"thinking": {"type": "disabled"}}}, True),
        ("hosted_vllm/Kimi-K3", "auto", template(enable_thinking=False), False),
        ("hosted_vllm/DeepSeek-V4-Flash", "auto", {}, True),
        ("hosted_vllm/DeepSeek-V4-Flash", "auto", template(thinking=False), False),
        ("openai/DeepSeek-V3.2", "llama.cpp", {}, True),
        ("openai/Laguna-XS-2.1", "llama.cpp", {}, True),
        ("openai/Laguna-XS-2.1", "llama.cpp", template(enable_thinking=False), False),
        *[(name, "auto", {}, False) for name in ("qwen25-7b", "granite33-8b", "deepseek-v32", "my-run-step-75")],
        *[(name, "auto", {}, True) for name in ("qwen35-9b", "glm53-744b", "step35-flash", "command-a-plus-05-2026")],
        *[(name, "auto", {}, True) for name in ("Hy4", "GigaChat3.5-Reasoning", "Nanbeige4.2-3B", "ornith:9b")],
    ],
)
def test_the_reply_starts_as_the_server_builds_the_prompt(model, server, fields, is_open):
    assert is_pre_opened(target_of(model, None, LOCAL, server), None, request_to(model, **fields)) == is_open


def test_a_version_that_lost_its_dot_keeps_its_dialect():
    assert target_of("llama31-8b").family.dialect == "llama3"


def test_our_own_deployment_is_read_under_a_vendors_name():
    reply = whole(request_to("hosted_vllm/gpt-4o", tools=TOOLS), '<tool_call>{"name": "berths"}</tool_call>')
    assert reply["finish_reason"] == "tool_calls"


def test_ollamas_cloud_is_told_in_the_words_of_the_api_that_the_client_speaks():
    cloud = (target_of(f"{prefix}/qwen3", None, "https://ollama.com") for prefix in ("ollama_chat", "openai"))
    assert [capabilities_of(target).off for target in cloud] == [{"think": False}, {"reasoning_effort": "none"}]


@pytest.mark.parametrize("suffix", [":6124c78e", ":opensource", ""])
def test_hy4_is_read_with_each_known_suffix(suffix):
    call = (
        "<tool_calls@><tool_call@>tide<arg_key@>port</arg_key@><arg_value@>Oban</arg_value@></tool_call@></tool_calls@>"
    )
    read = summary(events_of([f"Hm.</think@>{call}".replace("@", suffix)], model="hosted_vllm/Hy4", tools=TOOLS))
    assert (read.reasoning, read.content, read.calls) == ("Hm.", "", [("tide", {"port": "Oban"})])


def test_xlams_bare_list_needs_no_family():
    text = '[{"name": "tide", "arguments": {"port": "Oban"}}, {"name": "tide", "arguments": {"port": "Brest"}}]'
    read = summary(events_of([text], model="hosted_vllm/Salesforce/xLAM-2-3b-fc-r", tools=TOOLS))
    assert [arguments["port"] for _, arguments in read.calls] == ["Oban", "Brest"]
