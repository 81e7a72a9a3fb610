"""Arguments that end in their spoiler never become a call. The judge is LangChain, the most lenient client."""

import json
import random

import pytest
from langchain_core.messages import AIMessageChunk

from reasoning_middleware.messages.spoiling import is_spoiled, spoiler
from tests.support.replies import ROUNDS

AWKWARD = ['"', "\\", "{", "}", "[", "]", ",", ":", " ", "\n", "u", "a", "1", "é", "😀", "\\u"]


def random_text(rng):
    return "".join(rng.choices(AWKWARD, k=rng.randrange(6)))


def random_object(rng, depth=0):
    return {random_text(rng): random_value(rng, depth + 1) for _ in range(rng.randrange(4))}


def random_value(rng, depth):
    kind = rng.choice(["text", "scalar"] if depth > 2 else ["text", "scalar", "list", "object"])
    if kind == "list":
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == "object":
        return random_object(rng, depth)
    return random_text(rng) if kind == "text" else rng.choice([None, True, False, 0, -12, 1.5e-9])


def added(*pieces):
    total = AIMessageChunk("", tool_call_chunks=[{"name": "rm", "args": "", "id": "call_1", "index": 0}])
    for piece in pieces:
        total += AIMessageChunk("", tool_call_chunks=[{"name": None, "args": piece, "id": None, "index": 0}])
    return total


def assert_never_runs(arguments):
    with pytest.raises(json.JSONDecodeError):
        json.loads(arguments + spoiler(arguments), strict=False)
    assert is_spoiled(arguments + spoiler(arguments))
    total = added(arguments, spoiler(arguments))
    assert (total.tool_calls, len(total.invalid_tool_calls)) == ([], 1), arguments


@pytest.mark.parametrize(
    ("arguments", "ending"),
    [
        ("", "]"),
        ('{"path": "/tmp/x"}', "]"),
        ('{"path": "/tm', '"]'),
        ('{"paths": ["/a", "/', '"}'),
        ('{"paths": ["]"], "force": tr', "]"),
        ('{"path": "C:\\', '\\"]'),
        ('{"path": "C:\\\\', '"]'),
        ('{"path": "\\u0', '000"]'),
        ('{"path": "\\\\u0', '"]'),
    ],
)
def test_an_open_string_is_closed_and_the_innermost_bracket_mismatched(arguments, ending):
    assert added(arguments).tool_calls, "left as they are, these would run"
    assert spoiler(arguments) == ending
    assert_never_runs(arguments)


def test_no_prefix_of_an_object_runs_once_spoiled():
    rng = random.Random(16)
    for _ in range(40 * ROUNDS):
        whole = json.dumps(random_object(rng), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
        assert not is_spoiled(whole)
        for length in range(len(whole) + 1):
            assert_never_runs(whole[:length])


def test_nor_does_text_that_was_never_json():
    rng = random.Random(16)
    for _ in range(1000 * ROUNDS):
        assert_never_runs(rng.choice(["", "{", '{"a": ']) + random_text(rng) + random_text(rng))
