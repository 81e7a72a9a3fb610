"""A command sends a key only when it is named, and only to the address that it was named for."""

import pytest
import yaml

from reasoning_middleware.cli import main
from reasoning_middleware.probing.sources import read_template
from tests.support.deployments import Deployment
from tests.support.model_server import ModelServer, Reply, Response

KEY = "sk-named-by-the-user"
NAMED = ["--key-env", "SERVER_KEY"]
HUB_FILE = "/acme/model/resolve/main/chat_template.jinja"
with_and_without = pytest.mark.parametrize(("flags", "header"), [([], None), (NAMED, f"Bearer {KEY}")])


@pytest.fixture(autouse=True)
def _environment(server, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", KEY)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    for variable in ("OPENAI_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(variable, "sk-for-another-address")


@pytest.fixture(params=["doctor", "doctor --json", "probe a server", "probe the Hub"])
def command(request, server):
    server.routes["/props"] = server.routes[HUB_FILE] = lambda *_: Response({})
    doctor = ["doctor", server.base_url, "--model", "local"]
    return {
        "doctor": doctor,
        "doctor --json": [*doctor, "--json"],
        "probe a server": ["probe", server.base_url],
        "probe the Hub": ["probe", "acme/model"],
    }[request.param]


def keys_sent(server):
    return {request.headers.get("authorization") for request in server.requests}


@with_and_without
def test_only_a_named_key_is_sent_and_a_401_says_which(server, capsys, command, flags, header):
    server.script(Reply(status=401))
    assert main([*command, *flags]) == 1
    printed = "".join(capsys.readouterr())
    assert keys_sent(server) == {header}
    assert "--key-env" in printed and ("The key in SERVER_KEY" if flags else "No key was sent") in printed


@pytest.mark.parametrize(
    ("variable", "words"),
    [("NOT_SET", "NOT_SET, which is not set"), ("BLANK", "BLANK, which"), (KEY, "not its value"), ("", "no variable")],
)
def test_a_variable_with_no_key_is_an_error_before_any_request(server, capsys, monkeypatch, command, variable, words):
    monkeypatch.setenv("BLANK", " ")
    assert main([*command, "--key-env", variable]) == 1
    error = capsys.readouterr().err
    assert words in error and KEY not in error and not server.requests


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_the_doctor_reports_a_redirect_and_does_not_follow_it(server, capsys, status):
    with ModelServer() as other:
        moved = f"{other.base_url}/chat/completions"
        server.routes["/chat/completions"] = lambda *_: Response({}, status, location=moved)
        assert main(["doctor", server.base_url, "--model", "local", *NAMED]) == 2
    assert moved in capsys.readouterr().err and not other.requests


def test_the_probes_key_follows_a_redirect_only_within_its_address(server):
    with ModelServer() as other:
        server.routes[HUB_FILE] = lambda *_: Response({}, 307, location="/renamed")
        server.routes["/renamed"] = lambda *_: Response({}, 302, location=f"{other.url}/stored")
        other.routes["/stored"] = lambda *_: Response([b"{{ messages }}"])
        assert read_template("acme/model", "SERVER_KEY").text == "{{ messages }}"
        assert (keys_sent(server), keys_sent(other)) == ({f"Bearer {KEY}"}, {None})

        other.script(Reply(status=401))
        with pytest.raises(ValueError, match="redirects to another address"):
            read_template("acme/model", "SERVER_KEY")


@pytest.mark.slow
@with_and_without
def test_the_printed_configs_send_the_key_that_the_doctor_sent(server, capsys, flags, header):
    litellm = pytest.importorskip("litellm")
    pytest.importorskip("langchain_openai")
    server.script(Deployment())
    assert main(["doctor", server.base_url, "--model", "local", *flags]) == 0
    printed = capsys.readouterr().out
    assert keys_sent(server) == {header} and "OPENAI_API_KEY" not in printed and KEY not in printed
    config, code = printed.split("config:\n")[1].split("\nAll works")[0].split("In LangChain:")

    server.script(Reply("Yes."))
    exec(f"{code}\nmodel.invoke('Hi')", {})
    router = litellm.Router(model_list=yaml.safe_load(config)["model_list"])
    router.completion("local", [{"role": "user", "content": "Hi"}])
    assert (len(server.requests), keys_sent(server)) == (2, {header or "Bearer unused"})
