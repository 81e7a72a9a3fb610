"""Codex CLI, opencode and Vercel's AI SDK, through the real proxy, against a scripted model."""

import json
import re
import time

import pytest

from tests.litellm_adapter.responses_format import unparsed
from tests.support.model_server import Reply

from .programs import NOTE, Codex, Opencode, Vercel

THOUGHT, ANSWER = "The notes need the tide.", "The time is in the notes now."
LAST_REPLY = Reply(f"<think>That worked.</think>{ANSWER}", usage=(20_000, 7))
STREAMING = {
    "codex": Codex(),
    "opencode": Opencode(),
    **{f"vercel {model}": Vercel(model) for model in ("chat", "messages", "responses")},
}
CLIENTS = {
    **STREAMING,
    "vercel responses, not stored": Vercel("responses", store="false"),
    **{f"vercel {model}, whole": Vercel(model, "whole") for model in ("chat", "messages", "responses")},
}


def each_of(clients):
    return pytest.mark.parametrize("client", clients.values(), ids=clients)


def written(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def thinking_first(text, **fields):
    return Reply(f"<think>{THOUGHT}</think>\n\n{text}", usage=(20_000, 7), **fields)


def assert_is_done(place, printed):
    assert place.notes.read_text(encoding="utf-8") == NOTE, printed
    assert THOUGHT in printed and ANSWER in printed
    assert "<think>" not in printed and "<tool_call>" not in printed


@pytest.mark.parametrize(
    ("client", "history"),
    [*((client, "messages") for client in CLIENTS.values()), (Codex(), "input")],
    ids=[*CLIENTS, "codex, native"],
)
def test_a_file_is_edited_with_prompted_tools_and_a_follow_up(place, server, client, history):
    """The server refuses tools. The model's second call has none of its arguments."""
    if history == "input":
        server.routes["/responses"] = unparsed
    name, arguments = client.edit(place)
    draft = thinking_first(written(*client.edit(place, "Draft.\n")))
    replies = iter([draft, thinking_first(written(name, {})), Reply(written(name, arguments)), LAST_REPLY])
    refusal = Reply(status=400, error="qwen does not support tools")
    server.script(lambda body: refusal if "tools" in body else next(replies))
    assert_is_done(place, client.run(place))
    refused, first, _, corrected, last = (
        json.dumps([body.get("instructions"), body[history]]) for body in server.bodies
    )
    assert "<tools>" not in refused and "<tools>" in first
    assert "required" in corrected.rpartition("<tool_call>")[2]
    assert '\\"arguments\\": {}' not in last  # the client never saw it
    assert "<tool_response>" in last.rpartition("<tool_call>")[2]


@each_of({"codex": Codex(), "vercel": Vercel("responses", store="true")})
def test_a_file_is_edited_through_the_servers_own_responses_api(place, server, client):
    server.routes["/responses"] = unparsed
    server.script(thinking_first(f"One moment.{written(*client.edit(place))}"), LAST_REPLY)
    assert_is_done(place, client.run(place))
    assert [request.path for request in server.requests] == ["/v1/responses"] * 2


def test_codex_waits_for_a_call_that_takes_longer_than_its_idle_timeout(place, server):
    client = Codex(provider_lines="stream_idle_timeout_ms = 7000\nstream_max_retries = 0\n")
    call = written(*client.edit(place))

    def slowly():
        for at in range(0, len(call), 8):
            yield {"content": call[at : at + 8]}
            time.sleep(1)

    server.script(Reply(deltas=slowly(), usage=(20_000, 7)), thinking_first(ANSWER))
    assert_is_done(place, client.run(place))


LONG_NOTE = "High tide at noon and low tide at six and so on for the rest of the week.\n"
WATCHING = {
    **{name: (client, False) for name, client in STREAMING.items()},
    "codex, native": (Codex(), True),
    "vercel, native": (Vercel("responses", store="true"), True),
}
each_watcher = pytest.mark.parametrize(("client", "has_responses_api"), WATCHING.values(), ids=WATCHING)


def run_watching(place, server, client, has_responses_api, first_reply):
    """With `stream_arguments`. Gives what the client printed."""
    place.model += "-watched"
    if has_responses_api:
        server.routes["/responses"] = unparsed
    server.script(first_reply, LAST_REPLY)
    return client.run(place)


@each_watcher
def test_a_streamed_call_runs(place, server, client, has_responses_api):
    reply = thinking_first(written(*client.edit(place, LONG_NOTE)))
    printed = run_watching(place, server, client, has_responses_api, reply)
    assert place.notes.read_text(encoding="utf-8") == LONG_NOTE and ANSWER in printed


@each_watcher
@pytest.mark.parametrize("fault", ["cut in its text", "cut before its last brace"])
def test_a_streamed_call_that_is_then_cut_never_runs(place, server, client, has_responses_api, fault):
    name, arguments = client.edit(place, LONG_NOTE)
    call = written(name, arguments)
    reply = Reply(call[: call.index('"}}') + (fault != "cut in its text")], finish_reason="length")
    place.may_fail = isinstance(client, Codex)  # it ends a turn that the limit cut with an error
    before = place.notes.read_text(encoding="utf-8")
    printed = run_watching(place, server, client, has_responses_api, reply)
    assert place.notes.read_text(encoding="utf-8") == before
    assert re.search("JSON parsing failed|failed to parse function arguments", printed), printed  # it did get the call


def test_without_web_search_codex_goes_by_the_chat_api(place, server):
    client = Codex('web_search = "disabled"\n')
    server.routes["/responses"] = unparsed
    server.script(thinking_first(written(*client.edit(place))), LAST_REPLY)
    assert_is_done(place, client.run(place))
    assert [request.path for request in server.requests] == ["/v1/chat/completions"] * 2
