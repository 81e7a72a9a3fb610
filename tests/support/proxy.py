"""Starts the real LiteLLM proxy, and other servers, on loopback, and stops them again."""

from __future__ import annotations

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

Json = dict[str, Any]
ROOT = Path(__file__).parents[2]
PLUGIN = "litellm_reasoning.handler"
START_SECONDS = 180


class StartFailed(RuntimeError):
    """The message holds the server's output."""


@dataclass(frozen=True)
class Proxy:
    url: str
    key: str
    pid: int
    log: Path

    @property
    def base_url(self) -> str:
        return f"{self.url}/v1"


def deployment(name: str, model: str, api_base: str, options: Json | None = None, **params: Any) -> Json:
    """An entry of `model_list`. `options` are the plugin's."""
    return {
        "model_name": name,
        "litellm_params": {"model": model, "api_base": api_base, "api_key": "unused", **params},
        "model_info": {"reasoning_middleware": options} if options else {},
    }


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running_proxy(
    config: Json | str,
    *,
    workers: int = 1,
    env: Mapping[str, str | None] | None = None,
    python: str = sys.executable,
    under: Sequence[str] = (),
) -> Iterator[Proxy]:
    """`config` is a mapping or YAML text. `under` is a program that runs the proxy, such as a profiler."""
    port, key = free_port(), f"sk-{secrets.token_hex(16)}"
    settings = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_MODE": "PRODUCTION",
        "LITELLM_MASTER_KEY": key,
        "DATABASE_URL": None,  # never the developer's own
        "TIMEOUT_WORKER_HEALTHCHECK": str(START_SECONDS),  # a busy machine's workers are slow to start
        "PYTHONPATH": str(ROOT),
        **(env or {}),
    }
    with TemporaryDirectory() as folder:
        path, log = Path(folder, "config.yaml"), Path(folder, "proxy.log")
        path.write_text(config if isinstance(config, str) else json.dumps(config), encoding="utf-8")
        command = [*under, Path(python).with_name("litellm"), "--config", path, "--num_workers", workers]
        url = f"http://127.0.0.1:{port}"
        with running(
            [*command, "--host", "127.0.0.1", "--port", port], f"{url}/health/liveliness", log, settings
        ) as pid:
            yield Proxy(url, key, pid, log)


@contextmanager
def running(
    command: Sequence[object], ready: str | int, log: Path, env: Mapping[str, str | None] | None = None
) -> Iterator[int]:
    """Yields the process id once `ready`, a URL or a port, answers. None in `env` unsets a variable."""
    environment = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=environment, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(ready):
            if process.poll() is not None or time.monotonic() > deadline:
                raise StartFailed(f"{command[0]} did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.1)
        yield process.pid
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its own group, which holds its workers
        process.wait()


def _answers(ready: str | int) -> bool:
    try:
        if isinstance(ready, int):
            socket.create_connection(("127.0.0.1", ready), timeout=2).close()
        else:
            build_opener(ProxyHandler({})).open(ready, timeout=2).close()
    except OSError:
        return False
    return True
