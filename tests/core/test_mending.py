"""Histories that a strict template or API refuses. tests/live/test_mending.py renders them through real templates."""

import copy
import json
import random
import re
from pathlib import Path

import pytest

from reasoning_middleware import Normalizer
from reasoning_middleware.options import DEFAULTS
from reasoning_middleware.profiles.target import target_of
from reasoning_middleware.request.history.mending import is_history_refusal
from reasoning_middleware.request.pipeline import prepare_request
from tests.support.cases import load
from tests.support.replies import kinds_of, whole

QWEN, GEMMA, NEMO = "hosted_vllm/Qwen3.5-9B", "hosted_vllm/gemma-3-27b-it", "openai/Mistral-Nemo-Instruct-2407"
KIMI, DEEPSEEK = "hosted_vllm/Kimi-K2-Instruct", "deepseek/deepseek-chat"


def say(role, content, **fields):
    return {"role": role, "content": content, **fields}


def call(*ids, arguments="{}"):
    calls = [{"id": id_, "type": "function", "function": {"name": "tide", "arguments": arguments}} for id_ in ids]
    return say("assistant", None, tool_calls=calls)


def result(id_, content="14:10"):
    return say("tool", content, tool_call_id=id_)


USER = say("user", "When?")


def sent(model, messages, mend=False, **options):
    request = {"model": model, "messages": messages}
    before = copy.deepcopy(request)
    prepared = prepare_request(request, target_of(model), DEFAULTS.updated(options), lambda *_: None, None, mend=mend)
    assert request == before
    return prepared["messages"]


def is_paired(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return False
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return False
        else:
            waiting = [each["id"] for each in message.get("tool_calls", [])]
    return not waiting


def alternates(messages):
    roles = [m["role"] for m in messages if m["role"] in ("user", "assistant") and not m.get("tool_calls")]
    return all((role == "user") == (at % 2 == 0) for at, role in enumerate(roles))


RULES = {
    "every-call-answered": is_paired,
    "roles-alternate": lambda messages: is_paired(messages) and alternates(messages),
    "system-only-first": lambda messages: all(m["role"] not in ("system", "developer") for m in messages[1:]),
    "nine-character-ids": lambda messages: (
        is_paired(messages)
        and all(re.fullmatch("[A-Za-z0-9]{9}", each["id"]) for m in messages for each in m.get("tool_calls", []))
    ),
}


def texts_lost(given, mended):
    return [m["content"] for m in given if m["content"] and m["content"] not in json.dumps(mended)]


def random_history(rng):
    """Any roles in any order, each with a text of its own."""
    messages, ids = [], ["c1", "call_2", "a1b2c3d4e", "toolu_01Long-id"]
    for at in range(rng.randint(1, 10)):
        role = rng.choice(["system", "developer", "user", "user", "assistant", "calls", "calls", "tool", "tool"])
        if role == "calls":
            messages.append(call(*rng.choices(ids, k=rng.randint(1, 2)), arguments=rng.choice(["{}", '{"a', ""])))
        else:
            messages.append(result(rng.choice(ids), f"t{at}.") if role == "tool" else say(role, f"t{at}."))
    return messages


@pytest.mark.parametrize("case", load(Path(__file__).parents[1] / "cases" / "mending.jsonl"), ids=lambda c: c["id"])
def test_a_reported_history(case):
    mended = Normalizer().prepare({key: case[key] for key in ("model", "messages", "tools") if key in case})["messages"]
    assert mended == case["expect"] if "expect" in case else RULES[case["rule"]](mended)
    assert not texts_lost(case["messages"], mended)


@pytest.mark.parametrize(("model", "mend"), [("openai/my-alias", True), (NEMO, False)])
def test_any_history_comes_out_valid_whole_and_settled(model, mend):
    rng = random.Random(model)
    for _ in range(500):
        given = random_history(rng)
        mended = sent(model, given, mend)
        assert all(holds(mended) for holds in RULES.values()), given
        assert not texts_lost(given, mended) and sent(model, mended, mend) == mended


@pytest.mark.parametrize("model", [QWEN, GEMMA, NEMO, KIMI, DEEPSEEK])
def test_a_further_turn_leaves_the_mended_start_as_it_was(model):
    rng = random.Random(model)
    for _ in range(200):
        given = [USER, *random_history(rng), USER]
        start = sent(model, given)
        longer = [*given, call("new"), result("new"), say("system", "Be brief."), USER, USER]
        assert sent(model, longer)[: len(start)] == start


@pytest.mark.parametrize("model", ["hosted_vllm/Qwen3-8B", "openai/my-alias", "ollama_chat/gemma3", "groq/qwen3.5-9b"])
def test_a_history_that_the_target_accepts_is_left_alone(model):
    history = [say("system", "a"), say("system", "b"), USER, USER, call("c1"), say("system", "c"), result("c9"), USER]
    assert all(ours is theirs for ours, theirs in zip(sent(model, history), history, strict=True))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"a":1}', '{"a":1}'),
        ({"a": 1}, {"a": 1}),
        ('"{\\"a\\": 1}"', '{"a": 1}'),
        ('{"a": "one\ntwo"}', '{"a": "one\\ntwo"}'),
        *[(broken, "{}") for broken in ("", None, "null", "[1]", '{"a": NaN}', '{"a": 1}{"a": 2}', "[" * 100_000)],
    ],
    ids=lambda value: str(value)[:20],
)
def test_old_arguments_become_a_json_object(arguments, expected):
    assert sent("ollama_chat/qwen3", [USER, call("c", arguments=arguments), result("c")])[1] == call(
        "c", arguments=expected
    )


def test_a_late_result_joins_its_call_and_a_missing_one_is_said_to_be_missing():
    mended = sent(DEEPSEEK, [USER, call("a", "b"), say("user", "Stop."), result("b"), result("gone", "Old.")])
    assert mended[2:] == [
        result("b"),
        result("a", "(no result: this call was not answered)"),
        say("user", "Stop."),
        say("user", "Result of an earlier tool call:\nOld."),
    ]


def test_results_with_no_id_answer_the_calls_in_order():
    mended = sent(KIMI, [USER, call("functions.tide:4", "x"), say("tool", "1"), say("tool", "2")])
    assert [message["tool_call_id"] for message in mended[2:]] == ["functions.tide:4", "functions.tide:5"]


def test_a_reminder_does_not_part_a_call_from_its_result():
    mended = sent(QWEN, [USER, call("c"), say("developer", "Approved."), result("c")])
    assert mended == [USER, call("c"), result("c"), say("user", "Approved.")]


def test_a_merged_message_keeps_images_and_the_first_ones_keys():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    mended = sent(GEMMA, [say("user", "Look.", mine=1), say("user", [image], mine=2)])
    assert mended == [say("user", [{"type": "text", "text": "Look."}, image], mine=1)]


def test_a_template_with_no_system_role_gets_the_text_from_the_user():
    assert sent("openai/gemma-2-9b-it", [say("system", "Be brief."), USER]) == [say("user", "Be brief.\n\nWhen?")]


def test_trimming_does_not_take_a_reminder_for_the_task():
    loop = [message for at in range(9) for message in (call(str(at)), result(str(at)), say("system", "Hurry."))]
    assert sent(QWEN, [USER, *loop], max_history_messages=8)[0] == USER


def test_mending_is_reported_and_history_keep_turns_it_off():
    request = {"model": GEMMA, "messages": [USER, USER]}
    assert kinds_of(whole(request, "Hi.")) == ["history_mended"]
    assert sent(GEMMA, [USER, USER], history="keep") == [USER, USER]


@pytest.mark.parametrize(
    ("text", "is_refusal"),
    [
        ("Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/...", True),
        ("Unexpected role 'user' after role 'tool'", True),
        ("Failed to parse tool call arguments as JSON: parse error at line 1", True),
        ("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'", True),
        ("request (9000 tokens) exceeds the available context size (4096 tokens)", False),
        ("acme:latest does not support tools", False),
        ("Unsupported thinking_effort=medium", False),
    ],
)
def test_a_refusal_of_the_history_is_told_from_other_errors(text, is_refusal):
    assert is_history_refusal(text) == is_refusal
