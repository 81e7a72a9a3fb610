"""Which dialect a name picks, and dialects that users write."""

import re
from pathlib import Path

import pytest

from reasoning_middleware import Dialect, Normalizer, Parser
from reasoning_middleware.profiles.target import target_of
from tests.support.replies import TOOLS, parse, request_to, streamed
from tests.support.soup import DIALECTS

VERSION_1 = Path(__file__).parents[1] / "cases" / "dialect-v1.json"
CALL = '<acts><ACT><do "tide" 0><set port as=text>7</set><set days as=json>3</set></do></act></acts>'


@pytest.mark.parametrize(
    ("model", "dialect", "pre_opened"),
    [
        ("Qwen/Qwen3-8B", "hermes", False),
        ("qwen3:1.7b", "hermes", False),
        ("qwen3_4b", "hermes", False),
        ("Qwen3-5B-4bit", "hermes", False),
        ("/models/Qwen3.5-9B-GGUF/model.gguf", "qwen-xml", True),
        ("hf.co/unsloth/Qwen3.5-35B-A3B-GGUF:Q4_K_M", "qwen-xml", True),
        ("QWEN3_5-0.8B", "qwen-xml", False),
        ("qwen3.5:2b-q8_0", "qwen-xml", False),
        ("Qwen3.5-122B-A2B", "qwen-xml", True),
        ("Qwen/Qwen4-12B", "qwen-xml", True),
        ("Qwen3-Next-80B-A3B-Thinking", "hermes", True),
        ("Qwen3-Coder-Next", "qwen-xml", False),
        ("Qwen3.5-27B-Claude-4.6-Opus-Distilled", "qwen-xml", True),
        ("DeepSeek-R1-Distill-Llama-70B", "deepseek-v3", True),
        ("DeepSeek-R1-0528-Qwen3-8B", "deepseek-v3", False),
        ("deepseek-v3-0324", "deepseek-v3", False),
        ("deepseek-v3p1", "deepseek-v31", False),
        ("DeepSeek-V3.2-Exp", "deepseek-v31", False),
        ("deepseek.v3.2", "dsml-v32", False),
        ("DeepSeek-V5", "dsml", True),
        ("glm-4.5-air", "glm", False),
        ("accounts/fireworks/models/glm-4p7", "glm", True),
        ("GLM-5-FP8", "glm", True),
        ("kimi-k2-0905", "kimi-k2", False),
        ("Kimi-K2.6", "kimi-k2", True),
        ("us.meta.llama3-3-70b-instruct-v1:0", "llama3", False),
        ("llama3.2:3b", "pythonic", False),
        ("us.meta.llama4-scout-17b-instruct-v1:0", "pythonic", False),
        ("Hermes-4-Llama-3.1-70B", "hermes", False),
        ("nemotron-3-nano:30b", "qwen-xml", True),
        ("nvidia.nemotron-nano-3-30b", "qwen-xml", True),
        ("Llama-3_3-Nemotron-Super-49B-v1", "nemotron-v2", False),
        ("gemma4:e4b", "gemma4", False),
        ("granite4:3b", "hermes", False),
        ("mistral-nemo:12b", "mistral-json", False),
        ("command-a-03-2025", "cohere", False),
        ("LFM2-2.6B", "lfm2", False),
        ("LFM2.5-2.6B", "lfm2", True),
        ("Olmo-3.1-32B-Think", "olmo3", True),
        ("gemma-3-4b-it", None, False),
        ("Laguna-S-2.1", "glm", True),
        ("Laguna-XS.2", "glm", False),
        ("StepFun3.5-Flash", "qwen-xml", True),
        ("/home/north/models/m.gguf", None, False),
        ("/hub/models--Qwen--Qwen3-8B/snapshots/1a2b/model.gguf", "hermes", False),
        ("/models/qwq/gguf/model.gguf", "hermes", True),
        ("/ckpt/Qwen3-8B/global_step_3", "hermes", False),
        ("/ckpt/run/step-20", None, False),
        ("my-sft-step3", None, False),
        ("stepfun-ai/step3", "step3", True),
        ("muse-spark-2.5", "muse", False),
        ("amused-stepper", None, False),
    ],
)
def test_a_name_picks_its_dialect(model, dialect, pre_opened):
    family = target_of(model).family
    assert (family and family.dialect, Parser(model).in_reasoning) == (dialect, pre_opened)


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
def test_a_dialect_survives_its_file_and_names_its_source(dialect):
    assert Dialect.load(dialect.to_dict()) == dialect and dialect.source


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_version_1_file_is_read(tmp_path, encoding, newline):
    (path := tmp_path / "dialect.json").write_text(VERSION_1.read_text(), encoding=encoding, newline=newline)
    result = parse(f"Hm.</mul><say>Hi.</say>{CALL}<|out|>", dialect=path)
    assert (result.reasoning, result.content, result.calls) == ("Hm.", "Hi.", [("tide", {"port": "7", "days": 3})])
    assert parse("<|from|>bot for=me<|text|>Hm.<|over|>", dialect=path).reasoning == "Hm."
    assert re.fullmatch(
        r"act-0-\w{4}", Parser(tools=TOOLS, dialect=path, start_with_reasoning=False).feed(CALL + "\n.")[0].id
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 2, "novel": 1}', "version 2 is newer"),
        ('{"reasonin": {}}', "'reasonin'. Did you mean 'reasoning'"),
        ('{"calls": {"body": "json", "opne": "<a>"}}', "calls: 'opne'. Did you mean 'open'"),
        ('{"calls": {"body": "yaml"}}', "calls.body must be one of"),
        ('{"calls": {"body": "tags", "head": "<a {name}>"}}', "calls.argument must hold"),
        ('{"reasoning": {"open": "<a>"}}', "both open and close"),
        ('{"reasoning": {"open": 1, "close": "</a>"}}', "reasoning.open must be a string"),
        ('{"extends": "hermez"}', "Did you mean 'hermes'"),
        ('{"stop": "a", "stop": "b"}', "'stop' is given twice"),
        ("{}", "needs at least one"),
        ("[]", "JSON object"),
        ("reasoning:", "is not JSON"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, message):
    (path := tmp_path / "mine.json").write_text(content)
    with pytest.raises(ValueError, match=rf"mine\.json.*{re.escape(message)}"):
        Normalizer(dialect=str(path))


@pytest.mark.parametrize(
    ("model", "fields", "asks"),
    [
        ("hosted_vllm/gpt-oss-20b", {}, True),
        ("hosted_vllm/llama-3.1-8b", {"tools": TOOLS}, True),
        ("hosted_vllm/llama-3.1-8b", {}, False),
        ("hosted_vllm/qwen3", {"tools": TOOLS}, False),
        ("groq/gpt-oss-20b", {}, False),
        ("hosted_vllm/gpt-oss-20b", {"skip_special_tokens": True}, False),
    ],
)
def test_vllm_is_asked_to_keep_special_tokens(model, fields, asks):
    prepared = Normalizer().prepare(request_to(model, **fields))
    assert prepared.get("extra_body", {}).get("skip_special_tokens") is (False if asks else None)


@pytest.mark.parametrize(
    ("role", "thinks", "pre_opened"), [("tool", True, True), ("tool", False, False), ("user", True, False)]
)
def test_gemma_4_is_pre_opened_only_when_it_thinks_after_a_result(role, thinks, pre_opened):
    request = request_to("hosted_vllm/gemma-4-31B-it", chat_template_kwargs={"enable_thinking": thinks})
    request["messages"].append({"role": role, "content": "12"})
    text = "It says 12.<channel|>Noon." if pre_opened else "Noon."
    message = streamed(request, text)["message"]
    assert (message.get("reasoning_content") or "", message["content"]) == ("It says 12." * pre_opened, "Noon.")
