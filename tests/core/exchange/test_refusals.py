"""The safety net under our defaults, and the memory behind it."""

import logging
import pickle
from types import SimpleNamespace

import pytest

from reasoning_middleware import Normalizer
from reasoning_middleware.exchange import memory
from reasoning_middleware.exchange.memory import Deployment, Fact, Memory
from tests.support.model_server import Reply
from tests.support.replies import request_to
from tests.support.scripted import Model, Refused, refusal

from .samples import OLD_TURN, QWEN

CHANGED = {"model": QWEN, "messages": OLD_TURN}
FINE = Reply("Hello.")


def test_a_turn_that_works_is_the_request_that_prepare_gives(stream):
    model = Model(stream)
    assert model.ask(CHANGED, FINE).kinds == []
    assert [request["messages"] for request in model.requests] == [Normalizer().prepare(CHANGED)["messages"]]


@pytest.mark.parametrize("status", [400, 422])
def test_the_clients_own_request_follows_a_refusal_and_is_remembered(stream, status, caplog):
    model = Model(stream)
    with caplog.at_level(logging.WARNING):
        model.ask(CHANGED, refusal(status=status), FINE)  # an error that we do not know teaches only by a repeat
        outcome = model.ask(CHANGED, refusal(status=status), FINE)
    assert (outcome.content, outcome.kinds) == ("Hello.", ["follow_up_sent"])
    assert outcome.usage == {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}
    assert [request["messages"] == OLD_TURN for request in model.requests] == [False, True]
    assert caplog.text.count("set history: keep") == 1

    assert model.ask(CHANGED, FINE).kinds == []
    assert [request["messages"] for request in model.requests] == [OLD_TURN]
    model.ask({**CHANGED, "model": f"{QWEN}-AWQ"}, FINE)
    assert model.requests[0]["messages"] != OLD_TURN


def test_a_refused_field_does_not_end_the_cleaning_of_history(stream):
    model, gemma = Model(stream), "hosted_vllm/google/gemma-4-31B-it"
    for _ in range(2):
        model.ask(request_to(gemma), refusal(), FINE)
    assert ["extra_body" in request for request in model.requests] == [True, False]
    model.ask({"model": gemma, "messages": OLD_TURN}, FINE)
    assert "extra_body" not in model.requests[0] and "Old." not in str(model.requests[0])


def test_the_operators_options_still_apply(stream):
    model = Model(stream, thinking="off")
    model.ask(CHANGED, refusal(), FINE)
    assert model.requests[1]["extra_body"]["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        (CHANGED, refusal(status=401)),
        (CHANGED, refusal(status=429)),
        (CHANGED, refusal(status=500)),
        (CHANGED, refusal("This model's maximum context length is 4096 tokens.")),
        (CHANGED, refusal("The prompt triggered our content management policy.")),
        (request_to(QWEN), refusal()),
    ],
)
def test_other_errors_are_one_request(stream, request_, reply):
    model = Model(stream)
    with pytest.raises(Refused):
        model.ask(request_, reply, FINE)
    assert len(model.requests) == 1


def test_if_the_follow_up_fails_the_first_error_goes_out_and_nothing_is_learnt(stream):
    seen = []
    model = Model(stream, on_diagnostic=seen.append)
    with pytest.raises(Refused, match="first"):
        model.ask(CHANGED, refusal("first"), refusal("second"))
    assert [diagnostic.kind for diagnostic in seen] == ["follow_up_sent", "follow_up_failed"]
    model.ask(CHANGED, FINE)
    assert model.requests[0]["messages"] != OLD_TURN


@pytest.mark.parametrize(
    "options", [{"recover": "auto"}, {"recover": False}, {"recover": ["calls"]}, {"max_attempts": 1}]
)
def test_options_that_rule_the_follow_up_out(stream, options):
    model = Model(stream, **options)
    with pytest.raises(Refused):
        model.ask(CHANGED, refusal(), FINE)
    assert len(model.requests) == 1


def test_stacked_surfaces_share_the_attempt_limit():
    inner, outer = Model(False), Normalizer(recover=True)
    inner.replies, inner.requests = [Reply("<think>Hm.</think>")], []

    def without_diagnostics(request):
        body = inner.normalizer.wrap_generate(inner.send, request)
        return {**body, "choices": [{**body["choices"][0], "diagnostics": []}]}

    outer.wrap_generate(without_diagnostics, request_to(QWEN))
    assert len(inner.requests) == 3


def test_a_proxy_that_has_sent_follow_ups_gets_no_more():
    told = {"message": {"content": "", "reasoning_content": "Hm."}, "diagnostics": [{"kind": "follow_up_sent"}]}
    model = Model(False, extra={"choices": [{**told, "finish_reason": "stop"}]})
    model.ask(request_to(QWEN), FINE)
    assert len(model.requests) == 1


def test_memory_is_bounded_expires_and_keeps_callers_apart(monkeypatch):
    monkeypatch.setattr(memory, "MOST_DEPLOYMENTS", 2)
    known = Memory()
    first, second, third = (Deployment("http://a", "m", caller) for caller in ("sk-1", "sk-2", "sk-3"))
    known.learn(first, Fact("fact", 1))
    assert (known.recall(first), known.recall(second)) == ({"fact": 1}, {})
    assert "sk-1" not in repr(vars(known))
    assert pickle.loads(pickle.dumps(known)).recall(first) == {}
    known.learn(second, Fact("fact", 2))
    monkeypatch.setattr(memory, "LIFETIME_SECONDS", -memory.GRACE_SECONDS)
    known.learn(third, Fact("fact", 3))
    assert [known.recall(each) for each in (second, third, first)] == [{"fact": 2}, {}, {}]


def test_a_fact_does_not_lapse_on_all_requests_at_once(monkeypatch):
    known, deployment, now = Memory(), Deployment("http://a", "m", ""), [0]
    monkeypatch.setattr(memory, "time", SimpleNamespace(monotonic=lambda: now[0]))
    known.learn(deployment, Fact("fact", 1))
    now[0] = memory.LIFETIME_SECONDS
    assert [bool(known.recall(deployment)) for _ in range(3)] == [False, True, True]
    now[0] += memory.GRACE_SECONDS
    assert [bool(known.recall(deployment)) for _ in range(3)] == [False] * 3


@pytest.mark.parametrize("status", [408, 429, 503])
def test_an_error_that_the_host_retries_reaches_it_as_itself(stream, status):
    with pytest.raises(Refused, match="second"):
        Model(stream).ask(CHANGED, refusal("first"), refusal("second", status))


@pytest.mark.parametrize(
    "odd", [{"stop": ["x"]}, {"guided_regex": "a+"}, {"extra_body": {"provider": {"only": ["a"]}}}]
)
def test_an_odd_request_teaches_nothing_about_plain_ones(stream, odd):
    model = Model(stream)
    for _ in range(2):
        model.ask({**CHANGED, **odd}, refusal(), FINE)
    assert (model.ask({**CHANGED, **odd}, FINE).kinds, model.requests[0]["messages"]) == ([], OLD_TURN)
    model.ask(CHANGED, FINE)
    assert model.requests[0]["messages"] != OLD_TURN
