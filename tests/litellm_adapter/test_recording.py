"""A dry run, recordings, metrics and the log's summary, in the SDK and on a real proxy with two workers."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import litellm
import pytest
from litellm.integrations.opentelemetry import OpenTelemetry, OpenTelemetryConfig
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import REGISTRY

import litellm_reasoning
from litellm_reasoning import ReasoningHook
from reasoning_middleware.cli import main
from tests.support.generated_docs import DOCS
from tests.support.model_server import ModelServer, Reply, Response, sse
from tests.support.proxy import PLUGIN, deployment, running_proxy
from tests.support.recordings import line_of, lines_in, replayed

from .samples import ANSWER, CALLS, FUNCTION, HISTORY, QUESTION, QWEN, THINKS, TOOLS

CUT = Reply("<think>Three trays, and", finish_reason="length", usage=(30, 200))
FORCED = Reply(ANSWER, usage=(240, 3))
KEY = "k3y-0123456789abcdef"

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


async def ask(server, stream, send=litellm.acompletion, **fields):
    given = {"model": QWEN, "messages": QUESTION, "api_base": server.base_url, "api_key": KEY, "max_retries": 0}
    streamed = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    reply = await send(**given | streamed | fields)
    return [chunk async for chunk in reply] if stream else [reply]


@both_ways
async def test_a_turn_is_recorded_under_its_call_id(hook, server, tmp_path, stream):
    litellm.callbacks[:] = [ReasoningHook(record=tmp_path, max_history_tokens=60)]
    server.script(CUT, FORCED)
    await ask(server, stream, litellm_call_id="call-1", messages=HISTORY * 3, extra_headers={"X-Key": KEY})
    [line] = lines_in(tmp_path)
    assert (line["id"], line["summary"]["outcome"], line["summary"]["extra_tokens"]) == ("call-1", "rescued", 243)
    assert KEY not in json.dumps(line) and replayed(line).differences == []


async def test_a_key_that_an_error_quotes_is_not_recorded(hook, server, tmp_path):
    litellm.callbacks[:] = [ReasoningHook(record=tmp_path)]
    server.script(Reply(status=429, error=f"{KEY} is over its limit"))
    with pytest.raises(litellm.RateLimitError):
        await ask(server, False)
    assert "… is over its limit" in lines_in(tmp_path)[0]["turn"]["reply"]["error"]["text"]


@both_ways
@pytest.mark.parametrize("by", ["operator", "request"])
async def test_with_message_logging_off_a_turn_is_only_counted(hook, server, tmp_path, monkeypatch, stream, by):
    litellm.callbacks[:] = [ReasoningHook(record=tmp_path, record_when="always")]
    monkeypatch.setattr(litellm, "turn_off_message_logging", by == "operator")
    server.script(CUT, FORCED)
    await ask(server, stream, **({"turn_off_message_logging": True} if by == "request" else {}))
    [line] = lines_in(tmp_path)
    assert line["summary"]["outcome"] == "rescued" and not re.search("pots|trays", json.dumps(line))


def test_a_sync_call_is_recorded(server, tmp_path):
    server.script(CUT, FORCED)
    options = {"reasoning_middleware": {"record": str(tmp_path)}}
    reply = litellm_reasoning.completion(QWEN, QUESTION, api_base=server.base_url, model_info=options)
    assert lines_in(tmp_path)[0]["id"] == reply._hidden_params["litellm_call_id"]


def test_no_client_may_choose_where_turns_are_written():
    with pytest.raises(ValueError, match="Unknown name in allow_request_options 'record'"):
        ReasoningHook(allow_request_options=["record"])


@both_ways
async def test_metrics_count_turns_and_extra_tokens_by_model_name(hook, server, stream, monkeypatch):
    monkeypatch.setattr("litellm_reasoning._metrics._models", set())  # other tests may have filled it
    name = f"counted {stream}"
    router = litellm.Router([deployment(name, QWEN, server.base_url)])
    server.script(CUT, FORCED, Reply(THINKS))
    for _ in range(2):
        await ask(server, stream, router.acompletion, model=name)

    def count(what, **labels):
        return REGISTRY.get_sample_value(
            f"reasoning_middleware_{what}_total", {"model": QWEN, "model_name": name, **labels}
        )

    assert [count("turns", outcome=each, dry_run="false") for each in ("rescued", "changed")] == [1, 1]
    assert (count("extra_requests"), count("extra_tokens")) == (1, 243)


@both_ways
@pytest.mark.parametrize(("dry_run", "outcome"), [(False, "rescued"), (True, "would_retry")])
async def test_the_summary_reaches_opentelemetry(hook, server, stream, dry_run, outcome):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    litellm.callbacks[:] = [
        ReasoningHook(dry_run=dry_run),
        OpenTelemetry(OpenTelemetryConfig(exporter=spans), tracer_provider=provider),
    ]
    server.script(CUT, FORCED)
    await ask(server, stream)
    for _ in range(600):
        if found := [
            each
            for span in spans.get_finished_spans()
            if (each := span.attributes.get("metadata.reasoning_middleware"))
        ]:
            break
        await asyncio.sleep(0.05)
    assert outcome in found[0] and "long_thinking" in found[0]


def native_responses(request, reply):
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    item["content"] = [{"type": "output_text", "text": reply.content, "annotations": []}]
    usage = {"input_tokens": 50, "output_tokens": 7, "total_tokens": 57}
    body = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [item],
        "usage": usage,
    }
    delta = {"type": "response.output_text.delta", "item_id": "msg_1", "output_index": 0, "content_index": 0}
    events = [{"type": "response.created", "response": {**body, "status": "in_progress", "output": []}}]
    events += [{**delta, "delta": reply.content}, {"type": "response.completed", "response": body}]
    return Response(sse(events, named=True) if request.body.get("stream") else body)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The model server, the folder, and a proxy on which `stock` has the plugin disabled."""
    folder = tmp_path_factory.mktemp("turns")
    with ModelServer() as server:
        server.routes["/responses"] = native_responses
        changing = {"thinking": "off", "reasoning_output": "drop", "max_history_messages": 1, "on_failure": "raise"}
        options = {"stock": {"enabled": False}, "dry": {"dry_run": True, **changing}, "acting": None}
        config = {
            "model_list": [deployment(name, QWEN, server.base_url, each) for name, each in options.items()],
            "litellm_settings": {"callbacks": [PLUGIN]},
            "callback_settings": {"reasoning_middleware": {"record": str(folder)}},
        }
        with running_proxy(config, workers=2) as proxy:
            yield server, folder, proxy


def post(proxy, path, body):
    return httpx.post(
        f"{proxy.base_url}/{path}", json=body, headers={"Authorization": f"Bearer {proxy.key}"}, timeout=60
    )


BODIES = {
    "chat/completions": {"messages": HISTORY, "tools": TOOLS},
    "messages": {
        "messages": HISTORY,
        "max_tokens": 200,
        "tools": [{"name": "get_tide", "input_schema": FUNCTION["parameters"]}],
    },
    "responses": {"input": HISTORY, "tools": [{"type": "function", **FUNCTION}]},
}


@pytest.mark.slow
class TestOnTheProxy:
    def test_a_dry_run_on_one_deployment_changes_nothing(self, pair):
        server, folder, proxy = pair
        for path, stream in [(path, stream) for path in BODIES for stream in (False, True)]:
            seen = {}
            for model in ("stock", "dry"):
                server.script(Reply(CALLS, usage=(500, 7)))
                reply = post(proxy, path, {"model": model, "stream": stream, **BODIES[path]}).raise_for_status()
                text = re.sub(r'"(id|created|model)": ?("[^"]*"|\d+)', "", reply.text)
                seen[model] = text, [(each.path, each.body) for each in server.requests]
            assert seen["dry"] == seen["stock"], (path, stream)
            line = line_of(folder, reply.headers["x-litellm-call-id"])
            assert (line["deployment"], line["summary"]["outcome"], line["summary"]["dry_run"]) == (
                "dry",
                "rescued",
                True,
            )
            assert replayed(line).differences == []

    def test_each_workers_turns_are_there_once(self, pair):
        server, folder, proxy = pair
        server.script(lambda body: FORCED if len(body["messages"]) > 1 else CUT)
        bodies = [{"model": "acting", "messages": QUESTION, "stream": bool(number % 2)} for number in range(40)]
        with ThreadPoolExecutor(8) as pool:
            ids = [
                each.headers["x-litellm-call-id"]
                for each in pool.map(lambda body: post(proxy, "chat/completions", body), bodies)
            ]
        assert [replayed(line_of(folder, each)).differences for each in ids] == [[]] * 40
        assert sorted(line["id"] for line in lines_in(folder) if line["deployment"] == "acting") == sorted(ids)
        assert proxy.key not in json.dumps(lines_in(folder))


@pytest.mark.slow
def test_the_docs_lead_from_a_dry_run_to_a_bug_report(server, tmp_path, monkeypatch, capsys):
    page = (DOCS / "recording.md").read_text().replace("http://localhost:8000", server.url)
    page = page.replace("/var/lib/litellm", str(tmp_path))
    config = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    server.script(CUT)
    with running_proxy(config) as proxy:
        reply = post(proxy, "chat/completions", {"model": "qwen", "messages": QUESTION})
        line_of(tmp_path / "turns", call_id := reply.headers["x-litellm-call-id"])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(config.replace(", dry_run: true", ""))
    commands = re.findall(r"^reasoning-middleware ([^>\n]*)", page.replace("5f0c1e52", call_id[:8]), re.MULTILINE)
    assert [main(command.split()) for command in commands] == [0] * 4
    printed = capsys.readouterr().out
    assert "1 would retry" in printed and json.loads(printed.splitlines()[-1])["id"] == call_id
    assert "Three trays" in (tmp_path / "report.html").read_text() and len(server.requests) == 1
