"""Reasoning out of replies."""

import pytest

from reasoning_middleware import Parser, ReasoningEnd, ReasoningStart, ReasoningText, Text, split_reasoning
from tests.support.replies import TOOLS, kinds_of, parse, request_to, streamed, whole

CALL = '<tool_call>{"name": "tide", "arguments": {"port": "Oban"}}</tool_call>'
QWQ = request_to("hosted_vllm/Qwen/QwQ-32B")


@pytest.mark.parametrize(
    ("text", "reasoning", "content"),
    [
        ("\n <think> a </think> \n b ", "a", " b "),
        ("<think>a</think> b", "a", "b"),
        ("A<think>a</think>B", "a", "A\nB"),
        ("<think>a</think><think> </think><thinking>b</thinking>B", "a\nb", "B"),
        ("<think><think>a</think></think>B", "a", "B"),
        ("A\n  <think>never closed", "never closed", "A\n  "),
        ("<think>a</think>B\n</think>\nC", "a", "B\nC"),
        ("<think>a</think>B<|im_end|>", "a", "B"),
        ("<think>a</thi", "a</thi", ""),
        ("A <thi", "", "A <thi"),
        ("  \n", "", "  \n"),
        ("A stray ` then <think>a</think>B", "a", "A stray ` then B"),
        ("```\ncode\n```\n<think>a</think>B", "a", "```\ncode\n```\nB"),
        ('{"a": 1}\n<think>a</think>B', "a", '{"a": 1}\nB'),
        (f"A <think>{'x' * 8000}</think>B", "x" * 8000, "A B"),
    ],
)
def test_blocks_that_were_asked_for(text, reasoning, content):
    result = parse(text, tag_name="think")
    assert (result.reasoning, result.content) == (reasoning, content) == split_reasoning(text)


@pytest.mark.parametrize(
    "text",
    [
        'Write "<think>a</think>" there.',
        "Ends with <think>, then </think>.",
        f"A <think>{'x' * 8200}</think>B",
        "1. Step\n   ```\n   <think>a</think>\n   ```",
        '["a \\" <think>x</think>y"]',
        "<thought>a</thought><reasoning>b</reasoning><answer>c</answer>",
        "The token is <|im_end|>",
        "Harmony has <|channel|> and then <|message|> in it.",
    ],
)
def test_markers_that_are_plain_text(text):
    assert parse(text).content == split_reasoning(text)[1] == text


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({"tag_name": "scratch"}, "<scratch>a</scratch><think>b</think>B", ("a\nb", "B")),
        ({"separator": " | ", "tag_name": "think"}, "<think>a</think>A<think>b</think>B", ("a | b", "A | B")),
        (
            {"trim_whitespace": False, "tag_name": "think"},
            "<think> a </think> A <think>b\n</think>B",
            (" a \nb\n", " A \nB"),
        ),
        ({"trim_whitespace": False}, "\n<think></think>\nB", ("", "\n\n\nB")),
        ({"start_with_reasoning": True}, "a</think>B", ("a", "B")),
        ({"start_with_reasoning": True, "tag_name": "scratch"}, "a</scratch>B", ("a", "B")),
        ({"start_with_reasoning": "hold"}, "a</think>B", ("a", "B")),
        ({"start_with_reasoning": False, "base_model": "QwQ-32B"}, "a</think>B", ("", "a</think>B")),
        ({"reasoning_output": "drop"}, "<think>a</think>B", ("", "B")),
        ({"enabled": False}, " <think>a</think>B", ("", " <think>a</think>B")),
        ({"dialect": "thought"}, "<thought>a</thought>B", ("a", "B")),
        ({"base_model": "granite3.2"}, "Here's my thought process: a Here's my response: B", ("a", "B")),
        ({"base_model": "granite3.3"}, "<response><response>x</response></response>", ("", "<response>x</response>")),
    ],
)
def test_options(options, text, expected):
    result = parse(text, **options)
    assert (result.reasoning, result.content) == expected == split_reasoning(text, **options)


def test_events_come_as_soon_as_they_are_known():
    parser = Parser()
    assert parser.feed("<thi") == []
    assert parser.feed("nk>a ") == [ReasoningStart(), ReasoningText("a")]
    assert parser.in_reasoning
    assert parser.feed("b</think>c <") == [ReasoningText(" b"), ReasoningEnd(), Text("c ")]
    assert not parser.in_reasoning
    assert parser.feed("b> `x") == [Text("<b> `x")]
    assert parser.finish("stop") == []
    with pytest.raises(ValueError, match="finished"):
        parser.feed("more")


@pytest.mark.parametrize(
    "chunks", [["The", " tide", " is", " high\n"], ['{"crop":', ' "leek"', "}"], ["```py\nx", "\n"]]
)
def test_plain_text_is_not_held_even_with_tools(chunks):
    parser = Parser("qwen3", TOOLS)
    assert [parser.feed(chunk) for chunk in chunks] == [[Text(chunk)] for chunk in chunks]


def test_an_empty_block_is_still_a_block():
    assert Parser().feed("<think></think>") == [ReasoningStart(), ReasoningEnd()]


def test_a_stream_that_guessed_reasoning_still_delivers_the_answer():
    choice = streamed(QWQ, "Just an answer.")
    assert choice["message"]["content"] == "Just an answer."
    assert kinds_of(choice) == ["reasoning_never_closed"]
    assert "start_with_reasoning" in choice["diagnostics"][0]["remedy"]
    assert whole(QWQ, "Just an answer.")["message"] == {"role": "assistant", "content": "Just an answer."}


def test_a_stream_that_guessed_answer_names_the_option():
    request, text = request_to("alias"), "Hm.\n</think>\n\nHi."
    choice = streamed(request, text)
    assert (choice["message"]["content"], kinds_of(choice)) == ("Hm.\nHi.", ["reasoning_never_opened"])
    assert whole(request, text)["message"] == {"role": "assistant", "content": "Hi.", "reasoning_content": "Hm."}


@pytest.mark.parametrize("model", ["hosted_vllm/qwq", "alias"])
@pytest.mark.parametrize(("text", "reasoning", "content"), [("Hi.", "", "Hi."), ("Hm.\n</think>Hi.", "Hm.", "Hi.")])
def test_hold_waits_instead_of_guessing(model, text, reasoning, content):
    choice = streamed(request_to(model), text, options={"start_with_reasoning": "hold"})
    assert (choice["message"]["reasoning_content"], choice["message"]["content"]) == (reasoning, content)
    assert kinds_of(choice) == []


@pytest.mark.parametrize(
    ("request_", "text"),
    [
        (request_to("together_ai/Qwen/QwQ-32B"), "Hi."),
        ({**QWQ, "messages": [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Well,"}]}, "Hi."),
        ({**QWQ, "response_format": {"type": "json_object"}}, ' {"a": 1}'),
        (request_to("hosted_vllm/qwen3.5-9b", reasoning_effort="none"), "Hi."),
        ({"model": "nemotron-nano-9b-v2", "messages": [{"role": "system", "content": "/no_think"}]}, "Hi."),
    ],
)
def test_no_guess(request_, text):
    choice = streamed(request_, text)
    assert (choice["message"]["reasoning_content"], choice["message"]["content"]) == ("", text)


def test_a_pre_opened_block_cut_by_length_is_reasoning():
    assert whole(QWQ, "Hm, and", "length")["message"] == {
        "role": "assistant",
        "content": "",
        "reasoning_content": "Hm, and",
    }


@pytest.mark.parametrize(
    ("text", "finish", "is_real"),
    [
        (f"<think>Hm. {CALL}\n{CALL}</think>\n", "stop", True),
        (f"<think>Hm. {CALL}<|im_end|>", "stop", True),
        (f"<think>Hm. {CALL}", "length", False),
        (f"<think>Hm. {CALL}</think>Hi.", "stop", False),
        (f"<think>Hm. {CALL.replace('tide', 'sail')}</think>", "stop", False),
        (f"<think>Hm.\n```\n{CALL}\n```</think>", "stop", False),
    ],
)
def test_calls_that_end_the_reasoning(text, finish, is_real):
    result = parse(text, finish=finish)
    assert bool(result.calls) == is_real
    assert (result.reasoning == "Hm.") == is_real


@pytest.mark.parametrize("draft", ['<tool_call>{"name": "ti', "<tool_call>\n<function=tide>\n<parameter=port>\nOb"])
def test_a_broken_draft_does_not_hide_the_closer(draft):
    real = "<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</parameter>\n</function>\n</tool_call>"
    result = parse(f"<think>{draft}</think>Hi.\n{real}")
    assert (result.reasoning, result.content, result.calls) == (draft, "Hi.\n", [("tide", {"port": "Oban"})])


def test_residue_is_reported_once_and_only_outside_code():
    result = parse(f"{CALL} and {CALL} but `<|channel|>` and </think>", tools=None)
    assert result.diagnostics == [("residue", marker) for marker in ("<tool_call>", "</tool_call>", "</think>")]


def test_residue_does_not_hold_text():
    assert Parser().feed("a <tool_c") == [Text("a <tool_c")]


@pytest.mark.parametrize("draft", ["write <function=tide><parameter=port> here", "use <tool_call>{ broken"])
def test_an_abandoned_draft_does_not_hold_the_answer(draft):
    assert Parser(tools=TOOLS).feed(f"<think>I {draft}</think>Hi.")[-1] == Text("Hi.")


@pytest.mark.parametrize(
    ("text", "reasoning", "content"),
    [
        ("<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>Hi.<|end|>", "Hm.", "Hi."),
        ("analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final json<|message|>{}<|return|>", "Hm.", "{}"),
        ("<|channel|>?? go on<|end|><|start|>assistant<|channel|>final<|message|>Hi.", "", "Hi."),
        ("<|channel|>commentary to=assistant<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant", "Hm.", ""),
        ('<|start|>final<|message|>Say "hi"<|return|>', "", 'Say "hi"'),
        ("<|channel|>final Hi.<|return|>", "", " Hi."),
        ("<|channel|>final<|message|>```sh\nls<|return|>", "", "```sh\nls"),
        ('<|channel|>analysis to=browser.search<|message|>{"q": "x"}<|call|>', '{"q": "x"}', ""),
        ("<|channel|>final It is 4.<|end|><|start|>assistant<|channel|>final<|message|>Bye", "", " It is 4.\nBye"),
        ("analysisHm.assistantcommentaryLooking.assistantfinalHi.", "Hm.", "Looking.\nHi."),
        ("analysis of the tides follows.", "", "analysis of the tides follows."),
    ],
)
def test_garbled_harmony(text, reasoning, content):
    result = parse(text, "gpt-oss-120b")
    assert (result.reasoning, result.content, result.calls) == (reasoning, content, [])


@pytest.mark.parametrize(
    ("model", "text"),
    [
        ("muse", " to=self<|message|>Hm. to=user<|message|>Noon.<|eot|>"),
        ("muse", " to=self<|message|>Hm.<|eom|><|start|>assistant to=commentary<|message|>Noon.<|eot|>"),
        ("Apriel-1.6-15b-Thinker", "Hm.\n[BEGIN FINAL RESPONSE]\nNoon.[END FINAL RESPONSE]"),
        ("Ling-3.0-flash", "Hm.</think>Noon.<|role_end|>"),
        ("K2-Horizon", "Hm.</ifm|think_fast>Noon."),
        ("Inkling", "<|content_thinking|>Hm.<|end_message|><|message_model|><|content_text|>Noon.<|end_message|>"),
        ("Solar-Open-100B", "<|think|>Hm.<|end|><|begin|>assistant<|content|>Noon.<|end|>"),
    ],
)
def test_rarer_ends_of_reasoning(model, text):
    result = parse(text, model)
    assert (result.reasoning, result.content, result.kinds) == ("Hm.", "Noon.", [])


def test_apriels_answer_may_repeat_its_opening_phrase():
    answer = "Noon.\nHere are my reasoning steps:\n1. Look. "
    assert parse(f"Hm.[BEGIN FINAL RESPONSE] {answer}[END FINAL RESPONSE]", "Apriel-1.5-15b-Thinker").content == answer
