"""Trimming, in all four message shapes."""

import copy
import itertools
import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from reasoning_middleware import trim_history

SHAPES = ["openai", "anthropic", "bedrock", "langchain"]


def plain(shape, role, text):
    if shape == "langchain":
        return {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}[role](text)
    return {"role": role, "content": [{"text": text}] if shape == "bedrock" else text}


def group(shape, ids):
    """A message of calls, and the messages of their results."""
    if shape == "langchain":
        calls = [{"name": "f", "args": {}, "id": id_} for id_ in ids]
        return [AIMessage("", tool_calls=calls), *(ToolMessage("r", tool_call_id=id_) for id_ in ids)]
    if shape == "openai":
        calls = [{"id": id_, "type": "function", "function": {"name": "f", "arguments": "{}"}} for id_ in ids]
        results = [{"role": "tool", "tool_call_id": id_, "content": "r"} for id_ in ids]
        return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]
    if shape == "anthropic":
        calls = [{"type": "tool_use", "id": id_, "name": "f", "input": {}} for id_ in ids]
        results = [{"type": "tool_result", "tool_use_id": id_, "content": "r"} for id_ in ids]
    else:
        calls = [{"toolUse": {"toolUseId": id_, "name": "f", "input": {}}} for id_ in ids]
        results = [{"toolResult": {"toolUseId": id_, "content": [{"json": {"a": [1]}}]}} for id_ in ids]
    return [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]


def random_history(rng, shape):
    """A valid history, as units that must stay or go whole, each with its kind."""
    units, ids = [("system", [plain(shape, "system", "s")])] * rng.randrange(2), map(str, itertools.count())
    for turns_left in reversed(range(rng.randint(1, 6))):
        units.append(("user", [plain(shape, "user", "q" * rng.randint(1, 80))]))
        for _ in range(rng.choice([0, 0, 1, 2, 9])):
            units.append(("calls", group(shape, [next(ids) for _ in range(rng.randint(1, 3))])))
        if turns_left:
            units.append(("answer", [plain(shape, "assistant", "a" * rng.randint(1, 80))]))
    return units


@pytest.mark.parametrize("shape", SHAPES)
def test_any_valid_history_is_valid_after_any_cut(shape):
    rng = random.Random(shape)
    for _ in range(300):
        units = random_history(rng, shape)
        messages = [message for _, unit in units for message in unit]
        sizes, seen = {id(message): rng.randint(1, 30) for message in messages}, []
        max_messages, max_tokens = rng.choice([None, rng.randint(1, 30)]), rng.choice([None, rng.randint(1, 400)])
        kept = trim_history(messages, max_messages, max_tokens, lambda m, s=sizes: s[id(m)], on_diagnostic=seen.append)

        kept_ids = set(map(id, kept))
        kept_units = [(kind, unit) for kind, unit in units if id(unit[0]) in kept_ids]
        assert list(map(id, kept)) == [id(message) for _, unit in kept_units for message in unit]
        kinds = [kind for kind, _ in kept_units if kind != "system"]
        last_user = [unit for kind, unit in units if kind == "user"][-1][0]
        assert kinds[0] == "user" and id(last_user) in kept_ids and kept[-1] is messages[-1]
        assert all(id(unit[0]) in kept_ids for kind, unit in units if kind == "system")
        assert all(before == "answer" for before, kind in itertools.pairwise(kinds) if kind == "user")
        fits = len(kept) <= (max_messages or 10**9) and sum(sizes[id(m)] for m in kept) <= (max_tokens or 10**9)
        assert fits != bool(seen) and (fits or kinds in (["user"], ["user", "calls"]))


@pytest.mark.parametrize("calls_per_turn", [0, 1])
def test_the_cut_moves_on_at_most_one_turn_in_four(calls_per_turn):
    history, firsts = [plain("openai", "system", "s")], []
    for turn in range(200):
        history.append(plain("openai", "user", f"q{turn}"))
        kept = trim_history(history, max_messages=40)
        assert min(len(history), 17) <= len(kept) <= 40
        firsts.append(kept[1]["content"])
        history += [*group("openai", [str(turn)]) * calls_per_turn, plain("openai", "assistant", "a")]
    assert len(set(firsts)) <= 200 // 4


@pytest.mark.parametrize("shape", SHAPES)
def test_broken_pairs_are_removed_with_a_diagnostic(shape):
    user, seen = plain(shape, "user", "q"), []
    half_answered = [group(shape, ["a", "b"])[0], *group(shape, ["a", "c"])[1:]]
    history = [user, *group(shape, ["orphan"])[1:], *half_answered, group(shape, ["unanswered"])[0]]
    before = copy.deepcopy(history)
    assert trim_history(history, 50, on_diagnostic=seen.append) == [user, *group(shape, ["a"])]
    assert history == before and {found.kind for found in seen} == {"broken_tool_pair"}


def test_each_message_is_counted_once_and_kept_reasoning_counts():
    history, counted = [plain("openai", role, "x") for role in ("user", "assistant") * 20], []
    trim_history(history, max_tokens=10, count_tokens=lambda message: counted.append(message) or 1)
    assert len(counted) == len(history)
    history[1]["reasoning_content"] = "y" * 4000
    assert len(trim_history(history[:3], max_tokens=100)) == 1


@pytest.mark.parametrize("limit", [0, -1, "5", 2.5, True])
def test_a_bad_limit_names_itself(limit):
    with pytest.raises(ValueError, match="max_messages must be"):
        trim_history([], max_messages=limit)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_reminder_between_a_call_and_its_result_breaks_no_pair(shape):
    call, *results = group(shape, ["a", "b"])
    history = [plain(shape, "user", "Go."), call, plain(shape, "system", "Approved."), *results]
    assert trim_history(history, max_messages=100) == history


def test_a_broken_message_with_many_calls_is_trimmed_in_linear_time():
    class Id(str):
        hashed = 0

        def __hash__(self):
            Id.hashed += 1
            return super().__hash__()

    ids = [Id(number) for number in range(10_000)]
    call, *results = group("openai", ids)
    kept = trim_history([plain("openai", "user", "q"), call, *results[1:]], max_messages=20_000)
    assert len(kept[1]["tool_calls"]) == len(kept) - 2 == 9_999 and Id.hashed < 50 * len(ids)


@pytest.mark.parametrize("limits", [{"max_messages": 40}, {"max_tokens": 400}])
@pytest.mark.parametrize("at_the_front", [False, True])
def test_a_system_message_on_each_turn_cannot_fill_the_budget(limits, at_the_front):
    history, firsts, seen = [plain("openai", "system", "Prompt.")], [], []
    for turn in range(200):
        history.insert(0 if at_the_front else len(history), plain("openai", "system", "Be brief."))
        history.append(plain("openai", "user", f"q{turn}"))
        kept = trim_history(history, **limits, on_diagnostic=seen.append)
        questions = [message["content"] for message in kept if message["role"] == "user"]
        assert len(questions) >= min(turn, 5) and {"Prompt.", "Be brief."} <= {message["content"] for message in kept}
        firsts.append(questions[0])
        history.append(plain("openai", "assistant", "a"))
    assert not seen and len(set(firsts)) <= 200 // 4


def test_a_few_later_system_messages_all_stay():
    turns = [plain("openai", role, "x") for role in ("user", "assistant") * 20]
    rules = [plain("openai", "system", "In French."), plain("openai", "system", "In euros.")]
    assert trim_history([*turns[:2], *rules, *turns[:-1]], max_messages=12)[:2] == rules


@pytest.mark.parametrize("shape", ["anthropic", "bedrock"])
def test_user_text_beside_a_result_is_not_cut_while_the_older_task_stays(shape):
    task, steps = plain(shape, "user", "Order leeks."), [group(shape, [str(at)]) for at in range(20)]
    steps[3][1]["content"].append({"text": "Kale instead."} | ({"type": "text"} if shape == "anthropic" else {}))
    kept = trim_history([task, *itertools.chain(*steps)], max_messages=10)
    assert kept[:3] == [task, *steps[3]] and kept[-2:] == steps[-1] and len(kept) <= 10
