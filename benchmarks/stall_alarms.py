"""How often each sign of a stall fires on recorded runs that passed.

usage: python -m benchmarks.stall_alarms FILE...

A file is one of tau-bench's historical_trajectories, or a multi-turn result of BFCL with its score folder beside it.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from reasoning_middleware.messages.stalls import almost_called, announces_call, ungiven_id
from reasoning_middleware.reply.pieces import Call


def tau_runs(path):
    return (run["traj"] for run in json.loads(path.read_bytes()) if run["reward"] == 1)


def bfcl_runs(path):
    scores = Path(*("score" if part == "result" else part for part in path.parent.parts))
    _, *failures = map(json.loads, (scores / path.name.replace("_result", "_score")).read_bytes().splitlines())
    failed = {failure["id"] for failure in failures}
    for run in map(json.loads, path.read_bytes().splitlines()):
        if run["id"] not in failed:
            yield [message for turn in run["inference_log"] if isinstance(turn, dict) for message in bfcl_turn(turn)]


def bfcl_turn(turn):
    for message in (message for step in turn.values() for message in step):
        if message["role"] == "assistant" and isinstance(message["content"], list):
            calls = (pair for call in message["content"] for pair in call.items())
            functions = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
            yield {"role": "assistant", "tool_calls": functions}
        elif message["role"] in ("user", "assistant", "tool"):
            yield message


def alarms_in(run):
    """Yields each reply, with the signs that it shows. The runs do not hold their tools, so names come from calls."""
    names = {call["function"]["name"] for message in run for call in message.get("tool_calls") or ()}
    for at, reply in enumerate(run):
        if reply["role"] == "assistant":
            functions = [call["function"] for call in reply.get("tool_calls") or ()]
            calls = [Call(function["name"], function["arguments"]) for function in functions]
            made = [(call.name, call.loaded_arguments or {}) for call in calls]
            answer = "" if made else reply.get("content") or ""
            signs = {
                "announced_call": announces_call(answer),
                "almost_a_call": almost_called(answer, names),
                "ungiven_id": ungiven_id(made, {"messages": run[:at]}),
            }
            yield reply, [name for name, is_shown in signs.items() if is_shown]


def main():
    counts = Counter()
    for path in map(Path, sys.argv[1:]):
        for run in (bfcl_runs if path.name.startswith("BFCL") else tau_runs)(path):
            counts["runs"] += 1
            for reply, signs in alarms_in(run):
                counts.update(["replies", "with calls" if reply.get("tool_calls") else "with words", *signs])
    print(", ".join(f"{name}: {count:,}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
