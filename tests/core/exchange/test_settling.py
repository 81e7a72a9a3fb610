"""A turn's calls are settled once: a follow-up may fill the slots of faulty calls, and adds nothing."""

import json

import pytest

from reasoning_middleware import Normalizer
from tests.support.model_server import Reply
from tests.support.replies import request_to, tool
from tests.support.scripted import Model, refusal

from .samples import QWEN, as_text, step

TOOLS = [tool("roll", sides="integer"), tool("mail", to="string", body="string"), tool("ping")]
ASKED = request_to(QWEN, tools=TOOLS)
LONG = "A line of the rota. " * 80


def roll(sides):
    return "roll", {"sides": sides}


def mail(to, body):
    return "mail", {"to": to, "body": body}


def as_native(*calls, **fields):
    entries = [{"name": name, "arguments": arguments} for name, arguments in calls]
    return Reply(tool_calls=entries, **{"finish_reason": "tool_calls", **fields})


@pytest.mark.parametrize(
    ("first", "second", "settled"),
    [
        ([mail("Ann", "Hi"), roll("six")], [mail("Ann", "Hi."), roll(6)], [mail("Ann", "Hi"), roll(6)]),
        ([roll("six"), roll("ten")], [roll(6)], [roll(6), roll("ten")]),
        ([roll(6), roll("six")], [roll(6)], [roll(6), roll(6)]),
        ([roll(6), roll("ten")], [roll(10), roll(6)], [roll(6), roll(10)]),
        ([roll("six")], [roll(6), roll(8), ("ping", {})], [roll(6)]),
        ([roll("six")], [mail("Ann", "Help")], [roll("six")]),
        ([mail("Ann", "Hi"), mail("Bob", ["Yo"])], [mail("Ann", "Hi!")], [mail("Ann", "Hi"), mail("Bob", ["Yo"])]),
        ([mail("Ann", [1]), mail("Bob", [2])], [mail("Bob", "2")], [mail("Ann", [1]), mail("Bob", "2")]),
        ([mail("Ann", [1]), mail("Bob", [2])], [mail("Bob", "2")] * 2, [mail("Ann", [1]), mail("Bob", "2")]),
        ([("dice", {"sides": 8}), ("ping", {})], [("ping", {}), roll(8)], [roll(8), ("ping", {})]),
        ([("pong", {}), ("ping", {})], [("ping", {})], [("pong", {}), ("ping", {})]),
    ],
)
@pytest.mark.parametrize("written", [lambda *calls: Reply(as_text(*calls)), as_native], ids=["text", "native"])
def test_a_correction_takes_the_place_of_its_call_and_of_nothing_else(stream, written, first, second, settled):
    assert Model(stream).ask(ASKED, written(*first), written(*second), Reply("Sorry.")).calls == settled


def test_a_word_that_a_repeat_shares_with_a_slot_does_not_make_it_the_correction(stream):
    calls = [mail("Ann", "See you at noon"), mail("Bob", ["a big day"])]
    assert Model(stream).ask(ASKED, as_native(*calls), as_native(mail("Ann", "See you at noon, big"))).calls == calls


def test_a_call_that_was_one_too_many_does_not_come_back_as_a_correction(stream):
    model, first = Model(stream), as_native(mail("Ann", [1]), mail("Bob", [2]))
    outcome = model.ask({**ASKED, "parallel_tool_calls": False}, first, as_native(mail("Bob", "2")))
    assert outcome.calls == [mail("Ann", [1])] and "Bob" not in str(model.requests[1])


def test_a_correction_that_is_cut_changes_nothing(stream):
    cut = Reply(f"Sorry.\n{as_text(roll(6))[:30]}", finish_reason="length")
    outcome = Model(stream).ask(ASKED, Reply(f"Rolling.\n{as_text(roll('six'))}"), cut)
    assert (outcome.content, outcome.calls, outcome.finish) == ("Rolling.\n", [roll("six")], "tool_calls")


@pytest.mark.parametrize("finish", ["length", "tool_calls"])
def test_a_call_that_the_server_closed_at_the_limit_does_not_go_out(stream, finish):
    closed = as_native(roll(6), ("mail", {"to": "Ann"}), finish_reason=finish, usage=(900, 60))
    outcome = Model(stream).ask({**ASKED, "max_tokens": 60}, closed)
    assert (outcome.calls, outcome.finish, outcome.kinds) == ([roll(6)], "length", ["call_cut_off"])
    assert outcome.usage["completion_tokens"] == 60


@pytest.mark.parametrize(("written", "loads"), [(399, True), (400, False)])
def test_a_long_call_of_the_servers_streams_less_its_last_brace(written, loads):
    model = Model(True)
    model.replies, model.requests = [as_native(roll(6), mail("Ann", LONG), usage=(900, written))], []
    request = {**ASKED, "max_tokens": 400, "stream": True, "stream_options": {"include_usage": True}}
    choices = [choice for chunk in model.normalizer.wrap_stream(model.send, request) for choice in chunk["choices"]]
    entries = [entry for choice in choices for entry in choice["delta"].get("tool_calls", ())]
    pieces = [entry["function"]["arguments"] for entry in entries if entry["index"] == 1]
    assert len(pieces) > 100 and entries[0]["function"]["name"] == "roll"
    assert "".join(pieces) == json.dumps(mail("Ann", LONG)[1])[:-1] + ("}" if loads else "]")


def test_the_servers_calls_get_the_lossless_repairs_by_default(stream):
    outcome = Model(stream, recover=False).ask(ASKED, as_native(("ping", ""), ("Roll", '{"sides": "6",}')))
    assert outcome.calls == [("ping", {}), roll(6)]


def test_one_call_is_all_that_parallel_tool_calls_false_allows(stream):
    outcome = Model(stream).ask({**ASKED, "parallel_tool_calls": False}, as_native(*[roll(6)] * 9))
    assert (outcome.calls, set(outcome.kinds)) == ([roll(6)], {"left_out"})


def test_an_id_that_the_history_holds_is_replaced():
    request = {**ASKED, "messages": [*ASKED["messages"], *step(roll(4))]}
    entries = [
        {"id": id_, "type": "function", "function": {"name": "ping", "arguments": "{}"}} for id_ in ("c0", "c1", "c1")
    ]
    body = {"choices": [{"message": {"role": "assistant", "tool_calls": entries}, "finish_reason": "tool_calls"}]}
    ids = [
        call["id"]
        for call in Normalizer().wrap_generate(lambda _: body, request)["choices"][0]["message"]["tool_calls"]
    ]
    assert ids[1] == "c1" and len({"c0", *ids}) == 4


@pytest.mark.parametrize(("model_name", "most"), [(QWEN, 1500), ("together_ai/Qwen/Qwen3-8B", 1000)])
def test_one_allowance_serves_the_turn(stream, model_name, most):
    model = Model(stream)
    model.ask({**ASKED, "model": model_name, "max_tokens": 1000}, Reply(as_text(roll("six")), usage=(900, 900)))
    assert [sent["max_tokens"] for sent in model.requests] == [1000, most - 900]


def test_an_empty_reply_is_asked_for_again_once(stream):
    model = Model(stream)
    assert model.ask(request_to(QWEN), Reply(""), Reply("At four.")).content == "At four."
    assert "empty" in model.requests[1]["messages"][-1]["content"]
    assert (model.ask(request_to(QWEN), Reply("\n")).kinds[-1], len(model.requests)) == ("no_answer", 2)


def test_an_empty_list_of_calls_asks_for_words_and_brings_no_call(stream):
    second = Reply('No tool does that.<|tool_call|>[{"name": "ping", "arguments": {}}]')
    outcome = Model(stream).ask({**ASKED, "model": "openai/granite-3.3-2b"}, Reply("<|tool_call|>[]"), second)
    assert (outcome.content, outcome.calls) == ("No tool does that.", [])


def test_nothing_is_read_out_of_the_error_of_a_servers_call_parser(stream):
    model, error = Model(stream), refusal(f"error parsing tool call: raw='{as_text(roll(4))}'", 500)
    assert model.ask(ASKED, error, as_native(roll(6))).calls == [roll(6)]
    assert "sides" not in str(model.requests[1]["messages"])


POTS = {"type": "json_schema", "json_schema": {"name": "count", "schema": {"type": "object", "required": ["pots"]}}}


@pytest.mark.parametrize(("reasoning", "requests"), [('{"pots": 24}', 1), ('{"trays": 3}', 2), ('Say {"pots": 24}', 2)])
def test_reasoning_that_is_only_json_that_fits_is_the_answer(stream, reasoning, requests):
    model = Model(stream)
    outcome = model.ask(request_to(QWEN, response_format=POTS), Reply("", reasoning), Reply('{"pots": 24}'))
    assert (outcome.content, len(model.requests)) == ('{"pots": 24}', requests)


def test_json_that_is_padded_to_the_limit_is_asked_for_again():
    padded = Reply('{"pots":' + " \n" * 900, finish_reason="length", usage=(20, 2000))
    request = request_to(QWEN, response_format=POTS, max_tokens=2000)
    assert Model(False).ask(request, padded, Reply('{"pots": 24}')).content == '{"pots": 24}'


def test_fenced_json_before_prose_reads_alike_whole_and_streamed(stream):
    outcome = Model(stream, recover=False).ask(
        request_to(QWEN, response_format=POTS), Reply('```json\n{"pots": 24}\n```\nDone.')
    )
    assert outcome.content == '{"pots": 24}\nDone.'


def deep_schema():
    schema = {"type": "string"}
    for _ in range(5000):
        schema = {"type": "array", "items": schema}
    return {"tools": [tool("dig", into=schema)]}


@pytest.mark.parametrize("excess", [deep_schema, lambda: {"messages": [{"role": "user", "content": "Go."}] * 50_001}])
def test_a_request_past_a_limit_goes_on_untouched(excess):
    request, sent = {**ASKED, **excess()}, []
    body = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
    reply = Normalizer(recover=True, prompt_tools=True).wrap_generate(lambda given: sent.append(given) or body, request)
    assert [found["kind"] for found in reply["choices"][0]["diagnostics"]] == ["request_too_large"]
    assert all(sent[0][key] is request[key] for key in request)


def test_a_faulty_call_that_has_streamed_does_not_come_again_in_anothers_slot():
    sent, slot = ("mail", {"body": LONG, "to": ["Bo"]}), ("mail", {"to": "Ann", "body": ["Hello"]})
    outcome = Model(True).ask(ASKED, as_native(sent, slot), as_native(mail("Ann", f"Bo: {LONG}")))
    assert outcome.calls == [sent, slot]
