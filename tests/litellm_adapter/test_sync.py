"""Sync calls get what their async twins get, and `install` covers both whatever becomes of `litellm.callbacks`."""

import asyncio
import queue
from concurrent.futures import ThreadPoolExecutor

import litellm
import pytest
from litellm import completion as imported_early
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

import litellm_reasoning
from tests.support.model_server import Reply, Response
from tests.support.proxy import deployment

from .clients import folded
from .responses_format import function_call, gist, in_turn, message, response_of
from .samples import ANSWER, CALL, CALLS, FUNCTION, QUESTION, QWEN, SCHEMA, THINKS, THOUGHT, TIDE, TOOLS
from .sdk import ask, call_to

pytestmark = pytest.mark.usefixtures("hook")
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
REFUSAL = Reply(status=400, error='"auto" tool choice requires --enable-auto-tool-choice')
TOOL = {"type": "function", **FUNCTION}
CALLING = gist([function_call(*TIDE)])


def said(reply):
    is_whole = isinstance(reply, litellm.ModelResponse)
    choice = reply.choices[0].model_dump() if is_whole else folded([chunk.model_dump() for chunk in reply])
    got = choice["message"]
    names = [call["function"]["name"] for call in got.get("tool_calls") or ()]
    return (got.get("reasoning_content") or "").strip(), got.get("content") or "", names


def through_router(model, api_base, api_key, messages, **kwargs):
    return litellm.Router([deployment("local", model, api_base)]).completion("local", messages, **kwargs)


def by_position(model, messages, **kwargs):
    return litellm.completion(model, messages, **kwargs)


def through_main(**kwargs):
    return litellm.main.completion(**kwargs)


@streamed_or_not
@pytest.mark.parametrize("complete", [imported_early, through_router, by_position, through_main])
def test_a_sync_chat_call_is_normalized_and_asked_again(server, stream, complete):
    server.script(REFUSAL, Reply(CALLS))
    assert said(complete(**call_to(server, tools=TOOLS, stream=stream))) == (THOUGHT, "", ["get_tide"])
    assert ["tools" in body for body in server.bodies] == [True, False]


@streamed_or_not
def test_a_sync_call_with_a_follow_up_is_logged_once(server, stream):
    logged = queue.Queue()

    class Log(CustomLogger):
        def log_success_event(self, kwargs, response_obj, start_time, end_time):
            if kwargs["litellm_call_id"] == f"once-{stream}":  # an earlier test's record may come late
                logged.put(said(response_obj))

    litellm.callbacks.append(Log())
    server.script(Reply(""), Reply(THINKS))
    reply = litellm.completion(**call_to(server, stream=stream, litellm_call_id=f"once-{stream}"))
    assert said(reply) == logged.get(timeout=30) == (THOUGHT, ANSWER, [])
    assert logged.empty()


async def test_a_sync_call_with_fallbacks_is_normalized_once(server):
    server.script(Reply(status=500), Reply(""), Reply(THINKS))
    reply = await asyncio.to_thread(litellm.completion, **call_to(server, fallbacks=["hosted_vllm/qwen3-4b"]))
    GLOBAL_LOGGING_WORKER.start()  # LiteLLM has moved it to a loop of its own, which is gone
    assert (said(reply), len(server.requests)) == ((THOUGHT, ANSWER, []), 3)


def test_a_retry_of_litellms_is_one_more_exchange_and_not_two(server):
    server.script(Reply(status=500), Reply(""))
    litellm.completion(**call_to(server, num_retries=1))
    assert len(server.requests) == 3


@pytest.mark.parametrize("options", [{"enabled": False}, {"dry_run": True}])
def test_options_that_leave_a_call_alone_do_so(server, options):
    server.script(Reply(CALL))
    reply = litellm.completion(**call_to(server, tools=TOOLS, model_info={"reasoning_middleware": options}))
    assert said(reply) == ("", CALL, [])


def test_a_text_completion_is_left_alone(server):
    choice = {"index": 0, "text": CALL, "finish_reason": "stop", "logprobs": None}
    body = {"id": "1", "object": "text_completion", "created": 1, "model": "m", "usage": Reply().counts}
    server.routes = {"/completions": lambda *_: Response({**body, "choices": [choice]})}
    reply = litellm.text_completion(
        "Go.", "text-completion-openai/qwen3-8b", api_base=server.base_url, api_key="unused"
    )
    assert (reply.choices[0].text, len(server.requests)) == (CALL, 1)


def respond(server, stream, **fields):
    routed = litellm.Router([deployment("qwen", QWEN, server.base_url)], num_retries=0)
    reply = routed.responses(model="qwen", input="When?", tools=[TOOL], stream=stream, **fields)
    return (list(reply)[-1].response if stream else reply).model_dump(warnings=False)


@streamed_or_not
def test_a_sync_responses_call_is_rerouted(server, stream):
    server.script(REFUSAL, Reply(CALL))
    assert gist(respond(server, stream)["output"]) == CALLING
    assert [request.path for request in server.requests] == ["/v1/chat/completions"] * 2


@streamed_or_not
def test_a_sync_call_to_the_servers_own_responses_api_is_corrected(server, stream):
    server.routes["/responses"] = in_turn(response_of([function_call("get_tide", {})]), response_of([message(CALL)]))
    response = respond(server, stream, include=[], store=False, background=False, context_management=[{"type": "x"}])
    assert (gist(response["output"]), response["usage"]["output_tokens"]) == (CALLING, 14)
    assert [request.path for request in server.requests] == ["/v1/responses"] * 2


@streamed_or_not
def test_a_sync_responses_call_goes_to_chat_after_a_404(server, stream):
    server.routes["/responses"] = lambda *_: Response({"error": {"message": "Not found"}}, 404)
    server.script(Reply(CALL))
    assert gist(respond(server, stream, store=True)["output"]) == CALLING


@streamed_or_not
def test_a_sync_chat_call_by_the_responses_api_is_one_exchange(server, stream):
    server.routes["/responses"] = in_turn(*[response_of([message("")])] * 4)
    said(litellm.completion(**call_to(server, "openai/responses/qwen3-8b", stream=stream)))
    assert len(server.requests) == 2


@streamed_or_not
@pytest.mark.parametrize("model", [QWEN, "openai/qwen3-8b"])
def test_a_sync_messages_call(server, stream, model):
    server.script(REFUSAL, Reply(CALLS))
    tool = {"name": "get_tide", "input_schema": SCHEMA}
    call = {"model": model, "api_base": server.base_url, "api_key": "unused", "tools": [tool], "stream": stream}
    reply = litellm.anthropic.messages.create(max_tokens=500, messages=QUESTION, **call)
    if stream:
        text = "".join(each.decode() if isinstance(each, bytes) else str(each) for each in reply)
        assert "tool_use" in text and "thinking_delta" in text and "<tool" not in text
    else:
        blocks = [block if isinstance(block, dict) else block.model_dump() for block in reply["content"]]
        assert [block["type"] for block in blocks] == ["thinking", "tool_use"]
        assert [each["kind"] for each in reply["reasoning_diagnostics"]] == ["follow_up_sent"]


@pytest.fixture
def installed():
    litellm.callbacks.clear()
    litellm_reasoning.install(reasoning_output="drop")
    yield
    litellm_reasoning.uninstall()
    litellm_reasoning._hook.registry.was_uninstalled = False


@streamed_or_not
async def test_install_keeps_its_options_after_the_callbacks_are_replaced(installed, server, stream):
    server.script(Reply(THINKS))
    theirs = litellm.callbacks = [CustomLogger()]
    assert (await ask(server, stream=stream))["message"]["content"] == ANSWER
    litellm.callbacks = theirs
    assert said(await asyncio.to_thread(litellm.completion, **call_to(server, stream=stream))) == ("", ANSWER, [])
    litellm.callbacks = theirs
    reply = await litellm.aresponses("Hi", QWEN, api_base=server.base_url)
    assert THOUGHT not in str(reply.output) and ANSWER in str(reply.output)
    assert len(theirs) == 1 and theirs[0] in litellm.callbacks


def test_install_serves_many_threads(installed, server):
    def complete(_):
        litellm.callbacks = []
        return said(litellm.completion(**call_to(server)))

    server.script(Reply(THINKS))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(complete, range(12))) == [("", ANSWER, [])] * 12


def test_a_second_install_replaces_the_first_and_uninstall_undoes_it(installed, server, caplog):
    server.script(Reply(CALLS))
    litellm_reasoning.install()
    assert said(litellm.completion(**call_to(server, tools=TOOLS))) == (THOUGHT, "", ["get_tide"])
    assert len(litellm.callbacks) == 1
    for _ in range(2):
        litellm_reasoning.uninstall()
    assert said(litellm.completion(**call_to(server, tools=TOOLS)))[2] == []
    assert (litellm.callbacks, litellm.input_callback) == ([], []) and "not normalized" not in caplog.text


def test_an_install_with_a_bad_option_leaves_the_last_one_standing(installed, server):
    with pytest.raises(ValueError, match="reasoning_output"):
        litellm_reasoning.install(reasoning_output="loud")
    server.script(Reply(THINKS))
    assert said(litellm.completion(**call_to(server))) == ("", ANSWER, [])


def without_messages(**call):
    del call["messages"]
    return litellm.completion(**call)


def in_a_batch(messages, **call):
    return litellm.batch_completion(messages=[messages], **call)[0]


@pytest.mark.parametrize("model", [QWEN, "openai/gpt-4o"])
@pytest.mark.parametrize(
    ("complete", "fields"),
    [
        (imported_early, {"mock_response": "Mocked."}),
        (imported_early, {"mock_response": "Mocked.", "stream": True}),
        (imported_early, {"stream": True, "complete_response": True}),
        (imported_early, {"n": 2, "acompletion": False}),
        (imported_early, {"messages": [litellm.Message(role="user", content="Hi.")]}),
        (imported_early, {"model": "no-such-provider/model"}),
        (imported_early, {"model": None}),
        (without_messages, {}),
        (in_a_batch, {}),
        (litellm.completion_with_retries, {"num_retries": 1}),
    ],
)
def test_an_unusual_sync_call_ends_as_it_does_without_us(server, model, complete, fields):
    def outcome():
        server.script(Reply(ANSWER))
        try:
            return said(complete(**{**call_to(server, model), **fields})), server.bodies
        except Exception as error:
            return type(error), server.bodies

    with_us = outcome()
    litellm.callbacks.clear()
    assert with_us == outcome()
