"""A valid request that a server refuses goes again in the nearest form that it takes."""

import pytest

from tests.support.model_server import Reply
from tests.support.replies import request_to, tool
from tests.support.scripted import Model, Refused, refusal

from .samples import OBAN, QWEN, TIDE, WITH_TOOLS, as_text, step

CALLS, FINE = Reply(as_text(OBAN), usage=(900, 20)), Reply("Fine.", usage=(900, 20))
NAMED = {**WITH_TOOLS, "tool_choice": {"type": "function", "function": {"name": "tide"}}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
FORMAT = {"type": "json_schema", "json_schema": {"name": "tide", "schema": {"type": "object", "required": ["time"]}}}


def test_a_named_tool_becomes_the_only_one_and_that_is_remembered(stream):
    model = Model(stream)
    assert model.ask(NAMED, refusal("Invalid tool_choice type: 'object'."), CALLS).calls == [OBAN]
    model.ask(NAMED, CALLS)
    assert [(sent["tool_choice"], sent["tools"]) for sent in model.requests] == [("required", [TIDE])]


def test_under_auto_the_demand_is_still_checked(stream):
    model, request = Model(stream), {**NAMED, "model": "deepseek/deepseek-v4-flash"}
    outcome = model.ask(request, refusal("Thinking mode does not support this tool_choice"), FINE, CALLS)
    assert (outcome.content, outcome.calls) == ("", [OBAN])
    assert [sent["tool_choice"] for sent in model.requests[1:]] == ["auto", "auto"]


@pytest.mark.parametrize(
    "error",
    [
        "Failed to initialize samplers: failed to parse grammar",
        'Error rendering prompt with jinja template: "Cannot apply filter to type: UndefinedValue".',
        "Invalid 'tools[0].function.name': string does not match pattern.",
    ],
)
def test_refused_tools_go_in_the_prompt_and_other_tools_do_not(stream, error):
    model, wrong = Model(stream), Reply(as_text(("tide", {"port": 5.5, "days": []})), usage=(900, 20))
    assert model.ask(WITH_TOOLS, refusal(error), wrong, CALLS).calls == [OBAN]
    for tools, is_sent in ((WITH_TOOLS["tools"], False), ([tool("berths")], True)):
        model.ask({**WITH_TOOLS, "tools": tools}, FINE)
        assert ["tools" in sent for sent in model.requests] == [is_sent]


def test_any_other_refusal_is_the_clients(stream):
    model = Model(stream)
    with pytest.raises(Refused):
        model.ask(WITH_TOOLS, refusal("temperature must be at most 2"), FINE)
    assert len(model.requests) == 1


def test_images_follow_all_of_their_steps_results(stream):
    results = ([{"type": "text", "text": "Taken."}, IMAGE], [IMAGE])
    request, model = (
        {**WITH_TOOLS, "messages": [*WITH_TOOLS["messages"], *step(OBAN, OBAN, results=results)]},
        Model(stream),
    )
    assert model.ask(request, refusal("Invalid 'messages' in payload."), FINE).content == "Fine."
    *_, first, second, user = model.requests[1]["messages"]
    assert (first["content"], second["role"], user["content"][1:]) == ("Taken.", "tool", [IMAGE, IMAGE])


def test_empty_lists_and_an_empty_last_message_are_left_out(stream):
    model, user = Model(stream), {"role": "user", "content": "Go on."}
    old = {"role": "assistant", "content": "Hello."}
    messages = [user, {**old, "tool_calls": []}, user, {"role": "assistant", "content": ""}]
    model.ask({"model": QWEN, "messages": messages, "tools": [], "tool_choice": "auto"}, FINE)
    assert model.requests[0]["messages"] == [user, old, user] and not model.requests[0].keys() & {
        "tools",
        "tool_choice",
    }


def test_a_format_beside_tools_lets_calls_through_and_still_holds_the_answer(stream):
    model, request = Model(stream), {**WITH_TOOLS, "response_format": FORMAT}
    assert model.ask(request, CALLS).calls == [OBAN]
    assert "response_format" not in model.requests[0] and '"time"' in model.requests[0]["messages"][0]["content"]
    assert model.ask(request, FINE, Reply('{"time": 4}')).content == '{"time": 4}'
    assert ["response_format" in sent for sent in model.requests] == [False, True]
    for other in ({**request, "model": "gpt-4o"}, request_to(QWEN, response_format=FORMAT)):
        model.ask(other, Reply('{"time": 4}'))
        assert model.requests[0]["response_format"] == FORMAT


@pytest.mark.parametrize(
    ("name", "server", "fields", "start"),
    [
        ("openai/Qwen3.5-9B", "sglang", {}, "Hm."),
        ("openai/Qwen3-8B", "sglang", {}, "<think>\nHm."),
        ("openai/Qwen3-8B", "sglang", {"response_format": FORMAT}, "Those were your private notes"),
        ("ollama_chat/glm-4.7-flash", "auto", {}, "Those were your private notes"),
    ],
)
def test_a_forced_answer_suits_the_server(name, server, fields, start):
    model, opener = Model(False, server=server), "" if "3.5" in name else "<think>"
    model.ask(request_to(name, **fields), Reply(f"{opener}Hm.", finish_reason="length"), Reply('{"time": 4}'))
    assert model.requests[1]["messages"][-1]["content"].startswith(start)
