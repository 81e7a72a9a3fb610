"""Through LiteLLM, every reply case comes out as it does from the core alone."""

from pathlib import Path

import pytest

from reasoning_middleware import Normalizer
from tests.support.cases import as_body, as_chunks, load, request_for
from tests.support.model_server import Reply

from .clients import folded, turn_of
from .sdk import ask

FILES = [Path(__file__).parents[1] / "cases" / f"{name}.jsonl" for name in ("faults", "dialects")]
CASES = [case for path in FILES for case in load(path)]
CHUNK_SIZE = 13
ONE_REQUEST = {"reasoning_middleware": {"recover": False}}  # as in the bare core


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize(
    "provider", ["hosted_vllm", *(pytest.param(each, marks=pytest.mark.slow) for each in ("openai", "ollama_chat"))]
)
async def test_equals_the_core(hook, server, provider, stream):
    got, wanted = {}, {}
    for case in CASES:
        upstream, request = case["upstream"], {**request_for(case), "model": f"{provider}/{case['model']}"}
        if stream:
            cuts = range(CHUNK_SIZE, len(str(upstream)), CHUNK_SIZE)
            core = folded(list(Normalizer().wrap_stream(lambda _: as_chunks(upstream, cuts), request)))  # noqa: B023
        else:
            core = Normalizer().wrap_generate(lambda _: as_body(upstream), request)["choices"][0]  # noqa: B023
        server.script(Reply(**upstream, chunk_size=CHUNK_SIZE))
        request["api_key"] = case["id"]  # a caller of its own, so that no case learns from another
        through_litellm = await ask(server, **request, stream=stream, drop_params=True, model_info=ONE_REQUEST)
        for results, choice in ((got, through_litellm), (wanted, core)):
            results[case["id"]] = (turn_of(choice), choice["finish_reason"])
    assert got == wanted
