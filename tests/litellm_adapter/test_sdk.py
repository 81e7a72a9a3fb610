"""The hook in a program: `acompletion`, `Router` and the sync `completion`."""

import asyncio
import copy
import json

import litellm
import pytest
from litellm.integrations.custom_logger import CustomLogger

import litellm_reasoning
from litellm_reasoning import ReasoningHook
from reasoning_middleware import ThinkingOffUnsupported
from tests.support.model_server import Reply
from tests.support.proxy import deployment

from .clients import Turn, folded, turn_of
from .samples import ANSWER, CALLS, CLEAN_HISTORY, HISTORY, QUESTION, QWEN, THINKS, THOUGHT, TIDE, TOOLS
from .sdk import ask, call_to, choice_of
from .test_endpoints import streamed_or_not

pytestmark = pytest.mark.usefixtures("hook")


def own(**options):
    return {"reasoning_middleware": options}


def sync_turn(**kwargs):
    reply = litellm_reasoning.completion(**kwargs)
    if kwargs.get("stream"):
        return turn_of(folded([chunk.model_dump() for chunk in reply]))
    return turn_of(reply.choices[0].model_dump())


@streamed_or_not
async def test_history_is_cleaned_and_the_callers_messages_are_not_touched(server, stream):
    server.script(Reply(CALLS))
    messages = copy.deepcopy(HISTORY)
    assert turn_of(await ask(server, messages=messages, tools=TOOLS, stream=stream)) == Turn(THOUGHT, calls=[TIDE])
    assert (server.bodies[0]["messages"], messages) == (CLEAN_HISTORY, HISTORY)


async def test_a_reply_object_can_go_back_as_history(server):
    server.script(Reply(THINKS))
    reply = await litellm.acompletion(**call_to(server))
    await ask(server, messages=[*QUESTION, reply.choices[0].message, HISTORY[2]])
    assert THOUGHT not in json.dumps(server.bodies[1])


@streamed_or_not
async def test_arguments_by_position_still_get_a_normalized_reply(server, stream):
    server.script(Reply(CALLS))
    reply = await litellm.acompletion(QWEN, HISTORY, api_base=server.base_url, tools=TOOLS, stream=stream)
    assert turn_of(await choice_of(reply)) == Turn(THOUGHT, calls=[TIDE])


@streamed_or_not
async def test_without_the_hook_litellm_is_as_it_was(server, stream):
    litellm.callbacks.clear()
    server.script(Reply(f" {CALLS}"))
    assert turn_of(await ask(server, tools=TOOLS, stream=stream)) == Turn(text=f" {CALLS}")


@streamed_or_not
async def test_enabled_false_leaves_request_and_reply_alone(server, stream):
    server.script(Reply(f" {THINKS}"))
    choice = await ask(server, messages=HISTORY, stream=stream, model_info=own(enabled=False))
    assert (server.bodies[0]["messages"], turn_of(choice)) == (HISTORY, Turn(text=f" {THINKS}"))


@streamed_or_not
async def test_a_subclass_registered_twice_acts_once(server, stream):
    class Subclass(ReasoningHook):
        pass

    seen = []
    first = Subclass(on_diagnostic=seen.append, max_history_messages=1)
    litellm.callbacks[:] = [first, first, ReasoningHook(reasoning_output="drop")]
    server.script(Reply(f"<think>{THOUGHT}</think>`<think>`"))
    messages = [{"role": "system", "content": "Be brief."}, *QUESTION, *HISTORY[1:2], {"role": "tool", "content": "?"}]
    turn = turn_of(await ask(server, messages=messages, stream=stream))
    assert (turn.reasoning, turn.text) == (THOUGHT, "`<think>`")
    assert len(seen) == len(set(seen)) == len(turn.diagnostics) > 0


@streamed_or_not
async def test_sdk_fallbacks_start_from_the_original_messages(server, stream):
    server.script(Reply(status=500), Reply(THINKS))
    fallbacks = [{"model": "hosted_vllm/other", "api_base": server.base_url, "model_info": own(history="keep")}]
    call = call_to(server, messages=HISTORY, stream=stream)
    assert turn_of(await ask(server, **call, fallbacks=list(fallbacks))) == Turn(THOUGHT, ANSWER)
    assert [body["messages"] for body in server.bodies] == [CLEAN_HISTORY, HISTORY]

    server.script(Reply(status=500), Reply(THINKS))
    assert sync_turn(**call, fallbacks=fallbacks) == Turn(THOUGHT, ANSWER)
    assert [body["messages"] for body in server.bodies] == [CLEAN_HISTORY, HISTORY]


async def test_a_sync_fallback_to_another_provider_does_not_get_the_first_ones_key(server):
    server.script(Reply(status=500), Reply(THINKS))
    fallbacks = [{"model": "ollama_chat/qwen3", "api_base": server.url}]
    assert sync_turn(**call_to(server, api_key="secret"), fallbacks=fallbacks) == Turn(THOUGHT, ANSWER)
    assert ["secret" in str(request.headers) for request in server.requests] == [True, False]


@streamed_or_not
async def test_a_routers_retry_is_prepared_again(server, stream):
    server.script(Reply(status=500), Reply(THINKS))
    router = litellm.Router([deployment("local", QWEN, server.base_url)], retry_after=0, num_retries=1)
    reply = await router.acompletion("local", HISTORY, stream=stream)
    assert turn_of(await choice_of(reply)) == Turn(THOUGHT, ANSWER)
    assert [body["messages"] for body in server.bodies] == [CLEAN_HISTORY] * 2


@streamed_or_not
async def test_the_sdks_own_retry_is_normalized(server, stream):
    server.script(Reply(status=500), Reply(CALLS))
    choice = await ask(server, messages=HISTORY, tools=TOOLS, stream=stream, num_retries=1)
    assert turn_of(choice) == Turn(THOUGHT, calls=[TIDE])
    assert [body["messages"] for body in server.bodies] == [CLEAN_HISTORY] * 2


async def test_options_stay_out_of_metadata_that_goes_upstream(server, monkeypatch):
    litellm.callbacks[:] = [ReasoningHook(allow_request_options=["separator"])]
    monkeypatch.setattr(litellm, "enable_preview_features", True)
    await ask(server, "openai/qwen3", metadata={"team": "a", "reasoning_middleware": '{"separator": ""}'})
    assert server.bodies[0]["metadata"] == {"team": "a"}


async def test_attempts_that_share_a_logging_object_keep_their_own_options(server):
    server.script(Reply(THINKS))
    logging_obj = (await litellm.acompletion(**call_to(server, stream=True))).logging_obj
    calls = (
        ask(server, stream=True, litellm_logging_obj=logging_obj, model_info=own(reasoning_output=output))
        for output in ("field", "drop")
    )
    assert list(map(turn_of, await asyncio.gather(*calls))) == [Turn(THOUGHT, ANSWER), Turn(text=ANSWER)]


@pytest.mark.parametrize(
    "naming",
    [
        {"model": "hosted_vllm/alias", "model_info": {"base_model": "deepseek-ai/DeepSeek-R1"}},
        {"model": "hosted_vllm/alias", "model_info": {"base_model": "llama3", **own(base_model="DeepSeek-R1")}},
        {"model": "deepseek-ai/DeepSeek-R1", "custom_llm_provider": "hosted_vllm"},
    ],
)
async def test_the_model_is_known_however_it_is_named(server, naming):
    server.script(Reply(f"{THOUGHT}</think>{ANSWER}"))
    assert turn_of(await ask(server, **naming, stream=True)) == Turn(THOUGHT, ANSWER)


async def test_thinking_off_where_there_is_none_raises_and_is_not_retried(server):
    entry = deployment("r1", "hosted_vllm/DeepSeek-R1", server.base_url, {"thinking": "off"})
    with pytest.raises(ThinkingOffUnsupported) as refusal:
        await litellm.Router([entry], num_retries=2).acompletion("r1", QUESTION)
    assert (refusal.value.status_code, server.requests) == (400, [])


async def test_a_token_budget_uses_litellms_counter_once_a_message(server, monkeypatch):
    counted, count = [], litellm.token_counter

    def counter(model="", messages=(), **kwargs):
        counted.extend(message["content"] for message in messages)
        return count(model, messages=messages or None, **kwargs)

    monkeypatch.setattr(litellm, "token_counter", counter)
    messages = [{"role": ("user", "assistant")[at % 2], "content": f"Message {at}. " * 20} for at in range(21)]
    await ask(server, messages=messages, model_info=own(max_history_tokens=600))
    sent = server.bodies[0]["messages"]
    assert 1 < len(sent) < len(messages)
    assert count(QWEN, messages=sent) <= 600
    assert len(counted) == len(set(counted)) > 0


@pytest.mark.parametrize(
    "reasoning",
    [
        {"reasoning_content": "word " * 500},
        {"thinking_blocks": [{"type": "thinking", "thinking": "word " * 500, "signature": "s"}]},
        {"content": [{"type": "unheard_of", "text": "word " * 500}]},
    ],
)
async def test_kept_reasoning_counts_against_the_budget(server, reasoning):
    messages = [*QUESTION, {"role": "assistant", "content": ANSWER, **reasoning}, HISTORY[2]]
    await ask(server, messages=messages, model_info=own(history="keep", max_history_tokens=200))
    assert server.bodies[0]["messages"] == HISTORY[2:]


@streamed_or_not
async def test_sync_completion_with_its_log_and_its_cache(server, stream):
    logged = asyncio.Queue()
    loop = asyncio.get_running_loop()

    class Log(CustomLogger):
        def log_success_event(self, kwargs, response_obj, start_time, end_time):
            loop.call_soon_threadsafe(logged.put_nowait, response_obj.choices[0].model_dump())

    litellm.callbacks.append(Log())
    litellm.cache = litellm.Cache()
    server.script(Reply(CALLS))
    call = call_to(server, messages=HISTORY, tools=TOOLS, stream=stream)
    assert sync_turn(**call) == turn_of(await asyncio.wait_for(logged.get(), 30)) == Turn(THOUGHT, calls=[TIDE])
    assert sync_turn(**call) == Turn(THOUGHT, calls=[TIDE])
    assert [body["messages"] for body in server.bodies] == [CLEAN_HISTORY]


async def test_sync_completion_takes_the_registered_hooks_options_or_needs_none(server):
    server.script(Reply(THINKS))
    litellm.callbacks[:] = [ReasoningHook(reasoning_output="drop")]
    assert sync_turn(**call_to(server)) == Turn(text=ANSWER)
    litellm.callbacks.clear()
    assert sync_turn(**call_to(server)) == Turn(THOUGHT, ANSWER)


async def test_a_sync_router_works_through_a_rebound_completion(server, monkeypatch):
    server.script(Reply(CALLS))
    monkeypatch.setattr(litellm, "completion", litellm_reasoning.completion)
    reply = litellm.Router([deployment("local", QWEN, server.base_url)]).completion("local", QUESTION, tools=TOOLS)
    assert turn_of(reply.choices[0].model_dump()) == Turn(THOUGHT, calls=[TIDE])


async def test_the_cache_keeps_a_callers_namespace_and_ignores_entries_made_without_us(server):
    litellm.cache = litellm.Cache()
    server.script(Reply(f" {THINKS}"))
    litellm.callbacks.clear()
    litellm.completion(**call_to(server, cache={"namespace": "a"}))
    for namespace in "aba":
        assert sync_turn(**call_to(server, cache={"namespace": namespace})) == Turn(THOUGHT, ANSWER)
    assert len(server.requests) == 3


async def test_sdk_responses_takes_request_options(server):
    litellm.callbacks[:] = [ReasoningHook(allow_request_options=["reasoning_output"])]
    server.script(Reply(THINKS))
    metadata = own(reasoning_output="drop")
    reply = await litellm.aresponses(model=QWEN, input="Hi", api_base=server.base_url, metadata=metadata)
    assert ANSWER in str(reply.output)
    assert THOUGHT not in str(reply.output)


def test_a_retried_sync_call_is_normalized(server):
    server.script(Reply(status=500), Reply(CALLS))
    reply = litellm_reasoning.completion(**call_to(server, num_retries=1, tools=TOOLS))
    assert reply.choices[0].message.tool_calls[0].function.name == "get_tide"


def test_a_sync_call_takes_further_arguments_by_position(server):
    call = call_to(server)
    litellm_reasoning.completion(call.pop("model"), call.pop("messages"), 30, 0.5, **call)
    assert server.bodies[0]["temperature"] == 0.5
