"""What we assume of LiteLLM's private API, and what happens where it does not hold."""

import inspect

import litellm
import pytest
from litellm.caching.caching_handler import LLMCachingHandler

from litellm_reasoning import _internals
from tests.support.model_server import Reply
from tests.support.proxy import deployment, running_proxy

from .clients import Chat, Turn
from .samples import CALLS, QWEN, THINKS, THOUGHT, TIDE
from .sdk import call_to


def test_the_self_check_passes():
    assert _internals.install()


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


def test_a_cached_stream_is_still_built_from_a_dict():
    assert list(inspect.signature(LLMCachingHandler._convert_cached_stream_response).parameters)[1] == "cached_result"


async def test_a_stream_still_records_each_chunk_that_it_returns(hook, server):
    litellm.callbacks.clear()
    stream = await litellm.acompletion(**call_to(server, stream=True))
    assert await anext(stream) is stream.chunks[-1]
    await stream.aclose()


def test_sync_completion_is_still_a_plain_function_inside_litellms_wrapper():
    assert inspect.unwrap(litellm.main.completion) is not litellm.main.completion


async def test_the_raw_text_is_used_when_messages_are_kept_out_of_logs(hook, server, monkeypatch):
    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    server.script(Reply("<think>Close it with `</think>`.</think>Done."))
    message = (await litellm.acompletion(**call_to(server))).choices[0].message
    assert (message.reasoning_content, message.content) == ("Close it with `</think>`.", "Done.")


def test_when_the_self_check_fails_a_subclass_still_serves_chat_and_says_so_once(server):
    config = {
        "model_list": [deployment("local", QWEN, server.base_url)],
        "litellm_settings": {"callbacks": [f"{__package__}.changed_litellm.handler"]},
    }
    with running_proxy(config) as proxy:
        for stream in (False, True):
            server.script(Reply(CALLS), Reply(f"{THINKS} <thi"))
            assert Chat(proxy, "local", stream).say() == Turn(THOUGHT, calls=[TIDE])
            assert Chat(proxy, "local", stream).say().text.endswith("pots. <thi")
        assert proxy.log.read_text().count("stream internals are not as expected") == 1
