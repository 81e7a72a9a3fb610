"""Chat, Messages and Responses on the real proxy, in front of a server that speaks only chat."""

import json

import pytest

from tests.support.model_server import Reply, Response, sse

from .clients import ENDPOINTS, Chat, Messages, Responses, Turn
from .samples import ANSWER, CALL, CALLS, CUT_CALL, FUNCTION, QUESTION, SCHEMA, THINKS, THOUGHT, TIDE, TOOLS

each_endpoint = pytest.mark.parametrize("endpoint", ENDPOINTS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])

NATIVE_RESPONSE = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed", "model": "m"}
NATIVE_TEXT = {"type": "output_text", "text": "Native.", "annotations": []}
NATIVE_OUTPUT = [{"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [NATIVE_TEXT]}]


@pytest.fixture
def native_server(server):
    server.routes["/responses"] = lambda *_: Response({**NATIVE_RESPONSE, "output": NATIVE_OUTPUT})
    return server


@each_endpoint
@streamed_or_not
@pytest.mark.parametrize("model", ["vllm", "openai", "ollama"])
def test_a_tool_loop_and_the_turn_after_it(proxy, server, endpoint, stream, model):
    server.script(Reply(CALLS), Reply("<think>The tide is in.</think>High at noon."), Reply(THINKS))
    conversation = endpoint(proxy, model, stream)

    assert conversation.say() == Turn(THOUGHT, calls=[TIDE])
    assert conversation.answer_calls("12:00") == Turn("The tide is in.", "High at noon.")
    assert conversation.say("And the pots?") == Turn(THOUGHT, ANSWER)

    _, in_loop, after_loop = (body["messages"] for body in server.bodies)
    assert [message["role"] for message in after_loop] == ["user", "assistant", "tool", "assistant", "user"]
    assert in_loop[1]["tool_calls"][0]["function"]["name"] == "get_tide"
    assert THOUGHT in json.dumps(in_loop[1])
    assert THOUGHT not in json.dumps(after_loop)
    assert "The tide is in." not in json.dumps(after_loop)


@each_endpoint
@streamed_or_not
def test_text_and_parallel_calls(proxy, server, endpoint, stream):
    server.script(Reply(f"Looking.{CALL}{CALL.replace('Brest', 'Cork')}", chunk_size=1000))
    assert endpoint(proxy, "vllm", stream).say() == Turn("", "Looking.", [TIDE, ("get_tide", {"port": "Cork"})])


@pytest.mark.parametrize("model", ["vllm", "openai"])
def test_held_text_does_not_split_a_thinking_block(proxy, server, model):
    server.script(Reply(f"<think>Is a < b?\n\nYes.</think>{CALL}", chunk_size=1))
    conversation = Messages(proxy, model, stream=True)
    conversation.say()
    assert [block.type for block in conversation.reply.content] == ["thinking", "tool_use"]
    assert conversation.reply.stop_reason == "tool_use"


@each_endpoint
@streamed_or_not
@pytest.mark.parametrize("model", ["vllm", "openai"])
def test_a_cut_off_call_reaches_the_caller_as_a_diagnostic(proxy, server, endpoint, stream, model):
    server.script(Reply(f"Looking.{CUT_CALL}", finish_reason="length"))
    assert endpoint(proxy, model, stream).say() == Turn(text="Looking.", diagnostics=["call_cut_off"])


@each_endpoint
@streamed_or_not
def test_drop_withholds_the_reasoning(proxy, server, endpoint, stream):
    server.script(Reply(THINKS), Reply(ANSWER, reasoning_content=THOUGHT))
    for _ in range(2):
        conversation = endpoint(proxy, "dropping", stream)
        assert conversation.say() == Turn(text=ANSWER)
        assert THOUGHT not in str(conversation.history)


def test_anthropics_parameters_survive_the_way_to_an_openai_deployment(proxy, server):
    Messages(proxy, "openai", stop_sequences=["END"], top_k=20).say()
    assert (server.bodies[0]["stop"], server.bodies[0]["top_k"]) == (["END"], 20)


@pytest.mark.parametrize(
    ("model", "extra"),
    [
        ("native", {}),
        ("gpt", {}),
        ("vllm", {"metadata": {"reasoning_middleware": {"enabled": False}}}),
        ("vllm", {"previous_response_id": None, "store": True}),
        ("vllm", {"background": True}),
        ("openai", {"conversation": "conv_1"}),
        ("openai", {"tools": [{"type": "web_search"}]}),
        ("openai", {"input": [{"type": "item_reference", "id": "m1"}]}),
    ],
)
def test_these_responses_calls_stay_native(proxy, native_server, model, extra):
    assert Responses(proxy, model, **extra).say().text == "Native."
    assert "reasoning_middleware" not in json.dumps(native_server.bodies)


def test_a_chat_call_to_a_responses_deployment_stays_on_that_api(proxy, native_server):
    assert Chat(proxy, "responses-only").say().text == "Native."


def test_a_stored_response_can_be_continued(proxy, native_server):
    client = Responses(proxy, "vllm").openai.responses
    first = client.create(model="vllm", input="Hi", store=True)
    client.create(model="vllm", input="More", previous_response_id=first.id)
    assert native_server.bodies[1]["previous_response_id"] == "resp_1"


def test_a_vendors_own_messages_endpoint_is_left_alone(proxy, server):
    content = [{"type": "thinking", "thinking": THOUGHT, "signature": "sig"}, {"type": "text", "text": THINKS}]
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content, "usage": usage}
    server.routes["/v1/messages"] = lambda *_: Response({**reply, "stop_reason": "end_turn"})
    assert Messages(proxy, "claude").say() == Turn(THOUGHT, THINKS)


def test_a_held_call_keeps_the_chat_stream_alive(proxy, server):
    server.script(Reply(CALL, chunk_size=2))
    tools = [{"type": "function", "function": {"name": "get_tide"}}]
    create = Chat(proxy, "vllm").openai.chat.completions.create
    chunks = list(create(model="vllm", messages=[{"role": "user", "content": "Go"}], tools=tools, stream=True))
    assert len(chunks) >= len(CALL) // 2
    assert chunks[-1].choices[0].finish_reason == "tool_calls"


WIND = {**FUNCTION, "name": "get_wind"}
NAMED = {
    Chat: {"type": "function", "function": {"name": "get_tide"}},
    Messages: {"type": "tool", "name": "get_tide"},
    Responses: {"type": "function", "name": "get_tide"},
}


@each_endpoint
@streamed_or_not
@pytest.mark.parametrize("model", ["vllm", "openai"])
def test_a_tool_that_is_demanded_by_name_is_the_one_called(proxy, server, endpoint, stream, model):
    server.script(Reply(CALL.replace("get_tide", "get_wind")), Reply(CALL))
    tools = {
        Chat: [{"type": "function", "function": each} for each in (FUNCTION, WIND)],
        Messages: [{"name": each["name"], "input_schema": SCHEMA} for each in (FUNCTION, WIND)],
        Responses: [{"type": "function", **each} for each in (FUNCTION, WIND)],
    }
    turn = endpoint(proxy, model, stream, tools=tools[endpoint], tool_choice=NAMED[endpoint]).say()
    assert (turn.calls, turn.diagnostics) == ([TIDE], ["call_invalid", "follow_up_sent", "left_out"])


@each_endpoint
@streamed_or_not
@pytest.mark.parametrize("model", ["vllm", "openai"])
def test_without_parallel_calls_only_the_first_goes_out(proxy, server, endpoint, stream, model):
    server.script(Reply(CALL + CALL.replace("Brest", "Cork")))
    anthropics = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    extra = anthropics if endpoint is Messages else {"parallel_tool_calls": False}
    assert endpoint(proxy, model, stream, **extra).say() == Turn(calls=[TIDE], diagnostics=["left_out"])


@each_endpoint
def test_a_call_is_checked_against_the_schema_as_the_client_sent_it(proxy, server, endpoint):
    """For vLLM, LiteLLM takes `additionalProperties` out."""
    server.script(Reply(CALL.replace('"port"', '"depth": 3, "port"')), Reply(CALL))
    closed = {**FUNCTION, "parameters": {**SCHEMA, "additionalProperties": False}}
    tool = {
        Chat: {"type": "function", "function": closed},
        Messages: {"name": "get_tide", "input_schema": closed["parameters"]},
        Responses: {"type": "function", **closed},
    }
    assert endpoint(proxy, "vllm", tools=[tool[endpoint]]).say().calls == [TIDE]


def test_anthropics_limit_on_calls_holds_for_a_provider_that_lacks_the_parameter(proxy, server):
    server.script(Reply(CALL + CALL.replace("Brest", "Cork")))
    one_call = {"type": "auto", "disable_parallel_tool_use": True}
    assert Messages(proxy, "ollama", tool_choice=one_call).say().calls == [TIDE]
    assert "parallel" not in json.dumps(server.bodies)


@streamed_or_not
@pytest.mark.parametrize("model", ["vllm", "openai"])
def test_the_logprobs_of_every_token_arrive(proxy, server, model, stream):
    tokens = ["<think>", "Hm", "</think>", "\n\n", "Yes", ".", CALL[:5], CALL[5:30], CALL[30:]]

    def choice(field, pieces, finish_reason=None):
        logprobs = {"content": [{"token": piece, "logprob": -0.5, "top_logprobs": []} for piece in pieces]}
        said = {"role": "assistant", "content": "".join(pieces)}
        choices = [{"index": 0, field: said, "logprobs": logprobs, "finish_reason": finish_reason}]
        return {"id": "c", "created": 1, "model": "m", "choices": choices}

    chunks = sse([*(choice("delta", [token]) for token in tokens), choice("delta", [], "stop")])
    server.routes["/chat/completions"] = lambda *_: Response(chunks if stream else choice("message", tokens, "stop"))
    create = Chat(proxy, model).openai.chat.completions.create
    reply = create(model=model, messages=QUESTION, tools=TOOLS, logprobs=True, stream=stream)
    choices = [choice for each in (reply if stream else [reply]) for choice in each.choices]
    assert [each.token for choice in choices if choice.logprobs for each in choice.logprobs.content] == tokens
    assert choices[-1].finish_reason == "tool_calls"
