"""A deep agent on a wrapped model: subagents, summaries and checkpoints hold no markup."""

import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from langchain_reasoning import with_reasoning
from tests.support.model_server import Reply

from .support import THOUGHT, TIDE_CALL, as_text, get_tide, openai

pytestmark = pytest.mark.slow
MARKUP = re.compile(r"</?think|</?tool_call>")
THREAD = {"configurable": {"thread_id": "1"}}
TIDES = {"name": "tides", "description": "Knows tides.", "system_prompt": "You know tides.", "tools": [get_tide]}


@pytest.fixture
def create_deep_agent():
    return pytest.importorskip("deepagents", reason="it needs Python 3.11").create_deep_agent


def model(body):
    offered, last = {tool["function"]["name"] for tool in body.get("tools", ())}, body["messages"][-1]
    if not offered:
        text = "They spoke of boats."
    elif last["role"] == "tool":
        text = "At 14:10."
    elif "task" in offered:
        tasks = [{"description": "North Quay?", "subagent_type": name} for name in ("tides", "general-purpose")]
        text = "".join(as_text({"name": "task", "arguments": task}) for task in tasks)
    else:
        text = as_text(TIDE_CALL)
    return Reply(THOUGHT + text, chunk_size=7)


def saved(checkpointer):
    return [(each.checkpoint, each.pending_writes) for each in checkpointer.list(None)]


@pytest.mark.parametrize("way", ["invoke", "stream", "astream"])
async def test_subagents_and_checkpoints_show_no_markup(server, create_deep_agent, way):
    server.script(model)
    checkpointer, seen = InMemorySaver(), []
    agent = create_deep_agent(with_reasoning(openai(server)), [get_tide], subagents=[TIDES], checkpointer=checkpointer)
    streams = {"stream_mode": ["messages", "updates", "values"], "subgraphs": True}

    for question in ("When?", "And tomorrow?"):
        if way == "astream":
            seen += [part async for part in agent.astream({"messages": [question]}, THREAD, **streams)]
        elif way == "stream":
            seen += agent.stream({"messages": [question]}, THREAD, **streams)
        else:
            seen.append(agent.invoke({"messages": [question]}, THREAD))

    messages = agent.get_state(THREAD).values["messages"]
    assert [message.text for message in messages] == [
        text for question in ("When?", "And tomorrow?") for text in (question, "", *["At 14:10."] * 3)
    ]
    assert sum("High water" in str(body["messages"][-1]) for body in server.bodies) == 4
    assert "Look it up." in repr(saved(checkpointer))
    assert not MARKUP.search(repr((seen, saved(checkpointer), server.bodies)))


def test_a_summary_shows_no_markup(server, create_deep_agent):
    server.script(model)
    checkpointer = InMemorySaver()
    small = with_reasoning(openai(server, profile={"max_input_tokens": 20_000}))
    agent = create_deep_agent(small, [get_tide], subagents=[TIDES], checkpointer=checkpointer)
    history = [kind("boats " * 600) for _ in range(12) for kind in (HumanMessage, AIMessage)]

    seen = list(agent.stream({"messages": [*history, "When?"]}, THREAD, stream_mode=["messages", "values"]))

    assert "They spoke of boats." in repr(server.bodies[-1])
    assert not MARKUP.search(repr((seen, saved(checkpointer), server.bodies)))
