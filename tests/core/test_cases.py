"""The sample replies and histories in tests/cases. Their text is invented and their results are model-labelled."""

from pathlib import Path

import pytest

from reasoning_middleware import Normalizer
from tests.support.cases import check, check_history, load
from tests.support.replies import ROUNDS

CASES = Path(__file__).parents[1] / "cases"
FILES = ("faults", "dialects", "families", "wrong-calls", "sloppy", "slips")
REPLIES = [case for name in FILES for case in load(CASES / f"{name}.jsonl")]


@pytest.mark.parametrize("case", REPLIES, ids=lambda c: c["id"])
def test_reply_whole_and_streamed(case):
    assert check(Normalizer(), case, most_splits=2 * ROUNDS) is None


@pytest.mark.parametrize("case", load(CASES / "history.jsonl"), ids=lambda case: case["id"])
def test_history(case):
    assert check_history(Normalizer(**case.get("options", {})), case) is None
