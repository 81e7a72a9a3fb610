import itertools

import pytest
from langchain.agents import create_agent
from langchain_core.caches import InMemoryCache
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from langchain_reasoning import ReasoningCallbackHandler
from tests.langchain_adapter.support import (
    BOTH_WAYS,
    CUT_CALL,
    EVERY_WAY,
    PRE_OPENED,
    THOUGHT,
    TIDE_CALL,
    added,
    anthropic,
    as_text,
    calls,
    get_tide,
    kinds,
    litellm,
    ollama,
    openai,
    reasoning,
)
from tests.support.model_server import Reply


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("settings", [{}, {"output_version": "v1"}, {"streaming": True}])
@pytest.mark.parametrize("make", [openai, ollama, litellm])
async def test_replies_are_cleaned_and_reasoning_is_handed_over(server, make, settings, run):
    server.script(Reply(f"{THOUGHT}One moment.{as_text(TIDE_CALL)}"))
    thoughts = []
    handler = ReasoningCallbackHandler(on_reasoning=thoughts.append)

    reply = await run(make(server, **settings).bind_tools([get_tide]), "Hi", config={"callbacks": [handler]})

    # LiteLLM takes the first block out of a whole reply by itself, and does not trim it.
    assert (reply.text, reasoning(reply).strip(), calls(reply)) == ("One moment.", "Look it up.", [TIDE_CALL])
    assert "".join(thoughts) == reasoning(reply)
    assert isinstance(reply.content, list) == ("output_version" in settings)


def test_reasoning_is_handed_over_as_it_arrives(server):
    server.script(Reply("Look it up.</think>Yes."))
    thoughts = []
    model = openai(server, PRE_OPENED, callbacks=[ReasoningCallbackHandler(on_reasoning=thoughts.append)])
    heard = ["".join(thoughts) for _ in model.stream("Hi")]
    assert (heard[1], heard[-1]) == ("Look", "Look it up.")


def test_the_answer_after_a_field_that_the_model_drops_is_not_taken_for_reasoning(server):
    server.script(Reply("At three.", "The server has taken this out by itself."))
    chunks = list(openai(server, PRE_OPENED, callbacks=[ReasoningCallbackHandler()]).stream("Hi"))
    assert [chunk.text for chunk in chunks if chunk.text] == ["At t", "hree", "."]
    assert (reasoning(added(chunks)), kinds(added(chunks))) == ("", [])


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_reasoning_in_blocks_is_handed_over(server, run):
    server.script(Reply("Yes.", "Look it up."))
    thoughts = []
    handler = ReasoningCallbackHandler(on_reasoning=thoughts.append)
    reply = await run(anthropic(server, thinking={"type": "enabled", "budget_tokens": 2000}, callbacks=[handler]), "Hi")
    assert ("".join(thoughts), [block["type"] for block in reply.content]) == ("Look it up.", ["thinking", "text"])


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_held_text_is_not_lost_without_a_finish(server, run):
    server.script(Reply("So\n<thi", finish_reason=None))
    reply = await run(openai(server, streaming=True, callbacks=[ReasoningCallbackHandler()]), "Hi")
    assert reply.text == "So\n<thi"


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_a_cut_off_server_call_does_not_survive(server, run):
    server.script(Reply(tool_calls=[TIDE_CALL, CUT_CALL], finish_reason="length"))
    reply = await run(openai(server, streaming=True, callbacks=[ReasoningCallbackHandler()]), "Hi")
    assert (calls(reply), kinds(reply)) == ([TIDE_CALL], ["call_cut_off"])


def test_history_is_edited_only_on_request(server):
    history = [HumanMessage("One?"), AIMessage("<think>Old.</think>Two."), HumanMessage("And?")]
    for strips, expected in ((False, "<think>Old.</think>Two."), (True, "Two.")):
        openai(server, callbacks=[ReasoningCallbackHandler(strip_history=strips)]).invoke(history)
        assert server.bodies[-1]["messages"][1]["content"] == history[1].content == expected


@pytest.mark.parametrize(
    "name", ["Qwen/Qwen3.5-9B", "google/gemma-2-9b-it", "mistralai/Mistral-Nemo", "Kimi-K2-Instruct"]
)
def test_stripping_neither_adds_nor_merges_nor_renumbers(server, caplog, name):
    def history(thought):
        asked = [{"name": "get_tide", "args": {}, "id": call_id} for call_id in ("a", "unanswered")]
        turn = [HumanMessage("One?"), HumanMessage("Two?"), AIMessage(thought + "Wait.", tool_calls=asked)]
        rest = [ToolMessage("14:10", tool_call_id="a"), AIMessage(thought + "At two."), AIMessage("Or so.")]
        return [SystemMessage("Be brief."), SystemMessage("Be kind."), *turn, *rest, HumanMessage("And?")]

    messages, handler = history(THOUGHT), ReasoningCallbackHandler(strip_history=True)
    openai(server, name).invoke(messages, {"callbacks": [handler]})
    assert (messages, caplog.text) == (history(""), "")


def test_a_cached_reply_is_cleaned_once(server):
    server.script(Reply("Look it up.</think>Yes."))
    model = openai(server, PRE_OPENED, cache=InMemoryCache(), callbacks=[ReasoningCallbackHandler()])
    replies = [model.invoke("Hi") for _ in range(2)]
    assert [(reply.text, reasoning(reply)) for reply in replies] == [("Yes.", "Look it up.")] * 2
    assert len(server.requests) == 1


def test_an_agent_s_stream_is_clean_when_the_handler_is_in_its_config(server):
    server.script(Reply(THOUGHT + "Yes."))
    config = {"callbacks": [ReasoningCallbackHandler()]}
    parts = create_agent(openai(server)).stream({"messages": ["Hi"]}, config, stream_mode="messages")
    assert "".join(message.text for message, _ in parts) == "Yes."


def test_state_is_freed_however_a_run_ends(server):
    handler = ReasoningCallbackHandler()
    model = openai(server, callbacks=[handler])
    server.script(Reply("Yes."), Reply(THOUGHT, dies_after=3), Reply(deltas=itertools.repeat({"content": "more "})))

    model.invoke("Hi")
    with pytest.raises(Exception, match=r"(?i)connection|closed"):
        list(model.stream("Hi"))
    abandoned = model.stream("Hi")
    next(abandoned)
    assert len(handler._runs) == 1
    abandoned.close()

    assert not handler._runs


def test_a_failing_function_does_not_spoil_the_reply(server):
    server.script(Reply(THOUGHT + "Yes."))
    model = openai(server, callbacks=[ReasoningCallbackHandler(on_reasoning=lambda _: 1 / 0)])
    assert model.invoke("Hi").text == added(model.stream("Hi")).text == "Yes."


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"on_reasonin": print}, "Did you mean 'on_reasoning'"),
        ({"on_reasoning": "print"}, "on_reasoning must be"),
        ({"strip_history": "yes please"}, "strip_history must be"),
        ({"max_history_messages": 4}, "cannot apply max_history_messages"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        ReasoningCallbackHandler(**options)
