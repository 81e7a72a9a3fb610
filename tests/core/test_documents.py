"""Seeded properties: whatever document a model writes or copies, the client gets it byte for byte."""

import json
import random
import re

import pytest

from reasoning_middleware import Normalizer, split_reasoning, strip_thinking_debt
from reasoning_middleware.profiles.prompting import TURN_MARKER
from reasoning_middleware.request.prompted import wording_of
from tests.support.cases import as_body, as_chunks, fold
from tests.support.documents import document
from tests.support.replies import ROUNDS, TOOLS, parse, random_cuts, request_to
from tests.support.soup import DIALECTS

THINK = "<think>\nEasy.\n</think>\n\n"
NAMES = ["house-model", "hosted_vllm/Qwen/Qwen3-8B", "hosted_vllm/Qwen/QwQ-32B", "hosted_vllm/Llama-3.3-70B-Instruct"]
CLOSED = ["openai/gpt-4o", "anthropic/claude-opus-4-8", "gemini/gemini-2.5-pro"]


def replies(rng, request, text, **options):
    """The message, whole and at some chunking."""
    normalizer, reply = Normalizer(**options), {"content": text, "finish_reason": "stop"}
    yield normalizer.wrap_generate(lambda _: as_body(reply), request)["choices"][0]["message"]
    yield fold(list(normalizer.wrap_stream(lambda _: as_chunks(reply, random_cuts(rng, text)), request)))["message"]


def in_history(model, text, **options):
    request = request_to(model)
    request["messages"] += [{"role": "assistant", "content": text}, {"role": "user", "content": "Thanks."}]
    return Normalizer(**options).prepare(request)["messages"][1]["content"]


def leading_block(dialect):
    if dialect.messages:
        return {
            "harmony": "<|channel|>analysis<|message|>Easy.<|end|><|start|>assistant<|channel|>final<|message|>"
        }.get(dialect.name, " to=self<|message|>Easy.<|eom|><|start|>assistant to=user<|message|>")
    region = dialect.reasoning
    return f"{region.open[0]}\nEasy.\n{region.close[0]}\n\n" if region else THINK


def holds_a_frame(dialect, text):
    """Formats that frame every message keep their frames."""
    framings = [each.messages for each in DIALECTS if each.messages] if dialect.messages else []
    return any(marker in text for messages in framings for marker in (*messages.start, *messages.end))


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
def test_after_a_leading_block_any_document_comes_back(dialect):
    rng = random.Random(dialect.name)
    for text in (document(rng) for _ in range(10 * ROUNDS)):
        if not holds_a_frame(dialect, text):
            for message in replies(rng, request_to("house-model"), leading_block(dialect) + text, dialect=dialect):
                assert (message["reasoning_content"], message["content"]) == ("Easy.", text)
            assert in_history("house-model", leading_block(dialect) + text, dialect=dialect) == text


@pytest.mark.parametrize("model", NAMES)
def test_so_it_does_for_a_name_alone(model):
    rng = random.Random(model)
    for text in (document(rng) for _ in range(60 * ROUNDS)):
        assert [message["content"] for message in replies(rng, request_to(model), THINK + text)] == [text, text]
        assert in_history(model, THINK + text) == text


@pytest.mark.parametrize("model", [*CLOSED, *NAMES[1::2]])
def test_with_no_block_a_model_that_cannot_start_in_one_loses_nothing(model):
    rng = random.Random(model)
    for text in (document(rng) for _ in range(60 * ROUNDS)):
        assert [message["content"] for message in replies(rng, request_to(model), text)] == [text, text]
        assert in_history(model, text) == text


@pytest.mark.parametrize("model", CLOSED)
def test_a_closed_model_is_not_read_at_all(model):
    rng = random.Random(model)
    for text in (document(rng) for _ in range(20 * ROUNDS)):
        written = f"{THINK}{text}<|im_end|>"
        assert [message["content"] for message in replies(rng, request_to(model), written)] == [written, written]
        assert in_history(model, THINK + text) == text


def test_for_an_unknown_name_only_a_lone_closer_parts_a_document():
    rng = random.Random(0)
    closers = {closer for dialect in DIALECTS if dialect.reasoning for closer in dialect.reasoning.close}
    for text in (document(rng) for _ in range(200 * ROUNDS)):
        if not any(line.lstrip().startswith(tuple(closers)) for line in text.split("\n")):
            assert [message["content"] for message in replies(rng, request_to("house-model"), text)] == [text, text]


@pytest.mark.parametrize("dialect", [each for each in DIALECTS if each.calls], ids=lambda dialect: dialect.name)
def test_a_result_that_is_copied_arrives_exactly_and_never_closes_its_wrapper(dialect):
    rng, wording = random.Random(dialect.name), wording_of(dialect)
    before, _, after = wording.result("tide", "\0").partition("\0")
    options = {"dialect": dialect, "prompt_tools": True, "start_with_reasoning": False}
    for text in (document(rng).strip() for _ in range(8 * ROUNDS)):
        call = {"id": "call_1", "type": "function", "function": {"name": "tide", "arguments": "{}"}}
        request = request_to("house-model", tools=TOOLS)
        request["messages"] += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": text},
        ]
        seen = (
            Normalizer(**options).prepare(request)["messages"][-1]["content"].removeprefix(before).removesuffix(after)
        )
        assert not any(marker in seen for marker in TURN_MARKER.findall(text))
        assert re.findall(r"<[^<>]+>|\[[^\[\]]+\]", after)[-1] not in seen
        for message in replies(rng, request, dialect.render_call("save", {"path": "b", "text": seen}), **options):
            assert [json.loads(call["function"]["arguments"]) for call in message.get("tool_calls", ())] == [
                {"path": "b", "text": text}
            ]


@pytest.mark.parametrize("tag", ["think", "thinking"])
def test_whoever_asks_for_a_tag_gets_it_anywhere(tag):
    text = f"One.\n<{tag}>a</{tag}>\nTwo <{tag}>b</{tag}> three."
    assert parse(text, "gpt-4o", tag_name=tag).content == "One.\nTwo three."
    assert split_reasoning(text, base_model="gpt-4o") == ("a\nb", "One.\nTwo three.")
    assert in_history("gpt-4o", text, history="strip") == in_history("qwen3", text, tag_name=tag) == "One.\nTwo three."


def test_strip_thinking_debt_removes_every_closed_block():
    messages = [{"role": "assistant", "content": "A<think>a</think>B\n```\n<think>b</think>```<think>c"}]
    assert (strip_thinking_debt(messages), messages[0]["content"]) == (1, "AB\n```\n```<think>c")
