"""Follow-ups and prompted tools on a server's own Responses API, for a request in the shape that Codex sends."""

import json
from itertools import chain, islice, repeat
from uuid import uuid4

import litellm
import openai
import pytest

from reasoning_middleware import NoUsableReply
from tests.support.model_server import Reply, Response, sse
from tests.support.proxy import deployment

from .clients import Responses
from .responses_format import checked_output, events_of, function_call, gist, in_turn, message, response_of, unparsed
from .samples import ANSWER, CALL, CALLS, QWEN, THINKS, THOUGHT, TIDE
from .test_endpoints import streamed_or_not
from .test_responses import CALLING, SAYING, SEARCH, SEARCHED, THINKING, TOOL, refusing

PATCH = {"type": "custom", "name": "apply_patch", "description": "Edit files"}
AGENTS = {"type": "namespace", "name": "agents", "description": "Sub-agents", "tools": [{**TOOL, "name": "spawn"}]}
SEALED = {"type": "reasoning", "id": "rs_0", "summary": [], "encrypted_content": "sealed"}
NO_PORT = function_call("get_tide", {})
FAULTY_TEXT = message(CALL.replace('"port": "Brest"', ""))


def said(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}


def codex(**fields):
    old_call = {"type": "function_call", "call_id": "old", "name": "get_tide", "arguments": '{"port": "Cork"}'}
    result = {"type": "function_call_output", "call_id": "old", "output": "12:00"}
    return {
        "instructions": "You are a coding agent.",
        "input": [
            said("developer", "Be careful.", "Ask first."),
            said("user", f"When? {uuid4()}"),
            SEALED,
            old_call,
            result,
        ],
        "tools": [TOOL, PATCH, AGENTS, {**SEARCH, "external_web_access": False}],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "reasoning": {"summary": "auto"},
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "thread",
        **fields,
    }


def ask(proxy, stream, request, model="vllm"):
    create = Responses(proxy, model).openai.responses.with_raw_response.create
    body = create(model=model, stream=stream, extra_body=request).http_response
    body.read()
    if not stream:
        return body.json()
    events = [json.loads(line[6:]) for line in body.text.splitlines() if line.startswith("data: {")]
    checked_output(events)
    assert [event["type"] in ("response.completed", "response.incomplete") for event in events].count(True) == 1
    return events[-1]["response"]


def kinds(response):
    return [each["kind"] for each in response.get("reasoning_diagnostics", ())]


def thought(text):
    content = [{"type": "reasoning_text", "text": text}]
    return {"type": "reasoning", "id": "rs_1", "summary": [], "content": content, "encrypted_content": "sealed"}


@pytest.fixture
def router(hook, server):
    """With a memory of its own, and a model that LiteLLM knows to stream."""

    async def call(stream, request, **options):
        routed = litellm.Router([deployment("qwen", QWEN, server.base_url, options)], num_retries=0)
        reply = await routed.aresponses(model="qwen", stream=stream, **request)
        return ([event async for event in reply][-1].response if stream else reply).model_dump(warnings=False)

    return call


@streamed_or_not
def test_a_turn_that_works_goes_as_it_came_and_costs_one_request(proxy, server, stream):
    items = [thought(THOUGHT), message(ANSWER), function_call(*TIDE)]
    server.routes["/responses"] = in_turn(response_of(items))
    response = ask(proxy, stream, request := codex())
    assert (gist(response["output"]), kinds(response)) == ([THINKING, SAYING, CALLING], [])
    for given, got in zip(items, response["output"], strict=True):
        assert (got["id"], got.get("encrypted_content")) == (given["id"], given.get("encrypted_content"))
    [body] = server.bodies
    assert {name: body[name] for name in request} == request


@streamed_or_not
@pytest.mark.parametrize("faulty", [NO_PORT, FAULTY_TEXT], ids=["the server's", "in text"])
def test_an_invalid_call_is_corrected_and_each_attempt_billed(proxy, server, witnessed, stream, faulty):
    server.routes["/responses"] = in_turn(response_of([faulty]), response_of([function_call(*TIDE)]))
    response = ask(proxy, stream, request := codex())
    assert (gist(response["output"]), kinds(response)) == ([CALLING], ["call_invalid", "follow_up_sent", "left_out"])
    first, second = server.bodies
    *history, shown, advice = second["input"]
    assert {**second, "input": history} == first
    assert (shown["role"], advice["role"], "port" in advice["content"]) == ("assistant", "user", True)
    assert (response["usage"]["input_tokens"], response["usage"]["output_tokens"]) == (5, 14)
    assert witnessed(request["input"][1]["content"][0]["text"])["tokens"] == 24


async def test_a_bare_question_becomes_an_item_for_the_follow_up(router, server):
    server.routes["/responses"] = in_turn(response_of([NO_PORT]), response_of([message(CALL)]))
    assert gist((await router(False, {"input": "When?", "tools": [TOOL, SEARCH]}))["output"]) == [CALLING]
    assert (server.bodies[0]["input"], server.bodies[1]["input"][0]) == ("When?", {"role": "user", "content": "When?"})


@streamed_or_not
def test_a_stream_that_litellm_fakes_gets_follow_ups_too(proxy, server, stream):
    server.routes["/responses"] = in_turn(response_of([NO_PORT]), response_of([message(CALL)]))
    model = f"hosted_vllm/{uuid4().hex}/Qwen3-8B"
    reply = Responses(proxy, model).openai.responses.create(model=model, stream=stream, extra_body=codex())
    assert gist((list(reply)[-1].response if stream else reply).to_dict()["output"]) == [CALLING]


@streamed_or_not
@pytest.mark.parametrize("first", [message(f"<think>{THOUGHT}"), thought(THOUGHT)], ids=["in text", "in an item"])
def test_reasoning_that_hits_the_limit_gets_a_forced_answer(proxy, server, stream, first):
    cut = {**response_of([first], is_cut=True), "usage": {"input_tokens": 5, "output_tokens": 400, "total_tokens": 405}}
    server.routes["/responses"] = in_turn(cut, response_of([message(ANSWER, "msg_2")]))
    response = ask(proxy, stream, codex(max_output_tokens=400))
    assert (gist(response["output"]), response["status"]) == ([THINKING, SAYING], "completed")
    assert not response.get("incomplete_details")
    body = server.bodies[1]
    assert [item["role"] for item in body["input"][-2:]] == ["assistant", "user"]
    assert (body["input"][-2]["content"], body["max_output_tokens"]) == (THOUGHT, 200)
    assert body["chat_template_kwargs"] == {"enable_thinking": False}


async def test_a_stream_is_closed_at_the_thinking_budget(router, server):
    def endless(response):
        if response["id"] != "resp_1":
            return events_of(response)
        *start, delta = islice(events_of(response), 3)
        return chain(start, repeat({**delta, "delta": "And more. "}, 100_000))

    server.routes["/responses"] = in_turn(response_of([thought("Hm.")]), response_of([message(ANSWER)]), stream=endless)
    response = await router(True, codex(), thinking=200)
    assert (gist(response["output"])[1:], response["status"]) == ([SAYING], "completed")
    assert 100 < response["usage"]["output_tokens"] < 1000


@streamed_or_not
async def test_a_refusal_of_tools_gets_prompted_tools_and_is_remembered(router, server, stream):
    server.routes["/responses"] = unparsed
    server.script(
        lambda body: Reply(status=400, error="qwen does not support tools") if "tools" in body else Reply(CALLS)
    )
    request = codex()
    for _ in range(2):
        assert gist((await router(stream, request))["output"]) == [THINKING, CALLING]
    _, prompted, remembered = server.bodies
    assert prompted == remembered and "tool_choice" not in prompted
    assert prompted["instructions"].startswith(request["instructions"])
    assert [prompted["instructions"].count(name) for name in ("get_tide", "apply_patch", "spawn")] == [1, 1, 1]
    *kept, call, result = prompted["input"]
    assert kept == request["input"][:3]
    assert "Cork" in call["content"] and "<tool_response>" in result["content"]


async def test_a_refused_tool_choice_is_sent_in_a_simpler_form(router, server):
    server.routes["/responses"] = unparsed
    server.script(Reply(status=400, error="Invalid tool_choice type: 'object'"), Reply(CALL))
    request = codex(tools=[TOOL, PATCH, SEARCH], tool_choice={"type": "function", "name": "get_tide"})
    assert gist((await router(False, request))["output"]) == [CALLING]
    first, second = server.bodies
    assert (first["tool_choice"], second["tool_choice"], second["tools"]) == (
        request["tool_choice"],
        "required",
        [TOOL],
    )


async def test_tools_that_the_operator_has_prompted_leave_the_hosted_ones(router, server):
    server.routes["/responses"] = in_turn(response_of([message(CALL)]))
    assert gist((await router(False, request := codex(), prompt_tools=True))["output"]) == [CALLING]
    assert server.bodies[0]["tools"] == request["tools"][-1:]


@streamed_or_not
@pytest.mark.parametrize(
    ("fields", "before"),
    [
        ({}, [SEARCHED]),
        ({"store": True}, []),
        ({"conversation": "conv_1"}, []),
        ({"store": None, "previous_response_id": "resp_0"}, []),
    ],
    ids=["a hosted tool has run", "stored", "in a conversation", "in a chain"],
)
def test_no_follow_up_is_sent_where_it_could_do_harm(proxy, server, stream, fields, before):
    server.routes["/responses"] = in_turn(response_of([*before, message(THINKS), NO_PORT]))
    response = ask(proxy, stream, codex(**fields))
    assert gist(response["output"]) == [*gist(before), THINKING, SAYING, *gist([NO_PORT])]
    assert len(server.requests) == 1


@streamed_or_not
@pytest.mark.parametrize("failure", ["refused", "failed", "another call"])
def test_the_first_reply_stands_if_the_follow_up_is_no_better(proxy, server, stream, failure):
    failed = {**response_of([]), "status": "failed", "error": {"code": "server_error", "message": "Out of memory"}}
    patch = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "c", "name": "apply_patch", "input": "+ a"}
    first = in_turn(response_of([message(ANSWER), NO_PORT]))
    later = {"refused": refusing(500), "failed": in_turn(failed), "another call": in_turn(*[response_of([patch])] * 2)}
    server.routes["/responses"] = lambda *given: (later[failure] if server.requests[1:] else first)(*given)
    response = ask(proxy, stream, codex())
    assert (gist(response["output"]), response["status"]) == ([SAYING, *gist([NO_PORT])], "completed")
    assert "follow_up_failed" in kinds(response)


@streamed_or_not
def test_the_servers_calls_keep_their_kind_and_their_namespace(proxy, server, stream):
    patch = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "c", "name": "apply_patch", "input": '+ "é"\n'}
    spawn = {**function_call("spawn", {"port": "a" * 2000}), "namespace": "agents"}
    server.routes["/responses"] = in_turn(response_of([patch, spawn]))
    output = ask(proxy, stream, codex())["output"]
    assert [{name: got[name] for name in given} for given, got in zip([patch, spawn], output, strict=True)] == [
        patch,
        spawn,
    ]


@streamed_or_not
def test_text_after_a_hosted_tool_is_read_from_its_head(proxy, server, stream):
    server.routes["/responses"] = in_turn(response_of([message("Let me look."), SEARCHED, message(THINKS, "msg_2")]))
    expected = [("message", "Let me look."), ("web_search_call", None), THINKING, SAYING]
    assert gist(ask(proxy, stream, codex())["output"]) == expected


@streamed_or_not
async def test_on_failure_raises(router, server, stream):
    server.routes["/responses"] = in_turn(response_of([NO_PORT]))
    with pytest.raises(NoUsableReply):
        await router(stream, codex(), on_failure="raise", recover=False)


async def test_a_failure_in_the_first_stream_is_the_clients(router, server):
    failed = {**response_of([message(ANSWER)]), "status": "failed", "error": {"code": "server_error", "message": "Oh"}}
    server.routes["/responses"] = lambda *_: Response(sse(events_of(failed), named=True))
    with pytest.raises(openai.APIError, match="Oh"):
        await router(True, codex())
    assert len(server.requests) == 1


@streamed_or_not
@pytest.mark.parametrize("store", [False, True])
async def test_a_rerouted_request_still_gets_its_follow_up(router, server, stream, store):
    server.routes["/responses"] = refusing(404)
    server.script(Reply(FAULTY_TEXT["content"][0]["text"]), Reply(CALL))
    assert gist((await router(stream, codex(store=store)))["output"]) == [CALLING]


async def test_the_chat_apis_own_error_reaches_a_rerouted_client(router, server):
    server.routes["/responses"] = refusing(404)
    server.script(Reply(status=400, error="Bad temperature"))
    with pytest.raises(litellm.BadRequestError, match="Bad temperature"):
        await router(False, codex(), history="keep")


async def test_no_follow_up_is_sent_while_the_proxy_drains_the_stream_of_a_client_that_left(hook, server):
    server.routes["/responses"] = in_turn(response_of([NO_PORT]), response_of([function_call(*TIDE)]))
    litellm.Router([deployment("qwen", QWEN, server.base_url)])  # so that LiteLLM knows the model to stream
    stream = await litellm.aresponses(model=QWEN, api_base=server.base_url, stream=True, **codex())
    stream.outlive_consumer_until_settled()
    await anext(stream)
    assert await stream.settle_after_consumer_left(drain=True)
    assert len(server.requests) == 1
