"""Every reply case gives the core's result through the wrapper."""

import json
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage

from langchain_reasoning import ReasoningExtractor, with_reasoning
from reasoning_middleware import Normalizer
from tests.langchain_adapter.support import added, calls, kinds, openai, reasoning
from tests.support import cases
from tests.support.model_server import Reply

FOLDER = Path(__file__).parents[1] / "cases"
CASES = [case for path in sorted(FOLDER.glob("*.jsonl")) for case in cases.load(path) if "upstream" in case]
# The OpenAI client itself refuses a response_format beside tools that are not strict.
CASES = [case for case in CASES if not (case.get("tools") and "response_format" in case.get("request", {}))]
CHUNK_SIZE = 5


@pytest.fixture(scope="module")
def model(model_server):
    return with_reasoning(openai(model_server), recover=False)  # as in the bare core


def arguments_for(case):
    request = cases.request_for(case)
    if "chat_template_kwargs" in request:
        request["extra_body"] = {"chat_template_kwargs": request.pop("chat_template_kwargs")}
    return {"input": request.pop("messages"), **request, "model": request["model"].removeprefix("hosted_vllm/")}


def of_message(message: AIMessage):
    return message.text, reasoning(message), calls(message), message.response_metadata["finish_reason"]


def of_choice(choice):
    message = choice["message"]
    functions = [call["function"] for call in message.get("tool_calls") or []]
    found = [{**function, "arguments": json.loads(function["arguments"])} for function in functions]
    return message.get("content") or "", message.get("reasoning_content") or "", found, choice["finish_reason"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(server, model, case):
    upstream, request = case["upstream"], cases.request_for(case)
    request["model"] = f"openai/{arguments_for(case)['model']}"  # what ChatOpenAI is, whichever host the case names
    server.script(Reply(**upstream, chunk_size=CHUNK_SIZE))
    whole = Normalizer().wrap_generate(lambda _: cases.as_body(upstream), request)["choices"][0]
    longest = max(len(upstream.get(field) or "") for field in ("content", "reasoning_content"))
    chunks = cases.as_chunks(upstream, range(CHUNK_SIZE, longest, CHUNK_SIZE))
    streamed = cases.fold(Normalizer().wrap_stream(lambda _: chunks, request))

    reply = model.invoke(**arguments_for(case))
    assert of_message(reply) == of_choice(whole)
    assert kinds(reply) == [diagnostic["kind"] for diagnostic in whole.get("diagnostics", [])]
    assert of_message(added(model.stream(**arguments_for(case)))) == of_choice(streamed)
    assert ReasoningExtractor(case.get("tools"), base_model=case["model"]).invoke(reply) == reply
