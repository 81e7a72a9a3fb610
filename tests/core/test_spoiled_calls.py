"""A call that was spoiled as it streamed does not go back to the server, unless a result answers it."""

import pytest

from reasoning_middleware.adapter import DEFAULTS, Exchange
from reasoning_middleware.messages.roles import NO_ANSWER
from reasoning_middleware.request.history import spoiled_calls

USER = {"role": "user", "content": "When?"}


def call(call_id, arguments='{"harbour": "Nor"]'):
    return {"id": call_id, "type": "function", "function": {"name": "get_tide", "arguments": arguments}}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def result(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "At two."}


def sent(*messages, **options):
    return (
        Exchange(DEFAULTS.updated(options), {"model": "gpt-4o", "messages": list(messages)}).start().request["messages"]
    )


@pytest.mark.parametrize("history", ["auto", "keep", "strip"])
def test_the_other_calls_stay(history):
    whole = call("a", "{}")
    assert sent(USER, calling(whole, call("b")), result("a"), history=history) == [USER, calling(whole), result("a")]


def test_a_message_is_not_left_empty():
    assert sent(USER, calling(call("a")), USER)[1] == {"role": "assistant", "content": NO_ANSWER}


def test_the_result_of_a_later_call_with_the_same_id_does_not_answer_it():
    messages = sent(USER, calling(call("a")), USER, calling(call("a", "{}")), result("a"))
    assert [len(message.get("tool_calls", ())) for message in messages] == [0, 0, 0, 1, 0]


def test_answered_calls_pass_unread_as_the_same_objects(monkeypatch):
    monkeypatch.setattr(spoiled_calls, "is_spoiled", lambda _: pytest.fail("the arguments were read"))
    messages = [USER, calling(call("a"), call("b")), result("b"), result("a")]
    assert list(map(id, spoiled_calls.without_spoiled_calls(messages))) == list(map(id, messages))
