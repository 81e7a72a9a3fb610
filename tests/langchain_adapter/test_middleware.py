import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from langchain_reasoning import ReasoningMiddleware, with_reasoning
from tests.langchain_adapter.support import (
    CUT_CALL,
    THOUGHT,
    TIDE_CALL,
    added,
    ainvoke,
    anthropic,
    as_text,
    calls,
    deepseek,
    get_tide,
    invoke,
    kinds,
    openai,
    reasoning,
)
from tests.langchain_adapter.test_structured_output import ANSWER, DRAFT, Tide
from tests.support.model_server import Reply


def ask(text):
    return {"messages": [("user", text)]}


async def streamed(agent, question, **kwargs):
    """The final state, of a run in which the model streams."""
    states = [
        part
        async for mode, part in agent.astream(question, stream_mode=["messages", "values"], **kwargs)
        if mode == "values"
    ]
    return states[-1]


every_way = pytest.mark.parametrize("run", [invoke, ainvoke, streamed])


def call_then_answer(body):
    """Each thought is named after the length of the history that it answers."""
    thought = f"<think>t{len(body['messages'])}</think>"
    return Reply(thought + ("At ten past two." if body["messages"][-1]["role"] == "tool" else as_text(TIDE_CALL)))


@every_way
@pytest.mark.parametrize(
    ("make", "kept"),
    [
        (openai, [[], ["t1"], [], ["t5"], [], ["t9"]]),
        (deepseek, [[f"t{length}" for length in range(1, 2 * call, 2)] for call in range(6)]),
    ],
)
async def test_three_turns_run_their_tools_and_send_the_right_history(server, run, make, kept):
    server.script(call_then_answer)
    agent = create_agent(make(server), [get_tide], middleware=[ReasoningMiddleware()], checkpointer=InMemorySaver())

    for _ in range(3):
        state = await run(agent, ask("When is high water?"), config={"configurable": {"thread_id": "1"}})

    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "ai"] * 3
    assert [reasoning(message) for message in state["messages"][1::2]] == ["t1", "t3", "t5", "t7", "t9", "t11"]
    sent = [[message.get("reasoning_content") for message in body["messages"]] for body in server.bodies]
    assert [[thought for thought in thoughts if thought] for thoughts in sent] == kept
    assert "<t" not in repr(server.bodies)


@pytest.mark.parametrize("surface", ["middleware", "wrapper", "both"])
def test_the_message_stream_has_no_markup(server, surface):
    server.script(call_then_answer)
    model = openai(server) if surface == "middleware" else with_reasoning(openai(server))
    agent = create_agent(model, [get_tide], middleware=[] if surface == "wrapper" else [ReasoningMiddleware()])

    messages = [message for message, _ in agent.stream(ask("When?"), stream_mode="messages")]

    said = added(message for message in messages if isinstance(message, AIMessageChunk))
    assert (said.text, reasoning(said), calls(said)) == ("At ten past two.", "t1t3", [TIDE_CALL])


@every_way
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
async def test_both_strategies_give_a_structured_response(server, run, strategy):
    call = as_text({"name": "Tide", "arguments": ANSWER.model_dump()})
    server.script(
        Reply(THOUGHT + as_text(TIDE_CALL)),
        Reply(DRAFT + (call if strategy is ToolStrategy else ANSWER.model_dump_json())),
    )
    agent = create_agent(openai(server), [get_tide], response_format=strategy(Tide), middleware=[ReasoningMiddleware()])

    state = await run(agent, ask("When?"))

    assert state["structured_response"] == ANSWER
    assert state["messages"][2].text == "High water at North Quay is at 14:10."


@every_way
async def test_a_fallback_model_is_read_as_itself(server, run):
    server.script(lambda body: Reply(status=500) if body["model"] == "first" else Reply("Look it up.</think>At two."))
    fallback = ModelFallbackMiddleware(openai(server, "Qwen/Qwen3.5-4B"))
    agent = create_agent(openai(server, "first"), middleware=[fallback, ReasoningMiddleware()])
    reply = (await run(agent, ask("When?")))["messages"][-1]
    assert (reply.text, reasoning(reply)) == ("At two.", "Look it up.")


@every_way
@pytest.mark.parametrize("reply", [{"tool_calls": [CUT_CALL]}, {"content": as_text(TIDE_CALL)[:-20]}])
async def test_a_cut_off_call_never_runs_and_says_why(server, run, reply):
    server.script(Reply(**reply, finish_reason="length"))
    told = []
    agent = create_agent(openai(server), [get_tide], middleware=[ReasoningMiddleware(on_diagnostic=told.append)])

    state = await run(agent, ask("When?"))

    assert [message.type for message in state["messages"]] == ["human", "ai"]
    assert kinds(state["messages"][-1]) == [diagnostic.kind for diagnostic in told] == ["call_cut_off"]


def test_middleware_listed_earlier_still_knows_the_model(server):
    caching = AnthropicPromptCachingMiddleware(unsupported_model_behavior="raise")
    create_agent(anthropic(server), middleware=[caching, ReasoningMiddleware()]).invoke(ask("Hi"))
    assert "cache_control" in repr(server.bodies[0])


def test_a_model_that_cannot_be_wrapped_still_answers(server):
    model = RunnableLambda(openai(server).invoke)
    with pytest.warns(UserWarning, match="left the model as it is"):
        state = create_agent(model, middleware=[ReasoningMiddleware()]).invoke(ask("Hi"))
    assert state["messages"][-1].text == "Hello."


def test_a_bad_option_fails_at_once():
    with pytest.raises(ValueError, match="history must be"):
        ReasoningMiddleware(history="all")
