"""`on_overflow: shrink`."""

import json

import pytest

from reasoning_middleware.profiles.errors import overflow_in
from reasoning_middleware.request.shrinking import BLANKED, estimated_prompt
from tests.support.model_server import Reply
from tests.support.replies import request_to
from tests.support.scripted import Model, Refused, refusal

from .samples import OBAN, OLD_TURN, QWEN, step

TASK = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "List the tides."}]
STEPS = [message for at in range(6) for message in step(OBAN, results=[f"Result {at}. " * 400], first_id=at)]
LONG = {"model": QWEN, "messages": [*TASK, *STEPS]}
FINE = Reply("Done.")


def too_long(prompt, context=4096):
    return refusal(
        f"request ({prompt} tokens) exceeds the available context size ({context} tokens), try increasing it"
    )


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (
            "This model's maximum context length is 4096 tokens. However, your prompt contains 5000 tokens",
            (4096, 5000, None),
        ),
        (
            "maximum context length is 4096 tokens. However, you requested 9000 tokens (1000 in the messages, 8000 in",
            (4096, 1000, 9000),
        ),
        (
            "maximum context length is 4096 tokens. You requested 8000 output tokens and your prompt contains 9",
            (4096, 9, None),
        ),
        ("Input length (5000 tokens) exceeds the maximum allowed length (4090 tokens).", (4090, 5000, None)),
        ("Prompt contains 5000 tokens, too large for model with 4096 maximum context length", (4096, 5000, None)),
        ("Your request exceeded model token limit: 4096 (requested: 5000)", (4096, None, 5000)),
        ("Range of input length should be [1, 4096]", (4096, None, None)),
        ("The input (5000 tokens) is longer than the model's context length (4096 tokens).", (4096, 5000, None)),
        ("prompt is too long: 5000 tokens > 4096 maximum", (4096, 5000, None)),
        ("Please reduce the length of the messages or completion", (None, None, None)),
        ("Extra inputs are not permitted", None),
    ],
)
def test_the_sizes_are_read_from_the_error(text, sizes):
    assert overflow_in(text) == sizes


def test_by_default_the_client_sees_the_error(stream):
    with pytest.raises(Refused):
        Model(stream).ask(LONG, too_long(6200), FINE)


def test_a_large_limit_is_lowered_and_the_prompt_is_left_alone(stream):
    model, request = Model(stream, on_overflow="shrink"), request_to(QWEN, max_tokens=8000)
    error = "maximum context length is 4096 tokens. However, you requested 8020 tokens (20 in the messages, 8000 in"
    assert "request_shrunk" in model.ask(request, refusal(error), FINE).kinds
    assert model.requests[1]["messages"] == request["messages"] and 3500 < model.requests[1]["max_tokens"] <= 4076


def test_old_results_are_blanked_first_and_the_size_is_remembered(stream):
    model = Model(stream, on_overflow="shrink", recover="auto")
    assert model.ask(LONG, too_long(6200), FINE).content == "Done."
    shorter = model.requests[1]
    results = [message["content"] for message in shorter["messages"] if message["role"] == "tool"]
    assert len(shorter["messages"]) == len(LONG["messages"]) and estimated_prompt(shorter) < 3600
    assert (results[0], results[-2:]) == (BLANKED, [STEPS[-3]["content"], STEPS[-1]["content"]])
    model.ask(LONG, FINE)
    assert [request["messages"] for request in model.requests] == [shorter["messages"]]


def test_then_old_turns_go_and_the_task_and_the_newest_results_stay(stream):
    chat = [{"role": role, "content": "Small talk. " * 300} for role in ("user", "assistant") * 4]
    model = Model(stream, on_overflow="shrink")
    model.ask({"model": QWEN, "messages": [TASK[0], *chat, TASK[1], *STEPS[-2:]]}, too_long(8400), FINE)
    messages = model.requests[1]["messages"]
    assert (messages[0], messages[-3:]) == (TASK[0], [TASK[1], *STEPS[-2:]]) and estimated_prompt(
        model.requests[1]
    ) < 3600


def test_an_error_without_sizes_gets_a_blind_cut(stream):
    model = Model(stream, on_overflow="shrink")
    model.ask(LONG, refusal("Please reduce the length of the messages or completion"), FINE)
    assert estimated_prompt(model.requests[1]) < 0.6 * estimated_prompt(LONG)


def test_a_task_that_cannot_fit_is_not_cut(stream):
    model = Model(stream, on_overflow="shrink")
    with pytest.raises(Refused):
        model.ask({"model": QWEN, "messages": [{"role": "user", "content": "Word. " * 5000}]}, too_long(7500), FINE)
    assert len(model.requests) == 1


@pytest.mark.parametrize("scale", [0.8, 1, 1.3])
def test_an_error_that_counts_only_up_to_the_limit(scale):
    class Vllm(Model):
        def send(self, request):
            fits = estimated_prompt(request) * scale + request["max_tokens"] <= 4096
            least = 4097 - request["max_tokens"]
            error = f"maximum context length is 4096 tokens. Your prompt contains at least {least} input tokens"
            self.replies = [FINE if fits else refusal(error)]
            return super().send(request)

    request = {**LONG, "messages": [*TASK, *STEPS * 4], "max_tokens": 500}
    assert Vllm(False, on_overflow="shrink").ask(request).content == "Done."


@pytest.mark.parametrize("question", ["Why do I get:\nprompt is too long?", "How do I write a content filter?"])
def test_an_error_that_only_quotes_such_words_gets_the_clients_own_request(question):
    messages = [*OLD_TURN[:2], {"role": "user", "content": question}]
    model = Model(False, on_overflow="shrink")
    model.ask({"model": QWEN, "messages": messages}, refusal(f"Value error: {json.dumps(messages)}", 422), FINE)
    assert model.requests[1]["messages"] == messages
