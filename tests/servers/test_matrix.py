"""Each way in, whole and streamed, against the servers' own templates, parsers and errors. The model is a script."""

import json
import re

import pytest

from reasoning_middleware.messages.wrap_up import AFTER_NOTES, WRAP_UP
from tests.support.replies import tool

from .deployments import THOUGHT
from .matrix import CONTEXT
from .ways import GO

ANSWER = "24 pots."
RAMBLING = " ".join(f"Tray {number} has eight pots." for number in range(260))
TIDE = tool("tide", port="string", days="integer")
TIDE["function"]["description"] = "Look up the times of high and low water in the harbour master's tables."
HAS_TOOL = "harbour master"
OBAN, WRONG = ("tide", {"port": "Oban", "days": 2}), ("tide", {"port": "Oban", "days": "a few"})
COUNT = {"type": "object", "properties": {"pots": {"type": "integer"}}, "required": ["pots"]}
AS_COUNT = {"type": "json_schema", "json_schema": {"name": "count", "schema": COUNT}}


@pytest.fixture
def with_tools(client, deployment):
    """Asks with `TIDE`. A model that has not been shown it answers from thin air."""

    def ask(*script, **fields):
        script = [(f"(?=.*{HAS_TOOL}).*?(?:{pattern})", *rest) for pattern, *rest in script]
        return client.ask(*script, ("", THOUGHT, deployment.says("At noon.")), **{"tools": [TIDE], **fields})

    if deployment.cell.family.drops_tools:  # which the first turns show
        for _ in range(2):
            ask()
    return ask


def test_a_plain_turn_is_one_request(client, deployment):
    got = client.ask(("", THOUGHT, deployment.says(ANSWER)))
    assert (got.reasoning, got.answer, got.finish, got.diagnostics) == (THOUGHT, ANSWER, "stop", [])
    assert [prompt.count(GO["content"]) for prompt in got.prompts] == [1]


def test_a_call_arrives_and_the_model_has_seen_its_tool(with_tools, client, deployment):
    got = with_tools(("", THOUGHT, deployment.calls(OBAN)))
    assert (got.reasoning, got.answer, got.calls, got.finish) == (THOUGHT, "", [OBAN], "tool_calls")
    assert [prompt.count(HAS_TOOL) for prompt in got.prompts] == [1]
    if client.way.name != "ChatOpenAI":
        assert got.has_usage != client.way.streams


def test_the_model_sees_its_old_call_and_the_result(with_tools, deployment):
    call = {"id": "call00001", "type": "function", "function": {"name": "tide", "arguments": json.dumps(OBAN[1])}}
    history = [
        GO,
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "14:05"},
    ]
    got = with_tools(("Oban.*14:05", THOUGHT, deployment.says("Just after two.")), messages=history)
    assert (got.reasoning, got.answer, got.finish, len(got.seen)) == (THOUGHT, "Just after two.", "stop", 1)


def test_prompted_tools_bring_a_call(with_tools, deployment):
    """The server's parser may delete the first, if it is not known yet which server that is."""
    for _ in range(2):
        got = with_tools(("", THOUGHT, deployment.calls(OBAN)), options={"prompt_tools": True})
        assert (got.answer, got.calls, got.finish) == ("", [OBAN], "tool_calls")
    assert [prompt.count(HAS_TOOL) for prompt in got.prompts] == [1]


def test_an_invalid_call_is_corrected(with_tools, deployment):
    got = with_tools(
        ("a few.*corrected call", "Again.", deployment.calls(OBAN)), ("", THOUGHT, deployment.calls(WRONG))
    )
    assert (got.answer, got.calls, got.finish, len(got.seen)) == ("", [OBAN], "tool_calls", 2)


def test_a_demanded_call_is_corrected_under_a_grammar(with_tools, deployment):
    got = with_tools(
        ("corrected call|now, and not answer in text", "Again.", deployment.calls(OBAN)),
        ("", THOUGHT, deployment.calls(WRONG)),
        tool_choice="required",
    )
    assert (got.answer, got.calls, len(got.seen)) == ("", [OBAN], 2)
    assert "days" in str(got.seen[-1]["constraint"])


def test_a_call_that_the_limit_cuts_never_goes_out(with_tools, deployment):
    got = with_tools(("", THOUGHT, deployment.calls(("tide", {"days": 2, "port": RAMBLING}))), max_tokens=160)
    assert (got.calls, got.finish) == ([], "length")
    assert all(HAS_TOOL in prompt for prompt in got.prompts)


def test_a_format_beside_tools_leaves_the_model_free_to_call(with_tools, deployment):
    strict = {**TIDE, "function": {**TIDE["function"], "strict": True}}
    got = with_tools(("", THOUGHT, deployment.calls(OBAN)), tools=[strict], response_format={"type": "json_object"})
    assert got.calls == [OBAN]
    assert not got.seen[-1]["constraint"].keys() & {"json_object", "json_schema"}


def test_an_empty_reply_is_asked_for_again(client, deployment):
    got = client.ask(("reply was empty", THOUGHT, deployment.says(ANSWER)), ("", "", ""))
    assert (got.answer, got.finish, len(got.seen)) == (ANSWER, "stop", 2)


@pytest.mark.parametrize("limit", [200, CONTEXT - 120], ids=["with room", "filling the context"])
def test_reasoning_that_hits_the_limit_gets_an_answer(client, deployment, limit):
    got = client.ask(("has eight pots", "Again.", deployment.says(ANSWER)), ("", RAMBLING, ""), max_tokens=limit)
    assert (got.answer, got.finish, len(got.seen)) == (ANSWER, "stop", 2)
    assert got.reasoning.startswith(RAMBLING[:200])
    assert sum(seen["written"] for seen in got.seen) <= 1.5 * limit
    reply = got.prompts[-1].partition(GO["content"])[2]
    if deployment.cell.continues_prefill:
        opener, closer = (re.escape(marker.strip()) for marker in deployment.markup[:2])
        assert re.findall(f"{opener}|{closer}", reply) == [marker.strip() for marker in deployment.markup[:2]]
        assert re.search(rf"{opener}.*has eight pots.*{WRAP_UP}\s*{closer}\s*\Z", reply, re.DOTALL)
    else:
        assert re.search(f"has eight pots.*{AFTER_NOTES}", reply, re.DOTALL)


def test_a_forced_answer_keeps_its_format(client, deployment):
    script = ("has eight pots", "Again.", deployment.says('{"pots": 24}')), ("", RAMBLING, "")
    got = client.ask(*script, max_tokens=200, response_format=AS_COUNT)
    assert (got.answer, got.finish) == ('{"pots": 24}', "stop")
    last = got.seen[-1]
    assert "pots" in str(last["constraint"])
    assert not (last["grammar_waits"] and re.search(deployment.closed_block, last["prompt"]))


@pytest.mark.parametrize("rounds", [0, 60], ids=["the limit", "the prompt"])
def test_what_overflows_the_context_is_shrunk(client, deployment, rounds):
    chatter = [{"role": "user", "content": RAMBLING[:300]}, {"role": "assistant", "content": "Noted."}] * rounds
    given = {"messages": [*chatter, GO], "max_tokens": 200 if rounds else 4 * CONTEXT}
    got = client.ask(("", THOUGHT, deployment.says(ANSWER)), options={"on_overflow": "shrink"}, **given)
    assert (got.answer, got.finish) == (ANSWER, "stop") and "request_shrunk" in got.diagnostics
    assert [GO["content"] in prompt for prompt in got.prompts] == [True]
