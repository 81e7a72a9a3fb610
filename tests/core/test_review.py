"""`replay`, `report` and `parse`, from the command line."""

import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from reasoning_middleware.cli import main
from reasoning_middleware.recording import store
from reasoning_middleware.review import page
from tests.support.model_server import Reply, Request, openai_chat
from tests.support.scripted import Model, refusal

from .test_recording import ASK, CALL, CUT, PLAIN, QWEN, THINKS, WITH_TOOLS

HOSTILE = '</dd></script><img src=x onerror="alert(1)">\x1b[2J'


@pytest.fixture
def run(capsys):
    def run(*arguments):
        store.flush()
        capsys.readouterr()
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "turns"
    for name, request, replies in [
        ("plain-turn", ASK, [PLAIN]),
        ("thinking-turn", ASK, [THINKS]),
        ("forced-turn", ASK, [CUT, Reply("24.", usage=(240, 3))]),
        ("refused-turn", WITH_TOOLS, [refusal("x does not support tools"), Reply(CALL)]),
        (f"hostile {HOSTILE}", {**ASK, "model": HOSTILE}, [Reply(f"<think>{HOSTILE}</think>")]),
    ]:
        Model(name == "forced-turn", extra={"id": name}, record=folder, record_when="always").ask(request, *replies)
    store.flush()
    return folder


def config(tmp_path, text):
    (path := tmp_path / "config.yaml").write_text(text)
    return path


def test_nothing_differs_under_the_recorded_options(run, folder):
    assert run("replay", folder) == (0, "Replayed: 5. Different now: 0. Only counted: 0.\n", "")


def test_a_recording_of_format_1_still_opens(run):
    stored = Path(__file__).parents[1] / "cases/recordings/v1.jsonl"
    status, printed, _ = run("replay", stored)
    assert status in (0, 1) and "Replayed: 5." in printed
    assert json.loads(run("report", stored, "--json")[1])["turns"] == 5


def test_one_turn_is_told_as_a_story(run, folder):
    status, printed, _ = run("replay", folder, "--id", "forced-turn")
    steps = ["How many pots?", "raw text        <think>Three", "verdict         long_thinking", "follow-up 1", "final"]
    places = [printed.index(step) for step in [*steps, "\ntext            24.", "now             the same"]]
    assert (status, places) == (0, sorted(places))
    assert "\x1b" not in run("replay", folder, "--id", "hostile <")[1]


def test_a_turn_for_a_bug_report_replays_alone(run, folder, tmp_path):
    (tmp_path / "bug.jsonl").write_text(run("replay", folder, "--id", "refused-turn", "--json")[1])
    assert run("replay", tmp_path / "bug.jsonl")[:2] == (0, "Replayed: 1. Different now: 0. Only counted: 0.\n")


@pytest.mark.parametrize(
    ("text", "turn", "said"),
    [
        ("reasoning_output: drop", "thinking-turn", "reasoning would differ"),
        ("recover: false", "forced-turn", "requests: 1, not 2"),
        ("prompt_tools: true", "refused-turn", "requests: 1, not 2"),
        ("thinking: off", "plain-turn", "request 1 was never recorded (it differs in chat_template_kwargs)"),
        (
            f"model_list: [{{model_name: {QWEN}, model_info: {{reasoning_middleware: {{enabled: false}}}}}}]",
            "plain-turn",
            "disabled",
        ),
        (
            "callback_settings: {reasoning_middleware: {reroute: false, reasoning_output: drop}}",
            "thinking-turn",
            "reasoning would",
        ),
    ],
)
def test_other_options_list_the_turns_that_differ(run, folder, tmp_path, text, turn, said):
    status, printed, _ = run("replay", folder, "--config", config(tmp_path, text))
    assert status == 1 and said in printed.partition(turn)[2].partition("differs    ")[0]


def test_a_follow_up_that_was_never_sent_is_named(run, tmp_path):
    Model(False, record=tmp_path, recover=False).ask(ASK, CUT)
    status, printed, _ = run("replay", tmp_path, "--config", config(tmp_path, "recover: true"))
    assert status == 1 and "request 2 was never recorded, so what follows is unknown" in printed


@pytest.mark.parametrize("command", ["replay", "report"])
@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: "no JSON\n" + text, "line 1 is not JSON"),
        (lambda text: text + '{"choices": []}\n', "line 6 is not a recorded turn"),
        (lambda text: text.replace('"version":1', '"version":2'), "format version 2"),
        (lambda text: text.replace('"outcome"', '"x"').replace('"seed"', '"y"'), "line 1 is not a recorded turn"),
    ],
)
def test_a_bad_file_exits_with_2(run, folder, command, spoil, said):
    [path] = folder.iterdir()
    path.write_text(spoil(path.read_text()))
    status, _, error = run(command, folder)
    assert status == 2 and said in error and path.name in error


def test_what_is_missing_or_wrong_is_named(run, folder, tmp_path):
    for arguments, said in [
        ([tmp_path / "none"], "No such file"),
        ([tmp_path], "holds no recording"),
        ([folder, "--id", "nobody"], "no turn with the id"),
        ([folder, "--config", config(tmp_path, "recovr: false")], "Did you mean 'recover'"),
    ]:
        status, _, error = run("replay", *arguments)
        assert status == 2 and said in error


def test_a_half_written_last_line_is_skipped_with_a_note(run, folder):
    [path] = folder.iterdir()
    path.write_bytes(path.read_bytes() + '{"version":1,"id":"é'.encode()[:-1])
    status, printed, error = run("replay", folder)
    assert status == 0 and "Replayed: 5." in printed and "line 6 is half written" in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_has_saved_reads_the_same(run, folder, encoding):
    clean, [path] = run("report", folder), folder.iterdir()
    path.write_text(path.read_text() + "\n", encoding, newline="\r\n")
    assert run("report", folder) == clean


def test_the_report_counts_turns_causes_and_costs(run, folder):
    Model(False, record=folder).ask(ASK, PLAIN)
    report = json.loads(run("report", folder, "--json")[1])
    hostile, qwen = report["deployments"]
    assert (report["turns"], hostile["outcomes"]["dead"]) == (6, 1)
    assert {name: turns for name, turns in qwen["outcomes"].items() if turns} == {
        "unchanged": 2,
        "changed": 1,
        "rescued": 2,
    }
    costs = {each["cause"]: (each["extra_requests"], each["extra_tokens"]) for each in qwen["causes"]}
    assert (costs["long_thinking"], costs["tools_refused"], qwen["extra_tokens"]) == ((1, 243), (1, 0), 243)
    printed = run("report", folder)[1]
    assert "2 rescued (40.0%)" in printed and "Set prompt_tools: true" in printed and "\x1b" not in printed


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_on_the_page_text_stays_text_and_nothing_is_fetched(run, folder, tmp_path):
    run("report", folder, "--html", tmp_path / "page.html")
    found = Elements((tmp_path / "page.html").read_text())
    assert (found.tags.count("details"), found.tags.count("script"), found.tags.count("img")) == (5, 1, 0)
    assert [value for name, value in found.attributes if name in ("src", "href", "onerror")] == ["data:,"]
    assert f"<think>{HOSTILE}</think>" in found.text


def test_a_full_page_keeps_the_gravest_turns(run, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_TURNS", 2)
    run("report", folder, "--html", tmp_path / "page.html")
    found = Elements((tmp_path / "page.html").read_text())
    assert sorted(value for name, value in found.attributes if name == "data-outcome") == ["dead", "rescued"]


def capture(stream):
    body = openai_chat(
        Request("", {"model": "Qwen/Qwen3-8B", "stream": stream}, {}), Reply(f"<think>Hm.</think>{CALL}")
    ).body
    return b"".join(body).decode() if stream else json.dumps(body, indent=2)


@pytest.mark.parametrize(
    "text",
    [
        capture(False),
        capture(True),
        ": ping\r\n\r\n" + capture(True).replace("\n", "\r\n"),
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n" + capture(False),
        capture(True).replace("data: [DONE]", "").replace("data: ", "").replace("\n\n", "\n"),
    ],
    ids=["body", "stream", "with comments", "with headers", "a chunk on each line"],
)
def test_parse_reads_a_servers_reply(run, tmp_path, text):
    (tmp_path / "reply").write_bytes(text.encode())
    (tmp_path / "request").write_text(json.dumps(WITH_TOOLS))
    got = json.loads(run("parse", tmp_path / "reply", "--tools", tmp_path / "request", "--json")[1])
    assert (got["reasoning"], got["content"], [call["name"] for call in got["tool_calls"]]) == ("Hm.", "", ["tide"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (json.dumps(ASK), "a request"),
        ('{"object": "response", "output": []}', "Responses API"),
        ('event: message_start\ndata: {"type": "message_start"}\n\n', "Messages API"),
        ('{"error": {"message": "No."}}', "error"),
    ],
)
def test_parse_says_what_else_it_was_given(run, tmp_path, text, said):
    (tmp_path / "reply").write_text(text)
    status, _, error = run("parse", tmp_path / "reply")
    assert status == 1 and said in error


def test_a_models_own_json_is_still_text(run, tmp_path):
    (tmp_path / "reply").write_text(text := '{"choices": ["tea", "coffee"]}')
    assert json.loads(run("parse", tmp_path / "reply", "--json")[1])["content"] == text
