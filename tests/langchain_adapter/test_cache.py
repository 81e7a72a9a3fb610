"""LangChain's cache keeps a wrapped model's answers and calls, and no turn that has neither."""

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.globals import set_llm_cache
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration

from langchain_reasoning import with_reasoning
from tests.langchain_adapter.support import (
    CUT_CALL,
    THOUGHT,
    TIDE_CALL,
    ainvoke,
    anthropic,
    calls,
    get_tide,
    invoke,
    openai,
)
from tests.support.model_server import Reply

NO_ANSWER = {
    "empty": Reply(""),
    "blank": Reply(" \n"),
    "a block": Reply(THOUGHT),
    "a field": Reply(None, "Look it", finish_reason="length"),
    "a cut call": Reply(tool_calls=[CUT_CALL], finish_reason="length"),
}


class RecordingCache(InMemoryCache):
    def __init__(self):
        super().__init__()
        self.keys = []

    def update(self, prompt, llm_string, return_val):
        self.keys.append((prompt, llm_string))
        super().update(prompt, llm_string, return_val)


@pytest.fixture
def cache():
    set_llm_cache(cache := RecordingCache())
    yield cache
    set_llm_cache(None)


@pytest.mark.parametrize("run", [invoke, ainvoke])
@pytest.mark.parametrize(
    ("make", "settings"), [(openai, {}), (openai, {"streaming": True, "output_version": "v1"}), (anthropic, {})]
)
@pytest.mark.parametrize("first", NO_ANSWER.values(), ids=NO_ANSWER)
async def test_a_turn_with_no_answer_is_asked_again(server, run, make, settings, first):
    server.script(first, Reply("Yes."))
    cache = RecordingCache()
    inner = make(server, cache=cache, **settings)
    model = with_reasoning(inner, recover=False, tag_name="think" if make is anthropic else None).bind_tools([get_tide])
    texts = [(await run(model, "Hi")).text.strip() for _ in range(3)]
    assert (texts, len(server.requests), len(cache.keys)) == (["", "Yes.", "Yes."], 2, 1)


@pytest.mark.parametrize("run", [invoke, ainvoke])
@pytest.mark.parametrize(("setting", "requests"), [(None, 2), (True, 2), (False, 3)])
async def test_the_global_cache_keeps_a_call_with_no_text(server, cache, run, setting, requests):
    server.script(Reply(THOUGHT), Reply(tool_calls=[TIDE_CALL]))
    model = with_reasoning(openai(server, cache=setting), recover=False).bind_tools([get_tide])
    assert [calls(await run(model, "Hi")) for _ in range(3)] == [[], [TIDE_CALL], [TIDE_CALL]]
    assert len(server.requests) == requests


@pytest.mark.parametrize("run", [invoke, ainvoke])
@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (AIMessage("", additional_kwargs={"reasoning_content": "Hm."}), "Hello."),
        (AIMessage("", additional_kwargs={"refusal": "No."}), ""),
        (AIMessage([{"type": "image", "base64": "AA==", "mime_type": "image/png"}]), ""),
    ],
    ids=["reasoning", "refusal", "image"],
)
async def test_a_stored_turn_is_a_hit_only_if_it_answers(server, cache, run, stored, text):
    model = with_reasoning(openai(server))
    await run(model, "Hi")
    cache.update(*cache.keys[0], [ChatGeneration(message=stored)])
    assert (await run(model, "Hi")).text == text
