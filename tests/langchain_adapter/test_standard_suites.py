"""LangChain's own suites, on the wrapper, against a server that writes its reasoning and its calls as text."""

import json
import re

import pytest
from langchain_core.load import dumpd
from langchain_openai import ChatOpenAI
from langchain_tests.integration_tests import ChatModelIntegrationTests
from langchain_tests.unit_tests import ChatModelUnitTests

from langchain_reasoning import ReasoningChatModel, with_reasoning
from tests.langchain_adapter.support import QWEN, THOUGHT, as_text
from tests.support.model_server import Reply

JOKE = {"setup": "Why did the cat sit on the laptop?", "punchline": "To watch the mouse."}


def obliging(body):
    """Calls the tool that is demanded, or else the first, with arguments of the right types."""
    last = body["messages"][-1]
    if body.get("response_format"):
        return Reply(THOUGHT + json.dumps(JOKE), chunk_size=200)
    if not body.get("tools") or last["role"] == "tool":
        return Reply(THOUGHT + "Hello there.")
    choice = body.get("tool_choice")
    demanded = choice["function"]["name"] if isinstance(choice, dict) else None
    function = next(tool["function"] for tool in body["tools"] if demanded in (None, tool["function"]["name"]))
    quoted = re.search(r"'(.+)'", str(last["content"]))
    properties = function["parameters"].get("properties", {})
    arguments = {
        name: 3 if spec.get("type") == "integer" else quoted[1] if quoted else "x" for name, spec in properties.items()
    }
    return Reply(THOUGHT + as_text({"name": function["name"], "arguments": arguments}))


class Wrapped(ReasoningChatModel):
    """The suites want a class: calling this one builds a wrapper the way users do."""

    def __new__(cls, **settings):
        return with_reasoning(ChatOpenAI(**settings))


class OnTheWrapper:
    chat_model_class = Wrapped
    supports_json_mode = True
    supports_anthropic_inputs = True
    model_override_value = "Qwen/Qwen3-32B"

    @pytest.fixture(autouse=True)
    def _point_at(self, server):
        server.script(obliging)
        self.base_url = server.base_url

    @property
    def chat_model_params(self):
        return {"model": QWEN, "base_url": self.base_url, "api_key": "unused", "stream_usage": True}


class TestUnit(OnTheWrapper, ChatModelUnitTests):
    @pytest.fixture
    def benchmark(self, benchmark):
        """Run once, untimed."""
        benchmark.disabled = True
        return benchmark

    @pytest.fixture
    def snapshot(self, model, monkeypatch):
        """What is saved, worked out here: a file would hold the server's port and the packages' versions."""
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        shared = ("disable_streaming", "metadata", "output_version", "profile")
        fields = {name: value for name, value in dumpd(model)["kwargs"].items() if name in shared}
        kwargs = {**fields, "inner": dumpd(model.inner), "reasoning_options": {}}
        path = ["langchain_reasoning", "ReasoningChatModel"]
        return lambda name: {"lc": 1, "type": "constructor", "id": path, "name": "ChatOpenAI", "kwargs": kwargs}


class TestIntegration(OnTheWrapper, ChatModelIntegrationTests):
    pass
