"""The example configs, the operator's page and the demo, run as written but for the addresses."""

import re
import subprocess
import sys

import pytest

from tests.support.model_server import Reply
from tests.support.proxy import ROOT, running_proxy

from .clients import Chat, Turn
from .samples import ANSWER, CALLS, THINKS, THOUGHT, TIDE

pytestmark = pytest.mark.slow


def on_loopback(text, server):
    return re.sub(r"http://localhost:\d+", server.url, text)


def example(name, server):
    return running_proxy(on_loopback((ROOT / "examples" / name).read_text(encoding="utf-8"), server))


def snippets(language):
    page = (ROOT / "docs" / "litellm.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.fixture
def _no_key_is_sent_unasked(server, monkeypatch):
    for variable in ("OPENAI_API_KEY", "HOSTED_VLLM_API_KEY", "OLLAMA_API_KEY", "MODEL_SERVER_KEY"):
        monkeypatch.setenv(variable, "sk-for-another-address")
    yield
    assert "sk-for-another-address" not in repr(server.requests)


@pytest.mark.usefixtures("_no_key_is_sent_unasked")
def test_the_minimal_config(server):
    server.script(Reply(CALLS))
    with example("proxy.yaml", server) as proxy:
        assert Chat(proxy, "qwen", stream=True).say() == Turn(THOUGHT, calls=[TIDE])


@pytest.mark.usefixtures("_no_key_is_sent_unasked")
def test_the_config_with_three_servers(server):
    pre_opened = Reply(THINKS.removeprefix("<think>"))
    with example("proxy_three_servers.yaml", server) as proxy:
        server.script(Reply(THINKS), Reply(THINKS), pre_opened)
        turns = [Chat(proxy, model, stream=True).say() for model in ("vllm", "ollama", "llama-cpp")]
    assert turns == [Turn(THOUGHT, ANSWER), Turn(text=ANSWER), Turn(THOUGHT, ANSWER)]


def test_the_operators_page(server, capsys):
    (config, guardrails), (client, sdk) = snippets("yaml"), snippets("python")
    server.script(Reply(THINKS))
    with running_proxy(on_loopback(f"{config}\n{guardrails}", server)) as proxy:
        exec(client.replace("http://localhost:4000", proxy.url).replace("sk-your-key", proxy.key), {})
        server.script(Reply(f"<think>A zebrafish swims.</think>{ANSWER}"))
        assert Chat(proxy, "qwen", stream=True).say() == Turn("A [KEYWORD_REDACTED] swims.", ANSWER)
    server.script(Reply(THINKS))
    assert capsys.readouterr().out == f"{ANSWER}\n"
    assert run_python("-c", on_loopback(sdk, server)).stdout == f"{THOUGHT}\n" * 2


def test_the_demo():
    pytest.importorskip("langchain_openai")
    demo = run_python("-m", "examples.demo")
    _, raw_call, call, raw_chain, chain = re.split(r"^  (?:Raw|Normalized)", demo.stdout, flags=re.MULTILINE)
    assert demo.returncode == 0
    assert "<tool_call>" in raw_call
    assert 'get_tide({"port": "Brest"})' in call
    assert "{'pots': 11}" in raw_chain
    assert "{'pots': 24}" in chain
    assert "<think>" not in call + chain
    without, agent = demo.stdout.split("Without the middleware")[1].split("With ReasoningMiddleware")
    assert "does not support tools" in without
    assert "get_tide({'port': 'Oban'})" in agent and "In Brest, at 06:12." in agent


def test_the_demo_says_when_the_users_server_fails(server):
    pytest.importorskip("langchain_openai")
    server.script(Reply(status=404))
    demo = run_python("-m", "examples.demo", "--server", server.base_url, "--model", "mine")
    assert f"The request to {server.base_url} failed" in demo.stderr
    assert server.bodies[0]["model"] == "mine"


@pytest.mark.usefixtures("_no_key_is_sent_unasked")
@pytest.mark.parametrize(
    ("flags", "sent", "words"), [([], "unused", "No key was sent"), (["--key-env", "MINE"], "sk-mine", "key in MINE")]
)
def test_the_demo_sends_only_the_named_key(server, monkeypatch, flags, sent, words):
    pytest.importorskip("langchain_openai")
    monkeypatch.setenv("MINE", "sk-mine")
    server.script(Reply(status=401, error="Wrong key sk-mine"))
    demo = run_python("-m", "examples.demo", "--server", server.base_url, *flags)
    assert words in demo.stderr and "sk-mine" not in demo.stderr
    assert server.requests[0].headers["authorization"] == f"Bearer {sent}"
