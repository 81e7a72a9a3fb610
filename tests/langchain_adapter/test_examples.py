"""The examples, the page's snippets and the benchmark all run."""

import re
import runpy
from pathlib import Path

import pytest

from benchmarks import wrapper_cost
from tests.langchain_adapter.support import THOUGHT, TIDE_CALL, as_text, get_tide, openai
from tests.support.model_server import Reply

ROOT = Path(__file__).parents[2]
SNIPPETS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/langchain.md").read_text(encoding="utf-8"), re.DOTALL)
PRINTED = {
    "langchain_agent.py": 'tool: High water at North Quay is at 14:10.\nai: {"pots": 24}\n',
    "langchain_callback.py": 'Reasoning: Look it up.\nAnswer: {"pots": 24}\n',
    "langchain_chain.py": "{'pots': 24}\n",
    "langchain_structured_output.py": "Reasoning: Look it up.\nAnswer: pots=24\n",
}


def call_or_answer(body):
    calls = body.get("tools") and body["messages"][-1]["role"] != "tool"
    return Reply(THOUGHT + (as_text(TIDE_CALL) if calls else '{"pots": 24}'))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/langchain_*.py")), ids=lambda path: path.name)
def test_example(server, monkeypatch, capsys, path):
    server.script(call_or_answer)
    monkeypatch.setenv("BASE_URL", server.base_url)
    monkeypatch.delenv("MODEL", raising=False)
    monkeypatch.delenv("KEY_ENV", raising=False)
    for variable in ("API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(variable, f"sk-{variable}")
    runpy.run_path(str(path))
    assert capsys.readouterr().out.endswith(PRINTED[path.name])
    assert "<think>" not in repr(server.bodies)
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer unused"}

    monkeypatch.setenv("KEY_ENV", "API_KEY")
    runpy.run_path(str(path))
    assert server.requests[-1].headers["authorization"] == "Bearer sk-API_KEY"


@pytest.mark.parametrize("snippet", SNIPPETS, ids=range(len(SNIPPETS)))
def test_snippet(server, capsys, snippet):
    server.script(call_or_answer)
    exec(snippet, {"model": openai(server), "get_tide": get_tide})
    printed = capsys.readouterr().out
    assert "pots" in printed or "North Quay" in printed
    assert "<t" not in printed


@pytest.mark.parametrize("name", wrapper_cost.WORKLOADS)
def test_each_workload_of_the_benchmark_is_one_request_and_checks_its_reply(server, name):
    calls = wrapper_cost.calls_to(server.base_url)
    server.script(wrapper_cost.WORKLOADS[name].reply)
    calls[f"plain: {name}"]()
    calls[f"wrapped: {name}"]()
    assert len(server.requests) == 2
    server.script(Reply("Something else."))
    with pytest.raises(AssertionError, match="came back as"):
        calls[f"wrapped: {name}"]()
