"""The OpenAI shapes around the parser: chunks, choices, the server's own calls, and failures."""

import copy
import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from reasoning_middleware import Normalizer, Parser
from reasoning_middleware.parsing.choice_parser import ChoiceParser
from reasoning_middleware.parsing.emitter import Emitter
from tests.support.cases import as_body, as_chunks, fold
from tests.support.replies import TOOLS, kinds_of, request_to, streamed, whole

REQUEST = request_to("hosted_vllm/qwen3", tools=TOOLS)
TIDE = {"name": "tide", "arguments": {"port": "Oban"}}
BERTHS = {"name": "berths", "arguments": {}}
CALL = f"<tool_call>{json.dumps(TIDE)}</tool_call>"
BOTH = pytest.mark.parametrize("run", [whole, streamed])


def chunk(content=None, finish=None, index=0, **delta):
    delta = delta if content is None else {"content": content, **delta}
    return {"id": "c", "choices": [{"index": index, "delta": delta, "finish_reason": finish}]}


def run_stream(chunks, **options):
    return list(Normalizer(**options).wrap_stream(lambda _: chunks, REQUEST))


def names(choice):
    return [call["function"]["name"] for call in choice["message"].get("tool_calls", ())]


def test_calls_use_up_the_content_and_set_the_finish_reason():
    choice = whole(REQUEST, f"\n{CALL}\n")
    assert (choice["message"]["content"], choice["finish_reason"]) == (None, "tool_calls")
    assert choice["message"]["tool_calls"][0].keys() == {"id", "type", "function"}


@BOTH
def test_a_cut_call_goes_whole_into_a_diagnostic(run):
    cut = '<tool_call>{"name": "save", "arguments": {"text": "' + "x" * 500
    choice = run(REQUEST, f"Hi.{CALL}{cut}", "length")
    assert (choice["message"]["content"], names(choice), choice["finish_reason"]) == ("Hi.", ["tide"], "length")
    assert [(found["kind"], found["excerpt"]) for found in choice["diagnostics"]] == [("call_cut_off", cut)]


@BOTH
def test_a_call_sent_both_ways_goes_out_once(run):
    choice = run(REQUEST, CALL, "tool_calls", tool_calls=[BERTHS, TIDE])
    assert names(choice) == ["tide", "berths"]


def test_a_call_that_came_natively_first_goes_out_once():
    native = {"index": 0, "id": "n", "function": {"name": "tide", "arguments": '{"port":"Oban"}'}}
    other = f"<tool_call>{json.dumps(BERTHS)}</tool_call>"
    assert names(fold(run_stream([chunk(tool_calls=[native]), chunk(CALL + other, "stop")]))) == ["tide", "berths"]


@pytest.mark.parametrize(
    ("model", "pattern"),
    [("devstral", r"[A-Za-z0-9]{9}"), ("kimi-k2", r"functions\.tide:[89]"), ("qwen3", r"call_[A-Za-z0-9]{24}")],
)
def test_ids_are_fresh_and_in_the_models_form(model, pattern):
    earlier = {"role": "assistant", "tool_calls": [{"id": "functions.tide:7", "function": TIDE}]}
    request = {"model": model, "tools": TOOLS, "messages": [earlier, {"role": "user", "content": "Again."}]}
    ids = {call["id"] for call in whole(request, CALL * 2)["message"]["tool_calls"]}
    assert len(ids) == 2 and all(re.fullmatch(pattern, call_id) for call_id in ids)


@pytest.mark.parametrize(("options", "found"), [({}, []), ({"tool_calls": True}, ["tide"])])
def test_a_closed_models_text_holds_no_calls(options, found):
    assert names(whole(request_to("openai/gpt-4o", tools=TOOLS), CALL, options=options)) == found


def test_bare_json_is_an_answer_under_a_response_format():
    assert names(whole({**REQUEST, "response_format": {"type": "json_object"}}, json.dumps(TIDE))) == []


@pytest.mark.parametrize(
    ("name", "arguments", "finish", "expected", "kind"),
    [
        ("tide", "```json\n{'port': 'Oban',}\n```", "tool_calls", [("tide", '{"port": "Oban"}')], "call_repaired"),
        ("berths<|channel|>commentary", "", "tool_calls", [("berths", "{}")], "call_repaired"),
        ("tide", '{"port": "Ob', "tool_calls", [("tide", '{"port": "Ob')], "call_unreadable"),
        ("tide", '{"port": "Ob', "length", [], "call_cut_off"),
    ],
)
def test_repair_native_calls(name, arguments, finish, expected, kind):
    call = {"id": "n", "type": "function", "function": {"name": name, "arguments": arguments}}
    body = {"choices": [{"message": {"content": None, "tool_calls": [call]}, "finish_reason": finish}]}
    choice = Normalizer(repair_native_calls=True).wrap_generate(lambda _: body, REQUEST)["choices"][0]
    parts = [
        {**call, "index": 0, "function": {"name": name}},
        *({"index": 0, "function": {"arguments": c}} for c in arguments),
    ]
    chunks = run_stream([*(chunk(tool_calls=[part]) for part in parts), chunk(finish=finish)], repair_native_calls=True)
    for message in (choice["message"], fold(chunks)["message"]):
        assert [tuple(call["function"].values()) for call in message.get("tool_calls", ())] == expected
    assert kinds_of(choice) == kinds_of(chunks[-1]["choices"][0]) == [kind]


def test_a_reply_that_needs_nothing_is_the_same_object():
    body = as_body({"content": "Hi.", "tool_calls": [TIDE], "finish_reason": "tool_calls"})
    assert Normalizer().wrap_generate(lambda _: body, REQUEST) is body
    chunks = list(as_chunks({"content": "Hi there.", "tool_calls": [TIDE], "finish_reason": "tool_calls"}, [3]))
    closed = Normalizer().wrap_stream(lambda _: chunks, {**REQUEST, "model": "gpt-4o"})
    assert all(out is given for out, given in zip(closed, chunks, strict=True))
    chunks = list(as_chunks({"content": "Hi there.", "finish_reason": "stop"}, [3]))
    assert all(out is given for out, given in zip(run_stream(chunks), chunks, strict=True))


def test_input_is_never_changed():
    chunks = [chunk(reasoning="Hm."), chunk(f"<think>a</think>{CALL}", "stop")]
    body = as_body({"content": f"<think>a</think>{CALL}", "finish_reason": "stop"})
    before = copy.deepcopy([chunks, body, REQUEST])
    run_stream(chunks)
    Normalizer().wrap_generate(lambda _: body, REQUEST)
    assert [chunks, body, REQUEST] == before


def test_both_field_names_come_out_as_one_and_join_inline_blocks():
    message = fold(run_stream([chunk(reasoning="a", reasoning_content="a"), chunk("<think>b</think>c", "stop")]))[
        "message"
    ]
    assert (message["reasoning_content"], message["content"]) == ("a\nb", "c")


def test_parts_and_signed_blocks_pass_and_drop_keeps_only_the_signed():
    signed, image = {"type": "thinking", "thinking": "a", "signature": "s"}, {"type": "image_url", "image_url": {}}
    parts = [{"type": "text", "text": "<think>a</think>Hi."}, image, {"type": "text", "text": "Bye."}]
    body = {"choices": [{"message": {"content": parts, "reasoning": "a", "thinking_blocks": [signed]}}]}
    message = Normalizer(reasoning_output="drop").wrap_generate(lambda _: body, REQUEST)["choices"][0]["message"]
    assert message == {"content": [{"type": "text", "text": "Hi."}, *parts[1:]], "thinking_blocks": [signed]}


def test_each_choice_has_its_own_state():
    texts = ("<think>a</think>A", "<think>b</think>B ")
    chunks = run_stream([chunk(text[at : at + 1], index=index) for at in range(18) for index, text in enumerate(texts)])
    for index, expected in enumerate([("a", "A"), ("b", "B ")]):
        message = fold(out for out in chunks if out["choices"][0]["index"] == index)["message"]
        assert (message["reasoning_content"], message["content"]) == expected


def test_usage_and_unknown_fields_pass_once():
    last = {**chunk("<think>a</think>b <", "stop", refusal="no"), "usage": {"total_tokens": 3}, "extra": 1}
    trailing = {"choices": [], "usage": {"total_tokens": 4}}
    chunks = run_stream([last, trailing])
    assert [out["usage"]["total_tokens"] for out in chunks if "usage" in out] == [3, 4]
    assert (fold(chunks)["message"]["content"], str(chunks).count("refusal"), chunks[0]["extra"]) == ("b <", 1, 1)


def test_a_held_call_keeps_the_stream_alive():
    assert [out["choices"][0]["delta"] for out in run_stream(map(chunk, CALL))[:20]] == [{}] * 20


@pytest.mark.parametrize("held", ["<thi", '<tool_call>{"name": "tide", "arguments": {"port": "Oban"}'])
def test_held_text_is_flushed_before_an_upstream_error(held):
    def upstream(_):
        yield from map(chunk, f"Hi {held}")
        raise ConnectionError

    seen = []
    with pytest.raises(ConnectionError):
        seen.extend(Normalizer().wrap_stream(upstream, REQUEST))
    assert fold(seen)["message"] == {"content": f"Hi {held}", "reasoning_content": "", "tool_calls": []}


def test_closing_closes_the_upstream():
    upstream = (chunk(text) for text in "abc")
    stream = Normalizer().wrap_stream(lambda _: upstream, REQUEST)
    next(stream)
    stream.close()
    assert next(upstream, None) is None


async def test_async_twins():
    async def generate(_):
        return as_body({"content": "<think>a</think>b", "finish_reason": "stop"})

    async def chunks():
        for text in ("<think>a</th", "ink>b <", "never read"):
            yield chunk(text)

    async def open_stream(_):
        return upstream

    upstream, normalizer = chunks(), Normalizer()
    assert (await normalizer.awrap_generate(generate, REQUEST))["choices"][0]["message"]["content"] == "b"
    stream = normalizer.awrap_stream(open_stream, REQUEST)
    assert fold([await anext(stream), await anext(stream)])["message"]["content"] == "b "
    await stream.aclose()
    assert await anext(upstream, None) is None


@pytest.mark.parametrize(("owner", "method"), [(Parser, "feed"), (Emitter, "calls")])
def test_after_a_fault_of_ours_the_caller_gets_the_raw_reply(monkeypatch, owner, method):
    text = f"Hi. {CALL} Bye."
    original = getattr(owner, method)

    def faulty(self, given):
        if not isinstance(given, str) or "O" in given:
            raise RuntimeError
        return original(self, given)

    monkeypatch.setattr(owner, method, faulty)
    assert whole(REQUEST, text)["message"]["content"] == text
    choice = streamed(REQUEST, text)
    assert (choice["message"]["content"], kinds_of(choice)) == (text, ["internal_error"])


def test_diagnostics_reach_the_function_and_the_log_holds_no_text(caplog):
    def listener(diagnostic):
        seen.append(diagnostic)
        raise RuntimeError("secret")

    seen = []
    with caplog.at_level(logging.INFO):
        for _ in range(3):
            choice = whole({**REQUEST, "model": "logged"}, "<tool_call>{secret}", options={"on_diagnostic": listener})
    assert [found.to_dict() for found in seen] == choice["diagnostics"] * 3
    assert caplog.text.count("call_unreadable") == 1 and "secret" not in caplog.text


def test_threads_share_one_normalizer():
    normalizer = Normalizer()

    def answer(number):
        chunks = normalizer.wrap_stream(lambda _: map(chunk, f"<think>r{number}</think>a{number}{CALL}"), REQUEST)
        return fold(chunks)["message"]["content"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answer, range(200))) == [f"a{number}" for number in range(200)]


def test_an_error_in_the_stream_itself_flushes_first_and_repairs_nothing():
    held, error = CALL.removesuffix("}</tool_call>"), {"error": {"message": "Out of memory"}}
    *chunks, last = run_stream([chunk(held), error])
    assert (fold(chunks)["message"]["content"], last) == (held, error)


def test_a_repeated_finish_reason_still_says_tool_calls():
    assert fold(run_stream([chunk(CALL, "stop"), chunk(finish="stop")]))["finish_reason"] == "tool_calls"


def test_a_custom_tools_call_keeps_its_place_among_the_others():
    function = {"id": "a", "type": "function", "function": {"name": "tide", "arguments": "{}"}}
    calls = [function, {"id": "b", "type": "custom", "custom": {"name": "patch", "input": "+x"}}]
    body = {"choices": [{"message": {"content": None, "tool_calls": calls}, "finish_reason": "tool_calls"}]}
    assert Normalizer().wrap_generate(lambda _: body, REQUEST) is body


def test_a_fault_of_ours_before_the_first_chunk_lets_the_stream_pass(monkeypatch):
    monkeypatch.setattr(ChoiceParser, "__init__", lambda *_: 1 / 0)
    chunks = list(as_chunks({"content": "<think>a</think>b", "finish_reason": "stop"}, [3]))
    assert run_stream(chunks) == chunks
