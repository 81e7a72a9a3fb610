"""The recipes of docs/frameworks.md, each in a process of its own."""

import json
import re
from pathlib import Path

import pytest

from reasoning_middleware.cli import main
from tests.support.proxy import ROOT

from . import pilot
from .environments import environment, run_alone, wheel_in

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


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frameworks")
    return environment(folder, wheel_in(folder), "-r", Path(__file__).with_name("requirements.txt"))


@pytest.mark.parametrize("fault", ["writes markup", "refuses tools", "thinks to its limit"])
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_finishes_its_task(programs, server, tmp_path, capsys, name, stream, fault):
    server.routes = {"/chat/completions": pilot.route(FORMS.get(name, pilot.with_calls), fault)}
    names = NAMES.replace("http://localhost:8000", server.url).replace("False", str(stream))
    (tmp_path / "agent.py").write_text("\n".join(["import litellm_reasoning", RECORDING, names, RECIPES[name]]))
    run = run_alone("python agent.py", programs, tmp_path)
    assert run.stdout.strip().splitlines()[-1] == ("14:05" if name == "instructor" else pilot.ANSWER)
    assert {bool(body.get("stream")) for body in server.bodies} == {stream}
    assert "not normalized" not in run.stderr

    capsys.readouterr()
    assert main(["report", str(tmp_path / "turns"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["turns"] == (2 if name == "instructor" else 3)
    assert report["turns"] + report["deployments"][0]["extra_requests"] == len(server.requests)
