"""What the doctor says of each deployment is what the matrix finds there."""

import json

from reasoning_middleware.cli import main
from reasoning_middleware.doctor.samples import DESCRIPTION, PREFILL, TOOL_NAME

from .deployments import THOUGHT

COLUMNS = ("raw", "configured")


def test_the_doctor_is_right(deployment, capsys):
    cell, says = deployment.cell, deployment.says
    call = deployment.calls((TOOL_NAME, {"port": "Brest"}))
    asks_for_call = f"(?=.*{DESCRIPTION[:30]}).*(Use the tool|Greet the people)"
    deployment.script(
        ("Brest.*14:05", THOUGHT, says("At five past two.")),
        (asks_for_call, THOUGHT, call),
        ("", THOUGHT, says("42")),
        goes_on=(PREFILL, " 5, 6, 7, 8, 9"),
    )
    status = main(["doctor", deployment.base_url, "--model", deployment.name, "--long-prompt", "4000", "--json"])
    report = json.loads(capsys.readouterr().out)
    findings, options = report["findings"], report["options"]
    raw, configured = ({c["name"]: c[key] for c in report["checks"] if c[key]["result"] != "ok"} for key in COLUMNS)
    print(findings, options, raw, configured, sep="\n")

    assert (status, configured) == (0, {})
    assert findings["server"] == options.pop("server") == cell.server
    assert (findings["prefill"] == "continued") == cell.continues_prefill
    assert cell.continues_prefill or findings["prefill"].endswith("a forced answer takes a further turn")
    refuses_tools = cell.server == "vllm" and not cell.has_parsers
    assert options.pop("prompt_tools", False) == (refuses_tools or cell.family.drops_tools)
    assert options.keys() <= {"strict_template", "start_with_reasoning"}
    if cell.family.switch:
        assert findings["reasoning"] == "none seen"
    else:
        assert findings["reasoning"].startswith("in a field" if cell.has_parsers else "in the text")
        assert ("answer" in raw) != cell.has_parsers
    assert ("call" in raw) == (not cell.has_parsers or cell.family.drops_tools)
