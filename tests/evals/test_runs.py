"""Whole runs from the command line, on the scripted server."""

import json

import pytest

from evals.__main__ import main
from evals.suites import sums
from evals.table import interval
from evals.task import Turn
from tests.support.model_server import Reply
from tests.support.proxy import free_port


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    """Gives the table's rows, from the arm's label on, without the interval."""
    monkeypatch.setenv("REAL_MODEL_CACHE", str(tmp_path))

    def rows(*words, url=server.base_url):
        main(["--server", url, "--model", "smollm3", *words])
        lines = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
        return [[cell for cell in cells[3:] if not cell.endswith("%")] for cells in lines]

    return rows


@pytest.fixture
def direct():
    """Arguments for an arm whose peer is the relay itself, which spares these tests a proxy's start."""
    port = free_port()

    def words(**fields):
        arm = json.dumps({"peer": f"http://127.0.0.1:{port}/v1", **fields})
        return ["--suite", "sums", "--relay-port", str(port), "--arm", f"direct={arm}"]

    return words


def prices_the_kettle(body):
    def call(name, **arguments):
        return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"

    too_eager = call("find_sku", product="kettle") + call("price", sku="guessed")
    replies = [too_eager, call("price", sku="K19"), "37 euros."]
    return Reply(replies[sum(message["role"] == "assistant" for message in body["messages"])])


@pytest.mark.slow
def test_an_agent_finishes_through_the_proxy_with_the_plugin(server, run):
    server.script(prices_the_kettle)
    [row] = run("--suite", "agent", "--count", "1", "--arm", "plugin")
    assert row[:3] == ["plugin", "1 of 1", "0 of 3"]
    assert int(row[3]) == len(server.requests)
    assert '"euros\\": 37' in json.dumps(server.bodies[-1])
    assert "guessed" not in json.dumps(server.bodies)


def test_an_arm_may_run_every_call(server, run, direct):
    calls = [{"name": "find_sku", "arguments": {"product": "kettle"}}, {"name": "price", "arguments": {"sku": "?"}}]
    server.script(Reply("", tool_calls=calls), Reply("I do not know."))
    run(*direct(every_call=True)[2:], "--suite", "agent", "--count", "1")
    assert [message["role"] for message in server.bodies[-1]["messages"]].count("tool") == 2


@pytest.mark.parametrize("mode", [["--prefix", "openai"], ["--prefix", "ollama_chat", "--stream"]], ids=" ".join)
def test_a_langchain_agent_needs_the_middleware(server, run, mode):
    server.script(prices_the_kettle)
    without, with_it = run("--suite", "agent", "sums", "--count", "1", "--arm", "langchain", "middleware", *mode)
    assert without == ["langchain", "0 of 1", "1 of 1", "1", "5", "7"]
    assert with_it[:3] == ["middleware", "1 of 1", "0 of 3"]
    assert "guessed" not in json.dumps(server.bodies)


def test_a_run_resumes_and_an_arm_can_be_redone(server, run, direct):
    sampled = direct(request={"temperature": 1})  # so that no reply is replayed
    run(*sampled, "--count", "2")
    assert run(*sampled, "--count", "3", "--report") == [["direct", "0 of 2", "0 of 2", "2", "10", "14"]]
    assert run(*sampled, "--count", "3") == [["direct", "0 of 3", "0 of 3", "3", "15", "21"]]
    assert len(server.requests) == 3

    server.script(Reply("<think>Hm."))
    assert run(*sampled, "--count", "3", "--redo")[0][2] == "3 of 3"


def test_an_arm_is_compared_with_the_first(server, run, direct):
    first, second, third = sums.tasks(0)[:3]
    right = {
        task.question: next(n for n in range(100_000) if task.judge(Turn(str(n)))) for task in (first, second, third)
    }

    def answer(body):
        question = body["messages"][-1]["content"]
        is_right = (question == first.question) == (body["max_tokens"] == 1)
        return Reply(str(right[question] if is_right else -1), usage=(5, body["max_tokens"]))

    server.script(answer)
    *words, before = direct(request={"max_tokens": 1, "temperature": 1})
    after = direct(request={"max_tokens": 11, "temperature": 1})[-1].replace("direct=", "longer=")
    assert run(*words, before, after, "--count", "3", "--compare")[-1] == ["3", "2", "1", "0", "30"]


def test_an_offset_gives_other_items_and_an_arm_changes_the_request(server, run, direct):
    run(*direct(), "--count", "2")
    run(*direct(system="/no_think", request={"max_tokens": 600}), "--count", "2", "--offset", "2", "--stream")
    assert len({body["messages"][-1]["content"] for body in server.bodies}) == 4
    last = server.bodies[-1]
    assert (last["messages"][0]["content"], last["max_tokens"], last["stream"]) == ("/no_think", 600, True)


def test_a_server_that_is_down_stops_the_run_and_records_nothing(run, direct, tmp_path):
    with pytest.raises(ConnectionError, match="The model server at"):
        run(*direct(), url=f"http://127.0.0.1:{free_port()}")
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("words", [["--arm", "other"], ["--arm", 'x={"opts": 1}'], ["--count", "0"]], ids=" ".join)
def test_bad_arguments_are_refused(run, words):
    with pytest.raises(SystemExit):
        run(*words)


@pytest.mark.parametrize(
    ("flags", "sent", "words"), [([], None, "No key was sent"), (["--key-env", "MINE"], "Bearer sk-mine", "in MINE")]
)
def test_only_the_named_key_is_sent_and_a_401_stops_the_run(server, run, direct, monkeypatch, flags, sent, words):
    for variable in ("MINE", "EVAL_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(variable, f"sk-{variable.lower()}")
    server.script(Reply(status=401))
    with pytest.raises(ConnectionError, match=words):
        run(*direct(), "--count", "1", *flags)
    assert {request.headers.get("authorization") for request in server.requests} == {sent}


@pytest.mark.parametrize(("right", "count", "shown"), [(0, 12, "0–24%"), (114, 144, "72–85%"), (12, 12, "76–100%")])
def test_the_interval_is_wilsons(right, count, shown):
    assert interval(right, count) == shown
