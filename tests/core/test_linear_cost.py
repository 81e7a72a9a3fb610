"""A model that loops costs in proportion to what it writes. Work is counted in Python calls, so no clock decides."""

import random
import sys

import pytest

from tests.support.replies import ROUNDS, TOOLS, events_of, summary
from tests.support.soup import DIALECTS, FINISHES, FRAGMENTS, PLAIN, SETTINGS


def calls_to_read(text, finish, settings):
    count = 0

    def on_event(*_):
        nonlocal count
        count += 1

    sys.setprofile(on_event)
    try:
        events_of([text], finish, **{"tools": TOOLS, **settings})
    finally:
        sys.setprofile(None)
    return count


def assert_linear(before, piece, finish="stop", **settings):
    """Past the windows in which readers look ahead, each further stretch of the loop costs the same."""
    repeats = 1 + 800 // len(piece)
    # The first reading compiles the regexes, some of which only a long text needs.
    _, one, two, four = (calls_to_read(before + piece * repeats * times, finish, settings) for times in (4, 1, 2, 4))
    assert four - two <= 3 * max(two - one, one), (before, piece, finish, settings)


@pytest.mark.parametrize("before", ["", "Done.", "<think>Well."])
@pytest.mark.parametrize("between", ["", "\n"])
def test_a_loop_of_stop_tokens(before, between):
    assert_linear(before, "<|im_end|>" + between, model="qwen3")


@pytest.mark.parametrize("between", ["", "\n", " "])
def test_none_of_the_stop_tokens_that_end_a_reply_is_text(between):
    result = summary(events_of(["Done." + between.join(["<|im_end|>"] * 3)], model="qwen3"))
    assert (result.content.rstrip(), result.diagnostics) == ("Done.", [])


def test_a_loop_of_any_markup():
    rng = random.Random(1)
    for dialect, fragments in list(zip(DIALECTS, FRAGMENTS, strict=True)) * ROUNDS:
        markup = fragments[: -len(PLAIN)]
        before = rng.choice(["", "Done.\n", "<think>", rng.choice(markup)])
        piece = rng.choice(markup) + rng.choice(["", rng.choice(fragments)])
        assert_linear(before, piece, rng.choice(FINISHES), dialect=dialect.name, **rng.choice(SETTINGS))
