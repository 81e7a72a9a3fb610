"""What the proxy benchmarks share: traffic in which every reply can be checked."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import astuple, dataclass, replace
from itertools import count
from typing import Any, Literal

import aiohttp

from tests.support.cases import fold
from tests.support.model_server import ModelServer, Reply
from tests.support.proxy import Proxy, deployment, running_proxy

Json = dict[str, Any]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "text": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "write_file", "parameters": SCHEMA}}]
Fault = Literal["", "runs away", "breaks its call", "500", "dies", "is left"]
"""The first two take a follow-up. The last is a client that hangs up."""
_OLD_TURNS = 2 * [
    {"role": "user", "content": "Fix the loop."},
    {"role": "assistant", "content": "<think>Hm.</think>Done."},
]


@dataclass(frozen=True)
class Job:
    """A reply with reasoning, a Markdown answer and a call, all marked with the job's number."""

    number: int
    paragraphs: int
    fault: Fault = ""
    chunk_size: int = Reply.chunk_size

    @property
    def reasoning(self) -> str:
        lines = (
            f"Step {at} of job {self.number}: if i < n, the loop goes on, so check the bound." for at in self._each
        )
        return "\n\n".join(lines)

    @property
    def answer(self) -> str:
        code = "```python\nwhile i < n:\n    i += 1\n```"
        return "\n\n".join(f"**Job {self.number}**, part {at}: use `range`.\n\n{code}\n\nDone." for at in self._each)

    @property
    def arguments(self) -> Json:
        return {"path": f"job{self.number}.py", "text": "for i in range(n):\n    pass\n"}

    @property
    def raw(self) -> str:
        call = json.dumps({"name": "write_file", "arguments": self.arguments})
        return f"<think>\n{self.reasoning}\n</think>\n\n{self.answer}<tool_call>\n{call}\n</tool_call>"

    def reply(self, is_follow_up: bool) -> Reply:
        thought, _, rest = self.raw.partition("\n</think>\n\n")
        match self.fault:
            case "runs away":
                reply = Reply(rest) if is_follow_up else Reply(thought, finish_reason="length")
            case "breaks its call" if is_follow_up:
                reply = Reply(rest[rest.index("<tool_call>") :])
            case "breaks its call":
                reply = Reply(self.raw.replace(f'"job{self.number}.py"', "[]"))
            case "500":
                reply = Reply(status=500)
            case "dies":
                reply = Reply(self.raw, dies_after=4)
            case "is left":
                reply = Reply(deltas=_without_end())
            case _:
                reply = Reply(self.raw)
        return replace(reply, chunk_size=self.chunk_size, usage=(300, 90))

    @property
    def _each(self) -> range:
        return range(self.paragraphs)

    def check(self, message: Json, normalized: bool) -> None:
        if normalized:
            calls = [json.loads(call["function"]["arguments"]) for call in message["tool_calls"]]
            got = message["reasoning_content"], message["content"], calls
            is_right = got == (self.reasoning, self.answer, [self.arguments])
        else:  # stock LiteLLM takes the first block out of a whole reply
            is_right = message["content"] in (self.raw, self.raw.partition("</think>")[2])
        if not is_right:
            raise AssertionError(f"Job {self.number} came back as {message}")


def _without_end() -> Iterator[Json]:
    """So that a stream which nobody has closed stays open, and is found."""
    for number in count():
        yield {"content": f"Line {number}. "}
        time.sleep(0.5)


@contextmanager
def model_server(keeps_alive: bool = True) -> Iterator[ModelServer]:
    with ModelServer(keeps_alive) as server:

        def reply(body: Json) -> Reply:
            server.requests.clear()
            job = Job(*json.loads(body["messages"][len(_OLD_TURNS)]["content"]))
            return job.reply(is_follow_up=len(body["messages"]) > len(_OLD_TURNS) + 1)

        server.script(reply)
        yield server


@contextmanager
def proxy_for(server: ModelServer, *callbacks: str) -> Iterator[Proxy]:
    config = {
        "model_list": [deployment("local", "hosted_vllm/Qwen/Qwen3-8B", server.base_url)],
        "litellm_settings": {"callbacks": callbacks},
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
    }
    with running_proxy(config, env={"PYTHONHASHSEED": "0"}) as proxy:
        yield proxy


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True)


def post(
    http: aiohttp.ClientSession, proxy: Proxy, job: Job, *, stream: bool
) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
    """Send one job, after two turns that have reasoning in them."""
    messages = [*_OLD_TURNS, {"role": "user", "content": json.dumps(astuple(job))}]
    body = {"model": "local", "messages": messages, "tools": TOOLS, "stream": stream}
    return http.post(f"{proxy.base_url}/chat/completions", json=body, headers={"Authorization": f"Bearer {proxy.key}"})


def chunks_in(events: str) -> list[Json]:
    return [json.loads(line.removeprefix("data: ")) for line in events.split("\n") if line.startswith("data: {")]


async def run(http: aiohttp.ClientSession, proxy: Proxy, job: Job, *, stream: bool, normalized: bool = True) -> None:
    """Send one job and check its reply."""
    async with post(http, proxy, job, stream=stream) as response:
        text = await response.text()
    choice = fold(chunks_in(text)) if stream else json.loads(text)["choices"][0]
    job.check(choice["message"], normalized)
