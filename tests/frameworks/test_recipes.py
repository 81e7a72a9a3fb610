"""The recipes of docs/frameworks.md, each in a process of the environment that `make test-frameworks` has made."""

import json
import os
import re
import subprocess

import pytest

from reasoning_middleware.cli import main
from tests.support.dead_end import dead_end
from tests.support.proxy import ROOT

from . import pilot

PAGE = (ROOT / "docs" / "frameworks.md").read_text(encoding="utf-8")
_, RECORDING, NAMES, *_ = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
RECIPES = dict(re.findall(r"^### (.*?)\n.*?^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
FORMS = {
    "smolagents": pilot.with_a_final_call,
    "smolagents, with code": pilot.with_code,
    "DSPy": pilot.with_fields,
    "CrewAI": pilot.with_calls_or_react,
    "instructor": pilot.with_objects,
}
NO_TELEMETRY = {
    **dict.fromkeys(("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_TRACKING", "CREWAI_DISABLE_VERSION_CHECK"), "true"),
    **dict.fromkeys(("OTEL_SDK_DISABLED", "LITELLM_LOCAL_MODEL_COST_MAP", "HF_HUB_DISABLE_TELEMETRY"), "true"),
    **dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE", "OPENAI_AGENTS_DISABLE_TRACING"), "1"),
    "CREWAI_TRACING_ENABLED": "false",
}


@pytest.mark.parametrize("fault", ["writes markup", "refuses tools", "thinks to its limit"])
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_finishes_its_task(server, tmp_path, capsys, name, stream, fault):
    server.routes = {"/chat/completions": pilot.route(FORMS.get(name, pilot.with_calls), fault)}
    names = NAMES.replace("http://localhost:8000", server.url).replace("False", str(stream))
    (tmp_path / "agent.py").write_text("\n".join(["import litellm_reasoning", RECORDING, names, RECIPES[name]]))
    with dead_end() as proxies:
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **proxies, **NO_TELEMETRY}
        command = [os.environ["FRAMEWORKS_PYTHON"], "agent.py"]
        run = subprocess.run(command, cwd=tmp_path, env=env, input="", capture_output=True, text=True, timeout=300)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    assert run.stdout.strip().splitlines()[-1] == ("14:05" if name == "instructor" else pilot.ANSWER)
    assert {bool(body.get("stream")) for body in server.bodies} == {stream}
    assert "not normalized" not in run.stderr

    capsys.readouterr()
    assert main(["report", str(tmp_path / "turns"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["turns"] == (2 if name == "instructor" else 3)
    assert report["turns"] + report["deployments"][0]["extra_requests"] == len(server.requests)
