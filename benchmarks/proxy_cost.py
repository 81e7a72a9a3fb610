"""What a request costs the real proxy: stock, with a plugin that does nothing, and with ours. Linux only.

python -m benchmarks.proxy_cost         # instructions, by callgrind
python -m benchmarks.proxy_cost --cpu   # CPU time, on a machine that is otherwise idle
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import httpx

from tests.support.cases import fold
from tests.support.model_server import ModelServer
from tests.support.proxy import PLUGIN, Proxy, deployment, running_proxy

from .callgrind import Callgrind
from .proxy_traffic import chunks_in
from .workloads import AGENT_TURN, CLOSED_MODEL, CLOSED_STREAM, CLOSED_TURN, OPEN_MODEL, SHORT_TURN, STREAM, Workload

WORKLOADS = (SHORT_TURN, AGENT_TURN, CLOSED_TURN, STREAM, CLOSED_STREAM)
JOINED_LOG = "benchmarks.joined_log.handler"
"""The plugin saves LiteLLM work on a stream's log. The others get that saving too, or it would hide our cost."""
CONTESTANTS = {
    "stock": (JOINED_LOG,),
    "empty plugin": (JOINED_LOG, "benchmarks.empty_logger.handler"),
    "plugin": (PLUGIN,),
}
WARM_UP, COUNTED, TIMED = 12, 7, 40


class Client:
    def __init__(self, server: ModelServer, proxy: Proxy, http: httpx.Client, has_plugin: bool) -> None:
        self.pid = proxy.pid
        self._server, self._proxy, self._http, self._has_plugin = server, proxy, http, has_plugin

    def send(self, work: Workload) -> None:
        self._server.script(work.reply)
        text = self._http.post(
            f"{self._proxy.base_url}/chat/completions",
            json={"model": work.model, **work.request},
            headers={"Authorization": f"Bearer {self._proxy.key}"},
        ).text
        choice = fold(chunks_in(text)) if work.request.get("stream") else json.loads(text)["choices"][0]
        work.check(choice["message"], self._has_plugin)
        if len(self._server.requests) != 1:
            raise AssertionError(f"{work.name} took {len(self._server.requests)} requests.")

    def cpu_seconds(self) -> float:
        """Of all its threads, once it is idle: LiteLLM logs after it has replied."""
        clock = ~self.pid << 3 | 2  # how Linux numbers another process's CPU clock
        before, now = -1.0, time.clock_gettime(clock)
        while now - before > 0.002:
            time.sleep(0.05)
            before, now = now, time.clock_gettime(clock)
        return now


@contextmanager
def client_of(callbacks: Sequence[str], under: Sequence[str] = ()) -> Iterator[Client]:
    with ModelServer() as server:
        config = {
            "model_list": [deployment(model, model, server.base_url) for model in (OPEN_MODEL, CLOSED_MODEL)],
            "litellm_settings": {"callbacks": callbacks},
        }
        with (
            running_proxy(config, env={"PYTHONHASHSEED": "0"}, under=under) as proxy,
            httpx.Client(timeout=600, trust_env=False) as http,
        ):
            yield Client(server, proxy, http, PLUGIN in callbacks)


def _repeats(work: Workload, turns: int) -> range:
    """A stream is as much work as a dozen turns."""
    return range(max(1, turns // 2 if work.request.get("stream") else turns))


def counted(callbacks: Sequence[str]) -> dict[str, list[int]]:
    """The instructions of each request."""
    with TemporaryDirectory() as folder:
        callgrind = Callgrind(Path(folder))
        with client_of(callbacks, callgrind.command) as client:
            for work in WORKLOADS:
                for _ in range(2 if work.request.get("stream") else WARM_UP):
                    client.send(work)
            callgrind.start(client.pid)

            def count(work: Workload) -> int:
                client.send(work)
                client.cpu_seconds()
                return callgrind.instructions()

            return {work.name: [count(work) for _ in _repeats(work, COUNTED)] for work in WORKLOADS}


def report_instructions() -> None:
    counts = {name: counted(callbacks) for name, callbacks in CONTESTANTS.items()}
    for work in WORKLOADS:
        stock, *others = (median(each[work.name]) for each in counts.values())
        ratios = (f"{name} {count / stock:.3f}" for name, count in zip(list(counts)[1:], others, strict=True))
        print(f"{work.name}: stock {stock / 1e6:,.1f} million instructions; {'; '.join(ratios)}")


def report_cpu() -> None:
    """The proxies take turns, so that each meets the same machine."""
    with ExitStack() as stack:
        contestants = {**CONTESTANTS, "stock without the saving": ()}
        clients = {name: stack.enter_context(client_of(callbacks)) for name, callbacks in contestants.items()}
        for work in WORKLOADS:
            seconds: dict[str, list[float]] = {name: [] for name in clients}
            batch = 1 if work.request.get("stream") else 10
            for number in range(-2, len(_repeats(work, TIMED))):
                for name in sorted(clients, reverse=number % 2 == 0):
                    before = clients[name].cpu_seconds()
                    for _ in range(batch):
                        clients[name].send(work)
                    seconds[name] += [(clients[name].cpu_seconds() - before) / batch] * (number >= 0)
            stock = seconds.pop("stock")
            print(f"{work.name}: stock {median(stock) * 1e3:.1f} ms of CPU, {len(stock)} rounds")
            for name, spent in seconds.items():
                low, ratio, high = quantiles(a / b for a, b in zip(spent, stock, strict=True))
                print(f"  {name}: {ratio:.3f} (quartiles {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    report_cpu() if "--cpu" in sys.argv else report_instructions()
