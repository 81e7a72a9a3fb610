"""A chat model sends a server what LiteLLM sends it."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from langchain_reasoning import with_reasoning
from tests.langchain_adapter.support import anthropic, deepseek, get_tide, litellm, ollama, openai
from tests.support.model_server import Reply

CALL = {"name": "get_tide", "args": {"harbour": "Oban"}, "id": "call_1"}
CUT_CALL = {"name": "get_tide", "args": '{"harbour": "Ob', "id": "call_2", "error": None}
LOOP = [
    HumanMessage("When?"),
    AIMessage("", tool_calls=[CALL], additional_kwargs={"reasoning_content": "Hm."}),
    ToolMessage("14:10", tool_call_id="call_1"),
]
BROKEN = [
    SystemMessage("Be brief."),
    SystemMessage("In French."),
    ToolMessage("Old.", tool_call_id="gone"),
    HumanMessage("When?"),
    AIMessage("Looking."),
    AIMessage("", tool_calls=[CALL], invalid_tool_calls=[CUT_CALL]),
    SystemMessage("Approved."),
    ToolMessage("14:10", tool_call_id="call_1"),
    HumanMessage("And tomorrow?"),
]


def without_blanks(value):
    if isinstance(value, dict):
        return {key: without_blanks(member) for key, member in value.items() if member not in (None, "", [])}
    return [without_blanks(member) for member in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("name", "options", "history", "sign"),
    [
        ("gpt-oss-20b", {"server": "vllm"}, LOOP, "'skip_special_tokens': False"),
        ("gemma-4-31b", {"server": "sglang", "thinking": "on"}, LOOP, "'spaces_between_special_tokens': False"),
        ("Qwen3-8B", {"server": "llama.cpp", "thinking": 300, "recover": False}, LOOP, "thinking_budget_tokens"),
        ("Qwen3-8B", {"server": "ollama", "thinking": "off"}, LOOP, "'reasoning': 'Hm.'"),
        ("Qwen3.5-9B", {}, BROKEN, "'arguments': '{}'"),
        ("Devstral-Small-2507", {}, BROKEN, "no result"),
        ("Kimi-K2-Instruct", {}, BROKEN, "functions.get_tide:1"),
    ],
)
def test_chatopenai_sends_what_litellm_sends(server, name, options, history, sign):
    for model in (openai(server, name), litellm(server, f"openai/{name}")):
        with_reasoning(model, **options).bind_tools([get_tide]).invoke(history)
    ours, litellms = ({**without_blanks(body), "stream": False} for body in server.bodies)
    assert ours == litellms and sign in str(ours)


def test_chatollama_takes_a_mended_history(server):
    with_reasoning(ollama(server)).invoke(BROKEN)
    calls = server.bodies[0]["messages"][5]["tool_calls"]
    assert [call["function"]["arguments"] for call in calls] == [CALL["args"], {}]


@pytest.mark.parametrize("make", [deepseek, anthropic])
def test_a_vendors_client_at_a_local_address_talks_to_a_self_hosted_model(server, make):
    server.script(Reply("Hm.</think>At two."))
    chunks = list(with_reasoning(make(server, "Qwen/Qwen3.5-9B")).stream("When?"))
    assert "".join(chunk.text for chunk in chunks) == "At two."
