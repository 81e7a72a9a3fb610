"""`/v1/responses`: events that strict clients take, a server's own reply read, and the way round a missing API."""

import json
from uuid import uuid4

import litellm
import openai
import pytest

from reasoning_middleware.wire.responses.writer import EventWriter
from tests.support.model_server import Reply, Response
from tests.support.proxy import deployment

from .clients import Messages, Responses, Turn
from .responses_format import checked_output, events_of, function_call, gist, message, serving, unparsed
from .samples import ANSWER, CALL, CALLS, CUT_CALL, FUNCTION, QWEN, THINKS, THOUGHT, TIDE
from .test_endpoints import streamed_or_not

TOOL = {"type": "function", **FUNCTION}
SEARCH = {"type": "web_search"}
SEARCHED = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "a"}}
CORK = CALL.replace("Brest", "Cork")
THINKING, SAYING, CALLING = ("reasoning", THOUGHT), ("message", ANSWER), ("function_call", TIDE)


@pytest.fixture
def model():
    """A name of its own gives a test a memory of its own."""
    return f"hosted_vllm/{uuid4().hex}/Qwen3-8B"


def ask(proxy, model, stream=False, **fields):
    """The output, and the diagnostics by their kind."""
    create = Responses(proxy, model).openai.responses.with_raw_response.create
    body = create(model=model, stream=stream, extra_body={"input": "When?", "tools": [TOOL], **fields}).http_response
    body.read()
    if stream:
        events = [json.loads(line[6:]) for line in body.text.splitlines() if line.startswith("data: {")]
        response = {**events[-1]["response"], "output": checked_output(events)}
    else:
        response = body.json()
    return response["output"], {each["kind"]: each["excerpt"] for each in response.get("reasoning_diagnostics", ())}


def logged_excerpts(record):
    logged = record["response"]
    return [each["excerpt"] for each in logged.get("reasoning_diagnostics") or logged["choices"][0]["diagnostics"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (THINKS, [THINKING, SAYING]),
        (CALLS, [THINKING, CALLING]),
        (
            f"{ANSWER}{CALL}{CALL.replace('Brest', 'Cork')}",
            [SAYING, CALLING, ("function_call", ("get_tide", {"port": "Cork"}))],
        ),
        (f"{CALL}\n<think>{THOUGHT}</think>{ANSWER}", [CALLING, THINKING, SAYING]),
    ],
)
@pytest.mark.parametrize("store", [False, True], ids=["rerouted", "native"])
def test_streams_keep_to_the_format(proxy, server, store, text, expected):
    server.routes["/responses"] = unparsed
    server.script(Reply(text))
    assert gist(ask(proxy, "vllm", stream=True, store=store)[0]) == expected
    assert server.requests[0].path.endswith("/responses") is store


def test_reasoning_between_two_texts_gets_an_item_of_its_own(proxy, server):
    deltas = [{"reasoning_content": "Hm."}, {"content": "One."}, {"reasoning_content": THOUGHT}, {"content": "Two."}]
    server.script(Reply(deltas=deltas))
    output = gist(ask(proxy, "vllm", stream=True)[0])
    assert [(kind, text.strip()) for kind, text in output] == [
        ("reasoning", "Hm."),
        ("message", "One."),
        THINKING,
        ("message", "Two."),
    ]


@pytest.mark.parametrize(("length", "expected"), [(10, []), (2000, [("", "incomplete")])], ids=["held", "streamed"])
def test_a_tool_that_takes_free_text_gets_none_of_a_cut_call(proxy, server, length, expected):
    call = {"name": "run", "arguments": '{"content": "' + "a" * length}
    server.script(Reply(tool_calls=[call], finish_reason="length"))
    output, _ = ask(proxy, "vllm", stream=True, tools=[{"type": "custom", "name": "run"}])
    assert [(item["input"], item["status"]) for item in output] == expected


# A server's own reply


@streamed_or_not
@pytest.mark.parametrize("extra", [{"store": True}, {"tools": [TOOL, SEARCH]}], ids=["store", "web_search"])
def test_a_tool_loop_on_the_servers_own_api(proxy, server, stream, extra):
    server.routes["/responses"] = unparsed
    server.script(Reply(CALLS), Reply(THINKS))
    conversation = Responses(proxy, "vllm", stream, **extra)
    assert conversation.say() == Turn(THOUGHT, calls=[TIDE])
    assert conversation.answer_calls("12:00") == Turn(THOUGHT, ANSWER)
    assert extra.items() <= server.bodies[1].items()
    # llama.cpp refuses a reasoning item that has only a summary.
    assert server.bodies[1]["input"][1]["content"] == [{"type": "reasoning_text", "text": THOUGHT}]


def test_a_stream_that_litellm_fakes_is_read_too(proxy, server, model):
    server.routes["/responses"] = serving(message(f"{THINKS}{CALL}"))
    create = Responses(proxy, model).openai.responses.create
    events = create(model=model, input="Hi", tools=[TOOL], store=True, stream=True)
    items = [event.item.to_dict() for event in events if event.type == "response.output_item.done"]
    assert gist(items) == [THINKING, SAYING, CALLING]
    assert "stream" not in server.bodies[0]


@streamed_or_not
def test_messages_that_go_by_the_servers_responses_api_are_read(proxy, server, stream):
    server.routes["/responses"] = unparsed
    server.script(Reply(CALLS))
    assert Messages(proxy, "responses-only", stream).say() == Turn(THOUGHT, calls=[TIDE])


OWN_THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]}
CITED = {"type": "url_citation", "url": "http://localhost/a", "title": "A", "start_index": 0, "end_index": 3}
REFUSAL = {**message(""), "content": [{"type": "refusal", "refusal": "No."}]}


@streamed_or_not
def test_a_reply_with_no_markup_keeps_its_items(proxy, server, stream):
    items = [OWN_THOUGHT, SEARCHED, message(ANSWER, annotations=[CITED]), function_call(*TIDE)]
    server.routes["/responses"] = serving(*items)
    output, diagnostics = ask(proxy, "vllm", stream, store=True)
    assert ([item["id"] for item in output], gist(output), diagnostics) == ([i["id"] for i in items], gist(items), {})
    assert output[2]["content"][0]["annotations"] == [CITED]


@streamed_or_not
@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([message(CALLS), function_call(*TIDE)], [THINKING, CALLING]),
        ([message(CALL), function_call("get_tide", {})], [CALLING, ("function_call", ("get_tide", {}))]),
        (
            [message("<think>Search.</think>"), SEARCHED, message(THINKS, "msg_2")],
            [("reasoning", "Search."), ("web_search_call", None), THINKING, SAYING],
        ),
        ([message(f"```\n{CALL}\n```")], [("message", f"```\n{CALL}\n```")]),
        ([REFUSAL], [("message", "No.")]),
    ],
    ids=["twin", "another call", "around a hosted tool", "quoted", "refusal"],
)
def test_text_beside_the_servers_other_items(proxy, server, stream, items, expected):
    server.routes["/responses"] = serving(*items)
    output, diagnostics = ask(proxy, "vllm", stream, store=True)
    assert (gist(output), diagnostics) == (expected, {})


def without_places(response):
    """As llama.cpp writes them: a bare opening, no indexes, and every item ended at the last."""
    *events, last = ({k: v for k, v in event.items() if "index" not in k} for event in events_of(response))
    events[0]["response"] = {"id": response["id"], "object": "response", "status": "in_progress"}
    return [*sorted(events, key=lambda event: event["type"].endswith(".done")), last]


def unannounced(response):
    return (event for event in events_of(response) if not event["type"].endswith(".added"))


def only_the_end(response):
    return (event for event in events_of(response) if "response" in event)


def with_new_ids_at_the_end(response):
    *events, last = events_of(response)
    output = [{**item, "id": f"new_{item['id']}"} for item in response["output"]]
    return [*events, {**last, "response": {**response, "output": output}}]


@pytest.mark.parametrize("style", [without_places, unannounced, only_the_end, with_new_ids_at_the_end])
def test_a_sloppy_servers_stream_comes_out_in_order(proxy, server, style):
    server.routes["/responses"] = serving(message(f"{THINKS}{CALL}"), stream=style)
    assert gist(ask(proxy, "vllm", stream=True, store=True)[0]) == [THINKING, SAYING, CALLING]


@streamed_or_not
@pytest.mark.parametrize("says_so", [True, False], ids=["incomplete", "only the usage shows it"])
def test_a_call_that_the_limit_cut_is_no_call(proxy, server, stream, says_so):
    server.routes["/responses"] = serving(message(f"{ANSWER}{CUT_CALL}"), is_cut=says_so)
    output, diagnostics = ask(proxy, "vllm", stream, store=True, max_output_tokens=100 if says_so else 7)
    assert (gist(output), diagnostics) == ([SAYING], {"call_cut_off": ""})


@streamed_or_not
def test_calls_to_free_text_tools_and_into_namespaces(proxy, server, stream):
    patch = '<tool_call>{"name": "patch", "arguments": {"input": "+ a"}}</tool_call>'
    server.routes["/responses"] = serving(message(patch + CALL))
    tools = [{"type": "custom", "name": "patch"}, {"type": "namespace", "name": "sea", "tools": [TOOL]}]
    output, _ = ask(proxy, "vllm", stream, store=True, tools=tools)
    assert {item["type"]: item.get("namespace") for item in output} == {
        "custom_tool_call": None,
        "function_call": "sea",
    }
    assert sorted(gist(output)) == [("custom_tool_call", "+ a"), CALLING]


@streamed_or_not
def test_a_closed_models_reply_is_not_read(proxy, server, stream):
    server.routes["/responses"] = serving(message(CALLS))
    assert Responses(proxy, "gpt", stream).say() == Turn(text=CALLS)


async def text_of_native_stream(server, texts):
    router = litellm.Router([deployment("qwen", QWEN, server.base_url)], num_retries=0)
    async for event in await router.aresponses(model="qwen", input="Hi", tools=[TOOL], store=True, stream=True):
        texts += [event.delta] if event.type == "response.output_text.delta" else []


async def test_held_text_goes_out_when_the_servers_stream_breaks_off(hook, server):
    server.routes["/responses"] = serving(message(CUT_CALL), stream=lambda response: list(events_of(response))[:-1])
    texts = []
    with pytest.raises(litellm.APIConnectionError):
        await text_of_native_stream(server, texts)
    assert "".join(texts) == CUT_CALL


@streamed_or_not
async def test_a_server_that_splits_reasoning_off_is_trusted_after_a_hosted_tool_too(hook, server, stream):
    server.routes["/responses"] = serving(OWN_THOUGHT, SEARCHED, message(ANSWER))
    router = litellm.Router([deployment("r1", "hosted_vllm/deepseek-ai/DeepSeek-R1", server.base_url)])
    reply = await router.aresponses(model="r1", input="Hi", tools=[SEARCH], stream=stream)
    response = [event async for event in reply][-1].response if stream else reply
    assert gist(response.model_dump()["output"]) == [("reasoning", "Hm."), ("web_search_call", None), SAYING]


async def test_after_a_fault_in_mending_litellms_events_pass_as_they_come(hook, server, monkeypatch, caplog):
    monkeypatch.delattr(EventWriter, "write")
    server.script(Reply(THINKS))
    stream = await litellm.aresponses(model="hosted_vllm/mended", input="Hi", api_base=server.base_url, stream=True)
    assert "".join([event.delta async for event in stream if event.type == "response.output_text.delta"]) == ANSWER
    assert "AttributeError" in caplog.text


async def test_after_a_fault_of_ours_the_rest_passes_as_it_comes(hook, server, monkeypatch, caplog):
    monkeypatch.delattr(EventWriter, "add_item")
    server.routes["/responses"] = serving(OWN_THOUGHT, message(THINKS))
    texts = []
    await text_of_native_stream(server, texts)
    assert "".join(texts) == THINKS
    assert "AttributeError" in caplog.text


# A server with no Responses API


def refusing(status):
    return lambda *_: Response({"error": {"message": "No such thing"}}, status)


def paths(server):
    return [request.path.removeprefix("/v1/") for request in server.requests]


@streamed_or_not
@pytest.mark.parametrize(
    ("status", "extra", "left_out"),
    [
        (404, {"tools": [TOOL, SEARCH], "store": True}, "store, the tool web_search"),
        (405, {"tools": [TOOL, SEARCH], "tool_choice": SEARCH}, "the tool web_search"),
        (404, {"context_management": [{"type": "compaction", "compact_threshold": 2000}]}, "context_management"),
    ],
)
def test_it_is_rerouted_and_only_the_first_request_pays(
    proxy, server, witnessed, model, stream, status, extra, left_out
):
    server.routes["/responses"] = refusing(status)
    server.script(Reply(CALLS))
    for _ in range(2):
        output, diagnostics = ask(proxy, model, stream, **extra)
        assert (gist(output), diagnostics) == ([THINKING, CALLING], {"request_rerouted": left_out})
    assert logged_excerpts(witnessed(model)) == [left_out]
    assert paths(server) == ["responses", "chat/completions", "chat/completions"]
    assert [tool["function"]["name"] for tool in server.bodies[1]["tools"]] == ["get_tide"]
    assert server.bodies[1].keys() <= {"model", "messages", "tools", "stream", "stream_options"}


def test_a_404_for_an_item_says_nothing_of_the_server(proxy, server, witnessed, model):
    server.routes["/responses"] = refusing(404)
    items = [{"type": "item_reference", "id": "msg_0"}, {"role": "user", "content": "When?"}]
    assert ask(proxy, model, input=items)[1] == {"request_rerouted": "item_reference"}
    assert logged_excerpts(witnessed(model)) == ["item_reference"]
    server.routes["/responses"] = unparsed
    assert ask(proxy, model, store=True)[1] == {}
    assert paths(server) == ["responses", "chat/completions", "responses"]


@pytest.mark.parametrize(
    ("status", "extra"),
    [
        (400, {"store": True}),
        (404, {"conversation": "conv_1"}),
        (404, {"previous_response_id": "resp_1"}),
        (404, {"model": "native"}),
        (404, {"model": "gpt"}),
    ],
)
def test_these_errors_stand(proxy, server, model, status, extra):
    server.routes["/responses"] = refusing(status)
    with pytest.raises((openai.NotFoundError, openai.BadRequestError)):
        ask(proxy, **{"model": model, **extra})
    assert paths(server) == ["responses"]


@pytest.mark.parametrize(("options", "requests"), [({"recover": False}, 1), ({"max_attempts": 2}, 2), ({}, 3)])
async def test_rerouting_is_one_of_the_attempts(hook, server, options, requests):
    server.routes["/responses"] = refusing(404)
    server.script(Reply("<tool_call>{]</tool_call>"))
    call = {"model": QWEN, "input": "Hi", "api_base": server.base_url, "tools": [TOOL], "store": True}
    try:
        await litellm.aresponses(**call, model_info={"reasoning_middleware": options})
    except litellm.NotFoundError:
        assert options == {"recover": False}
    assert len(server.requests) == requests


@pytest.mark.parametrize("deployment", ["vllm", "openai"])
@pytest.mark.parametrize(
    "extra",
    [
        {"reasoning": {"effort": "low", "summary": "auto"}, "include": ["reasoning.encrypted_content"]},
        {"text": {"verbosity": "low"}, "truncation": "auto", "max_tool_calls": 3, "top_logprobs": 2},
        {"prompt_cache_key": "a", "prompt_cache_retention": "24h", "client_metadata": {"a": "b"}},
        {"service_tier": "auto", "safety_identifier": "a", "user": "a", "parallel_tool_calls": True},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_no_other_field_makes_a_rerouted_request_fail(proxy, server, deployment, extra):
    server.script(Reply(THINKS))
    assert gist(ask(proxy, deployment, **extra)[0]) == [THINKING, SAYING]


@streamed_or_not
@pytest.mark.parametrize(
    "choice",
    [
        {"type": "function", "name": "ls"},
        {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "ls"}]},
    ],
)
def test_tool_choice_holds_for_a_call_in_the_servers_own_reply(proxy, server, stream, choice):
    server.routes["/responses"] = unparsed
    server.script(Reply(f"{ANSWER}{CALL}"))
    output, diagnostics = ask(
        proxy, "vllm", stream, store=True, tools=[TOOL, {**TOOL, "name": "ls"}], tool_choice=choice
    )
    assert gist(output) == [SAYING] and "left_out" in diagnostics


@pytest.mark.parametrize("item", [{"type": "item_reference", "id": "msg_77"}, {"id": "msg_77"}])
def test_a_404_about_an_item_stands(proxy, server, model, item):
    server.routes["/responses"] = unparsed
    server.script(Reply(status=404, error="Item with id 'msg_77' not found"))
    with pytest.raises(openai.NotFoundError):
        ask(proxy, model, input=[item, {"role": "user", "content": "And then?"}])
    assert len(server.requests) == 1
