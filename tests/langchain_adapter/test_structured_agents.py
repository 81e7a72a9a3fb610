"""An agent's structured response, from a model that writes JSON where another form was asked for."""

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from langchain_reasoning import ReasoningMiddleware
from tests.support.model_server import Reply

JSON = '{"pots": 24}'
CALL = f'<tool_call>{{"name": "Count", "arguments": {JSON}}}</tool_call>'


class Count(BaseModel):
    pots: int


def trays() -> int:
    """Count the trays."""
    return 3


@pytest.mark.parametrize("streams", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize(
    "text", [f"<think>Hm.</think>{JSON}", f"Here it is:\n```json\n{JSON}\n```"], ids=["bare", "prose"]
)
@pytest.mark.parametrize("on_ollama", [False, True], ids=["openai", "ollama"])
@pytest.mark.parametrize(
    ("strategy", "tools", "corrected"),
    [(ToolStrategy, [], CALL), (ToolStrategy, [trays], CALL), (ProviderStrategy, [], JSON)],
)
def test_the_agent_ends_in_its_object(server, streams, text, on_ollama, strategy, tools, corrected):
    server.script(Reply(text), Reply(corrected))
    if on_ollama:
        model = ChatOllama(model="qwen3:8b", base_url=server.url)
    else:
        model = ChatOpenAI(model="qwen3-8b", base_url=server.base_url, api_key="unused")
    agent = create_agent(model, tools, response_format=strategy(Count), middleware=[ReasoningMiddleware()])
    steps = agent.stream({"messages": ["How many pots?"]}, stream_mode=["values", *["messages"] * streams])
    *_, state = (value for mode, value in steps if mode == "values")
    assert state["structured_response"] == Count(pots=24)
