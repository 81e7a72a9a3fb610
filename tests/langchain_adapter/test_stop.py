"""A `stop` sequence is meant for the answer. Where it may have ended the reasoning, the follow-up goes without it."""

import pytest

from langchain_reasoning import ReasoningCallbackHandler, with_reasoning
from tests.support.model_server import Reply

from .support import BOTH_WAYS, TIDE_CALL, anthropic, as_text, get_tide, litellm, ollama, openai

STOP = ["Observation:"]
PLACES = {
    "argument": lambda server, make: (with_reasoning(make(server)), {"stop": STOP}),
    "bound": lambda server, make: (with_reasoning(make(server)).bind(stop=STOP), {}),
    "bound first": lambda server, make: (with_reasoning(make(server).bind(stop=STOP)), {}),
    "field": lambda server, make: (with_reasoning(make(server, stop=STOP)), {}),
}


def stop_in(body):
    return body.get("stop") or body.get("stop_sequences") or (body.get("options") or {}).get("stop")


async def assert_asked_again_without_stop(server, run, model, **kwargs):
    def reply(body):
        return Reply("<think>I will wait for the " if stop_in(body) else "<think>Hm.</think>At two.\nObservation: no")

    server.script(reply)
    for _ in range(2):  # the model itself keeps its sequences
        assert (await run(model, "When?", **kwargs)).text == "At two.\n"
    assert list(map(stop_in, server.bodies)) == [STOP, None, STOP, None]


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("make", [openai, ollama])
@pytest.mark.parametrize("place", PLACES)
async def test_wherever_it_was_set(server, place, make, run):
    model, kwargs = PLACES[place](server, make)
    await assert_asked_again_without_stop(server, run, model, **kwargs)


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize(
    "make",
    [
        lambda server: ollama(server).bind(options={"stop": STOP}),
        lambda server: litellm(server, model_kwargs={"stop": STOP}),
        lambda server: anthropic(server, "Qwen/Qwen3-8B", stop=STOP),
    ],
    ids=["options", "model_kwargs", "stop_sequences"],
)
async def test_in_a_place_of_the_chat_models_own(server, make, run):
    await assert_asked_again_without_stop(server, run, with_reasoning(make(server)))


@pytest.mark.parametrize(("stop", "runs"), [(None, True), (STOP, False)])
def test_the_callback_runs_no_draft_that_a_stop_may_have_ended(server, stop, runs):
    server.script(Reply(f"<think>Perhaps\n{as_text(TIDE_CALL)}"))
    reply = (
        openai(server).bind_tools([get_tide]).invoke("When?", {"callbacks": [ReasoningCallbackHandler()]}, stop=stop)
    )
    assert bool(reply.tool_calls) == runs
