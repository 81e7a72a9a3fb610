"""A real model behind the real proxy. It is too small to reason, so a grammar makes it write the markup."""

import openai
import pytest

from tests.litellm_adapter.clients import ENDPOINTS, Turn
from tests.support.proxy import PLUGIN, deployment, running_proxy

THINKS = r'root ::= "<think>\n" words "\n</think>\n\n" '
WORDS = '\nwords ::= [A-Z] [a-z]{1,8} (" " [a-z]{1,8}){1,2} "."'
CALL = r'"<tool_call>\n{\"name\": \"get_tide\", \"arguments\": {\"port\": \"" words "\"}}\n</tool_call>"'
GRAMMARS = {"answers": f"{THINKS}words{WORDS}", "calls": f"{THINKS}{CALL}{WORDS}"}
QUESTION = "When is high tide in Brest?"


def sampling(name):
    # llama-server takes a grammar beside tools only if tool_choice is none; the client's own choice stays auto.
    return {"grammar": GRAMMARS[name], "tool_choice": "none", "temperature": 0, "cache_prompt": False}


@pytest.fixture(scope="module")
def proxy(llama_server):
    models = [deployment(name, "openai/smollm2", llama_server, extra_body=sampling(name)) for name in GRAMMARS]
    with running_proxy({"model_list": models, "litellm_settings": {"callbacks": [PLUGIN]}}) as started:
        yield started


@pytest.fixture(scope="module")
def raw(llama_server):
    """The model's reasoning and what follows it, for each grammar, asked without the proxy."""
    create = openai.OpenAI(base_url=llama_server, api_key="unused").chat.completions.create
    messages = [{"role": "user", "content": QUESTION}]
    replies = {name: create(model="m", messages=messages, extra_body=sampling(name)) for name in GRAMMARS}
    return {
        name: reply.choices[0].message.content.removeprefix("<think>\n").split("\n</think>\n\n")
        for name, reply in replies.items()
    }


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_reasoning_answer_and_call_are_the_models_own_words(proxy, raw, endpoint, stream):
    assert endpoint(proxy, "answers", stream).say(QUESTION) == Turn(*raw["answers"])

    reasoning, markup = raw["calls"]
    conversation = endpoint(proxy, "calls", stream)
    assert conversation.say(QUESTION) == Turn(reasoning, calls=[("get_tide", {"port": markup.split('"')[-2]})])
    assert conversation.answer_calls("At noon.").calls
