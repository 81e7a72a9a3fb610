"""vLLM's real front end on loopback, once for each set of its parsers."""

from pathlib import Path

import pytest

from tests.live.conftest import wheel  # noqa: F401
from tests.live.programs import CACHE
from tests.support.proxy import free_port, running

from .families import FAMILIES, PARSERS

CONTEXT = 2048


@pytest.fixture(scope="module")
def vllm(request, tmp_path_factory):
    port, names = free_port(), [family.name for family in FAMILIES]
    script = [CACHE / "vllm/bin/python", Path(__file__).with_name("vllm_front.py"), "HuggingFaceTB/SmolLM3-3B"]
    flags = ["--port", port, "--max-model-len", CONTEXT, "--trust-request-chat-template", "--served-model-name", *names]
    address = f"http://127.0.0.1:{port}"
    with running(
        [*script, *flags, *PARSERS[request.param]], f"{address}/health", tmp_path_factory.mktemp("vllm") / "log"
    ):
        yield address
