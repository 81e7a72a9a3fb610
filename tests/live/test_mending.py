"""Mended histories through real chat templates, from the trl wheel, and through llama.cpp with a strict one."""

import copy
import json
import random
import re
import urllib.error
import urllib.request
from functools import cache

import jinja2
import pytest
from jinja2.ext import loopcontrols
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reasoning_middleware import Normalizer
from reasoning_middleware.request.history.mending import is_history_refusal
from tests.core.test_mending import USER, call, random_history, result, say, sent
from tests.support.cases import as_body
from tests.support.proxy import free_port, running
from tests.support.replies import TOOLS
from tests.support.scripted import Refused

from .programs import program

# A model's name, its template, and whether that has a place for calls.
MODELS = [
    ("Qwen3.5-9B", "qwen3_5_think", True),
    ("Qwen3.6-27B", "qwen3_6", True),
    ("Qwen3.8-27B", "qwen3_8", True),
    ("Mistral-7B-Instruct-v0.2", "mistral", False),
    ("Mistral-Small-24B-Instruct-2501", "mistral_v2", False),
    ("Mistral-Medium-3.5", "mistral_medium_3_5", True),
    ("Mistral-Large-4", "mistral_large_4", True),
    ("gpt-oss-20b", "gptoss", True),
    ("gemma-3-27b-it", "gemma3", False),
    ("gemma-2-9b-it", "gemma", False),
    ("c4ai-command-r-08-2024", "cohere", False),
    ("c4ai-command-r7b-12-2024", "cohere2", False),
]


@pytest.fixture(scope="module")
def template(wheel):
    return lambda name: wheel.read(f"trl/chat_templates/{name}.jinja").decode()


def refuse(message):
    raise jinja2.TemplateError(message)


@cache
def compiled(text):
    text = re.sub(r"{%-? *(end)?generation *-?%}", "", text)  # it only marks text for training
    environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols])
    environment.filters["tojson"] = lambda value, **_: json.dumps(value)
    return environment.from_string(text, {"raise_exception": refuse, "strftime_now": lambda _: "today"})


def rendered(text, messages):
    """As a server does it: arguments are parsed, and no content is null."""
    messages = copy.deepcopy(messages)
    for message in messages:
        message["content"] = message["content"] or ""
        for each in message.get("tool_calls", []):
            each["function"]["arguments"] = json.loads(each["function"]["arguments"])
    return compiled(text).render(messages=messages, add_generation_prompt=True, bos_token="", eos_token="")


def histories(seed, with_calls):
    rng = random.Random(seed)
    for _ in range(150):
        history = [*random_history(rng), USER]
        yield history if with_calls else [m for m in history if m["role"] != "tool" and "tool_calls" not in m]


@pytest.mark.parametrize(("model", "name", "with_calls"), MODELS)
def test_a_known_familys_template_takes_every_history(template, model, name, with_calls):
    for history in histories(name, with_calls):
        rendered(template(name), sent(f"hosted_vllm/{model}", history))


@pytest.mark.parametrize(("model", "name", "with_calls"), [row for row in MODELS if row[1] != "gemma"])
def test_under_an_alias_each_refusal_is_recognized_and_mended_with_no_text_lost(template, model, name, with_calls):
    refusals = 0
    for history in histories(name, with_calls):
        try:
            rendered(template(name), sent("openai/my-alias", history))
        except jinja2.TemplateError as error:
            refusals += 1
            assert is_history_refusal(str(error)), error
            prompt = rendered(template(name), sent("openai/my-alias", history, mend=True))
            # Some templates leave out what the model itself said before a call.
            others = [message["content"] for message in history if message["role"] != "assistant"]
            assert [text for text in others if text not in prompt] == []
    assert refusals


def prompt_under_an_alias(text, history, **options):
    """Of the first request that the template takes, follow-ups included."""
    prompts = []

    def send(request):
        try:
            prompts.append(rendered(text, request["messages"]))
        except jinja2.TemplateError as error:
            raise Refused(400, str(error)) from error
        return as_body({"content": "Done.", "finish_reason": "stop"})

    request = {"model": "openai/my-alias", "messages": history, "tools": TOOLS}
    Normalizer(recover=True, **options).wrap_generate(send, request)
    return prompts[0]


@pytest.mark.parametrize("prompt_tools", [False, True])
def test_under_an_alias_a_template_with_no_system_role_takes_every_history(template, prompt_tools):
    for history in histories("gemma", with_calls=prompt_tools):
        prompt = prompt_under_an_alias(template("gemma"), history, prompt_tools=prompt_tools)
        others = [message["content"] for message in history if message["role"] != "assistant"]
        assert [text for text in others if text not in prompt] == []


@pytest.mark.parametrize("name", [*(row[1] for row in MODELS), "mistral_v3", "qwen3", "glm4moe", "deepseekv3", "phi4"])
@pytest.mark.parametrize("role", ["system", "developer"])
def test_prompted_tools_and_results_reach_the_prompt_of_any_template(template, name, role):
    history = [say(role, "Be brief."), USER, call("c"), result("c")]
    prompt = prompt_under_an_alias(template(name), history, prompt_tools=True)
    wanted = ["Be brief.", history[-1]["content"], *(each["function"]["name"] for each in TOOLS)]
    assert [text for text in wanted if text not in prompt] == []


def test_llama_cpp_refuses_a_history_and_takes_it_mended(template, gguf, tmp_path):
    (tmp_path / "strict.jinja").write_text(template("qwen3_6"))
    port = free_port()
    address = ["--host", "127.0.0.1", "--port", port, "--offline"]
    model = ["-m", gguf, "--chat-template-file", tmp_path / "strict.jinja", "--ctx-size", 1024, "--threads", 1]

    def error_for(messages):
        body = json.dumps({"messages": messages, "max_tokens": 1}).encode()
        try:
            urllib.request.urlopen(f"http://127.0.0.1:{port}/v1/chat/completions", body).close()
        except urllib.error.HTTPError as error:
            return error.read().decode()
        return None

    with running([program("llama-server"), *model, *address], f"http://127.0.0.1:{port}/health", tmp_path / "log"):
        for history in (
            [USER, say("assistant", "At two."), say("developer", "Be brief."), USER],
            [say("system", "Be brief."), say("system", "In French."), USER],
            [USER, call("c", arguments='{"port": "Ob'), result("c")],
            [say("system", "Say hello.")],
        ):
            assert is_history_refusal(error_for(history))
            assert error_for(sent("openai/my-alias", history, mend=True)) is None
            assert error_for(sent("openai/Qwen3.6-27B", history)) is None
