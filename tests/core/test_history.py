"""Old reasoning, per target. The sample cases in test_cases.py cover the plain rows."""

import copy
import json
import random
from pathlib import Path

import pytest

from reasoning_middleware import Normalizer, strip_thinking_debt
from reasoning_middleware.options import Options
from reasoning_middleware.profiles.target import target_of
from reasoning_middleware.request.history.inline import InlineReasoning, _only_leading_block, _parsed
from tests.support.cases import load
from tests.support.replies import TOOLS
from tests.support.soup import DIALECTS, FRAGMENTS

SIGNED = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
USER = {"role": "user", "content": "When?"}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "14:10"}
CALLS = [{"id": "c1", "type": "function", "function": {"name": "tide", "arguments": "{}"}}]
TARGETS = [
    "anthropic/claude-opus-5-5",
    "gemini/gemini-3-pro",
    "deepseek/deepseek-v4-pro",
    "minimax/MiniMax-M2",
    "my-alias",
]
TARGETS += [
    "groq/qwen3-32b",
    "mistral/magistral-medium",
    "hosted_vllm/gpt-oss-20b",
    "moonshot/kimi-k2.5",
    "openai/gpt-4o",
]


def said(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def called(content=None, **fields):
    return said(content, tool_calls=CALLS, **fields)


def sent(model, messages, options=None, **fields):
    return Normalizer(**options or {}).prepare({"model": model, "messages": messages, "tools": TOOLS, **fields})[
        "messages"
    ]


@pytest.mark.parametrize(
    ("model", "given", "expected"),
    [
        ("groq/qwen/qwen3-32b", called(reasoning_content="Hm."), called(reasoning="Hm.")),
        ("groq/my-alias", called(reasoning_content="Hm.", thinking_blocks=[SIGNED]), called(reasoning="Hm.")),
        ("cerebras/zai-glm-4.7", called(reasoning_content="Hm."), called("<think>\nHm.\n</think>")),
        ("minimax/MiniMax-M3", called("Go.", reasoning_content="Hm."), called("<think>\nHm.\n</think>\n\nGo.")),
        ("minimax/MiniMax-M2", called("<think>Hm.</think>Go."), called("<think>Hm.</think>Go.")),
        ("openai/MiniMax-M3", called(reasoning="Hm."), called("<mm:think>\nHm.\n</mm:think>")),
        ("hosted_vllm/qwen3", called("<think>Hm.</think>"), called(reasoning_content="Hm.", reasoning="Hm.")),
        ("zai/glm-4.7", called(thinking_blocks=[{**SIGNED, "signature": ""}]), called(reasoning_content="Hm.")),
        ("moonshot/kimi-k2.5", called(thinking_blocks=[SIGNED]), called(reasoning_content=" ")),
        ("xiaomi_mimo/mimo-v2.6-pro", called(), called(reasoning_content=" ")),
        (
            "anthropic/claude-opus-4-8",
            called(reasoning="Hm.", thinking_blocks=[{**SIGNED, "signature": None}]),
            called(),
        ),
        ("gemini/gemini-3-pro", called(reasoning_content="Hm.", thinking_blocks=[SIGNED]), called()),
        ("mistral/mistral-large-latest", called(reasoning_content="Hm."), called()),
        ("openai/gpt-5", called(reasoning_content="Hm."), called()),
        (
            "mistral/magistral-medium",
            called(reasoning_content="Hm."),
            called([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]),
        ),
    ],
)
def test_the_loops_reasoning_goes_back_in_the_targets_form(model, given, expected):
    assert sent(model, [USER, given, RESULT]) == [USER, expected, RESULT]


def test_geminis_signatures_go_only_to_gemini():
    call = {**CALLS[0], "id": "c1__thought__c2ln", "provider_specific_fields": {"thought_signature": "c2ln"}}
    history = [USER, said(tool_calls=[call], thinking_blocks=[SIGNED]), {**RESULT, "tool_call_id": call["id"]}]
    assert sent("vertex_ai/gemini-3-pro", history) == history
    assert sent("anthropic/claude-opus-4-8", history) == sent("openai/gpt-4o", history) == [USER, called(), RESULT]


@pytest.mark.parametrize(
    ("model", "fields", "keeps"),
    [
        ("deepseek/deepseek-v4-pro", {"tools": None}, False),
        ("zai/glm-4.7", {"extra_body": {"thinking": {"clear_thinking": False}}}, True),
        ("openai/glm-5", {"chat_template_kwargs": {"clear_thinking": False}}, True),
        ("dashscope/qwen3.6-plus", {"extra_body": {"preserve_thinking": True}}, True),
        ("openai/qwen3.8-27b", {"extra_body": {"chat_template_kwargs": {"preserve_thinking": False}}}, False),
        ("moonshot/kimi-k2.6", {"thinking": {"type": "enabled", "keep": "all"}}, True),
        ("moonshot/kimi-k2.6", {}, False),
    ],
)
def test_the_request_decides_on_older_turns(model, fields, keeps):
    old = sent(model, [USER, said("At two.", reasoning_content="Hm."), USER], **fields)[1]
    assert ("reasoning_content" in old) == keeps


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[THINK]Hm.[/THINK]At two.", "At two."),
        ("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>At two.", "At two."),
        ("Hm.\n</think>\n\nAt two.", "Hm.\n</think>\n\nAt two."),
        ("Use `<think>a</think>`.", "Use `<think>a</think>`."),
        ("<think>a</think>At two.\n<think>b", "At two.\n<think>b"),
        (
            [SIGNED, {"type": "text", "text": "<think>a</think>"}, {"type": "text", "text": "At two."}],
            [{"type": "text", "text": "At two."}],
        ),
        ("<think>Only this.</think>", "(no answer)"),
    ],
)
def test_stripping(content, expected):
    assert sent("openai/gpt-4o", [USER, said(content), USER]) == [USER, said(expected), USER]


def test_text_that_a_block_may_be_bound_to_is_never_edited():
    history = [USER, said("<think>a</think>At two."), USER, called(thinking_blocks=[SIGNED]), RESULT]
    assert sent("anthropic/claude-opus-5-5", history) == history
    assert sent("anthropic/claude-opus-4-8", history)[1] == said("At two.")


@pytest.mark.parametrize(("model", "keeps"), [("anthropic/claude-opus-5-5", False), ("anthropic/claude-opus-5", True)])
def test_a_cut_takes_bound_blocks_with_it(model, keeps):
    history = [USER, said("At two.", thinking_blocks=[SIGNED])] * 3 + [USER, called(thinking_blocks=[SIGNED]), RESULT]
    assert ("c2ln" in str(sent(model, history, {"max_history_messages": 6}))) == keeps
    assert sent(model, history, {"max_history_messages": 9}) == history


def test_strip_keep_and_the_prefill():
    history = [USER, called("<think>a</think>", thinking_blocks=[SIGNED]), RESULT, said("<think>\n\n</think>")]
    assert sent("anthropic/claude-opus-4-8", history, {"history": "strip"}) == [USER, called(), *history[2:]]
    assert sent("groq/llama-3.3-70b", history, {"history": "keep"}) == history


def test_a_model_can_be_named_as_reasoning():
    history = [USER, called(reasoning_content="Hm."), RESULT]
    assert sent("openai/llama-3-ours", history)[1] == called()
    assert sent("openai/llama-3-ours", history, {"reasoning_models": ["Llama-3-Ours"]}) == history


@pytest.mark.parametrize("model", TARGETS)
@pytest.mark.parametrize("options", [{}, {"max_history_messages": 4, "thinking": "high"}, {"history": "strip"}])
def test_prepare_is_idempotent_survives_json_and_changes_no_input(model, options):
    prepare = Normalizer(**options).prepare
    for case in load(Path(__file__).parents[1] / "cases" / "history.jsonl"):
        request = {"model": model, "messages": case["messages"], "tools": TOOLS, "extra_body": {"top": {"a": 1}}}
        before = copy.deepcopy(request)
        once = prepare(request)
        assert prepare(json.loads(json.dumps(once))) == once and request == before


def test_malformed_entries_pass():
    history = [None, "text", {"role": "assistant", "content": 3, "tool_calls": [None]}, {}, USER]
    assert sent("openai/gpt-4o", history) == history


def test_strip_thinking_debt():
    untouched = [
        {"role": "user", "content": "<think>a</think>"},
        said(" <think>a"),
        said([{"text": "<think>a</think>"}]),
        None,
    ]
    messages = [
        said(" A<think>a</think>B<think>b</think> "),
        said(" C ", reasoning_content=None),
        *copy.deepcopy(untouched),
    ]
    assert strip_thinking_debt(messages) == 2
    assert messages == [said("AB"), said(" C "), *untouched]


def test_claudes_loop_stays_open_when_the_user_speaks_directly_after_a_result():
    history = [USER, called(thinking_blocks=[SIGNED]), RESULT, USER]
    assert sent("anthropic/claude-sonnet-4-5", history) == history


def test_a_tool_that_the_provider_ran_is_not_a_broken_pair():
    history = [USER, said("Found it.", tool_calls=[{**CALLS[0], "id": "srvtoolu_1"}]), USER]
    assert sent("anthropic/claude-opus-5", history, {"max_history_messages": 9}) == history


def test_the_short_way_through_a_plain_turn_agrees_with_the_parser():
    rng, taken = random.Random(1), 0
    for dialect, fragments in zip(DIALECTS, FRAGMENTS, strict=True):
        inline = InlineReasoning(target_of(""), Options(dialect=dialect), {}, True)
        plain = lambda text, markers=inline._context.lexicon.in_plain_answer: markers.split(text)[1]  # noqa: E731
        for opener, region in 4 * list(inline._context.lexicon.openers.items()):
            thought, answer = ("".join(rng.choices(fragments, k=rng.randrange(3))) for _ in range(2))
            text = opener + thought + rng.choice(region.close) + answer
            if short := _only_leading_block(text, inline._context):
                thought, answer = _parsed(text, inline._context)  # which also drops a stop token at the end
                assert short[0] == thought, text
                assert "".join(plain(short[1]).split()) == "".join(plain(answer).split()), text
                taken += 1
    assert taken > 500
