"""A turn with no answer is not served from LiteLLM's cache."""

import asyncio
import time
from uuid import uuid4

import litellm
import pytest
from litellm.types.caching import CACHED_STREAM_EVENTS_KEY

import litellm_reasoning
from litellm_reasoning._answers import STREAM_EVENTS, has_answer
from reasoning_middleware.messages.spoiling import spoiler
from tests.support.model_server import Reply

from .clients import ENDPOINTS, Messages, Responses
from .responses_format import unparsed
from .samples import ANSWER, CALLS, CUT_CALL, THINKS, THOUGHT, TIDE
from .sdk import ask, call_to
from .test_endpoints import streamed_or_not

NO_ANSWER = {
    "only reasoning": Reply(f"<think>{THOUGHT}</think>\n"),
    "cut reasoning": Reply(f"<think>{THOUGHT}", finish_reason="length"),
    "cut call": Reply(CUT_CALL, finish_reason="length"),
    "empty": Reply(""),
}
ROUTES = [*((each, "vllm") for each in ENDPOINTS), (Messages, "openai"), (Responses, "native")]
WRITE_SECONDS = 0.15  # an entry is written in the background


@pytest.mark.slow
@streamed_or_not
@pytest.mark.parametrize(("endpoint", "model"), ROUTES)
@pytest.mark.parametrize("dead", NO_ANSWER)
def test_a_retry_reaches_the_server_and_its_reply_is_stored(proxy, server, dead, endpoint, model, stream):
    question = uuid4().hex

    def turn(reply):
        server.script(reply)
        said = endpoint(proxy, model, stream, cache={"use-cache": True}).say(question)
        time.sleep(WRITE_SECONDS)
        return said.text.strip(), said.calls

    server.routes["/responses"] = unparsed
    good, expected = (CALLS, ("", [TIDE])) if dead == "cut call" else (THINKS, (ANSWER, []))
    assert turn(NO_ANSWER[dead]) == ("", [])
    assert turn(Reply(good)) == expected
    assert any(turn(Reply(good)) == expected and not server.requests for _ in range(5))


def test_a_spoiled_call_is_no_answer():
    def reply(arguments):
        return {"choices": [{"message": {"tool_calls": [{"function": {"name": "f", "arguments": arguments}}]}}]}

    cut = '{"port": "Bre'
    assert [has_answer(reply(each)) for each in (cut + spoiler(cut), cut + 'st"}')] == [False, True]


@streamed_or_not
@pytest.mark.parametrize("fields", [{}, {"merge_reasoning_content_in_choices": True}], ids=["field", "merged"])
async def test_the_sdk_does_not_store_one_either(hook, server, stream, fields):
    litellm.cache = litellm.Cache()
    server.script(NO_ANSWER["only reasoning"])
    await ask(server, stream=stream, **fields)
    list(litellm_reasoning.completion(**call_to(server, stream=stream, **fields)))
    await asyncio.sleep(WRITE_SECONDS)
    assert litellm.cache.cache.cache_dict == {}


def test_what_others_store_is_left_alone(hook):
    cache, empty = litellm.Cache(), {"choices": [{"message": {"content": ""}}]}
    cache.add_cache(empty, cache_key="theirs")
    assert cache.get_cache(cache_key="theirs") == empty


def test_a_messages_stream_is_still_stored_under_this_key():
    assert STREAM_EVENTS == CACHED_STREAM_EVENTS_KEY
