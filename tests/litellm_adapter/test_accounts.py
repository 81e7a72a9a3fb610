"""To the proxy a turn with a follow-up is one request, with one call id, one latency sample and all of its cost."""

import json
import sys
import time
from itertools import count
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.follow_ups import RUNAWAY, as_text
from tests.support.model_server import Reply
from tests.support.proxy import PLUGIN, deployment, free_port, running, running_proxy

from .clients import ENDPOINTS, Chat, Responses
from .samples import QWEN
from .test_endpoints import streamed_or_not

pytestmark = pytest.mark.slow
each_endpoint = pytest.mark.parametrize("endpoint", ENDPOINTS)
PRICES = {"input_cost_per_token": 0.001, "output_cost_per_token": 0.01}
TOKENS, COST = 4420, pytest.approx(9.1)
"""Of both attempts: 3,900 in and 520 out."""


@pytest.fixture(scope="module")
def mcp_url(tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("mcp_server.py"), port := free_port()]
    with running(command, port, tmp_path_factory.mktemp("mcp") / "log"):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.fixture(scope="module")
def proxy(model_server, mcp_url, witness_file):
    url, witnesses = model_server.base_url, f"{__package__}.witnesses"
    config = {
        "model_list": [
            *(deployment(name, QWEN, url, **PRICES) for name in ("qwen", "counted", "timed")),
            deployment("raising", QWEN, url, {"on_failure": "raise", "max_attempts": 2}, **PRICES),
            deployment("openrouter", "openrouter/qwen/qwen3-8b", url),
        ],
        "litellm_settings": {
            "callbacks": [PLUGIN, "prometheus", f"{witnesses}.spend_log", f"{witnesses}.latency_probe"]
        },
        "router_settings": {
            "num_retries": 0,
            "disable_cooldowns": True,
            "routing_strategy": "latency-based-routing",
            "fallbacks": [{"raising": ["qwen"]}],
        },
        "mcp_servers": {"harbour": {"transport": "http", "url": mcp_url}},
    }
    with running_proxy(config, env={"WITNESS_FILE": str(witness_file)}) as started:
        yield started


@pytest.fixture
def records(proxy, server, witness_file):
    """All that were logged for a question. One too many would be ahead of a later request's, in LiteLLM's queue."""

    def wait_for(text):
        for _ in range(300):
            lines = witness_file.read_text(encoding="utf-8").split("\n")[:-1]
            if found := [json.loads(line) for line in lines if text in line and '"response_cost"' in line]:
                return found
            time.sleep(0.05)
        raise AssertionError("Nothing was logged")

    def find(question):
        wait_for(question)
        server.script(Reply("Yes."))
        Chat(proxy, "qwen").say(last := uuid4().hex)
        wait_for(last)
        return wait_for(question)

    return find


def ask(conversation, server):
    server.script(RUNAWAY.first, RUNAWAY.second)
    turn = conversation.say(question := uuid4().hex)
    assert turn.text == RUNAWAY.text
    return question


@streamed_or_not
@each_endpoint
def test_a_turn_has_one_record_with_its_call_id_and_all_of_its_cost(proxy, server, records, endpoint, stream):
    conversation = endpoint(proxy, "qwen", stream)
    [record] = records(ask(conversation, server))
    assert (record["tokens"], record["response_cost"], record["breakdown"]["total_cost"]) == (TOKENS, COST, COST)
    assert record["litellm_call_id"] == conversation.headers["x-litellm-call-id"]
    assert RUNAWAY.text in json.dumps(record["response"])
    assert stream or float(conversation.headers["x-litellm-response-cost"]) == COST


def test_prometheus_counts_a_request_for_each_turn_and_all_of_its_tokens(proxy, server, records):
    for endpoint in ENDPOINTS:
        records(ask(endpoint(proxy, "counted"), server))
    text = httpx.get(f"{proxy.url}/metrics/", headers={"authorization": f"Bearer {proxy.key}"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(name):
        ours = (each for each in samples if each.labels.get("requested_model") == "counted")
        return sum(each.value for each in ours if each.name == f"litellm_{name}_total")

    names = ("proxy_total_requests_metric", "deployment_total_requests", "total_tokens_metric")
    assert list(map(total, names)) == [3, 3, 3 * TOKENS]


def test_latency_routing_gets_one_sample_for_each_turn(proxy, server, records, witnessed):
    for stream in (False, True):
        records(ask(Chat(proxy, "timed", stream), server))
    latencies = witnessed(ask(Chat(proxy, "timed"), server))["latencies"]
    assert len(latencies) == 2 and min(latencies) > 0


@streamed_or_not
@each_endpoint
def test_a_fallbacks_record_holds_the_attempts_that_failed(proxy, server, records, endpoint, stream):
    server.script(*[Reply("", usage=(900, 10))] * 2, RUNAWAY.second)
    turn = endpoint(proxy, "raising", stream).say(question := uuid4().hex)
    assert turn.text == RUNAWAY.text
    [record] = records(question)
    assert (record["tokens"], record["response_cost"]) == (4840, pytest.approx(5.2))


@streamed_or_not
def test_a_cost_that_the_provider_reports_is_summed(proxy, server, records, monkeypatch, stream):
    counts = Reply.counts.fget
    monkeypatch.setattr(Reply, "counts", property(lambda reply: {**counts(reply), "cost": 0.25}))
    server.script(Reply("<think>Hm.</think>", usage=(900, 500)), RUNAWAY.second)
    turn = Chat(proxy, "openrouter", stream).say(question := uuid4().hex)
    assert turn.text == RUNAWAY.text
    [record] = records(question)
    assert (record["tokens"], record["response_cost"]) == (TOKENS, 0.5)


@pytest.mark.parametrize("path", ["chat/completions", "messages", "responses"])
def test_a_client_that_hangs_up_during_a_follow_up_pays_for_both_attempts(proxy, server, records, path):
    server.script(RUNAWAY.first, Reply(deltas=({"content": f"Pot {number}. "} for number in count())))
    messages = [{"role": "user", "content": (question := uuid4().hex)}]
    fields = {"input": messages} if path == "responses" else {"messages": messages, "max_tokens": 500}
    request = {"model": "qwen", "stream": True, **fields}
    with httpx.stream("POST", f"{proxy.base_url}/{path}", json=request, headers={"x-api-key": proxy.key}) as reply:
        assert any("Pot 50." in line for line in reply.iter_lines())
    [record] = records(question)
    assert record["tokens"] > 1500 and record["response_cost"] > 6.9


@streamed_or_not
@pytest.mark.parametrize("rounds", ["answer", "call", "after the call"])
@pytest.mark.parametrize("endpoint", [Chat, Responses])
def test_under_the_mcp_gateway_a_follow_up_adds_its_tokens(proxy, server, records, endpoint, rounds, stream):
    gateway = {"type": "mcp", "server_url": "litellm_proxy", "server_label": "litellm", "require_approval": "never"}
    call = Reply(as_text("harbour-count_pots", {}), usage=(70, 7))
    before, after = [call] * (rounds == "after the call"), [call] * (rounds == "call")
    totals = []
    for replies in ([*before, *after, RUNAWAY.second], [*before, RUNAWAY.first, *after, RUNAWAY.second]):
        server.script(*replies)
        messages = [{"role": "user", "content": (question := uuid4().hex)}]
        path, field = ("responses", "input") if endpoint is Responses else ("chat/completions", "messages")
        request = {"model": "qwen", field: messages, "tools": [gateway], "stream": stream}
        httpx.post(f"{proxy.base_url}/{path}", json=request, headers={"x-api-key": proxy.key}, timeout=60)
        assert len(server.requests) == len(replies)
        found = records(question)
        totals.append([len(found), *(sum(each[name] for each in found) for name in ("tokens", "response_cost"))])
    print(totals)
    assert [b - a for a, b in zip(*totals, strict=True)] == pytest.approx([0, 1400, 5.9])
