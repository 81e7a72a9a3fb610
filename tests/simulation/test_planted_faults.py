"""The simulation is worth only what it catches, so faults are planted in the exchange, one at a time."""

import pytest

from reasoning_middleware.exchange import attempt, budget, machine
from reasoning_middleware.parsing import parser
from reasoning_middleware.reply import call_writer, outbox, reader, server_calls
from tests.simulation.hosts import client_for
from tests.simulation.runner import simulate


def in_order(calls, written, *_):
    return dict(zip(filter(outbox.is_slot, calls), (call for call in written if call.is_sound), strict=False))


def never_cut(finish):
    return lambda self, reason, may_be_closed: finish(self, reason, may_be_closed=False)


def with_terms(**changes):
    return lambda terms: property(lambda self: terms.fget(self)._replace(**changes))


def losing_text(catch_up):
    def faulty(self):
        if self._shortcut:
            self._shortcut.undecided = ""
        catch_up(self)

    return faulty


FAULTS = {
    "slots are filled in order": (outbox, "corrections", lambda _: in_order),
    "no slot is filled": (outbox, "corrections", lambda _: lambda *_: {}),
    "any follow-up wins": (outbox.Outbox, "_is_better", lambda _: lambda *_: True),
    "what has gone out is replaced": (outbox.Outbox, "can_take", lambda _: lambda *_: True),
    "a faulty call goes out at once": (outbox.Outbox, "_is_final", lambda _: lambda *_: True),
    "a closed call is taken for whole": (server_calls.ServerCalls, "finish", never_cut),
    "no call is checked": (reader.ChoiceReader, "_check", lambda _: lambda *_: None),
    "old ids stay": (call_writer, "call_ids", lambda _: lambda _: []),
    "every call has index 0": (call_writer.CallWriter, "_take_index", lambda take: lambda *given: take(*given) * 0),
    "parallel calls are allowed": (attempt.Attempt, "terms", with_terms(allows_one_call=False)),
    "tokens are not counted": (budget.RetryBudget, "fit", lambda _: lambda _self, plan, _attempts: plan),
    "requests are not counted": (
        budget.RetryBudget,
        "__init__",
        lambda init: lambda self, _, limit: init(self, 9, limit),
    ),
    "a 429 hides behind the refusal": (machine, "_ABOUT_THE_REQUEST", lambda _: range(600)),
    "the short cut loses text": (parser.Parser, "_catch_up", losing_text),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, monkeypatch):
    owner, name, plant = FAULTS[fault]
    monkeypatch.setattr(owner, name, plant(getattr(owner, name)))
    with client_for("core") as client:
        assert any(result.failures for result in simulate(client, range(3000)))
