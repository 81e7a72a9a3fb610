"""Calls that go to a provider's own Messages or Responses API: the options that are set hold, and no more changes."""

import copy

import litellm
import pytest

from tests.support.model_server import Reply, Response, openai_chat, sse

from .clients import Messages, Refused, Responses, Turn
from .samples import ANSWER, QUESTION, QWEN, THOUGHT, TIDE
from .test_endpoints import NATIVE_RESPONSE, streamed_or_not
from .test_vendors import BLOCKS, MESSAGE, anthropic_messages, events

RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "12:00"}
LOOP = [*QUESTION, {"role": "assistant", "content": BLOCKS}, {"role": "user", "content": [RESULT]}]
TWO_TURNS = [*LOOP, {"role": "assistant", "content": BLOCKS[:3]}, *LOOP]
REASONING = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": THOUGHT}],
    "content": [{"type": "reasoning_text", "text": THOUGHT}],
    "encrypted_content": "sealed",
}
TEXT = {"type": "output_text", "text": ANSWER, "annotations": []}
SAID = {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [TEXT]}


def step(*call_ids, kind="function_call"):
    calls = [{"type": kind, "call_id": each, "name": "get_tide", "arguments": "{}"} for each in call_ids]
    return [REASONING, *calls, *({"type": f"{kind}_output", "call_id": each, "output": "12:00"} for each in call_ids)]


@pytest.fixture
def sent(hook, server):
    """Makes a call, which the server refuses, and gives the body that arrived."""

    async def send(function, model, options, **fields):
        server.routes = dict.fromkeys(("/messages", "/responses"), openai_chat)
        server.script(Reply(status=400))
        before = copy.deepcopy(fields)
        with pytest.raises(Exception, match="Scripted failure"):
            await function(
                model=model, api_base=server.url, api_key="k", model_info={"reasoning_middleware": options}, **fields
            )
        assert fields == before
        return server.bodies[0]  # the 400 may bring a follow-up

    return send


@pytest.mark.parametrize("options", [{}, {"reasoning_output": "drop"}, {"max_history_messages": 100}])
@pytest.mark.parametrize(
    ("function", "model", "fields"),
    [
        (litellm.anthropic_messages, "anthropic/claude-haiku-4-5", {"messages": TWO_TURNS, "max_tokens": 9}),
        (litellm.anthropic_messages, "deepseek/deepseek-v4-pro", {"messages": TWO_TURNS, "max_tokens": 9}),
        (litellm.aresponses, "openai/gpt-5", {"input": [*QUESTION, *step("a")], "reasoning": {"effort": "low"}}),
        (litellm.aresponses, "hosted_vllm/google/gemma-4-31B-it", {"input": "Hi", "store": True}),
    ],
)
async def test_with_nothing_to_do_the_body_is_as_it_is_without_us(sent, function, model, fields, options):
    ours = await sent(function, model, options, **fields)
    litellm.callbacks.clear()
    assert ours == await sent(function, model, options, **fields)


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        ("anthropic/claude-opus-5", {"thinking": "off"}, {"thinking": {"type": "disabled"}}),
        ("deepseek/deepseek-v4-pro", {"thinking": "off"}, {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-haiku-4-5", {"thinking": 9000}, {"thinking": {"type": "enabled", "budget_tokens": 1999}}),
        ("anthropic/claude-opus-4-8", {"thinking": "max"}, {"output_config": {"effort": "max"}, "temperature": None}),
        ("anthropic/claude-haiku-4-5", {"max_history_messages": 4}, {"messages": LOOP}),
        ("deepseek/deepseek-v4-pro", {"max_history_tokens": 90}, {"messages": LOOP}),
    ],
)
async def test_options_hold_for_messages(sent, model, options, expected):
    body = await sent(litellm.anthropic_messages, model, options, messages=TWO_TURNS, max_tokens=2000, temperature=1)
    assert {name: body.get(name) for name in expected} == expected


async def test_strip_holds_for_messages(sent):
    call = {"messages": TWO_TURNS, "max_tokens": 9}
    body = await sent(litellm.anthropic_messages, "anthropic/claude-haiku-4-5", {"history": "strip"}, **call)
    said = [message["content"] for message in body["messages"] if message["role"] == "assistant"]
    assert said == [BLOCKS[2:], BLOCKS[2:3], BLOCKS[2:]]


@pytest.mark.parametrize(
    ("model", "thinking", "expected"),
    [
        ("openai/gpt-5.5", "off", {"reasoning": {"effort": "none", "summary": "auto"}}),
        ("openai/gpt-5", "max", {"reasoning": {"effort": "high", "summary": "auto"}}),
        (QWEN, "off", {"reasoning": {"summary": "auto"}, "chat_template_kwargs": {"enable_thinking": False}}),
    ],
)
async def test_thinking_holds_for_responses(sent, model, thinking, expected):
    call = {"input": "Hi", "store": True, "reasoning": {"effort": "low", "summary": "auto"}}
    body = await sent(litellm.aresponses, model, {"thinking": thinking}, **call)
    assert body == {"model": model.partition("/")[2], **call, **expected}


@pytest.mark.parametrize("limit", [{"max_history_messages": 3}, {"max_history_tokens": 90}])
@pytest.mark.parametrize("kind", ["function_call", "custom_tool_call"])
async def test_responses_items_are_trimmed_a_whole_step_at_a_time(sent, limit, kind):
    rules = {"role": "developer", "content": "Be brief."}
    old, new = step("a", kind=kind), step("b", "c", kind=kind)
    items = [rules, *QUESTION, *old, SAID, *QUESTION, *step("d", kind=kind), *new]
    body = await sent(litellm.aresponses, "openai/gpt-5", limit, input=items)
    assert body["input"] == [rules, *QUESTION, *new]


@pytest.mark.parametrize(
    "fields",
    [
        {"input": [*step("a", "b")[-2:], *QUESTION], "previous_response_id": "resp_1"},
        {"input": [*QUESTION, {"type": "item_reference", "id": "fc_1"}, step("a")[-1]]},
    ],
)
async def test_a_history_that_the_server_holds_in_part_is_not_trimmed(sent, fields):
    body = await sent(litellm.aresponses, "openai/gpt-5", {"max_history_messages": 1}, **fields)
    assert body["input"] == fields["input"]


async def test_items_between_a_call_and_its_result_go_with_them(sent):
    thought, call, result = step("a")
    new = [*QUESTION, thought, call, {"role": "developer", "content": "Approved."}, *step("b")[1:], result]
    body = await sent(litellm.aresponses, "openai/gpt-5", {"max_history_messages": 2}, input=[*QUESTION, SAID, *new])
    assert body["input"] == new


async def test_an_effort_in_extra_body_does_not_beat_the_option(sent):
    call = {"input": "Hi", "extra_body": {"reasoning": {"effort": "high"}}}
    assert (await sent(litellm.aresponses, "openai/gpt-5.5", {"thinking": "off"}, **call))["reasoning"] == {
        "effort": "none"
    }


async def test_a_model_passed_by_position_is_not_rerouted(hook, server):
    server.routes["/responses"] = responses
    await litellm.aresponses("Hi", "openai/gpt-5", api_base=server.base_url, api_key="k")
    assert server.requests[0].path == "/v1/responses"


async def test_the_system_prompt_counts_and_a_reminder_goes_with_its_turn(sent):
    messages = [
        *QUESTION,
        {"role": "system", "content": "Mind the tide."},
        {"role": "assistant", "content": "Ok."},
        *LOOP,
    ]
    call = {"messages": messages, "system": "Be brief. " * 100, "max_tokens": 9}
    body = await sent(litellm.anthropic_messages, "anthropic/claude-opus-5", {"max_history_tokens": 200}, **call)
    assert (body["messages"], body["system"]) == (LOOP, call["system"])


@pytest.mark.parametrize("options", [{"thinking": "off"}, {"history": "strip"}])
async def test_when_thinking_goes_off_so_does_the_edit_that_needs_it(sent, options):
    edits = [{"type": "clear_thinking_20251015"}, {"type": "clear_tool_uses_20250919"}]
    call = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "context_management": {"edits": edits}}
    body = await sent(
        litellm.anthropic_messages, "anthropic/claude-haiku-4-5", options, messages=LOOP, max_tokens=2000, **call
    )
    assert (body.get("thinking"), body["context_management"]) == (None, {"edits": edits[1:]})


async def test_the_option_keeps_how_the_client_wants_thinking_shown(sent):
    call = {"messages": QUESTION, "max_tokens": 9, "thinking": {"type": "adaptive", "display": "summarized"}}
    body = await sent(litellm.anthropic_messages, "anthropic/claude-opus-5", {"thinking": "low"}, **call)
    assert (body["thinking"], body["output_config"]) == (call["thinking"], {"effort": "low"})


@streamed_or_not
def test_a_fallback_does_not_inherit_drop(proxy, server, stream):
    server.routes["/responses"] = responses
    server.script(Reply(status=500), Reply())
    assert Responses(proxy, "gpt-dropping", stream, fallbacks=["gpt"]).say().reasoning == THOUGHT


def test_an_impossible_off_is_a_400(proxy, server):
    with pytest.raises(Refused, match="claude-opus-5-6 cannot switch thinking off"):
        Messages(proxy, "claude-off").say()


@streamed_or_not
def test_diagnostics_reach_the_caller(proxy, server, stream):
    server.routes["/v1/messages"] = in_pieces(events(), BLOCKS)
    conversation = Messages(proxy, "claude-short", stream)
    conversation.say()
    assert conversation.answer_calls("12:00").diagnostics == ["history_over_budget"]


def in_pieces(events, blocks):
    """A Messages route whose stream is cut in the middle of its events."""
    data = b"".join(sse(events, named=True))
    pieces = [data[at : at + 50] for at in range(0, len(data), 50)]
    whole = {**MESSAGE, "content": blocks, "stop_reason": "tool_use"}
    return lambda request, _: Response(pieces if request.body.get("stream") else whole)


@streamed_or_not
def test_drop_keeps_a_signed_block(proxy, server, stream):
    server.routes["/v1/messages"] = anthropic_messages
    conversation = Messages(proxy, "claude-dropping", stream)
    assert conversation.say() == Turn(THOUGHT, ANSWER, [TIDE])
    assert conversation.reply.content[0].signature == "sig"


@streamed_or_not
def test_drop_withholds_an_unsigned_block(proxy, server, stream):
    unsigned = (event for event in events() if "signature" not in event.get("delta", ()))
    server.routes["/v1/messages"] = in_pieces(unsigned, [{**BLOCKS[0], "signature": ""}, *BLOCKS[1:]])
    assert Messages(proxy, "claude-dropping", stream).say() == Turn("", ANSWER, [TIDE])


def responses(request, _):
    whole = {**NATIVE_RESPONSE, "output": [REASONING, SAID]}
    thought, text = {"item_id": "rs_1", "output_index": 0}, {"item_id": "m1", "output_index": 1, "content_index": 0}
    events = [
        ("created", {"response": {**whole, "output": []}}),
        ("output_item.added", {"output_index": 0, "item": {"type": "reasoning", "id": "rs_1", "summary": []}}),
        ("reasoning_summary_text.delta", {**thought, "summary_index": 0, "delta": THOUGHT}),
        ("reasoning_summary_part.done", {**thought, "summary_index": 0, "part": REASONING["summary"][0]}),
        ("reasoning_text.delta", {**thought, "content_index": 0, "delta": THOUGHT}),
        ("content_part.done", {**thought, "content_index": 0, "part": REASONING["content"][0]}),
        ("output_item.done", {"output_index": 0, "item": REASONING}),
        ("output_item.added", {"output_index": 1, "item": {**SAID, "content": []}}),
        ("content_part.added", {**text, "part": {**TEXT, "text": ""}}),
        ("output_text.delta", {**text, "delta": ANSWER}),
        ("output_item.done", {"output_index": 1, "item": SAID}),
        ("completed", {"response": whole}),
    ]
    streamed = sse(({"type": f"response.{kind}", **fields} for kind, fields in events), named=True)
    return Response(streamed if request.body.get("stream") else whole)


@streamed_or_not
@pytest.mark.parametrize("model", ["gpt-dropping", "dropping"])
def test_drop_empties_a_reasoning_item_and_keeps_its_seal(proxy, server, model, stream):
    server.routes["/responses"] = responses
    client = Responses(proxy, model).openai.responses
    for _ in range(2):  # the second is a cache hit
        call = {
            "model": model,
            "input": f"{model} {stream}",
            "store": True,
            "extra_body": {"cache": {"use-cache": True}},
        }
        if stream:
            with client.stream(**call) as events:
                assert THOUGHT not in str(list(events))
                reply = events.get_final_response()
        else:
            reply = client.create(**call)
        assert THOUGHT not in str(reply)
        assert (reply.output[0].encrypted_content, reply.output_text) == ("sealed", ANSWER)


@streamed_or_not
def test_drop_holds_where_messages_are_sent_by_the_responses_api(proxy, server, stream):
    server.routes["/responses"] = responses
    assert Messages(proxy, "gpt-dropping", stream).say() == Turn(text=ANSWER)
