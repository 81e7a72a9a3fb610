"""Starts the model on llama.cpp or Ollama, and stops it again."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from evals.cache import cache_folder, run
from tests.support.proxy import running

from . import install
from .models import Model

SLOTS = 8
"""Requests that a server works on at once. A batch reads the weights once, so it raises the throughput."""
CONTEXT_PER_SLOT = 4096
THREADS = os.cpu_count() or 1  # both servers would otherwise count physical cores only


@contextmanager
def llama_cpp(model: Model, port: int, slots: int, flags: Sequence[str] = (), threads: int = THREADS) -> Iterator[str]:
    """Yields the server's URL. It uses the model's own chat template."""
    url = f"http://127.0.0.1:{port}"
    weights = ["--model", install.weights(model), "--alias", model.name]
    address = ["--host", "127.0.0.1", "--port", port, "--offline"]
    capacity = ["--parallel", slots, "--ctx-size", slots * CONTEXT_PER_SLOT, "--threads", threads, "--poll", 0]
    # The server notices a cancelled request only between batches, and the default batch takes minutes on a CPU.
    capacity += ["--batch-size", 256]
    command = [install.llama_server(), *weights, *address, *capacity, *flags]
    with running(command, f"{url}/health", cache_folder() / "llama.cpp.log"):
        yield url


@contextmanager
def ollama(model: Model, port: int, slots: int, flags: Sequence[str] = (), threads: int = THREADS) -> Iterator[str]:
    """Yields the server's URL."""
    url = f"http://127.0.0.1:{port}"
    recipe = cache_folder() / "Modelfile"
    recipe.write_text(
        f"FROM {install.weights(model)}\n"
        f'TEMPLATE """{_plain_template(model)}"""\n'
        f'SYSTEM "{model.default_system}"\n'
        f"PARAMETER stop {model.turn_closer}\n"
        f"PARAMETER num_thread {threads}\n"
        f"PARAMETER num_ctx {CONTEXT_PER_SLOT}\n"
    )
    env = {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(cache_folder() / "ollama-models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": str(slots),
        "OLLAMA_KEEP_ALIVE": "-1",
    }
    command = [install.ollama(), "serve", *flags]
    with running(command, f"{url}/api/version", cache_folder() / "ollama.log", env):
        run(install.ollama(), "create", model.name, "-f", recipe, env=env)
        yield url


def _plain_template(model: Model) -> str:
    """Turns alone, as an imported GGUF usually has, so Ollama refuses tools. A final assistant message is left open."""
    is_prompt, rest = '(ne .Role "assistant")', "(len (slice $.Messages $i))"
    return (
        "{{- range $i, $m := .Messages }}" + model.turn_opener.replace("ROLE", "{{ .Role }}") + "{{ .Content }}"
        f"{{{{ if or {is_prompt} (gt {rest} 1) }}}}{model.turn_closer}\n{{{{ end }}}}"
        f"{{{{ if and {is_prompt} (eq {rest} 1) }}}}{model.turn_opener.replace('ROLE', 'assistant')}{{{{ end }}}}"
        "{{ end }}"
    )


SERVERS = {"llama.cpp": llama_cpp, "ollama": ollama}


def exit_on_sigterm() -> None:
    """Servers run in process groups of their own, so they outlive a program that ends without unwinding."""
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
