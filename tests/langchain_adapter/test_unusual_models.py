"""Servers and chat models that do not behave as the usual ones do."""

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import ConfigurableField

from langchain_reasoning import ReasoningCallbackHandler, ReasoningExtractor, with_reasoning
from tests.langchain_adapter.support import (
    BOTH_WAYS,
    CUT_CALL,
    PRE_OPENED,
    THOUGHT,
    TIDE_CALL,
    anthropic,
    as_text,
    calls,
    get_tide,
    kinds,
    litellm,
    ollama,
    openai,
    reasoning,
    stream,
)
from tests.support.model_server import Reply, Response, openai_chat

every_surface = pytest.mark.parametrize(
    "surface",
    [
        with_reasoning,
        lambda model: model | ReasoningExtractor(),
        lambda model: model.with_config(callbacks=[ReasoningCallbackHandler()]),
    ],
    ids=["wrapper", "pipe", "callback"],
)


class AddsUpItsStream(BaseChatModel):
    @property
    def _llm_type(self):
        return "adds-up"

    def _stream(self, messages, stop, run_manager):
        call = {"name": "get_tide", "args": CUT_CALL["arguments"], "id": "1", "index": 0}
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[call]))
        yield ChatGenerationChunk(message=AIMessageChunk(""), generation_info={"finish_reason": "length"})

    def _generate(self, messages, stop, run_manager):
        return generate_from_stream(self._stream(messages, stop, None))


@every_surface
@pytest.mark.parametrize("call_id", ["call_0", "", None])
def test_calls_that_share_an_id_keep_their_names(server, surface, call_id):
    def with_one_id(request, reply):
        body = openai_chat(request, reply).body
        for call in body["choices"][0]["message"]["tool_calls"]:
            call["id"] = call_id
        return Response(body)

    written = [{"name": name, "arguments": {"path": "a"}} for name in ("read", "delete")]
    server.routes["/chat/completions"] = with_one_id
    server.script(Reply(THOUGHT, tool_calls=written))
    assert calls(surface(openai(server)).invoke("Hi")) == written


@every_surface
def test_a_cut_call_that_the_model_class_completed_is_removed(surface):
    reply = surface(AddsUpItsStream()).invoke("Hi")
    assert (reply.tool_calls, kinds(reply)) == ([], ["call_cut_off"])


@pytest.mark.parametrize("settings", [{}, {"streaming": True, "disable_streaming": True}])
def test_chat_litellm_loses_a_cut_call_and_keeps_the_whole_one(server, settings):
    server.script(Reply(tool_calls=[TIDE_CALL, CUT_CALL], finish_reason="length"))
    reply = with_reasoning(litellm(server, **settings)).bind_tools([get_tide]).invoke("Hi")
    assert (calls(reply), kinds(reply)) == ([TIDE_CALL], ["call_cut_off"])


def test_a_last_call_whose_text_is_whole_survives_the_token_limit(server):
    server.script(Reply(tool_calls=[TIDE_CALL], finish_reason="length"))
    assert calls(with_reasoning(litellm(server, "openai/gpt-4o")).bind_tools([get_tide]).invoke("Hi")) == [TIDE_CALL]


async def test_a_stream_that_breaks_off_after_a_name_gives_no_call(server):
    server.script(Reply(tool_calls=[{"name": "get_tide", "arguments": ""}], finish_reason=None))
    reply = await stream(with_reasoning(openai(server)).bind_tools([get_tide]), "Hi")
    assert (reply.tool_calls, kinds(reply)) == ([], ["call_cut_off"])


async def test_empty_chunks_before_the_reasoning_do_not_mislead_the_wrapper(server):
    server.script(Reply(deltas=[{"content": text} for text in [""] * 20 + ["A plan.\n", "</think>\nHi"]]))
    reply = await stream(with_reasoning(openai(server, PRE_OPENED)), "Hi")
    assert (reasoning(reply), reply.text) == ("A plan.", "Hi")


async def test_a_switch_among_the_model_kwargs_is_seen(server):
    server.script(Reply("At three."))
    switch = {"chat_template_kwargs": {"enable_thinking": False}}
    reply = await stream(with_reasoning(litellm(server, "hosted_vllm/Qwen/Qwen3.5-9B", model_kwargs=switch)), "Hi")
    assert (reasoning(reply), reply.text) == ("", "At three.")


def test_a_configurable_model_is_wrapped_also_beside_others(server):
    server.script(Reply(THOUGHT + "Yes."))
    configurable = openai(server).configurable_fields(temperature=ConfigurableField("heat"))
    model = with_reasoning(configurable.with_fallbacks([openai(server)]))
    assert (model.invoke("Hi", {"configurable": {"heat": 0.3}}).text, server.bodies[0]["temperature"]) == ("Yes.", 0.3)


def test_a_copy_with_other_settings_sends_them(server):
    wrapped = with_reasoning(openai(server))
    wrapped.model_copy(update={"temperature": 0.3, "model_name": "other"}).invoke("Hi")
    assert (server.bodies[0]["temperature"], server.bodies[0]["model"]) == (0.3, "other")
    assert wrapped.temperature is None


def test_a_wrapper_can_be_switched_off(server):
    server.script(Reply(THOUGHT))
    assert with_reasoning(with_reasoning(openai(server)), enabled=False).invoke("Hi").text == THOUGHT


def test_ollamas_invoke_still_reports_tokens(server):
    class Printer(BaseCallbackHandler):
        def on_llm_new_token(self, token, **_):
            tokens.append(token)

    tokens = []
    server.script(Reply(THOUGHT + "At ten past two."))
    reply = with_reasoning(ollama(server)).invoke("Hi", {"callbacks": [Printer()]})
    assert "".join(tokens) == reply.text == "At ten past two."
    assert len(list(filter(None, tokens))) > 2


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_a_call_read_from_text_shows_among_a_providers_blocks(server, run):
    server.script(Reply(as_text(TIDE_CALL), reasoning_content="Look it up."))
    reply = await run(with_reasoning(anthropic(server, "qwen3-8b")).bind_tools([get_tide]), "Hi")
    assert [block["name"] for block in reply.content_blocks if block["type"] == "tool_call"] == ["get_tide"]


def test_the_callback_refuses_a_history_option_that_it_would_ignore():
    with pytest.raises(ValueError, match="strip_history=True"):
        ReasoningCallbackHandler(history="strip")
