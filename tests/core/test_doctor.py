"""The doctor, against a scripted server for each defect."""

import json

import pytest
import yaml

from reasoning_middleware import Dialect, Normalizer
from reasoning_middleware.cli import main
from tests.support.deployments import Deployment
from tests.support.model_server import Reply, Response, openai_chat
from tests.support.proxy import free_port

KEY = "sk-never-to-be-shown"
PROMPTED = {"prompt_tools": True}
CALLS = {"call", "call, streamed", "tool_choice required"}
ANSWERS = {"answer", "answer, streamed"}
TOOLS_REACH, OLD_CALLS, LATE_SYSTEM = "tools reach the model", "old calls reach the model", "late system message"


@pytest.fixture
def visit(server, capsys, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", KEY)

    def run(deployment, *flags, model="local"):
        server.script(deployment)
        status = main(["doctor", server.base_url, "--model", model, "--key-env", "SERVER_KEY", *flags])
        printed = capsys.readouterr()
        assert KEY not in printed.out + printed.err
        return status, json.loads(printed.out) if "--json" in flags else printed.out

    return run


def failed(report, column):
    return {check["name"] for check in report["checks"] if check[column]["result"] == "failed"}


DEFECTS = {
    "none": (Deployment(), set(), {}),
    "no counts": (Deployment(counts_tokens=False), set(), {}),
    "inline reasoning": (Deployment(reasoning="block"), ANSWERS, {}),
    "starts open": (Deployment(reasoning="open"), None, {"start_with_reasoning": True}),
    "calls as text": (Deployment(tools="text"), CALLS, {}),
    "no jinja": (Deployment(lacks_jinja=True), None, {"server": "llama.cpp", **PROMPTED}),
    "refuses tools": (Deployment(tools="refused"), None, {"server": "ollama", **PROMPTED}),
    "drops tools": (Deployment(tools="dropped"), {TOOLS_REACH, *CALLS}, PROMPTED),
    "drops tools, uncounted": (Deployment(tools="dropped", counts_tokens=False), CALLS, PROMPTED),
    "doubles arguments": (Deployment(tools="twice"), CALLS, {}),
    "drops old calls": (Deployment(drops_old_calls=True), {OLD_CALLS}, PROMPTED),
    "drops results": (Deployment(drops_results=True), {"results reach the model"}, PROMPTED),
    "repeats calls": (Deployment(repeats_calls=True), CALLS, PROMPTED),
    "ignores tool_choice": (Deployment(ignores_tool_choice=True), {"tool_choice required"}, {}),
    "refuses a late system": (Deployment(late_system="refused"), {LATE_SYSTEM}, {"strict_template": True}),
    "drops a late system": (Deployment(late_system="dropped"), {LATE_SYSTEM}, {"strict_template": True}),
    "no system role": (Deployment(has_system_role=False), {"system message", LATE_SYSTEM}, {"strict_template": True}),
    "no system role and no tools": (
        Deployment(has_system_role=False, tools="refused"),
        None,
        {"server": "ollama", "strict_template": True, **PROMPTED},
    ),
    "a context of 1,024": (Deployment(strict_context=1024), set(), {}),
    "a context of 512 and no tools": (Deployment(strict_context=512, tools="dropped"), {TOOLS_REACH, *CALLS}, PROMPTED),
    "truncates": (Deployment(context_size=2000), {"long prompt"}, {"max_history_tokens": 1400}),
    "another family": (
        Deployment(tools="text", write_call=Dialect.load("glm").render_call),
        CALLS,
        {"base_model": "glm-4.6"},
    ),
}


@pytest.mark.parametrize(("deployment", "faults", "options"), DEFECTS.values(), ids=DEFECTS)
@pytest.mark.slow
def test_each_defect_is_found_and_its_options_mend_it(visit, server, deployment, faults, options):
    status, report = visit(deployment, "--json")
    assert (status, report["options"], failed(report, "configured")) == (0, options, set())
    assert failed(report, "raw") == faults if faults is not None else failed(report, "raw")
    assert report["requests"] == len(server.requests) <= 48
    assert all(request.headers["authorization"] == f"Bearer {KEY}" for request in server.requests)
    Normalizer(**report["options"])


@pytest.mark.parametrize(
    ("deployment", "topic", "finding"),
    [
        (Deployment(), "reasoning", "in a field"),
        (Deployment(reasoning="block"), "reasoning", "in a block"),
        (Deployment(reasoning="none"), "reasoning", "none seen"),
        (Deployment(reasoning="empty"), "reasoning", "an empty block"),
        (Deployment(), "thinking switch", "works"),
        (Deployment(ignores_switch=True), "thinking switch", "does nothing"),
        (Deployment(ignores_switch=True, tools="refused"), "thinking switch", "a prefill stops the thinking"),
        (Deployment(strict_context=1024), "context", "held to 256 tokens"),
        (Deployment(), "prefill", "continued"),
        (Deployment(refuses_prefill=True), "prefill", "refused"),
        (Deployment(before_echo="<think></think>"), "prefill", "repeated, then continued"),
        (Deployment(lacks_jinja=True), "prefill", "closed as a finished turn"),
    ],
)
def test_findings(visit, deployment, topic, finding):
    assert finding in visit(deployment, "--json")[1]["findings"][topic]


def test_a_wrong_guess_from_the_name_is_pinned_right(visit):
    assert visit(Deployment(reasoning="none"), "--json", model="QwQ-32B")[1]["options"] == {
        "start_with_reasoning": False
    }


def test_a_weak_model_is_not_the_servers_fault_and_the_findings_stay_pinned(visit):
    status, report = visit(Deployment(tools="dropped", model_is_weak=True), "--json")
    assert (status, report["ok"], report["options"], failed(report, "configured")) == (1, False, PROMPTED, CALLS)
    assert {check["configured"]["blame"] for check in report["checks"]} == {None, "model"}
    assert "Try a stronger one" in visit(Deployment(model_is_weak=True))[1]


def test_the_report_holds_a_config_that_loads_whatever_the_name(visit, server):
    name = 'my: "model" #1'
    status, text = visit(Deployment(tools="dropped"), model=name)
    [deployment] = yaml.safe_load(text.split("config:\n")[1].split("In LangChain")[0])["model_list"]
    assert deployment["litellm_params"] == {
        "model": f"openai/{name}",
        "api_base": server.base_url,
        "api_key": "os.environ/SERVER_KEY",
    }
    assert (status, deployment["model_info"]["reasoning_middleware"]) == (0, PROMPTED)
    assert "with_reasoning(model, prompt_tools=True)" in text and text.endswith("All works with that config.\n")


def test_a_refused_key_is_not_printed_though_the_server_quotes_it(visit, server):
    status, text = visit(Reply(status=401, error=f"Wrong key {KEY}\x1b[2J"))
    assert (status, len(server.requests)) == (1, 1) and "status 401: Wrong key [key]" in text and "\x1b" not in text


@pytest.mark.parametrize(
    "body", [[b"<html>"], [b"[]"], {}, {"choices": [7]}, {"choices": [{"message": {"tool_calls": [7]}}]}]
)
def test_a_server_that_is_no_chat_api_fails_without_a_trace(visit, server, monkeypatch, body):
    monkeypatch.setitem(server.routes, "/chat/completions", lambda *_: Response(body))
    assert visit(Reply("unused"))[0] == 1


def test_a_server_that_is_down_gives_status_2_and_its_address(capsys):
    address = f"127.0.0.1:{free_port()}"
    assert main(["doctor", address, "--model", "m"]) == 2
    printed = capsys.readouterr()
    assert f"http://{address}/v1" in printed.err and not printed.out


def test_a_busy_moment_is_no_finding(visit, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    turns = iter(range(1000))
    status, report = visit(lambda body: Reply(status=429) if next(turns) % 3 == 1 else Deployment()(body), "--json")
    assert (status, report["options"], failed(report, "raw")) == (0, {}, set())
    assert visit(Reply(status=503))[0] == 2


def test_a_placeholder_key_changes_no_finding(visit, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", "tools")
    assert visit(Deployment(tools="refused"), "--json")[1]["options"]["server"] == "ollama"


def test_a_guess_that_follows_the_thinking_switch_is_not_pinned(visit):
    assert visit(Deployment(reasoning="open"), "--json", model="Qwen3.5-9B")[1]["options"] == {}


def test_the_model_is_not_blamed_for_tools_that_never_reached_it(visit):
    checks = visit(Deployment(tools="dropped"), "--json")[1]["checks"]
    assert {check[column]["blame"] for check in checks for column in ("raw", "normalized")} == {None, "server"}


def test_calls_without_an_id_are_found_and_mended(visit, server, monkeypatch):
    def without_ids(request, reply):
        body = openai_chat(request, reply).body
        if isinstance(body, dict):
            return Response(json.loads(json.dumps(body).replace('"native0"', "null")))
        return Response(event.replace(b'"native0"', b"null") for event in body)

    monkeypatch.setitem(server.routes, "/chat/completions", without_ids)
    status, report = visit(Deployment(), "--json")
    assert (status, failed(report, "raw"), report["options"]) == (0, CALLS, {})


def test_streamed_calls_without_an_index_are_found_and_mended(visit, server, monkeypatch):
    def without_index(event):
        if b'tool_calls":' not in event:
            return event
        chunk = json.loads(event.removeprefix(b"data: "))
        for call in chunk["choices"][0]["delta"]["tool_calls"]:
            del call["index"]
        return f"data: {json.dumps(chunk)}\n\n".encode()

    def without_indexes(request, reply):
        body = openai_chat(request, reply).body
        return Response(body if isinstance(body, dict) else map(without_index, body))

    monkeypatch.setitem(server.routes, "/chat/completions", without_indexes)
    status, report = visit(Deployment(), "--json")
    assert (status, failed(report, "raw"), report["options"]) == (0, {"call, streamed"}, {})
