"""Spend rows, budgets and rate limits, on a proxy with a real Postgres. The model is scripted."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import replace
from itertools import product, repeat
from uuid import uuid4

import httpx
import openai
import psycopg
import pytest

from tests.litellm_adapter.clients import Chat, Messages, Responses
from tests.litellm_adapter.samples import TOOLS
from tests.support.follow_ups import OLD_TURN, RUNAWAY, SCENARIOS
from tests.support.model_server import Reply, openai_chat
from tests.support.proxy import PLUGIN, deployment, running_proxy

from .database import postgres, prisma_environment

PROMPT_PRICE, COMPLETION_PRICE = 0.001, 0.01
AFTER_A_REFUSAL, AFTER_A_BAD_REPLY = (3000, 20), (3900, 520)
"""The prompt and completion tokens of all attempts."""
SPEND = """
    select coalesce(sum(prompt_tokens), 0), coalesce(sum(completion_tokens), 0), coalesce(sum(row.spend), 0), key.spend
    from "LiteLLM_VerificationToken" key left join "LiteLLM_SpendLogs" row on api_key = token and row.spend > 0
    where token = %s group by key.spend
"""
each_way = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
each_endpoint = pytest.mark.parametrize("endpoint", [Chat, Messages, Responses])


@pytest.fixture(scope="module")
def database():
    with postgres() as url:
        yield url


@pytest.fixture(autouse=True)
def fresh_reply_ids(server, monkeypatch):
    """A spend row is keyed by its reply's id."""
    monkeypatch.setitem(server.routes, "/chat/completions", lambda *asked: openai_chat(*asked, f"chatcmpl-{uuid4()}"))


@pytest.fixture(scope="module")
def proxy(database, model_server):
    prices = {"input_cost_per_token": PROMPT_PRICE, "output_cost_per_token": COMPLETION_PRICE}
    variants = {"qwen": None, "drop": {"reasoning_output": "drop"}, "raise": {"on_failure": "raise"}}
    variants["falls-back"] = variants["raise"]
    config = {
        "model_list": [
            deployment(name, "hosted_vllm/Qwen3-8B", model_server.base_url, options, **prices)
            for name, options in variants.items()
        ],
        "litellm_settings": {"callbacks": [PLUGIN]},
        "general_settings": {"proxy_batch_write_at": 1, "cancel_on_disconnect": True},
        "router_settings": {"num_retries": 0, "disable_cooldowns": True, "fallbacks": [{"falls-back": ["qwen"]}]},
    }
    with running_proxy(config, env={**prisma_environment(), "DATABASE_URL": database}) as started:
        yield started


def with_new_key(proxy, **limits):
    reply = httpx.post(f"{proxy.url}/key/generate", json=limits, headers={"x-api-key": proxy.key}, timeout=60)
    return replace(proxy, key=reply.raise_for_status().json()["key"])


def ask(client, server, scenario, endpoint=Chat, stream=False):
    server.script(scenario.first, scenario.second)
    conversation = endpoint(client, "qwen", stream)
    conversation.history += OLD_TURN
    turn = conversation.say()
    assert (turn.text, turn.calls, len(server.requests)) == (scenario.text, scenario.calls, 2)


def price(tokens):
    return tokens[0] * PROMPT_PRICE + tokens[1] * COMPLETION_PRICE


def spend_of(database, client):
    """The tokens and the spend in the key's rows, and the key's own total."""
    with psycopg.connect(database) as connection:
        return connection.execute(SPEND, [hashlib.sha256(client.key.encode()).hexdigest()]).fetchone()


def once_written(read, is_complete):
    """The proxy writes in batches."""
    deadline = time.monotonic() + 45
    while not is_complete(found := read()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return found


def test_each_token_is_in_one_spend_row_of_the_callers_key(proxy, database, server):
    clients, expected = {}, {}
    for endpoint, stream, (name, scenario) in product([Chat, Messages, Responses], [False, True], SCENARIOS.items()):
        case = endpoint.__name__, stream, name
        clients[case] = with_new_key(proxy, max_budget=100)  # with a budget, the proxy reserves a request's cost
        ask(clients[case], server, scenario, endpoint, stream)
        tokens = AFTER_A_REFUSAL if scenario.is_refusal else AFTER_A_BAD_REPLY
        expected[case] = pytest.approx((*tokens, price(tokens), price(tokens)))

    def read():
        return {case: spend_of(database, client) for case, client in clients.items()}

    assert once_written(read, expected.__eq__) == expected


def is_admitted(client, server):
    server.script(Reply("Yes.", usage=(0, 0)))
    time.sleep(1)  # the proxy counts a request after it has answered
    request = {"model": "qwen", "messages": [{"role": "user", "content": "Hm?"}], "max_tokens": 1}
    reply = httpx.post(f"{client.base_url}/chat/completions", json=request, headers={"x-api-key": client.key})
    assert reply.is_success or "budget" in reply.text.lower() or "rate limit" in reply.text.lower(), reply.text
    return reply.is_success


@each_way
@each_endpoint
@pytest.mark.parametrize(("limit", "total"), [("max_budget", price(AFTER_A_BAD_REPLY)), ("tpm_limit", 4420)])
def test_budgets_and_token_limits_count_each_attempt_once(proxy, server, limit, total, endpoint, stream):
    for share, has_room in [(0.95, False), (1.05, True)]:
        client = with_new_key(proxy, **{limit: type(total)(total * share)})
        ask(client, server, RUNAWAY, endpoint, stream)
        assert is_admitted(client, server) == has_room


@each_way
def test_a_follow_up_is_no_further_request_to_the_rate_limiter(proxy, server, stream):
    client = with_new_key(proxy, rpm_limit=2, max_parallel_requests=1)
    ask(client, server, RUNAWAY, stream=stream)
    assert [is_admitted(client, server), is_admitted(client, server)] == [True, False]


@each_way
def test_a_turn_that_ends_in_an_error_of_ours_is_billed(proxy, database, server, stream):
    server.script(RUNAWAY.first)
    client = with_new_key(proxy)
    with suppress(openai.APIError):
        Chat(client, "raise", stream).say()
    tokens = tuple(count * len(server.requests) for count in RUNAWAY.first.usage)
    expected = pytest.approx((*tokens, price(tokens), price(tokens)))
    assert once_written(lambda: spend_of(database, client), expected.__eq__) == expected


@each_endpoint
@each_way
def test_a_fallback_is_billed_with_the_attempts_that_failed(proxy, database, server, endpoint, stream):
    server.script(*[Reply("", usage=(900, 10))] * 2, RUNAWAY.second)
    client = with_new_key(proxy)
    assert endpoint(client, "falls-back", stream).say().text == RUNAWAY.text
    expected = pytest.approx((4800, 40, price((4800, 40)), price((4800, 40))))
    assert once_written(lambda: spend_of(database, client), expected.__eq__) == expected


def test_a_client_that_leaves_a_whole_reply_during_a_follow_up_pays_for_the_first_attempt(proxy, database, server):
    has_left = threading.Event()
    server.script(RUNAWAY.first, lambda _: has_left.wait(60) and RUNAWAY.second)
    client = with_new_key(proxy)
    request = {"model": "qwen", "messages": OLD_TURN[:1]}
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(f"{client.base_url}/chat/completions", json=request, headers={"x-api-key": client.key}, timeout=4)
    expected = pytest.approx((900, 500, price((900, 500)), price((900, 500))))
    spend = once_written(lambda: spend_of(database, client), expected.__eq__)
    has_left.set()
    assert spend == expected


@pytest.mark.parametrize("opening", ["<think>", '<tool_call>{"name": "get_tide", "arguments": {"harbour": "'])
@pytest.mark.parametrize("model", ["qwen", "drop"])
def test_a_client_that_hangs_up_pays_for_what_was_held(proxy, database, server, model, opening):
    def words():
        yield from ({"content": text} for text in [opening, *(f" word{number}" for number in range(100))])
        for pause in repeat({"content": ""}, 300):
            time.sleep(0.1)
            yield pause

    server.script(Reply(deltas=words()))
    client = with_new_key(proxy)
    request = {"model": model, "messages": OLD_TURN[:1], "tools": TOOLS, "stream": True}
    with httpx.stream(
        "POST", f"{client.base_url}/chat/completions", json=request, headers={"x-api-key": client.key}
    ) as reply:
        events = (line for line in reply.iter_lines() if line)
        for _ in range(100):
            next(events)
    _, completion_tokens, *_ = once_written(lambda: spend_of(database, client), lambda spend: spend[1])
    assert 190 <= completion_tokens <= 230  # each word is two tokens
