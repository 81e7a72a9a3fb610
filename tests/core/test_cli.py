"""The command line."""

import io
import json

import pytest

from reasoning_middleware import Dialect
from reasoning_middleware.cli import main
from tests.core.test_probe import template
from tests.support.replies import TOOLS, parse

RAW = '<think>Hm.</think>Looking.\x1b[2J<tool_call>{"name": "tide", "arguments": {"port": "Oban",}}</tool_call>'


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw.txt").write_text(RAW)
    (tmp_path / "request.json").write_text(json.dumps({"tools": TOOLS}), encoding="utf-8-sig")
    (tmp_path / "chat.jinja").write_text(template(), encoding="utf-8")
    return tmp_path


def test_parse_prints_json_from_standard_input(files, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RAW.encode())))
    assert main(["parse", "--model", "qwen3", "--tools", "request.json", "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert (shown["reasoning"], shown["tool_calls"][0]["arguments"]) == ("Hm.", '{"port": "Oban"}')
    assert shown["diagnostics"][0]["kind"] == "call_repaired"


def test_parse_and_probe_read_a_file_with_other_line_ends_as_a_clean_one(files, capsys):
    raw = "<think>\nHm.\nYes.\n</think>\n" + Dialect.load("qwen-xml").render_call("tide", {"port": "Oban"}) + "\n"
    jinja = template().replace("%}", "%}\n") + "\n"
    shown = []
    for end in ("\n", "\t \r\n"):
        (files / "raw.txt").write_text(raw.replace("\n", end), newline="")
        (files / "chat.jinja").write_text(jinja.replace("\n", end), encoding="utf-8", newline="")
        assert main(["parse", "raw.txt", "--tools", "request.json"]) == main(["probe", "chat.jinja"]) == 0
        shown.append(capsys.readouterr().out)
    assert shown[0] == shown[1]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_parse_is_in_colour_only_on_a_terminal_and_passes_no_control_codes(files, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    monkeypatch.delenv("NO_COLOR", raising=False)
    main(["parse", "raw.txt", "--tools", "request.json"])
    shown = capsys.readouterr().out
    assert 'tide {"port": "Oban"}' in shown and "\x1b[2J" not in shown and ("\x1b[32m" in shown) == is_terminal


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("hosted_vllm/Qwen/Qwen3.5-9B", ["qwen-xml", "not with enable_thinking=false", "current tool loop"]),
        ("anthropic/claude-opus-5-5", ["signed blocks", "always on", "adaptive"]),
        ("my-alias", ["base_model", "unknown model"]),
    ],
)
def test_explain(capsys, model, words):
    assert main(["explain", model]) == 0
    shown = capsys.readouterr().out
    assert all(word in shown for word in words)


def test_probe_writes_a_file_that_the_dialect_option_loads(files, capsys):
    assert main(["probe", "chat.jinja", "-o", "mine.json"]) == 0
    assert f'dialect: "{files / "mine.json"}"' in capsys.readouterr().out
    assert parse("Hm.⟦/mull⟧Hi.", dialect="mine.json").reasoning == "Hm."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["parse", "absent.txt"], "absent.txt: No such file"),
        (["parse", "raw.txt", "--tools", "raw.txt"], "raw.txt is not JSON"),
        (["parse", "raw.txt", "--dialect", "hermez"], "Did you mean 'hermes'"),
        (["probe", "absent.jinja"], "no such file"),
        (["probe", "chat.jinja", "-o", "chat.jinja"], "would destroy it"),
    ],
)
def test_a_mistake_is_one_line_and_a_failing_exit(files, capsys, arguments, message):
    assert main(arguments) == 1
    assert message in capsys.readouterr().err
