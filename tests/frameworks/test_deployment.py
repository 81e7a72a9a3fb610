"""The Dockerfile's install step and the Helm values, and then the clients of docs/clients.md on that proxy."""

import json
import os
import re
import subprocess

import anthropic
import openai
import pytest
import yaml

from tests.litellm_adapter.clients import Chat, Turn
from tests.litellm_adapter.samples import CALL, CALLS, THOUGHT, TIDE
from tests.support.model_server import Reply, Response, openai_chat
from tests.support.proxy import ROOT, running_proxy

from .environments import UV, environment, run_alone, uv
from .pilot import as_call

EXAMPLES = ROOT / "examples"
CLIENTS = (ROOT / "docs" / "clients.md").read_text(encoding="utf-8")
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """Its programs, and the packages that it had before the install step."""
    programs = environment(tmp_path_factory.mktemp("image"), "litellm[proxy]>=1.108.22")
    before = uv("pip", "freeze", "--python", programs / "python").splitlines()
    step = (EXAMPLES / "Dockerfile").read_text().splitlines()[-1].replace("/src", str(ROOT))
    path = os.pathsep.join(map(str, (programs, UV.parent, os.environ["PATH"])))
    subprocess.run(step, shell=True, check=True, env={**os.environ, "PATH": path})
    return programs, set(before)


@pytest.fixture(scope="module")
def proxy(image, model_server):
    values = yaml.safe_load(
        (EXAMPLES / "helm-values.yaml").read_text().replace("http://localhost:8000", model_server.url)
    )
    outside = {"PYTHONPATH": None, "PYTHONSAFEPATH": "1"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(image[0])  # the proxy imports from its working directory
        with running_proxy(
            values["proxy_config"], workers=values["numWorkers"], env=outside, python=image[0] / "python"
        ) as started:
            yield started


def test_the_install_step_changes_no_package_of_the_image(image):
    programs, before = image
    after = set(uv("pip", "freeze", "--python", programs / "python").splitlines())
    assert before < after and [line.split()[0] for line in after - before] == ["reasoning-middleware"]


@streamed_or_not
def test_only_the_deployment_that_is_switched_on_changes(proxy, server, stream):
    server.script(Reply(CALLS))
    assert Chat(proxy, "qwen", stream).say() == Turn(THOUGHT, calls=[TIDE])
    server.script(Reply(CALL))
    assert Chat(proxy, "qwen-as-before", stream).say() == Turn(text=CALL)


def recipe(title, proxy):
    found = re.search(rf"^## {title}\n.*?^```sh\n(.*?)^```", CLIENTS, re.DOTALL | re.MULTILINE)
    return found[1].replace("http://localhost:4000", proxy.url)


def refusing_tools(request, reply):
    refusal = {"error": {"message": '"auto" tool choice requires --enable-auto-tool-choice'}}
    return Response(refusal, 400) if request.body.get("tools") else openai_chat(request, reply)


@streamed_or_not
def test_requests_in_the_shape_of_claude_codes(proxy, server, tmp_path, stream):
    """The shape is that of Anthropic's page on the gateway protocol."""
    printed = run_alone(f"{recipe('Claude Code', proxy)}env", "", tmp_path, LITELLM_API_KEY=proxy.key).stdout
    settings = dict(re.findall(r"^ANTHROPIC_(\w+)=(.*)", printed, re.MULTILINE))
    client = anthropic.Anthropic(base_url=settings["BASE_URL"], auth_token=settings["AUTH_TOKEN"], max_retries=0)
    cached = {"cache_control": {"type": "ephemeral"}}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"file_path": {"type": "string"}},
        "required": ["file_path"],
        "additionalProperties": False,
    }
    texts = ("<system-reminder>Be brief.</system-reminder>", "What is in notes.txt?")
    request = {
        "model": settings["MODEL"],
        "max_tokens": 16_000,
        "betas": ["claude-code-20250219", "interleaved-thinking-2025-05-14", "context-management-2025-06-27"],
        "system": [
            {"type": "text", "text": "x-anthropic-billing-header: cc_version=2; cc_entrypoint=cli;"},
            {"type": "text", "text": "You are a coding agent.", **cached},
        ],
        "messages": [{"role": "user", "content": [{"type": "text", "text": text} for text in texts]}],
        "tools": [{"name": "Read", "description": "Reads a file.", "input_schema": schema}],
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "high"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "metadata": {"user_id": json.dumps({"device_id": "1", "session_id": "2"})},
    }

    def send():
        if not stream:
            return client.beta.messages.create(**request)
        with client.beta.messages.stream(**request) as events:
            return events.get_final_message()

    server.routes["/chat/completions"] = refusing_tools
    server.script(Reply(f"<think>{THOUGHT}</think>{as_call('Read', {'file_path': 'notes.txt'})}"))
    reply = send()
    thinking, call = reply.content
    assert (thinking.thinking, call.name, call.input) == (THOUGHT, "Read", {"file_path": "notes.txt"})
    assert reply.stop_reason == "tool_use"

    result = {"type": "tool_result", "tool_use_id": call.id, "content": "High tide at noon.", **cached}
    said = [block.model_dump(exclude_none=True) for block in reply.content]
    request["messages"] += [{"role": "assistant", "content": said}, {"role": "user", "content": [result]}]
    server.script(Reply(f"<think>{THOUGHT}</think>Noon."))
    reply = send()
    assert (reply.content[-1].text, reply.stop_reason) == ("Noon.", "end_turn")
    assert "High tide at noon." in json.dumps(server.bodies[-1]["messages"][-1])


@streamed_or_not
def test_a_client_with_tool_tags_of_its_own_gets_them_as_written(proxy, server, stream):
    rules = "Plan inside <thinking> tags. Then use one tool: <write_to_file><content>…</content></write_to_file>"
    file = f"<think>\n{{{{ thought }}}}\n</think>\n{CALL}\n"
    answer = f"<thinking>\nA plan.\n</thinking>\n<write_to_file><content>\n{file}</content></write_to_file>"
    server.script(Reply(f"<think>\n{THOUGHT}\n</think>\n\n{answer}"))
    messages = [{"role": "system", "content": rules}, {"role": "user", "content": "<task>Write the template.</task>"}]
    client = openai.OpenAI(base_url=proxy.base_url, api_key=proxy.key)
    reply = client.chat.completions.create(model="qwen", messages=messages, stream=stream)
    parts = [chunk.choices[0].delta for chunk in reply if chunk.choices] if stream else [reply.choices[0].message]
    assert "".join(part.content or "" for part in parts) == answer


def test_aider_applies_the_edit_and_not_the_draft(proxy, server, tmp_path):
    programs = environment(tmp_path, "aider-chat==0.86.2")
    (tmp_path / "notes.txt").write_text("Nothing yet.\n")
    # Otherwise it would look the model's sizes up on the web.
    sizes = {"max_input_tokens": 32_000, "max_output_tokens": 4000, "litellm_provider": "openai", "mode": "chat"}
    (tmp_path / ".aider.model.metadata.json").write_text(json.dumps({"openai/qwen": sizes}))
    draft, edit = "draft.txt\n```\nLow tide.\n```", "notes.txt\n```\nHigh tide at noon.\n```"
    server.script(Reply(f"<think>\n{draft}\n</think>\n\n{edit}\n"))
    flags = (
        "--no-git --yes-always --no-show-release-notes --no-show-model-warnings --message 'Note the tide.' notes.txt"
    )
    run_alone(f"{recipe('aider', proxy).strip()} {flags}", programs, tmp_path, LITELLM_API_KEY=proxy.key)
    assert (tmp_path / "notes.txt").read_text() == "High tide at noon.\n"
    assert not (tmp_path / "draft.txt").exists()
