"""ChatOpenAI drops a server's reasoning field. A cut answer must not then be taken for reasoning."""

import pytest

from langchain_reasoning import ReasoningCallbackHandler, ReasoningExtractor
from tests.langchain_adapter.support import PRE_OPENED, openai, reasoning
from tests.support.model_server import Reply, Response, openai_chat

CUT = "High water at North Quay is at ten past two, and low water is at about half past " * 10


@pytest.mark.parametrize(
    "surface",
    [
        lambda model: model | ReasoningExtractor(),
        lambda model: model.with_config(callbacks=[ReasoningCallbackHandler()]),
    ],
    ids=["pipe", "callback"],
)
@pytest.mark.parametrize(
    ("tokens", "reasoning_tokens", "is_answer"), [(1000, None, True), (400, 200, True), (200, None, False)]
)
def test_usage_shows_that_the_reasoning_was_taken_out(server, surface, tokens, reasoning_tokens, is_answer):
    def counting(request, reply):
        body = openai_chat(request, reply).body
        body["usage"]["completion_tokens_details"] = {"reasoning_tokens": reasoning_tokens}
        return Response(body)

    server.routes["/chat/completions"] = counting
    server.script(Reply(CUT, finish_reason="length", usage=(5, tokens)))
    reply = surface(openai(server, PRE_OPENED)).invoke("Hi")
    assert (reply.text, reasoning(reply).strip()) == ((CUT, "") if is_answer else ("", CUT.strip()))
