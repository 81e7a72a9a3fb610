"""A front end that serves one family, and the script of its model."""

import json
import re
import select
import socket
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from reasoning_middleware import Dialect
from reasoning_middleware.profiles.target import target_of
from tests.live.programs import CACHE
from tests.support.proxy import START_SECONDS, StartFailed, free_port, running

from .matrix import CONTEXT

HTTP = httpx.Client(timeout=60, trust_env=False)
"""For every client, since making one costs more than a turn."""
THOUGHT = "Three trays of eight."


class Deployment:
    def __init__(self, cell, address):
        self.cell, self.name, self.markup = cell, cell.family.name, cell.family.markup
        self.address, self.base_url = address, f"{address}/v1"

    @property
    def closed_block(self):
        """A pattern for a prompt after which the model does not think. Every one in Harmony ends as a block does."""
        return "(?!)" if self.markup.before_answer else rf"{re.escape(self.markup.closer.strip())}\s*\Z"

    def says(self, text):
        return self.markup.before_answer + text

    def calls(self, *calls):
        return Dialect.load(target_of(self.name).family.dialect).render_calls(calls) + self.markup.after_call

    def script(self, *turns, goes_on=None):
        """Each turn is a pattern for the prompt, a thought and a reply. The first that fits is written.

        Like a model, it opens a block unless the prompt has, and does not think once the prompt has closed one.
        `goes_on` is the end of a prompt, and the words that follow it.
        """
        opener, closer = self.markup.opener, self.markup.closer
        is_open, is_closed = rf"{re.escape(opener.strip())}\s*\Z", self.closed_block
        lines = [[rf"{re.escape(goes_on[0])}\Z", goes_on[1]]] if goes_on else []
        for pattern, thought, reply in turns:
            has = rf"\A(?=.*?(?:{pattern}))"
            lines += [[f"{has}.*{is_closed}", reply], [f"{has}.*{is_open}", f"{thought}{closer}{reply}"]]
            lines += [[has, f"{opener}{thought}{closer}{reply}" if thought else reply]]
        HTTP.post(f"{self.address}/script", json=lines).raise_for_status()

    def seen(self):
        return HTTP.get(f"{self.address}/seen").json()


@contextmanager
def launcher(server, log):
    """Yields the port that `deployed` needs."""
    port = free_port()
    script = Path(__file__).parent / "fronts" / f"{server}_front.py"
    with running([CACHE / server / "bin/python", script, port], port, log, {"TMPDIR": str(log.parent)}):
        yield port


@contextmanager
def deployed(cell, template, launcher_port, log):
    port = free_port()
    flags = ["--port", str(port), "--served-model-name", cell.family.name, *_flags(cell)]
    model = {**cell.family.markup._asdict(), "template": template, "context": CONTEXT, "flags": flags}
    with socket.create_connection(("127.0.0.1", launcher_port)) as lease:
        lease.sendall(json.dumps(model).encode() + b"\n")
        deployment, deadline = Deployment(cell, f"http://127.0.0.1:{port}"), time.monotonic() + START_SECONDS
        while not _is_up(deployment):
            if select.select([lease], [], [], 0.05)[0] or time.monotonic() > deadline:
                raise StartFailed(f"{cell} did not start:\n{log.read_text(errors='replace')[-3000:]}")
        yield deployment


def _flags(cell):
    if not cell.has_parsers:
        return []
    reasoning, tools = getattr(cell.family, cell.server).split()
    flags = ["--reasoning-parser", reasoning, "--tool-call-parser", tools]
    return [*flags, "--enable-auto-tool-choice"] if cell.server == "vllm" else flags


def _is_up(deployment):
    with suppress(httpx.TransportError):
        return deployment.seen() == []
    return False
