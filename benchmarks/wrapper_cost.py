"""Instructions for a call: `with_reasoning(ChatOpenAI)` over plain `ChatOpenAI`, counted by callgrind.

python -m benchmarks.wrapper_cost
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from langchain_reasoning import with_reasoning
from tests.support.model_server import ModelServer

from .callgrind import Callgrind
from .workloads import AGENT_TURN, SHORT_TURN, STREAM, Workload

WORKLOADS = {SHORT_TURN.name: SHORT_TURN, AGENT_TURN.name: AGENT_TURN, STREAM.name: STREAM}
WARM_UP, COUNTED = 10, 3


def calls_to(base_url: str) -> dict[str, Callable[[], None]]:
    """By the contestant and the workload. Each checks what it gets."""
    model = ChatOpenAI(model="Qwen/Qwen3-8B", base_url=base_url, api_key=SecretStr("unused"))
    return {
        f"{who}: {name}": partial(
            _call, each.bind_tools(work.request["tools"]), convert_to_messages(work.request["messages"]), work, who
        )
        for who, each in (("plain", model), ("wrapped", with_reasoning(model)))
        for name, work in WORKLOADS.items()
    }


def _call(model: Any, messages: Any, work: Workload, who: str) -> None:
    parts = list(model.stream(messages)) if work.request.get("stream") else [model.invoke(messages)]
    text = "".join([part.content for part in parts])
    reasoning = "".join([part.additional_kwargs.get("reasoning_content", "") for part in parts])
    got = reasoning, text, next((call["args"] for call in parts[-1].tool_calls), None)
    if got != ((work.reasoning, work.answer, work.arguments) if who == "wrapped" else ("", work.reply.content, None)):
        raise AssertionError(f"{work.name} came back as {got}")


def obey(base_url: str) -> None:
    """In the process that is counted: make each call that is named, and say when it is done."""
    calls = calls_to(base_url)
    for line in sys.stdin:
        calls[line.strip()]()
        print(flush=True)


def main() -> None:
    with TemporaryDirectory() as folder, ModelServer() as server:
        callgrind = Callgrind(Path(folder))
        command = [*callgrind.command, "--quiet", sys.executable, "-m", "benchmarks.wrapper_cost", server.base_url]
        env, pipe = {**os.environ, "PYTHONHASHSEED": "0"}, subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as child:

            def call(who: str, work: Workload) -> None:
                server.script(work.reply)
                print(f"{who}: {work.name}", file=child.stdin, flush=True)
                if not (child.stdout and child.stdout.readline()):
                    raise SystemExit("The process that is counted has failed.")

            def count(who: str, work: Workload) -> int:
                call(who, work)
                return callgrind.instructions()

            for work in WORKLOADS.values():
                for who in ("plain", "wrapped") * (1 if work.request.get("stream") else WARM_UP):
                    call(who, work)
            callgrind.start(child.pid)
            for work in WORKLOADS.values():
                plain, wrapped = (median(count(who, work) for _ in range(COUNTED)) for who in ("plain", "wrapped"))
                print(f"{work.name}: ChatOpenAI {plain / 1e6:,.1f} million instructions; wrapped {wrapped / plain:.3f}")


if __name__ == "__main__":
    obey(sys.argv[1]) if sys.argv[1:] else main()
