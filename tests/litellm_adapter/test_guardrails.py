"""What a post-call guardrail blocks or masks without the plugin, it blocks or masks with it."""

import json
import threading
import time
from dataclasses import dataclass
from uuid import uuid4

import httpx
import pytest

from litellm_reasoning._heartbeat import TICK_SECONDS
from tests.support.model_server import Reply, Response
from tests.support.proxy import PLUGIN, deployment, running_proxy

from .clients import ENDPOINTS, Turn
from .own_guardrails import WORD
from .responses_format import USAGE, checked_output, unparsed
from .samples import ANSWER, CALL, CALLS, CUT_CALL, FUNCTION, QWEN, SCHEMA, THINKS, THOUGHT, TIDE, TOOLS
from .test_endpoints import streamed_or_not

pytestmark = pytest.mark.slow

MASK = "[KEYWORD_REDACTED]"
# LiteLLM takes a leading <think> out of a whole reply itself, so only the other tags show what the guardrail saw.
REPLIES = {
    "answer": Reply(f"<think>{THOUGHT}</think>A {WORD} swims."),
    "think": Reply(f"<think>A {WORD} swims.</think>{ANSWER}"),
    "reasoning": Reply(f"\n<think>A {WORD} swims.</think>{ANSWER}"),
    "cut reasoning": Reply(f"<think>A {WORD} swims", finish_reason="length"),
    "arguments": Reply(CALL.replace("Brest", f"A {WORD} swims")),
    "second call": Reply(CALL + CALL.replace("Brest", WORD)),
    "key": Reply(CALL.replace('"Brest"', f'"Brest", "{WORD}": 1')),
    "name": Reply(CALL.replace("get_tide", WORD)),
    "cut call": Reply(f"Looking.{CUT_CALL} {WORD} swims", finish_reason="length"),
    "repaired call": Reply(CALL.replace('"Brest"', f'"A {WORD} swims",')),
}
ROUTES = [
    ("chat", "vllm"),
    ("messages", "vllm"),
    ("messages", "openai"),
    ("responses", "vllm"),
    ("responses", "native"),
]


def config(url, callbacks):
    def content_filter(name, action):
        card = {"pattern_type": "regex", "name": "card", "pattern": r"\b4111\d{12}\b", "action": action}
        rules = {"blocked_words": [{"keyword": WORD, "action": action}], "patterns": [card]}
        return guardrail(name, "litellm_content_filter", **rules)

    def guardrail(name, kind, **params):
        return {"guardrail_name": name, "litellm_params": {"guardrail": kind, "mode": "post_call", **params}}

    own = ("WholeOnly", "StreamOnly", "Declining", "Replacing")
    step = {"guardrail": "block", "on_fail": "block", "on_pass": "allow"}
    return {
        "model_list": [
            deployment("vllm", QWEN, url),
            deployment("openai", "openai/qwen3-8b", url),
            deployment("native", QWEN, url, {"reroute": False}),
            deployment("guarded", QWEN, url, guardrails=["mask"]),
            deployment("piped", QWEN, url),
            deployment("eager", QWEN, url, {"stream_arguments": True}),
            deployment("gpt", "openai/gpt-5", url),
            deployment("claude", "anthropic/claude-haiku-4-5", url.removesuffix("/v1")),
        ],
        "litellm_settings": {
            "callbacks": callbacks,
            "cache": True,
            "cache_params": {"type": "local", "mode": "default_off"},
        },
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "guardrails": [
            content_filter("block", "BLOCK"),
            content_filter("mask", "MASK"),
            *(guardrail(name, f"{__package__}.own_guardrails.{name}") for name in own),
        ],
        "policies": {"piped": {"guardrails": {"add": ["block"]}, "pipeline": {"mode": "post_call", "steps": [step]}}},
        "policy_attachments": [{"policy": "piped", "models": ["piped"]}],
    }


@pytest.fixture(scope="module")
def guarded(model_server):
    with running_proxy(config(model_server.base_url, [PLUGIN])) as started:
        yield started


@pytest.fixture(scope="module")
def stock(model_server):
    with running_proxy(config(model_server.base_url, [])) as started:
        yield started


@dataclass
class Seen:
    """All that a client was sent."""

    status: int
    body: str

    @property
    def events(self):
        lines = [line[6:] for line in self.body.splitlines() if line.startswith("data: {")]
        return list(map(json.loads, lines or [self.body]))

    @property
    def text(self):
        """The strings of each field in a row, so that deltas join up."""
        fields = {}

        def collect(value, name):
            if isinstance(value, str):
                fields[name] = fields.get(name, "") + value
            elif isinstance(value, dict):
                for key, member in value.items():
                    collect(key, "")
                    collect(None if key == "error" else member, key)  # the filter's error names its keyword
            elif isinstance(value, list):
                for member in value:
                    collect(member, name)

        collect(self.events, "")
        return " ".join(fields.values())

    @property
    def is_blocked(self):
        return self.status == 400 or "Content blocked" in self.body


def request_to(endpoint, question):
    messages = [{"role": "user", "content": question}]
    if endpoint == "chat":
        return "chat/completions", {"messages": messages, "tools": TOOLS}
    if endpoint == "messages":
        tools = [{"name": FUNCTION["name"], "input_schema": SCHEMA}]
        return "messages", {"messages": messages, "tools": tools, "max_tokens": 500}
    return "responses", {"input": messages, "tools": [{"type": "function", **FUNCTION}]}


def post(proxy, endpoint, model, stream, question="When?", **fields):
    path, body = request_to(endpoint, question)
    body |= {"model": model, "stream": stream, **fields}
    url, pieces = f"{proxy.base_url}/{path}", []
    with httpx.stream("POST", url, json=body, headers={"x-api-key": proxy.key}, timeout=60) as reply:
        try:
            for piece in reply.iter_text():
                pieces.append(piece)
        except httpx.RemoteProtocolError:  # how LiteLLM blocks a chat stream that has begun
            return Seen(400, "".join(pieces) or "{}")
    assert reply.status_code in (200, 400), pieces
    return Seen(reply.status_code, "".join(pieces))


@streamed_or_not
@pytest.mark.parametrize("guardrail", ["block", "mask"])
@pytest.mark.parametrize(("endpoint", "model"), ROUTES)
@pytest.mark.parametrize("place", REPLIES)
def test_the_filter_stops_all_that_it_stops_without_the_plugin(
    guarded, stock, server, place, endpoint, model, guardrail, stream
):
    server.routes["/responses"] = unparsed
    server.script(REPLIES[place])
    without, seen = (post(proxy, endpoint, model, stream, guardrails=[guardrail]) for proxy in (stock, guarded))
    # The filter masks no answer of a Messages stream, and does not read that of a Responses stream.
    is_let_through = place == "answer" and WORD in without.text
    assert is_let_through or WORD not in seen.text
    if place == "cut call":  # it is left out, so there is nothing to block
        assert "call_cut_off" in seen.body
    elif is_let_through:
        assert not seen.is_blocked
    elif guardrail == "block" or (place == "key" and not stream):  # the filter's rule for a call's keys
        assert seen.is_blocked
    else:
        assert not seen.is_blocked and MASK in seen.text


@streamed_or_not
@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_a_clean_turn_passes_as_it_does_with_no_guardrail(guarded, server, endpoint, stream):
    server.script(Reply(CALLS), Reply(THINKS))
    conversation = endpoint(guarded, "vllm", stream, guardrails=["block", "mask"])
    assert conversation.say() == Turn(THOUGHT, calls=[TIDE])
    assert conversation.answer_calls("High") == Turn(THOUGHT, ANSWER)


@streamed_or_not
@pytest.mark.parametrize("model", ["vllm", "eager"])
@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_a_masked_turn_keeps_all_else(guarded, server, endpoint, model, stream):
    arguments = {"port": 'é "Brest"\\\n4111111111111111', "card": 4111111111111111, "days": [1, 2.5, None]}
    masked = {"port": 'é "Brest"\\\n[CARD_REDACTED]', "card": "[CARD_REDACTED]", "days": [1, 2.5, None]}
    if not stream:  # there the filter reads calls itself, and blocks one with a number to mask
        del arguments["card"], masked["card"]
    call = json.dumps({"name": "get_tide", "arguments": arguments})
    server.script(Reply(f"<think>A {WORD} swims.</think>Looking.<tool_call>{call}</tool_call>"))
    turn = endpoint(guarded, model, stream, guardrails=["mask"]).say()
    assert turn == Turn(f"A {MASK} swims.", "Looking.", [("get_tide", masked)])


@pytest.mark.parametrize("model", ["vllm", "native"])
def test_a_masked_responses_stream_keeps_to_the_format(guarded, server, model):
    server.routes["/responses"] = unparsed
    server.script(Reply(f"<think>A {WORD} swims.</think>{REPLIES['arguments'].content}"))
    items = checked_output(post(guarded, "responses", model, True, guardrails=["mask"]).events)
    assert [MASK in json.dumps(item) for item in items] == [True, True]


@streamed_or_not
@pytest.mark.parametrize("endpoint", ["chat", "messages", "responses"])
@pytest.mark.parametrize("model", ["guarded", "piped"])
def test_a_deployments_guardrail_and_a_policys_pipeline_count(guarded, server, model, endpoint, stream):
    server.script(REPLIES["reasoning"])
    seen = post(guarded, endpoint, model, stream)
    assert WORD not in seen.text
    assert MASK in seen.text if model == "guarded" else seen.is_blocked


@streamed_or_not
@pytest.mark.parametrize("endpoint", ["chat", "messages", "responses"])
def test_a_cached_reply_is_checked_for_each_request(guarded, server, endpoint, stream):
    server.script(Reply(f"<think>A {WORD} swims.</think>{ANSWER}"))
    fields = {"question": uuid4().hex, "cache": {"use-cache": True}}
    for _ in range(50):  # the entry is written in the background
        sent = len(server.requests)
        assert WORD in post(guarded, endpoint, "vllm", stream, **fields).text
        if len(server.requests) == sent:
            break
    seen = post(guarded, endpoint, "vllm", stream, guardrails=["mask"], **fields)
    assert (WORD in seen.text, MASK in seen.text, len(server.requests)) == (False, True, sent)


@pytest.mark.parametrize("place", ["reasoning", "arguments"])
@pytest.mark.parametrize(
    ("guardrail", "stream"),
    [("WholeOnly", False), ("StreamOnly", True), ("Declining", False), ("Declining", True), ("Replacing", False)],
)
def test_an_operators_own_guardrail_counts(guarded, stock, server, guardrail, stream, place):
    server.script(REPLIES[place])
    without, seen = (post(proxy, "chat", "vllm", stream, guardrails=[guardrail]) for proxy in (stock, guarded))
    assert WORD not in seen.text
    assert ("I cannot say that." in seen.text) == ("I cannot say that." in without.text)
    assert seen.is_blocked == (without.is_blocked or (guardrail, place) == ("Replacing", "arguments"))


def test_each_choice_of_a_stream_is_checked(guarded, server):
    server.script(Reply([THINKS, f"<think>{THOUGHT * 3} A {WORD} swims.</think>{ANSWER}"], chunk_size=3))
    events = post(guarded, "chat", "vllm", True, n=2, guardrails=["mask"]).events
    choices = [choice for event in events for choice in event["choices"]]
    thoughts = ["".join(c["delta"].get("reasoning_content", "") for c in choices if c["index"] == i) for i in (0, 1)]
    assert thoughts == [THOUGHT, f"{THOUGHT * 3} A {MASK} swims."]


def test_held_reasoning_is_checked_and_sent_when_the_server_dies(guarded, server):
    server.script(Reply(f"<think>A {WORD} swims {THOUGHT * 9}", dies_after=20))
    seen = post(guarded, "chat", "vllm", True, guardrails=["mask"])
    assert f"A {MASK} swims" in seen.text and "error" in seen.events[-1]


@pytest.mark.parametrize(
    ("guardrails", "model", "delta", "awaited"),
    [
        ([], "vllm", {"content": f"<think>{THOUGHT * 9}"}, "trays"),
        (["mask"], "vllm", {"content": f"<think>Hm.</think>{ANSWER * 9}"}, "pots"),
        (
            ["mask"],
            "gpt",
            {"tool_calls": [{"index": 0, "id": "1", "function": {"name": "f", "arguments": "{"}}]},
            '"f"',
        ),
    ],
    ids=["reasoning with no guardrail", "the answer", "a closed model's call"],
)
def test_what_needs_no_check_is_not_held(guarded, server, guardrails, model, delta, awaited):
    arrived, was_prompt = threading.Event(), []

    def deltas():
        yield delta
        was_prompt.append(arrived.wait(10))
        yield {"content": "</think>Done."}

    server.script(Reply(deltas=deltas()))
    body = {"model": model, "messages": [{"role": "user", "content": "When?"}], "guardrails": guardrails}
    url, headers = f"{guarded.base_url}/chat/completions", {"x-api-key": guarded.key}
    with httpx.stream("POST", url, json={**body, "stream": True}, headers=headers, timeout=60) as reply:
        for line in reply.iter_lines():
            if awaited in line:
                arrived.set()
    assert was_prompt == [True]


def test_a_stream_is_kept_alive_while_its_reasoning_is_held(guarded, server):
    def deltas():
        yield {"content": f"<think>{THOUGHT}"}
        time.sleep(2.5 * TICK_SECONDS)
        yield {"content": f"</think>{ANSWER}"}

    server.script(Reply(deltas=deltas()))
    events = post(guarded, "chat", "vllm", True, guardrails=["mask"]).events
    sent = [event["choices"][0]["delta"] for event in events]
    assert [delta.get("role") for delta in sent if "role" in delta] == ["assistant"]
    assert next(at for at, delta in enumerate(sent) if delta.get("reasoning_content")) >= 2


@pytest.mark.parametrize("endpoint", ["chat", "messages"])
def test_a_vendors_signed_thinking_is_left_whole(guarded, server, endpoint):
    thinking = {"type": "thinking", "thinking": f"A {WORD} swims.", "signature": "c2ln"}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    body = {**head, "content": [thinking, {"type": "text", "text": ANSWER}], "usage": USAGE}
    server.routes["/messages"] = lambda *_: Response(body)
    seen = post(guarded, endpoint, "claude", False, guardrails=["block"])
    assert (seen.status, WORD in seen.text) == (200, True)


def test_on_another_endpoint_a_guarded_reply_stays_raw(guarded, stock, server):
    server.script(REPLIES["arguments"])
    tools = [{"functionDeclarations": [FUNCTION]}]
    body = {"contents": [{"role": "user", "parts": [{"text": "When?"}]}], "tools": tools}
    replies = [
        httpx.post(f"{proxy.url}/v1beta/models/{model}:generateContent", json=body, headers={"x-api-key": proxy.key})
        for proxy, model in ((guarded, "guarded"), (stock, "guarded"), (guarded, "vllm"))
    ]
    assert replies[0].json()["candidates"] == replies[1].json()["candidates"]
    assert "functionCall" in replies[2].text


@streamed_or_not
@pytest.mark.parametrize(("endpoint", "model"), ROUTES)
def test_a_clients_diagnostics_hold_no_text_with_no_guardrail_either(guarded, server, endpoint, model, stream):
    server.routes["/responses"] = unparsed
    server.script(REPLIES["cut call"])
    fields = {"question": uuid4().hex, "cache": {"use-cache": True}}
    first, *cached = (post(guarded, endpoint, model, stream, **fields) for _ in range(3))
    assert [WORD in seen.body for seen in (first, *cached)] == [False] * 3
    assert all("call_cut_off" in seen.body for seen in ([first] if stream else [first, *cached]))
