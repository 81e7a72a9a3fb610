"""One turn for each policy, which every surface must get through. The first reply is bad, and the second good."""

import json
from dataclasses import dataclass, field
from itertools import chain, count, repeat

from tests.support.model_server import Reply

CALL = ("get_tide", {"harbour": "North Quay", "port": "Brest"})
"""It fits the tool of either adapter's tests."""
THOUGHT = "Three trays of eight."
_numbers = count()


def as_text(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def fresh_name():
    """A model of which nothing has been learnt."""
    return f"Qwen3-8B-copy{next(_numbers)}"


def circles():
    pieces = chain(["<think>"], repeat("Wait, let me count"))
    return Reply(deltas=({"content": f"{text} again. " if at % 2 else text} for at, text in enumerate(pieces)))


@dataclass(frozen=True)
class Scenario:
    first: Reply
    second: Reply
    text: str = ""
    calls: list = field(default_factory=list)
    first_calls: list = field(default_factory=list)
    """What goes out if the follow-up fails."""

    @property
    def is_refusal(self):
        return self.first.status != 200


GOOD_CALL = Reply(as_text(*CALL), usage=(3000, 20))
WRONG = (CALL[0], {"harbour": ["North Quay"], "port": ["Brest"]})
RUNAWAY = Scenario(
    Reply(f"<think>{THOUGHT}", finish_reason="length", usage=(900, 500)),
    Reply("24 pots.", usage=(3000, 20)),
    "24 pots.",
)
SCENARIOS = {
    "own-request": Scenario(Reply(status=400), GOOD_CALL, calls=[CALL]),
    "no-tools": Scenario(Reply(status=400, error="m does not support tools"), GOOD_CALL, calls=[CALL]),
    "runaway": RUNAWAY,
    "invalid-call": Scenario(Reply(as_text(*WRONG), usage=(900, 500)), GOOD_CALL, calls=[CALL], first_calls=[WRONG]),
}
OLD_TURN = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "<think>Old.</think>At two."}]
"""Our defaults change this history."""
