"""The model is told of a stall once. Its second reply counts only if it holds valid calls."""

import pytest

from tests.support.model_server import Reply
from tests.support.replies import request_to, tool
from tests.support.scripted import Model

from .samples import QWEN, as_text, step

TOOLS = [tool("find_port", name="string"), tool("tide", port_id="string"), tool("create_port", port_id="string")]
QUESTION = {"role": "user", "content": "When is high water at Oban?"}
FIND, TIDE, GUESS = ("find_port", {"name": "Oban"}), ("tide", {"port_id": "P-7731"}), ("tide", {"port_id": "PORT-1"})
ALMOST = 'Here it is:\n```json\n{"name": "find_port", "arguments": {"name": "Oban"}}\n```\nThe port is P-1.'


def after(*results):
    return [message for at, result in enumerate(results) for message in step(FIND, results=[result], first_id=at)]


def ask(stream, *texts, history=(), recover=("thinking", "calls", "stalls"), **fields):
    model = Model(stream, recover=recover)
    request = {**request_to(QWEN, tools=TOOLS, **fields), "messages": [QUESTION, *history]}
    replies = [text if isinstance(text, Reply) else Reply(text) for text in texts]
    return model.ask(request, *replies), model.requests


STALLS = {
    "announced": ("Good question. I will now look the port up.", (), FIND, "made no call"),
    "almost a call": (ALMOST, (), FIND, "find_port was not in the required form"),
    "an id that nobody gave": (as_text(FIND, GUESS), (), FIND, "that port_id for tide"),
}
each_stall = pytest.mark.parametrize(("first", "history", "better", "told"), STALLS.values(), ids=STALLS)


@each_stall
def test_valid_calls_take_the_place_of_the_first_replys(stream, first, history, better, told):
    outcome, requests = ask(stream, first, f"Sorry.\n{as_text(better)}", history=history)
    assert (outcome.calls, outcome.finish, len(requests)) == ([better], "tool_calls", 2)
    assert told in requests[1]["messages"][-1]["content"]
    assert outcome.content.strip() == ("Sorry." if "<tool_call>" in first else first)


@each_stall
@pytest.mark.parametrize("second", ["No.", "I will now call it.", as_text(("tides", {})), Reply(status=500, error="x")])
def test_else_the_first_reply_stands(stream, first, history, better, told, second):
    outcome, _ = ask(stream, first, second, history=history)
    unasked, requests = ask(stream, first, history=history, recover=True)
    assert len(requests) == 1
    assert (outcome.content, outcome.calls, outcome.finish) == (unasked.content, unasked.calls, unasked.finish)
    assert "follow_up_failed" in outcome.kinds


def test_polling_goes_on(stream):
    outcome, requests = ask(stream, as_text(FIND), history=after("busy", "busy", "busy"))
    assert (outcome.calls, len(requests)) == ([FIND], 1)


PICTURE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]}


@pytest.mark.parametrize(
    ("text", "history"),
    [
        ("Shall I call find_port for Oban?", ()),
        ("High water is at 04:10. I can look up another port if you like.", ()),
        ("Once you name the port, I will look it up.", ()),
        ("Which Oban do you mean? I will look that one up.", ()),
        ("I will check the tables. High water is at 04:10.", ()),
        ("High water is at 04:10. Let me know of any other port.", ()),
        ('The record is {"name": "Oban", "parameters": {"depth": 4}}.', ()),
        (as_text(TIDE), after("It is p-7731.")),
        (as_text(("find_port", {"name": "Tobermory"})), ()),
        (as_text(("create_port", {"port_id": "P-1"})), ()),
        (as_text(GUESS), [PICTURE]),
    ],
)
def test_a_turn_that_may_be_fine_is_one_request(stream, text, history):
    _, requests = ask(stream, text, history=history)
    assert len(requests) == 1


def test_no_call_is_asked_for_where_none_is_allowed(stream):
    outcome, requests = ask(stream, "I will now look it up.", as_text(FIND), tool_choice="none")
    assert (outcome.calls, len(requests)) == ([], 1)
