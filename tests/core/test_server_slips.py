"""Slips of a server's own parser, and reasoning that it sends twice. The kinds come from public reports."""

import json

import pytest

from reasoning_middleware import Normalizer
from tests.support.cases import fold
from tests.support.replies import TOOLS, kinds_of, request_to, streamed, whole

REQUEST = request_to("hosted_vllm/qwen3", tools=TOOLS)
PORT = '{"port": "Oban"}'
BOTH = pytest.mark.parametrize("run", [whole, streamed])


def folded(*deltas, finish="tool_calls"):
    choices = [*({"index": 0, "delta": delta} for delta in deltas), {"index": 0, "delta": {}, "finish_reason": finish}]
    chunks = [{"choices": [choice]} for choice in choices]
    return fold(Normalizer(repair_native_calls=True).wrap_stream(lambda _: chunks, REQUEST))["message"]


def part(name=None, arguments="", **fields):
    return {"tool_calls": [{"index": 0, "function": {"name": name, "arguments": arguments}, **fields}]}


def repaired(name, arguments):
    call = {"id": "n", "type": "function", "function": {"name": name, "arguments": arguments}}
    body = {"choices": [{"message": {"content": None, "tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    choice = Normalizer(repair_native_calls=True).wrap_generate(lambda _: body, REQUEST)["choices"][0]
    return tuple(choice["message"]["tool_calls"][0]["function"].values()), kinds_of(choice)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("tide<arg_key>port</arg_key><arg_value>Oban", ""),
        ("tideport</arg_key><arg_value>Oban</arg_value>", "{}"),
        ("tide>\n<parameter=port>\nOban\n</parameter>", "{}"),
        ('tide(port="Oban")', "{}"),
        (f"tide{PORT}", PORT),
        (f"tide[ARGS]{PORT}", ""),
        ("Tide</arg_value>", PORT),
        ("tide", PORT * 2),
        ("tide", "{}" + PORT),
        ("tide", '{"port": "Oban", "days": null}'),
    ],
)
def test_a_call_is_mended(name, arguments):
    assert repaired(name, arguments) == (("tide", PORT), ["call_repaired"])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("tide for Oban", "{}"),
        ("tide<arg_key>port", "{}"),
        ('tide(port="Wick")', PORT),
        ("tide", PORT + '{"port": "Wick"}'),
        ("mix", '{"n": 1e999}'),
    ],
)
def test_a_call_that_cannot_be_mended_without_loss_stays(name, arguments):
    assert repaired(name, arguments) == ((name, arguments), ["call_unreadable"])


@pytest.mark.parametrize(
    ("parts", "names"),
    [
        ([part("tide"), part(None, PORT), part("tide"), part(None, '{"days": 2}')], ["tide", "tide"]),
        ([part("tide", PORT), part("berths"), part(None, "{}")], ["tide", "berths"]),
        ([part("mix", '{"extra": '), part("mix", "{}"), part("mix", "}"), part("mix")], ["mix"]),
        ([part("tide", PORT, id="a"), part("berths", "{}", id="a", index=1)], ["tide", "berths"]),
    ],
)
def test_calls_are_told_apart_and_get_ids_of_their_own(parts, names):
    calls = folded(*parts)["tool_calls"]
    assert [call["function"]["name"] for call in calls] == names
    assert len({call["id"] for call in calls if call["id"]}) == len(names)
    assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)


@BOTH
@pytest.mark.parametrize(
    "leftover",
    ["\n</parameter>\n</function>", "</arg_value></tool_call>", "\n</｜DSML｜tool_calls>", "\n<tool_call>\n"],
)
def test_markers_beside_a_servers_call_are_dropped_and_otherwise_kept(run, leftover):
    beside = run(REQUEST, "Looking." + leftover, "tool_calls", tool_calls=[{"name": "berths", "arguments": {}}])
    assert beside["message"]["content"].strip() == "Looking."
    assert run(REQUEST, "Looking." + leftover)["message"]["content"] == "Looking." + leftover


@BOTH
@pytest.mark.parametrize(
    ("content", "reasoning", "answer"),
    [
        ("<think>\nSix rows.\n</think>\n\nThirty.", "Six rows.", "Thirty."),
        ("Six rows.</think>Thirty.", "Six rows.", "Thirty."),
        ("[THINK]Six rows.[/THINK]Thirty.", "Six rows.", "Thirty."),
        ("<think>Six rows. Or five.</think>Thirty.", "Six rows.\nSix rows. Or five.", "Thirty."),
        ("Six rows.", "Six rows.", "Six rows."),
        ("Six rows. So thirty.", "Six rows.", "Six rows. So thirty."),
    ],
)
def test_reasoning_that_is_sent_twice_comes_once(run, content, reasoning, answer):
    message = run(REQUEST, content, reasoning_content="Six rows.")["message"]
    assert (message["reasoning_content"], message["content"]) == (reasoning, answer)


def test_the_field_may_begin_after_the_opener():
    mirrored = ({"content": piece, "reasoning_content": piece} for piece in ("Six ", "rows."))
    message = folded({"content": "<think>"}, *mirrored, {"content": "</think>Thirty."}, finish="stop")
    assert (message["reasoning_content"], message["content"]) == ("Six rows.", "Thirty.")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"port": "Oban"}}', '{"port": "Oban"}'),
        ('{"port</arg_key>": "Oban", "<arg_key>days": 2}', '{"port": "Oban", "days": 2}'),
        ('{"port": "Oban", "port</arg_key>": "Mull"}', '{"port": "Oban", "port</arg_key>": "Mull"}'),
        ('{"port": "Oban"}, "days": 2}', '{"port": "Oban"}, "days": 2}'),
    ],
)
def test_a_surplus_brace_and_a_tag_on_a_key_go_if_nothing_is_lost(arguments, expected):
    call = {"index": 0, "id": "a1", "type": "function", "function": {"name": "tide", "arguments": arguments}}
    assert folded({"tool_calls": [call]})["tool_calls"][0]["function"]["arguments"] == expected
