"""What an operator relies on: option layers, refusals, fallbacks, the cache, logs and metrics."""

import json
import time
import uuid

import httpx
import openai
import pytest

from tests.support.model_server import Reply
from tests.support.proxy import PLUGIN, StartFailed, deployment, running_proxy

from .clients import Chat, Refused, Turn
from .samples import ANSWER, CALLS, CLEAN_HISTORY, HISTORY, QUESTION, QWEN, THINKS, THOUGHT, TIDE
from .test_endpoints import each_endpoint, streamed_or_not

TWO_BLOCKS = "<think>a</think>\n<think>b</think>Done."


def options(**given):
    return {"metadata": {"reasoning_middleware": given}}


@each_endpoint
@pytest.mark.parametrize(
    ("model", "extra", "reasoning"),
    [
        ("vllm", {}, "a + b"),
        ("keeping", {}, "a / b"),
        ("keeping", options(separator="|"), "a|b"),
        ("openai", {"metadata": {"reasoning_middleware": '{"separator": "|"}'}}, "a|b"),
        ("vllm", {"model_info": {"id": "x", "base_model": "gpt-4o"}}, "a + b"),
    ],
)
def test_each_layer_overrides_the_one_before(proxy, server, endpoint, model, extra, reasoning):
    server.script(Reply(TWO_BLOCKS))
    assert endpoint(proxy, model, **extra).say().reasoning == reasoning
    assert "separator" not in json.dumps(server.bodies)


@each_endpoint
@streamed_or_not
@pytest.mark.parametrize(
    ("model", "extra", "named"),
    [
        ("vllm", options(history="keep"), "'history' is not in allow_request_options"),
        ("vllm", options(reasoning_output="dorp"), "Did you mean 'drop'"),
        ("vllm", options(dialect="dialects/mine.json"), "built-in dialect"),
        ("vllm", {"metadata": {"reasoning_middleware": 3}}, "a mapping of options"),
        ("vllm", {"reasoning_middleware": {"separator": ""}}, "under the request's metadata"),
        ("always-thinks", {}, "DeepSeek-R1"),
    ],
)
def test_a_mistake_in_a_request_is_a_400(proxy, server, endpoint, stream, model, extra, named):
    with pytest.raises(Refused) as refusal:
        endpoint(proxy, model, stream, **extra).say()
    assert named in str(refusal.value.body).replace("\\", "")
    assert not server.requests


@pytest.mark.slow
def test_a_mistake_in_the_config_stops_start_up(server):
    config = {
        "model_list": [deployment("local", QWEN, server.base_url, {"histroy": "keep"})],
        "litellm_settings": {"callbacks": [PLUGIN]},
    }
    with pytest.raises(StartFailed, match=r"model 'local'.*'histroy'.*Did you mean 'history'"), running_proxy(config):
        pass


@streamed_or_not
@pytest.mark.parametrize("failure", [Reply(status=500), Reply(THINKS, dies_after=1)], ids=["refuses", "dies"])
def test_a_fallback_is_prepared_and_read_for_itself(proxy, server, stream, failure):
    server.script(failure if stream else Reply(status=500), Reply(TWO_BLOCKS))
    conversation = Chat(proxy, "flaky", stream)
    conversation.history = list(HISTORY)
    assert conversation.send() == Turn("a / b", "Done.")
    assert [body["messages"] for body in server.bodies] == [CLEAN_HISTORY, HISTORY]


def cached_turn(proxy, server, conversation, question):
    """LiteLLM writes its cache in the background, so ask until the server is not asked."""
    for _ in range(50):
        calls = len(server.requests)
        conversation.history = []
        turn = conversation.say(question)
        if len(server.requests) == calls:
            return turn
    raise AssertionError("no cache hit")


@each_endpoint
@streamed_or_not
@pytest.mark.parametrize(
    ("text", "rest"), [(THINKS, {"text": ANSWER}), (CALLS, {"calls": [TIDE]})], ids=["text", "call"]
)
def test_a_cache_hit_is_what_a_caller_with_these_options_would_get(proxy, server, endpoint, stream, text, rest):
    server.script(Reply(text))
    question = str(uuid.uuid4())
    for extra, reasoning in (({}, THOUGHT), (options(reasoning_output="drop"), "")):
        conversation = endpoint(proxy, "vllm", stream, cache={"use-cache": True}, **extra)
        assert conversation.say(question) == Turn(reasoning, **rest)
        assert cached_turn(proxy, server, conversation, question) == Turn(reasoning, **rest)


@each_endpoint
@streamed_or_not
def test_the_spend_log_holds_what_the_client_saw(proxy, server, witnessed, endpoint, stream):
    server.script(Reply(CALLS))
    question = str(uuid.uuid4())
    conversation = endpoint(proxy, "vllm", stream)
    conversation.say(question)
    record = witnessed(question)
    logged = json.dumps(record["response"])
    assert THOUGHT in logged
    assert conversation.call_ids[0] in logged
    assert "<think>" not in logged
    assert "<tool_call>" not in logged
    assert record["tokens"] == 12


def test_guardrails_see_the_request_as_sent_and_the_reply_as_normalized(proxy, server, witnessed):
    server.script(Reply(CALLS))
    conversation = Chat(proxy, "vllm", guardrails=["witness"])
    conversation.history = list(HISTORY)
    conversation.send()
    assert witnessed("guarded_request")["guarded_request"] == HISTORY
    assert witnessed("guarded_reply")["guarded_reply"]["tool_calls"][0]["id"] == conversation.call_ids[0]


def test_counters_are_served(proxy, server):
    def counts():
        headers = {"Authorization": f"Bearer {proxy.key}"}
        lines = httpx.get(f"{proxy.url}/metrics", headers=headers, follow_redirects=True).text.splitlines()
        ours = (line.rsplit(" ", 1) for line in lines if line.startswith("reasoning_middleware_") and "_total" in line)
        return {name.removeprefix("reasoning_middleware_"): float(value) for name, value in ours}

    server.script(Reply(CALLS.replace('"Brest"', '"Brest",')))
    before = counts()
    conversation = Chat(proxy, "vllm", stream=True)
    conversation.history = list(HISTORY)
    conversation.send()
    grown = {name: value - before.get(name, 0) for name, value in counts().items() if value != before.get(name)}
    plain = ("blocks_extracted", "calls_recovered", "calls_repaired", "history_changes")
    diagnostics = f'diagnostics_total{{kind="call_repaired",model="{QWEN}"}}'
    turns = f'turns_total{{dry_run="false",model="{QWEN}",model_name="vllm",outcome="rescued"}}'
    assert grown == dict.fromkeys([diagnostics, turns, *(f'{name}_total{{model="{QWEN}"}}' for name in plain)], 1)


def endless_thought():
    yield {"content": "<think>"}
    for number in range(6000):
        time.sleep(0.01)
        yield {"content": f"{number} "}


def test_a_client_that_leaves_closes_the_upstream(proxy, server):
    server.script(Reply(deltas=endless_thought()))
    with Chat(proxy, "vllm").openai.chat.completions.create(model="vllm", messages=QUESTION, stream=True) as chunks:
        assert any(getattr(chunk.choices[0].delta, "reasoning_content", None) for chunk in chunks)
    assert server.disconnected.wait(30)


def test_held_text_reaches_the_client_before_the_upstreams_error(proxy, server):
    server.script(Reply(deltas=[{"content": "Half a tag: <thi"}], dies_after=2))
    seen = ""
    with pytest.raises(openai.APIError):
        for chunk in Chat(proxy, "vllm").openai.chat.completions.create(model="vllm", messages=QUESTION, stream=True):
            seen += chunk.choices[0].delta.content or ""
    assert seen == "Half a tag: <thi"


@pytest.mark.parametrize(
    ("name", "assumed"),
    [
        ("vllm", "family Qwen3, Qwen2.5; dialect hermes; server vllm"),
        ("openai", "server to be learnt"),
        ("flaky", "unknown name"),
        ("claude", "closed model"),
        ("hosted_vllm/*", "each request's name"),
    ],
)
def test_each_deployment_gets_one_line_at_start_up(proxy, name, assumed):
    [line] = [line for line in proxy.log.read_text(encoding="utf-8").splitlines() if f"deployment {name!r} (" in line]
    assert assumed in line
