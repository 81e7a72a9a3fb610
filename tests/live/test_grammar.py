"""A model with no tool training makes every demanded call, behind the real proxy, on real llama-server."""

import json

import jsonschema
import openai
import pytest

from reasoning_middleware import probe
from tests.core.test_grammar import grammar_of
from tests.support.proxy import PLUGIN, deployment, running_proxy
from tests.support.soup import DIALECTS

SCHEMA = {
    "type": "object",
    "properties": {
        "port": {"type": "string", "minLength": 1, "maxLength": 16},
        "days": {"type": "integer", "minimum": 1, "maximum": 7},
        "unit": {"enum": ["metres", "feet"]},
        "options": {"type": "object", "properties": {"chart": {"type": "boolean"}}, "required": ["chart"]},
    },
    "required": ["port", "days", "unit"],
}
TOOLS = [{"type": "function", "function": {"name": "get_tide", "description": "Tide times.", "parameters": SCHEMA}}]
DIALECT_NAMES = ["hermes", "qwen-xml", "glm", "mistral-args", "harmony"]
PORTS = ["Brest", "Oban", "Cádiz", "Bergen"]


@pytest.fixture(scope="module")
def client(llama_server):
    models = [
        deployment(name, "openai/smollm2", llama_server, {"enforce_tool_calls": True, "dialect": name})
        for name in DIALECT_NAMES
    ]
    with running_proxy({"model_list": models, "litellm_settings": {"callbacks": [PLUGIN]}}) as proxy:
        yield openai.OpenAI(base_url=proxy.base_url, api_key=proxy.key)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
def test_twenty_of_twenty_demanded_calls_fit_the_schema(client, stream):
    for seed, (model, port) in enumerate((model, port) for model in DIALECT_NAMES for port in PORTS):
        reply = client.chat.completions.create(
            model=model,
            messages=[{"role": "user", "content": f"When is high tide in {port}?"}],
            tools=TOOLS,
            tool_choice={"type": "function", "function": {"name": "get_tide"}} if seed % 2 else "required",
            max_tokens=400,
            seed=seed,
            stream=stream,
        )
        messages = (
            [chunk.choices[0].delta for chunk in reply if chunk.choices] if stream else [reply.choices[0].message]
        )
        [call] = [call for message in messages for call in message.tool_calls or ()]
        assert call.function.name == "get_tide"
        jsonschema.validate(json.loads(call.function.arguments), SCHEMA)


@pytest.mark.parametrize("dialect", [dialect for dialect in DIALECTS if dialect.calls], ids=lambda d: d.name)
def test_llama_cpp_accepts_the_grammar(llama_server, dialect):
    grammar = grammar_of(options={"dialect": dialect}, max_tokens=32_000)
    create = openai.OpenAI(base_url=llama_server, api_key="unused").chat.completions.create
    reply = create(
        model="m", messages=[{"role": "user", "content": "Hi"}], max_tokens=1, extra_body={"grammar": grammar}
    )
    assert reply.choices[0].finish_reason == "length"


def test_the_probe_reads_one_template_from_the_server_the_file_and_the_hub(llama_server, gguf):
    sources = (llama_server, gguf, "HuggingFaceTB/SmolLM2-135M-Instruct")
    assert [probe(source).dialect.stop for source in sources] == [("<|im_end|>",)] * 3
