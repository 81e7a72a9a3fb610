"""What is recorded, what is kept out, and that no fault of the disk reaches a turn."""

import json
import stat
import threading

import pytest
from pydantic import BaseModel

from reasoning_middleware import Normalizer
from reasoning_middleware.recording import store
from tests.support.model_server import Reply
from tests.support.recordings import lines_in, replayed
from tests.support.replies import tool
from tests.support.scripted import Model, Refused, refusal

QWEN = "hosted_vllm/Qwen/Qwen3-8B"
ASK = {"model": QWEN, "messages": [{"role": "user", "content": "How many pots?"}], "max_tokens": 200}
WITH_TOOLS = {**ASK, "tools": [tool("tide", port="string", api_key="string")]}
CALL = '<tool_call>{"name": "tide", "arguments": {"port": "Oban", "api_key": "x"}}</tool_call>'
PLAIN, THINKS = Reply("24."), Reply("<think>Three trays.</think>24.")
CUT = Reply("<think>Three trays, and", finish_reason="length", usage=(30, 200))
KEY = "k3y-0123456789abcdef"

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@both_ways
@pytest.mark.parametrize(
    ("request_", "replies", "outcome", "causes", "is_in_full"),
    [
        (ASK, [PLAIN], "unchanged", [], False),
        (ASK, [THINKS], "changed", ["reasoning_in_text"], False),
        (ASK, [Reply("24.<|im_end|>")], "changed", ["markup"], False),
        (WITH_TOOLS, [Reply(CALL)], "rescued", ["calls_in_text"], False),
        (ASK, [CUT, PLAIN], "rescued", ["long_thinking", "reasoning_in_text"], True),
        (
            WITH_TOOLS,
            [refusal("x does not support tools"), Reply(CALL)],
            "rescued",
            ["tools_refused", "calls_in_text"],
            True,
        ),
        (ASK, [Reply("")], "dead", ["empty_reply"], True),
        (WITH_TOOLS, [Reply(CALL[:40], finish_reason="length")], "dead", ["cut_call"], True),
    ],
)
def test_every_turn_is_counted_and_a_problem_is_recorded(
    tmp_path, stream, request_, replies, outcome, causes, is_in_full
):
    model = Model(stream, record=tmp_path)
    model.ask(request_, *replies)
    [line] = lines_in(tmp_path)
    assert (line["summary"]["outcome"], line["summary"]["causes"]) == (outcome, causes)
    assert (line["summary"]["extra_requests"], line["id"]) == (
        len(model.requests) - 1,
        "reply-1" if replies[0].status == 200 else "reply-2",
    )
    assert ("pots" in json.dumps(line)) == ("turn" in line) == is_in_full


@both_ways
def test_a_follow_up_costs_its_prompt_and_its_completion(tmp_path, stream):
    Model(stream, record=tmp_path).ask(ASK, CUT, Reply("24.", usage=(240, 3)))
    assert lines_in(tmp_path)[0]["summary"]["extra_tokens"] == 243


def test_chunk_borders_and_what_was_learnt_are_kept(tmp_path):
    model = Model(True, record=tmp_path, record_when="always")
    model.ask(WITH_TOOLS, refusal("x does not support tools"), Reply(CALL))
    model.ask(WITH_TOOLS, Reply("ab<c", chunk_size=3))
    line = lines_in(tmp_path)[1]
    deltas = [event["delta"].get("content") for event in line["turn"]["attempts"][0]["events"] if "delta" in event]
    assert (deltas, line["turn"]["learnt"]["lacks_tools"]) == (["", "ab<", "c", None], True)
    assert replayed(line).differences == []


@pytest.mark.parametrize("status", [400, 401])
def test_no_key_and_no_header_is_recorded(tmp_path, status):
    hosted = {"type": "mcp", "server_url": f"https://tools.example/{KEY}", "headers": {"X": KEY}, "authorization": KEY}
    request = {
        **WITH_TOOLS,
        "tools": [*WITH_TOOLS["tools"], hosted],
        "api_key": KEY,
        "extra_headers": {"Authorization": KEY},
        "metadata": {"user_api_key": KEY},
        "extra_body": {"apiKey": KEY, "route": {"access_token": KEY}, "top_k": 5},
    }
    text = f"Wrong key {KEY}" if status == 401 else f"Bad: Bearer {KEY} at https://me:{KEY}@host/?key={KEY}"
    with pytest.raises(Refused):
        Model(False, record=tmp_path).ask(request, refusal(text, status))
    Model(False, extra={"headers": {"set-cookie": KEY}}, record=tmp_path).ask(request, CUT, PLAIN)
    lines = lines_in(tmp_path)
    assert KEY not in json.dumps(lines)
    assert (lines[0]["turn"]["request"]["tools"][0], lines[0]["turn"]["request"]["extra_body"]["top_k"]) == (
        WITH_TOOLS["tools"][0],
        5,
    )
    assert [replayed(line).differences for line in lines] == [[], []]


def test_only_its_owner_can_read_a_recording(tmp_path):
    Model(False, record=tmp_path / "new").ask(ASK, PLAIN)
    store.flush()
    paths = [tmp_path / "new", *(tmp_path / "new").iterdir()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600]


def test_the_oldest_turns_make_way_and_no_other_file_does(tmp_path):
    (tmp_path / "notes.jsonl").write_text("")
    model = Model(False, record=tmp_path, record_when="always", record_max_mb=1)
    for number in range(150):
        model.ask(ASK, Reply(f"{number} " + "x" * 10_000))
    numbers = [int(line["turn"]["reply"]["choices"][0]["content"].split()[0]) for line in lines_in(tmp_path)]
    assert numbers == list(range(numbers[0], 150)) and numbers[0] > 0
    assert 800_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_000_000
    assert (tmp_path / "notes.jsonl").exists()


def test_a_turn_too_large_for_the_folder_is_only_counted(tmp_path):
    Model(False, record=tmp_path, record_when="always", record_max_mb=1).ask(ASK, Reply("x" * 200_000))
    assert ["turn" in line for line in lines_in(tmp_path)] == [False]


def test_a_bad_folder_costs_one_warning_and_recording_resumes(tmp_path, caplog):
    (folder := tmp_path / "taken").write_text("")
    model = Model(False, record=folder)
    assert [model.ask(ASK, PLAIN).content for _ in range(3)] == ["24."] * 3
    store.flush()
    assert caplog.text.count("are not being recorded") == 1
    folder.unlink()
    model.ask(ASK, PLAIN)
    assert len(lines_in(folder)) == 1


def test_a_full_disk_costs_one_warning(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(store, "open", lambda *_, **__: open("/dev/full", "wb"), raising=False)  # noqa: SIM115
    model = Model(True, record=tmp_path)
    assert [model.ask(ASK, PLAIN).content for _ in range(3)] == ["24."] * 3
    store.flush()
    assert caplog.text.count("No space left on device") == 1


def test_a_disk_that_hangs_holds_no_turn_up(tmp_path, caplog, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(store.Store, "_write", lambda *_: released.wait())
    monkeypatch.setattr(store, "MOST_WAITING", 2)
    model = Model(False, record=tmp_path)
    assert [model.ask(ASK, PLAIN).content for _ in range(6)] == ["24."] * 6
    released.set()
    assert caplog.text.count("does not keep up") == 1


def test_the_callers_later_changes_and_odd_values_do_no_harm(tmp_path):
    class Count(BaseModel):
        pots: int

    request = {**ASK, "messages": [{"role": "user", "content": "Half a pair: \ud83d"}], "response_format": Count}
    Model(False, record=tmp_path).ask(request, Reply("Many."), Reply('{"pots": 24}'))
    request["messages"].clear()
    [line] = lines_in(tmp_path)
    assert line["turn"]["request"]["messages"] == [{"role": "user", "content": "Half a pair: \ud83d"}]
    assert (line["summary"]["outcome"], replayed(line).differences) == ("rescued", [])


@both_ways
def test_a_dry_run_sends_once_and_says_what_it_would_have_done(tmp_path, stream, caplog):
    model = Model(stream, dry_run=True, record=tmp_path, thinking="off")
    request = {**ASK, "model": f"{QWEN}-{stream}"}
    got = model.ask(request, CUT, PLAIN)
    assert (got.content, got.finish, got.kinds) == (CUT.content, "length", [])
    assert [{name: sent[name] for name in sent if not name.startswith("stream")} for sent in model.requests] == [
        request
    ]
    [line] = lines_in(tmp_path)
    summary = line["summary"]
    assert (summary["outcome"], summary["causes"], summary["extra_requests"]) == ("would_retry", ["long_thinking"], 0)
    assert "chat_template_kwargs" in summary["request_changes"] and "Three trays" in str(line["turn"]["attempts"][1])
    assert "Dry run, so not acted on: would_retry" in caplog.text


def test_a_dry_run_raises_nothing_of_ours():
    request = {**ASK, "model": "hosted_vllm/deepseek-ai/DeepSeek-R1"}
    assert Normalizer(dry_run=True, thinking="off").prepare(request) == request
    assert Model(False, dry_run=True, thinking="off", on_failure="raise").ask(request, Reply("")).content == ""
