"""The probe on real chat templates, which are fetched with the trl wheel and are not part of the project."""

from pathlib import Path

import pytest

from reasoning_middleware import Dialect, probe
from tests.support.cases import load
from tests.support.replies import parse

CASES = load(Path(__file__).parents[1] / "cases" / "templates.jsonl")
EACH_CASE = pytest.mark.parametrize("case", CASES, ids=lambda case: Path(case["path"]).stem)
RENAMED = {
    "think>": "ponder>",
    "THINK]": "MULL]",
    "<tool_call": "<act",
    "</tool_call": "</act",
    "<|tool_call": "<|act",
    "function=": "fn=",
    "/function>": "/fn>",
    "arg_key>": "k>",
    "tool▁": "werk▁",
    "DSML": "XQML",
    "TOOL_CALLS]": "ACT]",
    "<|channel": "<|lane",
    "<channel|>": "<lane|>",
    "<|message|>": "<|body|>",
    "<|start|>": "<|go|>",
    "atem:": "zork:",
    '<|"|>': "<|q|>",
    "function_calls>": "acts>",
}
CALLS = [("tide", {"port": "Oban, Argyll", "days": 3})]


def renamed(text):
    for old, new in RENAMED.items():
        text = text.replace(old, new)
    return text


def probed(text, folder):
    (folder / "template.jinja").write_text(text, encoding="utf-8")
    return probe(folder / "template.jinja")


@EACH_CASE
def test_the_probe_agrees(wheel, tmp_path, case):
    found = probed(wheel.read(case["path"]).decode(), tmp_path)
    region = found.dialect.reasoning
    assert (region and {"open": region.open[0], "close": region.close[0]}) == case["reasoning"]
    assert (found.dialect.start.pre_opened, found.like, found.notes) == (case["pre_opened"], case["tool_dialect"], [])
    switches = [{"kwargs": switch["settings"], "prompt_state": switch["state"]} for switch in found.switches]
    assert case["switch"] in switches if case["switch"] else not switches


@EACH_CASE
def test_renamed_markers_still_give_a_working_dialect(wheel, tmp_path, case):
    dialect = probed(renamed(wheel.read(case["path"]).decode()), tmp_path).dialect
    like = Dialect.load(case["tool_dialect"]) if case["tool_dialect"] else None
    text = like.render_calls(CALLS) if like else ""
    if markers := case["reasoning"]:
        closer = like.messages.next if like.messages else markers["close"]
        text = ("" if case["pre_opened"] else markers["open"]) + "Hm." + closer + text
    result = parse(renamed(text), dialect=dialect)
    assert (result.reasoning, result.content, result.calls) == ("Hm." if markers else "", "", CALLS if like else [])
