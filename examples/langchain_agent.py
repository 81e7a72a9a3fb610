"""An agent whose model writes its reasoning and its tool calls as text."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from langchain_reasoning import ReasoningMiddleware


def get_tide(harbour: str) -> str:
    """The time of high water."""
    return f"High water at {harbour} is at 14:10."


model = ChatOpenAI(
    model=os.environ.get("MODEL", "Qwen/Qwen3-8B"),
    base_url=os.environ.get("BASE_URL", "http://127.0.0.1:8000/v1"),
    api_key=os.environ[os.environ["KEY_ENV"]] if "KEY_ENV" in os.environ else "unused",
)
agent = create_agent(model, [get_tide], middleware=[ReasoningMiddleware()])

messages = agent.invoke({"messages": [("user", "When is high water at North Quay?")]})["messages"]
for message in messages:
    print(f"{message.type}: {message.text or message.tool_calls}")
for diagnostic in messages[-1].response_metadata.get("reasoning_diagnostics", []):
    print(f"{diagnostic['kind']}: {diagnostic['remedy']}")
