"""Calls and answers that are asked for again."""

import pytest

from reasoning_middleware import Normalizer, NoUsableReply
from reasoning_middleware.reply.validation import Validator
from tests.support.model_server import Reply
from tests.support.replies import request_to
from tests.support.scripted import Model, refusal

from .samples import MULL, OBAN, OLD_TURN, QWEN, WITH_TOOLS, as_text

BERTHS, WRONG = ("berths", {}), ("tide", {"port": "Oban", "days": "a few"})
BROKEN = '<tool_call>{"name": "tide", "arguments": {"port": "O"ban"}}</tool_call>'
FIXED = Reply(as_text(OBAN))
NAMED = {"type": "function", "function": {"name": "tide"}}
SCHEMA = {"type": "object", "properties": {"pots": {"type": "integer"}}, "required": ["pots"]}
AS_JSON = request_to(QWEN, response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}})


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (as_text(WRONG), ['at days: expected type "integer", but got "a few"']),
        (as_text(("tide", {})), ["'port' is a required property"]),
        (as_text(("tides", {})), ["no function 'tides'", "tide, berths"]),
        (BROKEN, ["could not be read", '"function_name"']),
    ],
    ids=["type", "missing", "unknown", "unreadable"],
)
def test_the_model_is_told_what_is_wrong_and_only_its_new_call_goes_out(stream, text, told):
    model = Model(stream)
    outcome = model.ask(WITH_TOOLS, Reply(f"Looking.\n{text}"), Reply(f"Sorry.\n{as_text(OBAN)}"))
    assert (outcome.content.strip(), outcome.calls, outcome.finish) == ("Looking.", [OBAN], "tool_calls")
    assert "tide" in outcome.excerpts("left_out")[0] or "tide" in outcome.excerpts("left_out")[1]
    *_, said, advice = model.requests[1]["messages"]
    assert said == {"role": "assistant", "content": f"Looking.\n{text}"}
    assert advice["role"] == "user" and all(words in advice["content"] for words in told)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("deepseek/deepseek-v4-pro", {"reasoning_content"}),
        ("hosted_vllm/IFM/K2-Horizon", {"reasoning_content", "reasoning"}),
        ("ollama_chat/k2-horizon", set()),
        (QWEN, set()),
    ],
)
@pytest.mark.parametrize("first", [Reply(as_text(WRONG)), Reply("<think>Hm.</think>")], ids=["call", "thinking"])
def test_where_each_turn_needs_a_reasoning_field_ours_have_one_too(stream, name, fields, first):
    model = Model(stream)
    history = [OLD_TURN[0], {"role": "assistant", "content": "At two."}, OLD_TURN[0]]
    model.ask({**WITH_TOOLS, "model": name, "messages": history}, first, first, FIXED)
    turns = [message for message in model.requests[2]["messages"][:-1] if message["role"] == "assistant"]
    assert len(turns) > 1 and all(turn.keys() - {"role", "content"} == fields for turn in turns)


@pytest.mark.parametrize("again", [[OBAN], [MULL, OBAN, BERTHS]], ids=["only the new", "all again"])
def test_valid_calls_of_the_turn_are_neither_lost_nor_doubled_nor_moved(stream, again):
    outcome = Model(stream).ask(WITH_TOOLS, Reply(as_text(MULL, WRONG, BERTHS)), Reply(as_text(*again)))
    assert outcome.calls == [MULL, OBAN, BERTHS]


def test_if_the_model_declines_a_readable_call_comes_back_and_an_unreadable_one_gives_way(stream):
    model, words = Model(stream), Reply("For how many days?")
    outcome = model.ask(WITH_TOOLS, Reply(as_text(WRONG)), words)
    assert (outcome.content, outcome.calls, outcome.finish, len(model.requests)) == ("", [WRONG], "tool_calls", 2)
    outcome = model.ask(WITH_TOOLS, Reply(as_text(OBAN).replace('"Oban"', "Oban")), words)
    assert (outcome.content, outcome.calls, outcome.finish) == ("For how many days?", [], "stop")


@pytest.mark.parametrize(
    "second", [Reply(as_text(("tide", {}))), refusal(status=503), Reply("")], ids=["wrong", "error", "empty"]
)
def test_if_follow_ups_fail_the_first_reply_goes_out_as_it_was(stream, second):
    first, model = Reply(f"Looking.{as_text(WRONG)}{BROKEN} Bye."), Model(stream)
    plain, outcome = Model(stream, recover=False).ask(WITH_TOOLS, first), model.ask(WITH_TOOLS, first, second)
    assert (outcome.content, outcome.calls, outcome.finish) == (plain.content, [WRONG], "tool_calls")
    assert "follow_up_failed" in outcome.kinds and len(model.requests) <= 3


def test_a_correction_that_dies_in_mid_stream_adds_nothing():
    outcome = Model(True).ask(WITH_TOOLS, Reply(as_text(WRONG)), Reply(f"Sorry. {as_text(OBAN)}", dies_after=9))
    assert (outcome.content, outcome.calls) == ("", [WRONG])


@pytest.mark.parametrize("recover", [True, False])
def test_an_invalid_call_alone_is_no_usable_reply(stream, recover):
    with pytest.raises(NoUsableReply):
        Model(stream, on_failure="raise", recover=recover).ask(WITH_TOOLS, Reply(as_text(WRONG)))


def test_a_plain_answer_is_a_good_turn(stream):
    model = Model(stream)
    assert (model.ask(WITH_TOOLS, Reply("Hello.")).kinds, len(model.requests)) == ([], 1)


@pytest.mark.parametrize(
    ("choice", "first"), [("required", "At two, I think."), (NAMED, "At two."), (NAMED, as_text(BERTHS))]
)
def test_a_demanded_call_is_asked_for_under_a_grammar_and_the_text_is_held_back(stream, choice, first):
    model = Model(stream)
    outcome = model.ask({**WITH_TOOLS, "tool_choice": choice}, Reply(first), FIXED)
    assert (outcome.content, outcome.calls) == ("", [OBAN])
    assert "structured_outputs" in model.requests[1]["extra_body"]


def test_a_refused_grammar_is_left_out_and_held_text_is_not_lost(stream):
    model = Model(stream)
    outcome = model.ask({**WITH_TOOLS, "tool_choice": "required"}, Reply("At two."), refusal(), Reply("No."))
    assert (outcome.content, outcome.finish) == ("At two.", "stop")
    assert ["extra_body" in request for request in model.requests] == [False, True, False]


@pytest.mark.parametrize("text", ['{"port": "Oban"}', '```json\n{"port": "Oban"}\n```'])
def test_bare_arguments_for_a_forced_tool_are_that_call(stream, text):
    model = Model(stream)
    outcome = model.ask({**WITH_TOOLS, "tool_choice": NAMED}, Reply(text))
    assert (outcome.content, outcome.calls, outcome.finish, len(model.requests)) == ("", [OBAN], "tool_calls", 1)


@pytest.mark.parametrize(
    ("choice", "text"), [(NAMED, '{"port": "Oban", "error": "closed"}'), ("auto", '{"port": "Oban"}')]
)
def test_other_json_is_no_call(stream, choice, text):
    assert Model(stream).ask({**WITH_TOOLS, "tool_choice": choice}, Reply(text)).calls == []


def test_the_servers_own_calls_are_checked(stream):
    def native(name, arguments):
        return Reply(tool_calls=[{"name": name, "arguments": arguments}], finish_reason="tool_calls")

    assert Model(stream).ask(WITH_TOOLS, native(*WRONG), native(*OBAN)).calls == [OBAN]
    quoted = Model(False).ask(WITH_TOOLS, native("tide", {"port": "Oban", "days": "3"}))
    assert (quoted.calls, quoted.kinds) == ([("tide", {"port": "Oban", "days": 3})], ["call_repaired"])


@pytest.mark.parametrize("text", ['```json\n{"pots": 24}\n```', '\n```\n{"pots": 24}```\n', '{"pots": 24}'])
def test_fenced_json_is_unwrapped(stream, text):
    assert Model(stream, recover=False).ask(AS_JSON, Reply(text, chunk_size=1)).content == '{"pots": 24}'


def test_backticks_inside_fenced_json_stay(stream):
    assert (
        Model(stream).ask(AS_JSON, Reply('```json\n{"pots": 1, "a": "``` "}\n```', chunk_size=1)).content
        == '{"pots": 1, "a": "``` "}'
    )


@pytest.mark.parametrize("first", ["24 pots.", '{"pots": "many"}'])
def test_an_answer_that_breaks_its_format_is_asked_for_again_unless_it_has_gone_out(stream, first):
    assert Model(stream).ask(AS_JSON, Reply(first), Reply('{"pots": 24}')).content == (
        first if stream and first.startswith("{") else '{"pots": 24}'
    )


def test_several_choices_get_no_follow_up():
    model = Model(False)
    model.ask({**WITH_TOOLS, "n": 2}, Reply([as_text(WRONG), "<think>Hm."]))
    assert len(model.requests) == 1


def test_a_schema_is_never_fetched(server):
    server.routes["/schema"] = lambda *_: pytest.fail("fetched")
    assert (Validator().problems_with(1, {"$ref": f"{server.url}/schema"}), server.requests) == ([], [])


DOUBLING = {f"d{depth}": {"allOf": [{"$ref": f"#/$defs/d{depth + 1}"}] * 2} for depth in range(60)}
SLOW = r"^(a|aa)+\1(a|aa)+$"


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        ("a" * 200 + "!", {"pattern": SLOW}),
        ("a" * 200 + "!", {"allOf": [{"$schema": "http://json-schema.org/draft-07/schema#", "pattern": SLOW}]}),
        ({"a" * 200 + "!": 1}, {"patternProperties": {SLOW: {}}, "additionalProperties": False}),
        ("b", {"pattern": "((a{1000}){1000}){1000}"}),
        (1, {"$defs": {**DOUBLING, "d60": {}}, "$ref": "#/$defs/d0"}),
        (1, {"$ref": "#"}),
        (1, {"type": "dict"}),
        ({}, {"required": "port"}),
    ],
    ids=["pattern", "inner draft", "pattern keys", "repeats", "doubling", "endless", "unknown type", "malformed"],
)
def test_a_schema_that_is_broken_or_endless_lets_the_call_pass(value, schema):
    assert Validator().problems_with(value, schema) == []


def test_patterns_and_references_are_checked():
    schema = {
        "properties": {"codes": {"items": {"$ref": "#/$defs/code"}}},
        "$defs": {"code": {"pattern": "^[A-Z]{3}$"}},
    }
    assert Validator().problems_with({"codes": ["OBN", "mull"]}, schema) == [
        'at codes/1: expected pattern "^[A-Z]{3}$", but got "mull"'
    ]


def test_a_call_that_a_partly_right_correction_mended_is_kept(stream):
    unknown = ("berth", {})
    replies = [Reply(as_text(*calls)) for calls in ([WRONG, unknown], [OBAN, unknown], [BERTHS])]
    assert Model(stream).ask(WITH_TOOLS, *replies).calls == [OBAN, BERTHS]


def test_decimals_are_multiples_by_their_digits():
    assert [bool(Validator().problems_with(amount, {"multipleOf": 0.01})) for amount in (19.99, 20, 19.995)] == [
        False,
        False,
        True,
    ]


def test_arguments_that_a_server_gives_as_an_object_are_valid():
    call = {"id": "n", "type": "function", "function": {"name": "tide", "arguments": {"port": "Oban"}}}
    body = {"choices": [{"message": {"content": None, "tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    assert Normalizer(recover=True).wrap_generate(lambda _: body, WITH_TOOLS) is body


def test_a_reply_with_no_choice_is_no_usable_reply():
    with pytest.raises(NoUsableReply):
        Normalizer(on_failure="raise").wrap_generate(lambda _: {"choices": []}, WITH_TOOLS)


def offering(**properties):
    function = {"name": "pay", "parameters": {"type": "object", "properties": properties}}
    return {**WITH_TOOLS, "tools": [{"type": "function", "function": function}]}


@pytest.mark.parametrize("repeat", [{"sum": 5.0}, {"sum": 5, "dry": False}, {"note": None, "sum": 5}])
def test_a_valid_call_that_is_repeated_in_another_spelling_goes_out_once(stream, repeat):
    asked = offering(sum={"type": "number"}, dry={"type": "boolean", "default": False}, note={})
    first = Reply(as_text(("pay", {"sum": 5}), ("pay", {"sum": "lots"})))
    outcome = Model(stream).ask(asked, first, Reply(as_text(("pay", repeat), ("pay", {"sum": 5, "dry": True}))))
    assert outcome.calls == [("pay", {"sum": 5}), ("pay", {"sum": 5, "dry": True})]


@pytest.mark.parametrize(("nullable", "requests"), [(True, 1), (False, 3)])
def test_null_fits_a_nullable_value(nullable, requests):
    model, item = Model(False), {"type": "string", "enum": ["a"], "nullable": nullable}
    model.ask(offering(to={"type": "array", "items": item}), Reply(as_text(("pay", {"to": [None]}))))
    assert len(model.requests) == requests


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_an_answer_with_a_number_that_json_lacks_is_asked_for_again(number):
    model = Model(False)
    outcome = model.ask(AS_JSON, Reply(f'{{"pots": 24, "kg": [{number}]}}'), Reply('{"pots": 24, "kg": [1.5e3]}'))
    assert (outcome.content, len(model.requests)) == ('{"pots": 24, "kg": [1.5e3]}', 2)


PROSE_AND_FENCE = 'Here it is:\n```json\n{"pots": 24}\n```'


@pytest.mark.parametrize(("second", "answer"), [('{"pots": 24}', '{"pots": 24}'), ("No.", PROSE_AND_FENCE)])
def test_json_after_prose_is_asked_for_again_in_a_stream_too(stream, second, answer):
    assert Model(stream).ask(AS_JSON, Reply(PROSE_AND_FENCE), Reply(second)).content == answer


def test_words_before_a_closer_are_reasoning_where_json_is_due(stream):
    model = Model(stream)
    outcome = model.ask({**AS_JSON, "model": "openai/house-model"}, Reply('Three trays.\n</think>\n\n{"pots": 24}'))
    assert (outcome.reasoning, outcome.content, len(model.requests)) == ("Three trays.", '{"pots": 24}', 1)


def test_json_streams_as_it_comes():
    def send(_):
        yield {"choices": [{"index": 0, "delta": {"content": '\n{"po'}}]}
        pytest.fail("The stream was read on before its first words went out.")

    assert '{"po' in next(Normalizer(recover=True).wrap_stream(send, AS_JSON))["choices"][0]["delta"]["content"]
