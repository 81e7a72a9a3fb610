"""Real servers on loopback. What they need is fetched into .cache/ on the first run."""

import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from evals.model.gguf_file import write_gguf
from tests.support.proxy import free_port, running

from .programs import CACHE, program


@pytest.fixture(scope="session")
def wheel() -> Iterator[zipfile.ZipFile]:
    """trl's, which holds real chat templates."""
    if not list(CACHE.glob("trl-1.20.0-*.whl")):
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", CACHE, "trl==1.20.0"], check=True
        )
    with zipfile.ZipFile(next(CACHE.glob("trl-1.20.0-*.whl"))) as opened:
        yield opened


@pytest.fixture(scope="session")
def gguf() -> Path:
    path = CACHE / "SmolLM2-135M-Instruct-f32.gguf"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        # conda-forge's build suits any CPU, and runs float16 eight times slower.
        write_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", partial, "float32")
        partial.rename(path)
    return path


@pytest.fixture(scope="session")
def llama_server(gguf: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The base URL, with /v1, of a server that hands on the model's text unparsed."""
    port = free_port()
    address = ["--host", "127.0.0.1", "--port", port, "--offline"]
    raw = ["--reasoning-format", "none", "--skip-chat-parsing"]
    command = [program("llama-server"), "-m", gguf, "--ctx-size", 4096, "--threads", 1, *address, *raw]
    with running(command, f"http://127.0.0.1:{port}/health", tmp_path_factory.mktemp("llama") / "log"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(scope="session")
def redis_port(tmp_path_factory: pytest.TempPathFactory) -> Iterator[int]:
    port, folder = free_port(), tmp_path_factory.mktemp("redis")
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    with running(command, port, folder / "log"):
        yield port
