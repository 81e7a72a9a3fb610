"""What the suites take for right, and what counts as a dead turn."""

import json

import pytest

from evals.judging import is_dead, is_right
from evals.suites import agent, bfcl, calls, sums
from evals.task import Call, Turn


def errand(name):
    return next(task for task in agent.tasks(0) if task.id == name)


@pytest.mark.parametrize(
    ("content", "right"),
    [
        ("It is $1,250.00.", True),
        (r"\boxed{1{,}250} pens in 5 boxes", True),
        (r"\boxed{\text{about } 1250}", True),
        ("From 1000-1250", True),
        ("<think>Is it 7?</think>1250", True),
        ("It is -1250.", False),
        ("1250, or rather 1251", False),
        ("<think>It is 1250", False),
        ("It is 1250.</think>", False),
        ("", False),
    ],
)
def test_a_sum_is_judged_by_the_answers_last_number(content, right):
    assert sums.ends_with(1250, Turn(content)) is right


@pytest.mark.parametrize(
    ("turn", "dead"),
    [
        (Turn("Hello."), False),
        (Turn(calls=[Call("1", "price", '{"sku": "K19"}')]), False),
        (Turn(reasoning="Hm."), True),
        (Turn("<think>Hm."), True),
        (Turn('<tool_call>{"name": "price"}</tool_call>'), True),
        (Turn(calls=[Call("1", "price", '{"sku": 19}')]), True),
        (Turn(calls=[Call("1", "price", '{"sku": "K')]), True),
        (Turn(calls=[Call("1", "cost", '{"sku": "K19"}')]), True),
        (Turn(error="400"), True),
    ],
)
def test_a_turn_with_no_answer_and_no_valid_call_is_dead(turn, dead):
    assert is_dead(errand("price"), turn) is dead


@pytest.mark.parametrize("plan", agent.ERRANDS, ids=lambda plan: plan.id)
def test_each_errand_is_done_by_its_calls_and_not_by_saying_so(plan):
    task = errand(plan.id)
    assert not is_right(task, [Turn("Done.")])
    person = next((name for name in ("Mara", "Tomas", "Ines") if name in task.question), None)
    product = next((name for name in ("kettle", "lamp", "stool") if name in task.question), None)
    order = next((name for name in ("R315", "R648") if name in task.question), None)
    known = {"name": person, "product": product, "order_id": order, "parcel_id": "P27", "city": "Riga", "units": 3}
    needs = {tool["function"]["name"]: tool["function"]["parameters"]["required"] for tool in task.tools}
    for name in plan.tools:
        result = task.run_call(name, {key: known[key] for key in needs[name]})
        known |= json.loads(result)
    assert is_right(task, [Turn(result)])


def test_a_wrong_change_spoils_an_errand_and_a_refused_one_does_not():
    task = errand("cancel")
    assert task.run_call("cancel_order", {"order_id": "R1"}) == "Error: unknown order_id 'R1'"
    task.run_call("cancel_order", {"order_id": "R315"})
    assert is_right(task, [Turn("Done.")])
    task.run_call("cancel_order", {"order_id": "R902"})
    assert not is_right(task, [Turn("Done.")])


@pytest.fixture
def invented_items(monkeypatch):
    def items(category):
        question = [[{"role": "user", "content": "Hi."}]]
        return [{"id": f"{category}_{number}", "question": question, "function": []} for number in range(20)]

    monkeypatch.setattr(bfcl, "items", items)
    monkeypatch.setattr(bfcl, "answers", lambda category: {item["id"]: [] for item in items(category)})


def test_the_calls_are_evenly_mixed_in_the_seeds_order(invented_items):
    def ids(seed):
        return [task.id for task in calls.tasks(seed)]

    assert [name.rpartition("_")[0] for name in ids(0)[:8]] == [*calls.CATEGORIES] * 2
    assert ids(0) == ids(0) != ids(1)


def test_an_error_is_wrong_where_no_call_is_wanted(invented_items):
    task = calls.tasks(0)[calls.CATEGORIES.index("irrelevance")]
    assert is_right(task, [Turn("I cannot.")])
    assert not is_right(task, [Turn(error="400")])
    assert not is_right(task, [Turn(calls=[Call("1", "price", "{}")])])
