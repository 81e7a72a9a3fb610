"""CPU per streamed chunk: `with_reasoning(ChatOpenAI)` over plain `ChatOpenAI`.

usage: python -m benchmarks.wrapper_cost

Both read the same stream from a loopback server, in alternating order. Only the client's thread is timed.
"""

from __future__ import annotations

import time
from statistics import median, quantiles
from typing import Any, NamedTuple

from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from langchain_reasoning import with_reasoning
from tests.support.model_server import ModelServer, Reply

from .texts import MARKDOWN, THINKING

TOOL = {"name": "run", "description": "Run code.", "parameters": {"type": "object", "properties": {}}}


class Workload(NamedTuple):
    name: str
    reply: Reply
    reasoning: str
    answer: str


def workloads(repeats: int) -> list[Workload]:
    # Numbered, or the plugin would stop it as a loop.
    thinking = "".join(f"Step {number}. {THINKING}" for number in range(2 * repeats)).strip()
    answer = (MARKDOWN * repeats).strip()
    return [
        Workload("answer only", Reply(answer), "", answer),
        Workload("tags, then answer", Reply(f"<think>\n{thinking}\n</think>\n\n{answer}"), thinking, answer),
        Workload("field, then answer", Reply(answer, thinking), thinking, answer),
    ]


def cpu_seconds(model: Any, reasoning: str, answer: str | None) -> float:
    start = time.thread_time()
    chunks = list(model.stream("Sort my rows."))
    spent = time.thread_time() - start
    got = "".join(chunk.additional_kwargs.get("reasoning_content", "") for chunk in chunks)
    if (got, "".join(chunk.text for chunk in chunks)) != (reasoning, answer):
        raise AssertionError("A contestant's output is wrong.")
    return spent


def main(rounds: int = 120, repeats: int = 5) -> None:
    with ModelServer() as server:
        inner = ChatOpenAI(model="Qwen/Qwen3-8B", base_url=server.base_url, api_key=SecretStr("unused"))
        plain, wrapped = inner.bind_tools([TOOL]), with_reasoning(inner).bind_tools([TOOL])
        for name, reply, reasoning, answer in workloads(repeats):
            server.script(reply)
            chunks = len(list(plain.stream("Warm up.")))
            contestants = {"plain": (plain, "", reply.texts[0]), "wrapped": (wrapped, reasoning, answer)}
            times: dict[str, list[float]] = {"plain": [], "wrapped": []}
            for turn in range(rounds):
                for who in sorted(contestants, reverse=bool(turn % 2)):
                    times[who].append(cpu_seconds(*contestants[who]) / chunks)
            ratios = [ours / theirs for ours, theirs in zip(times["wrapped"], times["plain"], strict=True)]
            low, middle, high = quantiles(ratios, n=4)
            print(
                f"with_reasoning over ChatOpenAI, {name}: {middle:.2f} (quartiles {low:.2f} to {high:.2f}; "
                f"plain {median(times['plain']) * 1e6:.0f} µs a chunk, {chunks} chunks)"
            )


if __name__ == "__main__":
    main()
