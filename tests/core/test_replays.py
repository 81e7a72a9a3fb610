"""Replies that SmolLM3-3B really gave to the evaluation's sums and errands. The expected results are model-labelled."""

from pathlib import Path

import pytest

from reasoning_middleware import Normalizer
from tests.support.cases import check_reply, load

REPLIES = load(Path(__file__).parents[1] / "cases" / "smollm3.jsonl")


@pytest.mark.parametrize("case", REPLIES, ids=lambda case: case["id"])
def test_reply_whole_and_streamed(case):
    assert check_reply(Normalizer(), case, most_splits=30) is None
