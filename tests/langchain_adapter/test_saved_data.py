"""What release 0.2 wrote must open whole. The file is that release's own output: never write it again."""

import base64
import json
import pickle
from pathlib import Path

import pytest
from langchain_core.load import load
from langchain_core.messages import HumanMessage, ToolMessage

from langchain_reasoning import ReasoningExtractor, with_reasoning
from tests.langchain_adapter.support import THOUGHT, TIDE_CALL, as_text, calls, get_tide, kinds, openai, reasoning
from tests.support.model_server import Reply

pytestmark = pytest.mark.filterwarnings("ignore:The function `load` is in beta")
TEXT = (Path(__file__).parents[1] / "cases" / "langchain-0.2.json").read_text(encoding="utf-8")
SAVED = json.loads(TEXT)


@pytest.mark.parametrize("name", ["message", "streamed_message"])
def test_a_message_opens_whole_and_goes_on_as_history(server, name):
    message = load(SAVED[name], allowed_objects="core")
    assert message.response_metadata == SAVED[name]["kwargs"]["response_metadata"]
    for each in (message, ReasoningExtractor().invoke(message)):
        assert (each.text, reasoning(each), calls(each)) == ("One moment.", "Look it up.", [TIDE_CALL])
        assert kinds(each) == ["call_cut_off"]

    history = [HumanMessage("Hi"), message, ToolMessage("14:10", tool_call_id="native0")]
    with_reasoning(openai(server)).bind_tools([get_tide]).invoke(history)
    sent = server.bodies[0]["messages"][1]
    assert (sent["content"], [call["id"] for call in sent["tool_calls"]]) == ("One moment.", ["native0"])


def test_a_wrapper_opens_by_the_documented_call_with_its_options_and_tools(server):
    saved = json.loads(TEXT.replace("http://127.0.0.1:8000", server.url))["wrapper"]
    secrets = {"OPENAI_API_KEY": "unused"}
    model = load(saved, allowed_objects="all", valid_namespaces=["langchain_reasoning"], secrets_map=secrets)
    server.script(Reply(THOUGHT + as_text(TIDE_CALL)))

    assert calls(model.invoke("Hi")) == [TIDE_CALL]
    options = model.bound.reasoning_options
    assert (options.dialect.name, options.max_history_messages, list(options.recover)) == ("hermes", 40, ["calls"])
    assert server.bodies[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_pickled_wrapper_opens_with_its_options():
    """Options are pickled by position, so a new one must come last and have a default."""
    model = pickle.loads(base64.b64decode(SAVED["pickled_wrapper"]))
    fresh = with_reasoning(model.inner, tag_name="plan", max_history_messages=40, max_attempts=2)
    reply = model.invoke("Hi")
    assert (reasoning(reply), reply.text, model.reasoning_options) == ("Look.", "Yes.", fresh.reasoning_options)
