"""Wherever a limit cuts a reply after long reasoning, no call is lost or doubled, and no answer spliced."""

import json

import pytest

from reasoning_middleware import Dialect
from tests.support.model_server import Reply
from tests.support.scripted import Model

from .samples import MULL, OBAN, WITH_TOOLS, as_text

BLOCK = f"<think>\n{' '.join(f'Step {number} holds.' for number in range(40))}\n</think>\n\n"
ASKED = {**WITH_TOOLS, "max_tokens": 400}
ANSWERS = {
    "two calls": f"Both ports.\n{as_text(OBAN, MULL)}",
    "the same call twice": as_text(OBAN, OBAN),
    "a call in mid-line": f"Looking.{as_text(OBAN)}",
    "a quoted call": f"If a < b, write:\n```\n{as_text(OBAN)}\n```\nThat is all.",
}


class Continuing(Model):
    """Is cut after so many characters of its answer, and writes all of it again when asked."""

    def cut(self, answer, length):
        return self.ask(ASKED, Reply(BLOCK + answer[:length], finish_reason="length", usage=(900, 400)), Reply(answer))


def essence(outcome):
    return outcome.content.strip(), outcome.calls, outcome.finish


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
@pytest.mark.slow
def test_a_cut_at_any_place_loses_nothing_and_shows_no_markup(stream, answer):
    uncut = essence(Model(stream).ask(ASKED, Reply(BLOCK + answer)))
    for length in range(1, len(answer)):
        got = essence(Continuing(stream).cut(answer, length))
        is_honestly_cut = stream and got == (answer[:length].strip(), [], "length")
        assert got == uncut or is_honestly_cut, answer[:length]


@pytest.mark.parametrize("dialect", ["deepseek-v31", "kimi-k2", "minimax-m2", "mistral-json"])
@pytest.mark.slow
def test_a_section_of_calls_is_written_again_whole(dialect):
    answer = Dialect.load(dialect).render_calls([OBAN, MULL])
    for length in range(1, len(answer)):
        outcome = Continuing(False, dialect=dialect).cut(answer, length)
        assert (outcome.content, outcome.calls) == ("", [OBAN, MULL]), answer[:length]


def test_an_opener_that_is_cut_after_words_that_follow_a_call(stream):
    answer = f"{as_text(OBAN)}\nNext.\n{as_text(MULL)}"
    assert essence(Continuing(stream).cut(answer, answer.rindex("_call>\n{"))) == ("Next.", [OBAN, MULL], "tool_calls")


def test_a_correction_that_the_limit_ends_just_after_its_call_stands(stream):
    wrong = Reply(as_text(("tide", {"port": ["Mull"]})), usage=(900, 20))
    right = Reply(BLOCK + as_text(MULL), finish_reason="length", usage=(900, 400))
    assert Model(stream).ask(ASKED, wrong, right, Reply(status=429)).calls == [MULL]


@pytest.mark.slow
def test_our_own_cut_may_fall_among_the_words_after_a_call_or_at_the_very_end():
    answer = f"{as_text(OBAN)}\nI have asked the harbour."
    uncut = essence(Model(False).ask(ASKED, Reply(BLOCK + answer)))
    for length in range(1, len(answer) + 1):
        cut = Reply(BLOCK + answer[:length], finish_reason="length", usage=(900, 300))
        assert essence(Model(False, thinking=300).ask(ASKED, cut, Reply(answer))) == uncut, answer[:length]


def test_a_cut_opener_stays_text_if_nothing_goes_on_from_it(stream):
    first = Reply(f"{BLOCK}See <tool", finish_reason="length", usage=(900, 400))
    for model in (Model(stream), Model(stream, recover=False)):
        assert essence(model.ask(ASKED, first, Reply(status=503))) == ("See <tool", [], "length")


def native(*calls):
    return [{"name": name, "arguments": arguments} for name, arguments in calls]


def test_a_server_that_does_not_say_that_our_cut_took_its_second_call():
    first = Reply("", "Two ports.", native(OBAN), finish_reason="tool_calls", usage=(900, 50))
    second = Reply(tool_calls=native(OBAN, MULL), finish_reason="tool_calls")
    assert Model(False, thinking=50).ask(ASKED, first, second).calls == [OBAN, MULL]


@pytest.mark.parametrize("arguments", ["", json.dumps({"port": "Oban", "days": 12})[:-1]])
def test_a_servers_call_that_our_own_limit_cut_never_goes_out(arguments):
    cut = Reply("", "Long.", native(("tide", arguments)), finish_reason="length", usage=(900, 50))
    after_budget = Model(False, thinking=50).ask(ASKED, cut, Reply(status=429))
    forced = Model(False).ask(
        ASKED, Reply("", "Long.", finish_reason="length", usage=(900, 400)), cut, Reply(status=429)
    )
    for outcome in (after_budget, forced):
        assert (outcome.calls, outcome.finish, "call_cut_off" in outcome.kinds) == ([], "length", True)
