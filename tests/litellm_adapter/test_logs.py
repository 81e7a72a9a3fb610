"""What the operator is told: diagnostics in LiteLLM's records, warnings, and slips in the set-up."""

import asyncio
import json
from uuid import uuid4

import litellm
import pytest
from litellm.integrations.custom_logger import CustomLogger

import litellm_reasoning
from litellm_reasoning import ReasoningHook, _internals
from reasoning_middleware.diagnostics import KINDS
from reasoning_middleware.report import warn_once
from tests.support.model_server import Reply

from .clients import ENDPOINTS, Chat, Responses
from .responses_format import unparsed
from .samples import CUT_CALL, TOOLS
from .sdk import ask, call_to
from .test_endpoints import streamed_or_not

CUT = Reply(f"Looking.{CUT_CALL}", finish_reason="length")


@streamed_or_not
@pytest.mark.parametrize(
    ("endpoint", "model"), [*((each, "vllm") for each in ENDPOINTS), (ENDPOINTS[1], "openai"), (Responses, "native")]
)
def test_diagnostics_are_in_the_proxys_record(proxy, server, witnessed, endpoint, model, stream):
    server.routes["/responses"] = unparsed
    server.script(CUT)
    endpoint(proxy, model, stream).say(question := uuid4().hex)
    logged = witnessed(question)["response"]
    diagnostics = logged.get("reasoning_diagnostics") or logged["choices"][0]["diagnostics"]
    assert [(each["kind"], each["excerpt"]) for each in diagnostics] == [("call_cut_off", CUT_CALL)]


class Recorder(CustomLogger):
    def __init__(self, question):
        super().__init__()
        self.messages, self.records = [{"role": "user", "content": question}], []

    def log_success_event(self, kwargs, response_obj, start_time, end_time):
        if kwargs["litellm_call_id"] == self.messages[0]["content"] and kwargs.get("standard_logging_object"):
            self.records.append((kwargs["standard_logging_object"]["response"], response_obj.model_dump()))

    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        self.log_success_event(kwargs, response_obj, start_time, end_time)

    async def first(self):
        for _ in range(600):
            if self.records:
                return self.records[0]
            await asyncio.sleep(0.05)
        raise AssertionError("Nothing was logged")


@pytest.fixture
def recorder(hook):
    litellm.callbacks.append(Recorder(uuid4().hex))
    return litellm.callbacks[-1]


def recorded_call(recorder, **fields):
    return {"litellm_call_id": recorder.messages[0]["content"], "tools": TOOLS, **fields}


async def test_a_stream_is_logged_with_the_diagnostics_of_all_its_choices(server, recorder):
    server.script(Reply(["Looking.", CUT.content], finish_reason="length"))
    await ask(server, **recorded_call(recorder, stream=True, n=2))
    record, _ = await recorder.first()
    assert [each["kind"] for choice in record["choices"] for each in choice.get("diagnostics", ())] == ["call_cut_off"]


async def test_a_sync_stream_is_logged_with_its_diagnostics(server, recorder):
    server.script(CUT)
    list(litellm_reasoning.completion(**call_to(server, **recorded_call(recorder, stream=True))))
    assert (await recorder.first())[0]["choices"][0]["diagnostics"][0]["kind"] == "call_cut_off"


@streamed_or_not
async def test_where_text_is_kept_out_of_logs_so_are_excerpts(server, recorder, monkeypatch, stream):
    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    server.script(CUT)
    choice = await ask(server, **recorded_call(recorder, stream=stream))
    logged = json.dumps(await recorder.first(), default=str)
    assert "call_cut_off" in logged and "Bre" not in logged
    assert choice["diagnostics"][0]["excerpt"] == CUT_CALL


def test_a_warning_has_the_requests_id_and_what_happened_and_what_to_do(proxy, server):
    server.script(CUT)
    conversation = Chat(proxy, f"hosted_vllm/{uuid4().hex}")
    conversation.say()
    origin = f"model {conversation.model!r}, request {conversation.headers['x-litellm-call-id']!r}"
    meaning, remedy = KINDS["call_cut_off"]
    assert f"call_cut_off from {origin}. {meaning} What to do: {remedy}" in proxy.log.read_text()


@pytest.fixture
def warnings(caplog):
    warn_once.cache_clear()
    yield lambda: [record.message for record in caplog.records if record.name == "reasoning_middleware"]
    warn_once.cache_clear()


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"callback_settings": {"reasoning_midleware": {}}}, "callback_settings.reasoning_midleware is not read"),
        ({"callback_settings": {"litellm_reasoning": {}}}, "Did you mean callback_settings.reasoning_middleware?"),
        ({"litellm_settings": {"reasoning_middleware": {}}}, "litellm_settings.reasoning_middleware is not read"),
        (
            {"model_list": [{"model_name": "qwen", "model_info": {"reasoning-middleware": {}}}]},
            "model 'qwen': model_info.reasoning-middleware is not read",
        ),
        (
            {"model_list": [{"model_name": "qwen", "litellm_params": {"ReasoningMiddleware": {}}}]},
            "Did you mean model_info.reasoning_middleware?",
        ),
    ],
)
def test_a_misspelt_or_misplaced_section_is_named(monkeypatch, warnings, config, named):
    monkeypatch.setattr(_internals, "proxy_config", lambda: config)
    monkeypatch.setattr(litellm, "callback_settings", config.get("callback_settings", {}))
    ReasoningHook()
    [warning] = warnings()
    assert named in warning


def test_litellms_own_keys_are_not_taken_for_ours(monkeypatch, warnings):
    params = dict.fromkeys(("reasoning", "reasoning_effort", "merge_reasoning_content_in_choices"))
    info = dict.fromkeys(("supports_reasoning", "reasoning_middleware", "reasoning_mode"))
    config = {"model_list": [{"model_name": "qwen", "litellm_params": params, "model_info": info}]}
    monkeypatch.setattr(_internals, "proxy_config", lambda: config)
    ReasoningHook()
    assert warnings() == []


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_call_that_passes_us_by_is_warned_of_once(hook, server, warnings, is_async):
    await ask(server)
    litellm.completion(**call_to(server))
    litellm.callbacks.clear()
    server.script(Reply(""), Reply("Hello."))
    litellm_reasoning.completion(**call_to(server))
    litellm.completion(**call_to(server, "openai/gpt-4o"))
    assert len(server.requests) == 3 and not any("not normalized" in warning for warning in warnings())
    for _ in range(2):
        await ask(server) if is_async else litellm.completion(**call_to(server))
    [warning] = [warning for warning in warnings() if "not normalized" in warning]
    assert "litellm_reasoning.install()" in warning


def test_the_rust_gateway_is_named_at_start_up(monkeypatch, warnings):
    monkeypatch.setenv("LITELLM_RUST_FIRST", "false")
    ReasoningHook()
    assert warnings() == []
    monkeypatch.setenv("LITELLM_RUST_FIRST", "true")
    ReasoningHook()
    [warning] = warnings()
    assert "never reaches the reasoning plugin" in warning
