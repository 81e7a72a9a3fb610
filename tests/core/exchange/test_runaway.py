"""Thinking that leaves no answer."""

from itertools import chain, count, repeat

import pytest

from reasoning_middleware import Normalizer, NoUsableReply
from reasoning_middleware.exchange.repetition import cycle_length, without_repeats
from reasoning_middleware.messages.wrap_up import AFTER_NOTES, AFTER_NOTES_WITH_TOOLS, WRAP_UP, WRAP_UP_WITH_TOOLS
from tests.support.model_server import Reply
from tests.support.replies import request_to
from tests.support.scripted import Model, refusal

from .samples import MULL, OBAN, QWEN, TOOLS, as_text

THOUGHT = "Three trays of eight. " * 4 + "So there are"
FINISHED = ("Three trays of eight. " * 4).strip()
PREFILL = f"<think>\n{FINISHED}\n\n{WRAP_UP}\n</think>\n\n"
CUT = Reply(f"<think>{THOUGHT}", finish_reason="length", usage=(20, 400))
ANSWER = Reply("24 pots.", usage=(430, 9))
ASKED = request_to(QWEN, max_tokens=400)
LOOP = "Wait, let me count the trays once more. "


@pytest.mark.parametrize(
    "first", [CUT, Reply("", THOUGHT, finish_reason="length", usage=(20, 400))], ids=["inline", "field"]
)
def test_reasoning_that_hits_the_limit_is_closed_and_continued(stream, first):
    model = Model(stream)
    outcome = model.ask(ASKED, first, ANSWER)
    assert (outcome.reasoning, outcome.content, outcome.finish) == (THOUGHT, "24 pots.", "stop")
    assert outcome.kinds == ["follow_up_sent"]
    follow_up = model.requests[1]
    assert (follow_up["messages"][-1], follow_up["max_tokens"]) == ({"role": "assistant", "content": PREFILL}, 200)
    assert follow_up["extra_body"] == {"continue_final_message": True, "add_generation_prompt": False}
    assert (outcome.usage["prompt_tokens"], outcome.usage["completion_tokens"]) == (20, 409)
    assert [usage["total_tokens"] for usage in outcome.usage["attempts"]] == [420, 439]


@pytest.mark.parametrize(
    "echo",
    [
        Reply(PREFILL + "24 pots."),
        Reply(f"<think></think>{PREFILL}24 pots."),
        Reply("24 pots.", f"{FINISHED}\n\n{WRAP_UP}\n"),
    ],
    ids=["inline", "after its own block", "field"],
)
def test_a_server_that_repeats_the_prefill_shows_nothing_twice(stream, echo):
    model = Model(stream, {"system_fingerprint": "b9222-abcdef0"})
    outcome = model.ask({**ASKED, "model": "openai/qwen3"}, CUT, echo)
    assert (outcome.reasoning, outcome.content) == (THOUGHT, "24 pots.")
    assert model.requests[1]["messages"][-1]["content"] == PREFILL


@pytest.mark.parametrize("echo", [None, f"\n{FINISHED}\n\n{WRAP_UP}\n"])
def test_llama_cpp_gets_back_in_the_field_what_it_gave_in_the_field(stream, echo):
    model, first = Model(stream, server="llama.cpp"), Reply("", THOUGHT, finish_reason="length", usage=(20, 400))
    outcome = model.ask({**ASKED, "model": "openai/qwen3"}, first, Reply("\n\n24 pots.", echo))
    assert (outcome.reasoning, outcome.content) == (THOUGHT, "24 pots.")
    last = model.requests[1]["messages"][-1]
    assert (last["reasoning_content"], last["content"]) == (f"\n{FINISHED}\n\n{WRAP_UP}\n", "\n\n")


def test_an_unknown_server_gets_the_reasoning_as_notes_with_thinking_off(stream):
    model = Model(stream)
    assert model.ask({**ASKED, "model": "openai/qwen3"}, CUT, ANSWER).content == "24 pots."
    assert [message["content"] for message in model.requests[1]["messages"]] == ["Go on.", FINISHED, AFTER_NOTES]
    assert model.requests[1]["extra_body"]["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_refused_prefill_gives_way_to_notes_and_is_remembered(stream):
    model = Model(stream)
    assert model.ask(ASKED, CUT, refusal("Assistant response prefill is incompatible"), ANSWER).content == "24 pots."
    model.ask(ASKED, CUT, ANSWER)
    assert model.requests[1]["messages"][-1]["content"] == AFTER_NOTES


@pytest.mark.parametrize("new_turn", ["user\nHow many pots?", f"assistant\n<think>Hm.</think>{as_text(OBAN)}"])
def test_a_prefill_that_llama_cpp_closes_gives_way_to_notes_and_is_remembered(stream, new_turn):
    model, request = Model(stream, server="llama.cpp", prompt_tools=True), {**ASKED, "tools": TOOLS}
    outcome = model.ask(request, CUT, Reply(new_turn), ANSWER)
    assert (outcome.reasoning, outcome.content, outcome.calls, outcome.finish) == (THOUGHT, "24 pots.", [], "stop")
    model.ask(request, CUT, ANSWER)
    assert model.requests[1]["messages"][-1]["content"] == AFTER_NOTES_WITH_TOOLS


@pytest.mark.parametrize("answer", ["user", "users\nand groups", "assistants help.", "The user\nis right."])
def test_a_forced_answer_that_only_resembles_a_new_turn_is_kept(stream, answer):
    assert Model(stream, server="llama.cpp").ask(ASKED, CUT, Reply(answer)).content == answer


def test_the_forced_answer_may_be_a_call(stream):
    model = Model(stream)
    outcome = model.ask(
        {**ASKED, "tools": TOOLS}, Reply(CUT.content, finish_reason="length", usage=(200, 400)), Reply(as_text(OBAN))
    )
    assert (outcome.calls, outcome.finish) == ([OBAN], "tool_calls")
    assert WRAP_UP_WITH_TOOLS in model.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(("tool_choice", "told"), [("auto", AFTER_NOTES_WITH_TOOLS), ("none", AFTER_NOTES)])
def test_after_notes_the_model_is_not_told_to_answer_while_it_may_have_a_call_to_make(stream, tool_choice, told):
    model = Model(stream)
    request = {**request_to("openrouter/qwen/qwen3-8b"), "tools": TOOLS, "tool_choice": tool_choice}
    model.ask(request, Reply(CUT.content, finish_reason="length", usage=(200, 400)), ANSWER)
    assert model.requests[1]["messages"][-1]["content"] == told


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, f"\n\n{WRAP_UP}\n"),
        ({"tools": TOOLS}, f"\n\n{WRAP_UP_WITH_TOOLS}\n"),
        ({"extra_body": {"reasoning_budget_message": "Enough."}}, "Enough."),
    ],
)
def test_llama_cpp_ends_a_spent_budget_in_words_and_not_in_mid_sentence(fields, message):
    sent = Normalizer(server="llama.cpp", thinking=32).prepare({**ASKED, **fields})["extra_body"]
    assert (sent["thinking_budget_tokens"], sent["reasoning_budget_message"]) == (32, message)


def test_an_answer_that_reasoning_left_no_room_for_is_written_again_unless_it_has_streamed(stream):
    model = Model(stream)
    first = Reply(f"<think>{THOUGHT}</think>There are", finish_reason="length", usage=(20, 400))
    outcome = model.ask(ASKED, first, Reply("There are 24 pots."))
    expected = ("There are", "length", 1) if stream else ("There are 24 pots.", "stop", 2)
    assert (outcome.content, outcome.finish, len(model.requests), outcome.reasoning) == (*expected, THOUGHT)


@pytest.mark.parametrize("second", [Reply("There", finish_reason="length"), Reply(""), refusal(status=500)])
def test_a_cut_answer_gives_way_only_to_a_complete_one(second):
    outcome = Model(False).ask(ASKED, cut_after("There are"), second)
    assert (outcome.content, outcome.finish, outcome.kinds[-1]) == ("There are", "length", "follow_up_failed")


def test_a_follow_up_fits_the_context_and_its_own_limit(stream):
    model, too_long = Model(stream), refusal("This model's maximum context length is 600 tokens.")
    assert model.ask({**ASKED, "min_tokens": 300}, CUT, too_long, ANSWER).content == "24 pots."
    lengths = [len(sent["messages"][-1]["content"]) for sent in model.requests]
    assert lengths[2] < lengths[1] and ["min_tokens" in sent for sent in model.requests] == [True, False, False]


def cut_after(answer):
    return Reply(f"<think>{THOUGHT * 9}</think>{answer}", finish_reason="length", usage=(200, 400))


@pytest.mark.parametrize("model_name", [QWEN, "openai/qwen3"])
@pytest.mark.parametrize(
    ("again", "calls"), [(as_text(OBAN, MULL), [OBAN, MULL]), ("No.", [OBAN]), (as_text(MULL)[:-25], [OBAN])]
)
def test_calls_that_reasoning_left_no_room_for_are_all_replaced_or_the_whole_ones_stand(
    stream, model_name, again, calls
):
    request = {**ASKED, "model": model_name, "tools": TOOLS}
    assert Model(stream).ask(request, cut_after(as_text(OBAN, MULL)[:-25]), Reply(again)).calls == calls


def test_a_servers_cut_call_does_not_go_out_beside_its_rewrite():
    cut = Reply(None, THOUGHT, [{"name": "tide", "arguments": '{"port": "Ob'}], "length", usage=(200, 400))
    assert Model(False, recover=["thinking"]).ask({**ASKED, "tools": TOOLS}, cut, Reply(as_text(OBAN))).calls == [OBAN]


def test_a_follow_up_that_just_stops_has_broken_off():
    outcome = Model(True).ask(ASKED, CUT, Reply("24 po", finish_reason=None))
    assert (outcome.content, outcome.finish, outcome.kinds[-1]) == ("24 po", "length", "follow_up_failed")


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": "Hm. ", "role": "assistant", "refusal": None},
        {"content": [{"type": "thinking", "thinking": "Hm. "}]},
    ],
    ids=["beside other fields", "as parts"],
)
def test_a_budget_sees_reasoning_in_any_form(delta):
    model = Model(True, thinking=50)
    model.replies, model.requests, model.closed_early = [Reply(deltas=repeat(delta, 500)), ANSWER], [], 0
    chunks = list(model.normalizer.wrap_stream(model.send, {**request_to(QWEN), "stream": True}))
    assert (len(model.requests), model.closed_early) == (2, 1) and len(chunks) < 70


@pytest.mark.parametrize("words_in_a_chunk", [1, 5, 10, 25])
@pytest.mark.parametrize("field", ["content", "reasoning_content"])
def test_a_budget_stops_at_the_chunk_that_spends_it(field, words_in_a_chunk):
    opener = [{"content": "<think>"}] if field == "content" else []
    deltas = chain(opener, [{field: "Well"}], repeat({field: " hm." * words_in_a_chunk}, 500))
    outcome = Model(True, thinking=51).ask(request_to(QWEN), Reply(deltas=deltas), ANSWER)
    assert (len(outcome.reasoning.split()), outcome.content) == (51, "24 pots.")


def test_what_our_own_cut_wasted_comes_out_of_the_extra_tokens_and_the_last_attempt_is_not_cut():
    model, request = Model(False, thinking=600), request_to(QWEN, max_tokens=1000, tools=TOOLS)
    long_call = as_text(("tide", {"port": "O" * 3000}))
    model.ask(
        request,
        Reply(f"<think>Hm.</think>{long_call[:2400]}", finish_reason="length", usage=(200, 600)),
        Reply(long_call),
    )
    assert model.requests[1]["max_tokens"] == 900
    model = Model(False, thinking=600, max_attempts=2)
    model.ask(request, refusal("m does not support tools"), ANSWER)
    assert [sent["max_tokens"] for sent in model.requests] == [600, 1000]


def test_a_limit_in_extra_body_is_the_limit(stream):
    model = Model(stream)
    model.ask(request_to(QWEN, extra_body={"max_tokens": 400}), CUT, ANSWER)
    assert (model.requests[1]["extra_body"]["max_tokens"], "max_tokens" in model.requests[1]) == (200, False)


def test_a_cut_call_is_written_again_after_the_same_reasoning(stream):
    model, first = Model(stream), f"<think>{THOUGHT}</think>Looking.\n{as_text(OBAN)[:30]}"
    outcome = model.ask(
        {**ASKED, "tools": TOOLS}, Reply(first, finish_reason="length", usage=(200, 400)), Reply(as_text(OBAN))
    )
    assert (outcome.content.strip(), outcome.calls, outcome.finish) == ("Looking.", [OBAN], "tool_calls")
    assert "tool_call" not in model.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(("limit", "room"), [(None, None), (128, 64), (4000, 1024)])
def test_the_room_for_a_forced_answer(stream, limit, room):
    model = Model(stream)
    model.ask(
        {**ASKED, "max_tokens": limit}, Reply(CUT.content, finish_reason="length", usage=(20, limit or 9000)), ANSWER
    )
    assert model.requests[1]["max_tokens"] == room


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ({**ASKED, "max_tokens": 100}, Reply(CUT.content, finish_reason="length", usage=(20, 100))),
        (ASKED, Reply("<think>Hm.</think>A long answer that is cut", finish_reason="length", usage=(20, 400))),
        (ASKED, Reply(CUT.content, finish_reason="content_filter")),
        ({**ASKED, "messages": [*ASKED["messages"], {"role": "assistant", "content": "Well"}]}, CUT),
    ],
    ids=["small limit", "short reasoning", "filtered", "the client's prefill"],
)
def test_what_stays_cut(stream, request_, reply):
    model = Model(stream)
    assert (model.ask(request_, reply, ANSWER).finish, len(model.requests)) == (reply.finish_reason, 1)


@pytest.mark.parametrize("second", [refusal(status=500), CUT, Reply("")], ids=["error", "thinks again", "empty"])
def test_if_follow_ups_fail_the_first_reply_goes_out_with_a_diagnostic(stream, second):
    outcome = Model(stream).ask(ASKED, CUT, second)
    assert (outcome.content, outcome.finish) == ("", "length")
    assert outcome.reasoning.startswith(THOUGHT) if stream else outcome.reasoning == THOUGHT
    assert outcome.kinds[-2:] == ["follow_up_failed", "no_answer"]


def test_a_follow_up_that_dies_in_mid_stream_ends_as_a_cut_reply():
    outcome = Model(True).ask(ASKED, CUT, Reply("24 pots in all.", dies_after=3))
    assert (outcome.content, outcome.finish, outcome.kinds[-1]) == ("24 pots ", "length", "follow_up_failed")


def test_a_dead_turn_has_a_diagnostic_without_follow_ups_and_can_raise(stream):
    assert Model(stream, recover=False).ask(ASKED, CUT).kinds == ["no_answer"]
    with pytest.raises(NoUsableReply, match="no_answer"):
        Model(stream, on_failure="raise").ask(ASKED, CUT)
    assert Model(stream, on_failure="raise").ask(ASKED, CUT, ANSWER).content == "24 pots."


def test_a_budget_closes_a_stream():
    model = Model(True, thinking=50)
    endless = ({"reasoning_content": f" {number % 90}."} for number in count())
    outcome = model.ask(request_to(QWEN), Reply(deltas=endless), ANSWER)
    assert (len(outcome.reasoning.split()), outcome.content, model.closed_early) == (50, "24 pots.", 1)
    assert outcome.usage["completion_tokens"] == 50 + 9 and "max_tokens" not in model.requests[1]


@pytest.mark.parametrize("model_name", [QWEN, "openai/qwen3"])
def test_a_budget_holds_for_a_whole_reply_and_never_shortens_its_answer(model_name):
    model, request = Model(False, thinking=50), request_to(model_name, max_tokens=400)
    assert model.ask(request, Reply(CUT.content, finish_reason="length", usage=(20, 50)), ANSWER).content == "24 pots."
    assert [sent["max_tokens"] for sent in model.requests] == [50, 350]
    cut_answer = Reply("<think>Hm.</think>There are", finish_reason="length", usage=(20, 50))
    assert model.ask(request, cut_answer, Reply("There are 24 pots.")).content == "There are 24 pots."
    assert WRAP_UP not in str(model.requests[1])


def test_reasoning_in_circles_is_stopped_and_continued_without_the_repeats():
    model = Model(True)
    circles = ({"content": text} for text in chain(["<think>Three trays. "], repeat(LOOP)))
    outcome = model.ask(request_to(QWEN), Reply(deltas=circles), ANSWER)
    assert (outcome.content, model.closed_early) == ("24 pots.", 1)
    assert len(outcome.reasoning) < 1500
    assert model.requests[1]["messages"][-1]["content"].count("once more") == 1


@pytest.mark.parametrize(
    "cycle",
    [
        LOOP,
        "Hmm, ",
        "让我再数一遍。",
        "!",
        "1, 2, 3, ",
        " ".join(f"Then step {word} is checked." for word in "abcdefghij" * 2) + "\n",
    ],
)
def test_cycles_are_found(cycle):
    text = "A start. " + cycle * (5000 // len(cycle))
    assert cycle_length(text) and len(without_repeats(text)) <= len("A start. ") + 2 * len(cycle)


@pytest.mark.parametrize(
    "text",
    [
        "| yes | no | maybe |\n" * 120,
        "".join(f"{number}. Check the tray for cracks and put it back.\n" for number in range(200)),
        " + ".join(["1"] * 800),
        "".join(f"{total} + 7 = {total + 7}\n" for total in range(0, 4000, 7)),
        "[0, 0, 0, 0, 0, 0, 0, 0],\n" * 100,
        "- not checked yet\n" * 100,
        "ACGT" * 600,
        LOOP * 10,
    ],
    ids=lambda text: text[:12],
)
def test_tables_lists_and_sums_are_no_cycles(text):
    assert not any(cycle_length(text[:end]) for end in range(0, len(text) + 1, 50))
