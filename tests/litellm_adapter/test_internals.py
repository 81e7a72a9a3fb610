"""What we assume of LiteLLM's private API, and what happens where it does not hold."""

import inspect
import subprocess
import sys
from contextvars import Context

import litellm
import pytest
from litellm.caching.caching_handler import LLMCachingHandler
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.llms.openai.responses.transformation import OpenAIResponsesAPIConfig

from litellm_reasoning import ReasoningHook, _internals
from litellm_reasoning._internals import guardrails, responses
from litellm_reasoning._native.responses import send
from reasoning_middleware.report import warn_once
from tests.support.model_server import Reply
from tests.support.proxy import ROOT, deployment, running_proxy

from .clients import Chat, Turn, turn_of
from .samples import ANSWER, CALL, HISTORY, QWEN, THINKS, THOUGHT, TOOLS
from .sdk import ask, call_to
from .test_sdk import sync_turn


def test_the_self_check_passes():
    assert _internals.is_supported()


@pytest.mark.parametrize(
    ("api", "call", "is_native"),
    [
        ("messages", {"model": "anthropic/claude-haiku-4-5"}, True),
        ("messages", {"model": "deepseek-chat", "custom_llm_provider": "deepseek"}, True),
        ("messages", {"model": QWEN}, False),
        ("messages", {"model": QWEN, "model_info": {"supported_endpoints": ["/v1/messages"]}}, True),
        ("responses", {"model": QWEN}, True),
        ("responses", {"model": QWEN, "use_chat_completions_api": True}, False),
        ("responses", {"model": "anthropic/claude-haiku-4-5"}, False),
    ],
)
def test_litellm_still_tells_which_calls_it_translates(api, call, is_native):
    assert _internals.goes_native(api, call) is is_native


def test_aresponses_still_looks_responses_up_on_each_call():
    assert responses.wrap(send)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
async def test_without_the_responses_internals_a_call_is_still_rerouted(hook, server, monkeypatch, warnings, stream):
    main = sys.modules["litellm.responses.main"]
    monkeypatch.setattr(main, "responses", main.responses.__wrapped__)
    monkeypatch.delattr(OpenAIResponsesAPIConfig, "get_event_model_class")
    assert responses._parts.__wrapped__() is None
    server.script(Reply(THINKS))
    reply = await litellm.aresponses(model=QWEN, input="Hi", api_base=server.base_url, stream=stream)
    response = [event async for event in reply][-1].response if stream else reply
    assert (response.output_text, len(warnings())) == (ANSWER, 1)


def test_the_proxys_guardrails_can_still_be_run():
    assert guardrails.can_run()


@pytest.mark.parametrize(("asked", "text"), [([], ""), (["filter"], CALL)], ids=["unguarded", "guarded"])
async def test_without_their_internals_a_guarded_reply_stays_raw(hook, server, monkeypatch, warnings, asked, text):
    monkeypatch.delattr("litellm.proxy.utils.pipeline_managed_guardrail_names")
    monkeypatch.setattr(guardrails, "_parts", guardrails._parts.__wrapped__)
    litellm.callbacks.append(CustomGuardrail("filter", event_hook="post_call"))
    server.script(Reply(CALL))
    choice = await ask(server, tools=TOOLS, proxy_server_request={}, metadata={"guardrails": asked})
    assert (turn_of(choice).text, len(warnings())) == (text, 1)


def test_a_cached_stream_is_still_built_from_a_dict():
    assert list(inspect.signature(LLMCachingHandler._convert_cached_stream_response).parameters)[1] == "cached_result"


async def test_a_stream_still_records_each_chunk_that_it_returns(hook, server):
    litellm.callbacks.clear()
    stream = await litellm.acompletion(**call_to(server, stream=True))
    assert await anext(stream) is stream.chunks[-1]
    await stream.aclose()


def variables_set_by_finalizer(stream):
    context = Context()
    context.run(stream.__del__)
    return [variable.name for variable in context]


async def test_a_stock_streams_finalizer_still_sets_context_variables(hook, server):
    litellm.callbacks.clear()
    stream = await litellm.acompletion(**call_to(server, stream=True))
    await stream.aclose()
    assert variables_set_by_finalizer(stream)


async def test_no_stream_of_ours_writes_into_the_context_that_a_collection_interrupts(hook, server, monkeypatch):
    made, stock_init = [], litellm.CustomStreamWrapper.__init__

    def init(stream, *args, **kwargs):
        made.append(stream)
        stock_init(stream, *args, **kwargs)

    monkeypatch.setattr(litellm.CustomStreamWrapper, "__init__", init)
    server.script(Reply(f"<think>{THOUGHT}", finish_reason="length"), Reply(ANSWER))
    assert turn_of(await ask(server, stream=True)).text == ANSWER
    assert [variables_set_by_finalizer(stream) for stream in made] == [[], []]


def test_sync_completion_is_still_a_plain_function_inside_litellms_wrapper():
    assert inspect.unwrap(litellm.main.completion) is not litellm.main.completion


async def test_the_raw_text_is_used_when_messages_are_kept_out_of_logs(hook, server, monkeypatch):
    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    server.script(Reply("<think>Close it with `</think>`.</think>Done."))
    message = (await litellm.acompletion(**call_to(server))).choices[0].message
    assert (message.reasoning_content, message.content) == ("Close it with `</think>`.", "Done.")


@pytest.mark.slow
def test_when_the_self_check_fails_the_proxy_passes_all_through_and_says_so_once(server):
    config = {
        "model_list": [deployment("local", QWEN, server.base_url)],
        "litellm_settings": {"callbacks": [f"{__package__}.changed_litellm.handler"]},
    }
    with running_proxy(config) as proxy:
        for stream in (False, True):
            server.script(Reply(CALL))
            assert Chat(proxy, "local", stream).say() == Turn(text=CALL)
        assert proxy.log.read_text().count("Every call passes untouched") == 1


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_nothing_is_patched_until_the_handler_is_used():
    result = run_python("""
import litellm
from litellm.caching.caching_handler import LLMCachingHandler
owners = litellm.CustomStreamWrapper, LLMCachingHandler, litellm.chat_completions.dispatch
def names():
    return [dict(vars(owner)) for owner in owners], litellm.main.completion, list(litellm.callbacks)
before = names()
import litellm_reasoning
print(names() == before)
litellm_reasoning.handler
print(names() == before, litellm_reasoning.handler is litellm_reasoning.handler)
""")
    assert result.stdout == "True\nFalse True\n", result.stderr


@pytest.fixture
def warnings(caplog):
    warn_once.cache_clear()
    yield lambda: [record.message for record in caplog.records if "Upgrade reasoning-middleware" in record.message]
    warn_once.cache_clear()


@pytest.fixture
def unchecked():
    _internals.is_supported.cache_clear()
    yield
    _internals.is_supported.cache_clear()


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("name", ["utils.client", "Cache.add_cache"])
async def test_without_a_private_name_calls_pass_untouched(
    hook, server, unchecked, monkeypatch, warnings, name, stream
):
    monkeypatch.delattr(f"litellm.{name}")
    server.script(Reply(CALL))
    call = {"messages": HISTORY, "tools": TOOLS, "stream": stream}
    assert turn_of(await ask(server, **call)) == sync_turn(**call_to(server, **call)) == Turn(text=CALL)
    assert ([body["messages"] for body in server.bodies], len(warnings())) == ([HISTORY] * 2, 1)


def test_a_subclass_has_the_stream_hook_where_the_proxy_looks_for_it():
    class Subclass(ReasoningHook):
        pass

    assert "async_post_call_streaming_iterator_hook" in vars(Subclass)
