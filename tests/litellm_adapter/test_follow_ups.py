"""Follow-ups through LiteLLM: each surface gets one reply, and each token is logged once."""

import asyncio
import json
import threading
import time
from dataclasses import replace

import litellm
import openai
import pytest
from litellm.integrations.custom_logger import CustomLogger

import litellm_reasoning
from reasoning_middleware import NoUsableReply
from tests.support.follow_ups import CALL, OLD_TURN, RUNAWAY, SCENARIOS, THOUGHT, as_text, circles, fresh_name
from tests.support.model_server import Reply, Response, openai_chat
from tests.support.proxy import deployment
from tests.support.scripted import outcome_of, outcome_of_chunks

from .clients import ENDPOINTS, Chat, Turn, folded
from .samples import QUESTION, QWEN, TOOLS
from .sdk import call_to
from .test_endpoints import streamed_or_not

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
each_endpoint = pytest.mark.parametrize("endpoint", ENDPOINTS)
each_surface = pytest.mark.parametrize("surface", ["sdk", "router", "sync"])
OFF = {"reasoning_middleware": {"enabled": False}}


class Ledger(CustomLogger):
    """The prompt and completion tokens of each record."""

    def __init__(self):
        super().__init__()
        self.successes, self.failures = [], []
        self.opened = time.time()

    def add(self, rows, kwargs):
        # LiteLLM logs in the background, so an earlier test's record may still arrive.
        if (record := kwargs.get("standard_logging_object")) and record["startTime"] >= self.opened:
            rows.append((record["prompt_tokens"], record["completion_tokens"]))

    def log_success_event(self, kwargs, response_obj, start_time, end_time):
        self.add(self.successes, kwargs)

    def log_failure_event(self, kwargs, response_obj, start_time, end_time):
        self.add(self.failures, kwargs)

    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        self.add(self.successes, kwargs)

    async def async_log_failure_event(self, kwargs, response_obj, start_time, end_time):
        self.add(self.failures, kwargs)

    async def only_record(self, has_failed=False):
        """A second record would be ahead of that of a later call, in LiteLLM's queue."""
        await until(lambda: self.successes or self.failures)
        last = litellm.ModelResponse(usage=litellm.Usage(1, 1, 2))
        await litellm.acompletion(QWEN, QUESTION, mock_response=last, model_info=OFF)
        await until(lambda: (1, 1) in self.successes)
        self.successes.remove((1, 1))
        [record] = self.successes + self.failures
        assert bool(self.failures) == has_failed
        return record


async def until(condition):
    for _ in range(1000):
        if condition():
            return
        await asyncio.sleep(0.02)
    raise AssertionError("Nothing was logged")


@pytest.fixture
def ledger(hook):
    litellm.callbacks.append(ledger := Ledger())
    return ledger


async def through(surface, server, stream, model=QWEN, options=None, **fields):
    fields = {"messages": [*OLD_TURN, *QUESTION], "tools": TOOLS, "max_tokens": 500, "stream": stream, **fields}
    fields |= {"stream_options": {"include_usage": True}} if stream else {}
    call = call_to(server, model, model_info={"reasoning_middleware": options or {}}, **fields)
    if surface == "sync":
        reply = litellm_reasoning.completion(**call)
        chunks = [chunk.model_dump() for chunk in reply] if stream else None
    else:
        router = surface == "router" and litellm.Router(
            [deployment("m", model, server.base_url, options)], num_retries=0
        )
        reply = await (router.acompletion("m", **fields) if router else litellm.acompletion(**call))
        chunks = [chunk.model_dump() async for chunk in reply] if stream else None
    if stream:
        return outcome_of_chunks(chunks, has_one_id="ollama" not in model)  # LiteLLM gives each of its chunks an id
    choice = reply.choices[0].model_dump()
    return outcome_of(choice, choice.get("diagnostics", []), reply.usage.model_dump())


@streamed_or_not
@each_scenario
@each_surface
async def test_a_program_gets_one_reply_and_each_token_is_logged_once(ledger, server, surface, scenario, stream):
    server.script(scenario.first, scenario.second)
    outcome = await through(surface, server, stream)
    assert (outcome.content, outcome.calls, len(server.requests)) == (scenario.text, scenario.calls, 2)
    assert "follow_up_sent" in outcome.kinds
    shown = outcome.usage["prompt_tokens"], outcome.usage["completion_tokens"]
    if scenario.is_refusal:
        assert shown == await ledger.only_record() == (3000, 20)
    else:
        assert (shown, await ledger.only_record()) == ((900, 520), (3900, 520))
        assert [usage["total_tokens"] for usage in outcome.usage["attempts"]] == [1400, 3020]


@streamed_or_not
@each_scenario
@each_endpoint
def test_each_endpoint_gets_one_reply_and_logs_each_token_once(proxy, witnessed, server, endpoint, scenario, stream):
    server.script(scenario.first, scenario.second)
    conversation = endpoint(proxy, f"hosted_vllm/{(name := fresh_name())}", stream)
    conversation.history += OLD_TURN
    turn = conversation.say(question := f"Pots of {name}?")
    assert (turn.text, turn.calls, len(server.requests)) == (scenario.text, scenario.calls, 2)
    assert "follow_up_sent" in turn.diagnostics
    assert witnessed(question)["tokens"] == (3020 if scenario.is_refusal else 4420)


@streamed_or_not
def test_a_proxys_client_gets_the_excerpts_that_hold_no_conversation(proxy, server, stream):
    server.script(SCENARIOS["invalid-call"].first, SCENARIOS["invalid-call"].second)
    create = Chat(proxy, "vllm").openai.chat.completions.create
    reply = create(model="vllm", messages=QUESTION, tools=TOOLS, stream=stream)
    choice = folded([chunk.to_dict() for chunk in reply]) if stream else reply.choices[0].to_dict()
    shown = {each["kind"]: bool(each["excerpt"]) for each in choice["diagnostics"]}
    assert shown == {"call_invalid": False, "follow_up_sent": True, "left_out": False}


@pytest.mark.parametrize("name", ["runaway", "invalid-call"])
@pytest.mark.parametrize("has_worked", [True, False])
def test_a_whole_reply_has_logprobs_only_if_they_are_those_of_its_text(proxy, server, monkeypatch, name, has_worked):
    def with_logprobs(request, reply):
        response = openai_chat(request, reply)
        token = {"token": reply.content, "logprob": -0.5, "top_logprobs": []}
        response.body["choices"][0]["logprobs"] = {"content": [token]}
        return response

    scenario = SCENARIOS[name]
    monkeypatch.setitem(server.routes, "/chat/completions", with_logprobs)
    server.script(scenario.first, scenario.second if has_worked else Reply(status=503))
    create = Chat(proxy, "vllm").openai.chat.completions.create
    logprobs = create(model="vllm", messages=QUESTION, tools=TOOLS, logprobs=True).choices[0].logprobs
    assert (logprobs and logprobs.content[0].token) == (None if has_worked else scenario.first.content)


@pytest.mark.slow
@streamed_or_not
@each_scenario
@pytest.mark.parametrize("ending", ["fails", "times out", "dies"])
async def test_a_follow_up_that_goes_wrong_leaves_the_first_reply_or_error(ledger, server, scenario, ending, stream):
    release = threading.Event()

    def late(_):
        release.wait(30)
        return scenario.second

    second = {"fails": Reply(status=503), "times out": late, "dies": replace(scenario.second, dies_after=1)}[ending]
    if ending == "dies" and not stream:
        pytest.skip("only a stream can die")
    server.script(scenario.first, second)
    try:
        asked = through("sdk", server, stream, timeout=1.5 if ending == "times out" else 30)
        if scenario.is_refusal:  # the host's retries need the follow-up's own error
            errors = {"fails": "ServiceUnavailableError", "times out": "Timeout", "dies": "MidStreamFallbackError"}
            with pytest.raises(getattr(litellm.exceptions, errors[ending])):
                await asked
            return
        outcome = await asked
    finally:
        release.set()
    assert (outcome.content, outcome.calls, outcome.kinds.count("follow_up_failed")) == ("", scenario.first_calls, 1)
    assert (await ledger.only_record())[1] == 500 + (ending == "dies")  # an accepted request counts a token


async def test_a_client_that_hangs_up_between_attempts_stops_them(hook, server):
    server.script(RUNAWAY.first, RUNAWAY.second)
    reply = await litellm.acompletion(**call_to(server, stream=True))
    thought = ""
    while thought != THOUGHT:
        thought += getattr((await anext(reply)).choices[0].delta, "reasoning_content", None) or ""
    await reply.aclose()
    assert ([chunk async for chunk in reply], len(server.requests)) == ([], 1)


async def test_a_client_that_hangs_up_during_a_follow_up_closes_it_and_pays_for_it(ledger, server):
    server.script(RUNAWAY.first, Reply(deltas=({"content": f"Pot {number}. "} for number in range(10**9))))
    reply = await litellm.acompletion(**call_to(server, stream=True, stream_options={"include_usage": True}))
    while not (await anext(reply)).choices[0].delta.content:
        pass
    await reply.aclose()
    assert await asyncio.to_thread(server.disconnected.wait, 30)
    prompt, completion = await ledger.only_record()
    assert prompt > 900 and completion > 500


async def test_a_cancelled_whole_call_still_logs_its_first_attempt(ledger, server):
    release = threading.Event()
    server.script(RUNAWAY.first, lambda _: release.wait(30) and RUNAWAY.second)
    task = asyncio.create_task(litellm.acompletion(**call_to(server)))
    while len(server.requests) < 2:
        await asyncio.sleep(0.02)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    release.set()
    assert await ledger.only_record() == (900, 500)


@each_surface
async def test_circles_close_the_upstream_and_are_billed(ledger, server, surface):
    server.script(circles(), RUNAWAY.second)
    outcome = await through(surface, server, stream=True)
    assert outcome.content == "24 pots." and await asyncio.to_thread(server.disconnected.wait, 30)
    assert (await ledger.only_record())[1] == outcome.usage["completion_tokens"] > 200


@streamed_or_not
@each_surface
async def test_raise_is_no_usable_reply_and_its_tokens_are_logged(ledger, server, surface, stream):
    server.script(RUNAWAY.first)
    with pytest.raises(NoUsableReply):
        await through(surface, server, stream, options={"on_failure": "raise", "max_attempts": 2})
    assert await ledger.only_record(has_failed=True) == (1800, 1000)


@streamed_or_not
@each_endpoint
def test_raise_lets_the_proxys_fallback_take_over(proxy, server, endpoint, stream):
    server.script(*[Reply("", usage=(900, 1))] * 2, Reply("24 pots.", usage=(900, 1)))
    assert endpoint(proxy, "raising", stream).say() == Turn(text="24 pots.")


@streamed_or_not
async def test_a_hosted_provider_gets_no_more_than_the_clients_limit(hook, server, stream):
    hosted = "together_ai/Qwen/Qwen3-8B"
    server.script(RUNAWAY.first, RUNAWAY.second)
    assert (await through("sdk", server, stream, hosted, tools=None)).kinds == ["no_answer"]
    server.script(RUNAWAY.first, RUNAWAY.second)
    assert (await through("sdk", server, stream, hosted, {"recover": True}, tools=None)).kinds == ["no_answer"]
    server.script(Reply(f"<think>{THOUGHT}</think>", usage=(900, 100)), RUNAWAY.second)
    await through("sdk", server, stream, hosted, tools=None)
    assert server.bodies[1]["max_tokens"] == 400


@streamed_or_not
async def test_a_closed_model_gets_follow_ups_only_for_refusals(hook, server, stream):
    server.script(Reply(tool_calls=[{"name": "unknown", "arguments": {}}]))
    await through("sdk", server, stream, "anthropic/claude-haiku-4-5", custom_llm_provider="openai", drop_params=True)
    assert len(server.requests) == 1


async def test_what_one_key_has_shown_does_not_change_anothers_requests(hook, server):
    server.script(SCENARIOS["no-tools"].first, Reply("Hello.", usage=(900, 1)))
    for key in ("a", "a", "b"):
        await through("sdk", server, False, metadata={"user_api_key": key})
    assert ["tools" in body for body in server.bodies] == [True, False, False, True]


@streamed_or_not
async def test_a_follow_up_has_what_later_hooks_did_to_the_request(hook, server, stream):
    class Masking(CustomLogger):
        async def async_pre_call_deployment_hook(self, kwargs, call_type):
            return {**kwargs, "messages": [{"role": "user", "content": "[masked]"}]}

    litellm.callbacks.append(Masking())
    server.script(RUNAWAY.first, RUNAWAY.second)
    await through("sdk", server, stream)
    assert [body["messages"][0]["content"] for body in server.bodies] == ["[masked]"] * 2


@streamed_or_not
async def test_the_cache_holds_the_final_reply(hook, server, stream):
    litellm.cache = litellm.Cache()
    server.script(RUNAWAY.first, RUNAWAY.second)
    await through("sdk", server, stream)
    while not litellm.cache.cache.cache_dict:
        await asyncio.sleep(0.02)
    again = await through("sdk", server, stream)
    assert (again.reasoning, again.content, len(server.requests)) == (THOUGHT, "24 pots.", 2)


@streamed_or_not
async def test_ollamas_chat_route_gets_prompted_tools_after_its_refusal(hook, server, stream):
    server.script(SCENARIOS["no-tools"].first, Reply(as_text(*CALL)))
    assert (await through("sdk", server, stream, "ollama_chat/smollm3")).calls == [CALL]
    assert "tools" not in server.bodies[1] and CALL[0] in server.bodies[1]["messages"][0]["content"]


@streamed_or_not
async def test_ollamas_generate_route_gets_them_at_once_and_is_not_forced_to_json(hook, server, stream):
    server.script(Reply(as_text(*CALL)))
    assert (await through("sdk", server, stream, "ollama/smollm3")).calls == [CALL]
    assert "format" not in server.bodies[0] and not litellm.add_function_to_prompt


@streamed_or_not
@pytest.mark.parametrize("surface", ["sdk", "sync"])
async def test_a_call_that_the_limit_cut_on_that_route_is_not_completed(hook, server, surface, stream):
    server.script(Reply(as_text(*CALL).removesuffix("}\n</tool_call>"), finish_reason="length", usage=(900, 500)))
    outcome = await through(surface, server, stream, "ollama/qwen3:8b")
    assert (outcome.calls, outcome.finish, outcome.kinds) == ([], "length", ["call_cut_off"])


@streamed_or_not
async def test_litellm_makes_no_call_of_json_on_that_route(hook, server, stream):
    server.script(Reply(text := json.dumps({"name": CALL[0], "arguments": CALL[1]})))
    outcome = await through("sdk", server, stream, "ollama/qwen3:8b", tool_choice="none")
    assert (outcome.calls, outcome.content) == ([], text)


@pytest.mark.parametrize("surface", ["sdk", "sync"])
@pytest.mark.parametrize(("first", "last"), [("length", "length"), (None, "stop")])
async def test_a_follow_up_that_just_stops_is_cut_unless_all_do(hook, server, monkeypatch, surface, first, last):
    def without_done(request, reply):
        return Response(event for event in openai_chat(request, reply).body if b"[DONE]" not in event)

    monkeypatch.setitem(server.routes, "/chat/completions", without_done)
    server.script(replace(RUNAWAY.first, finish_reason=first), Reply("24 po", finish_reason=None))
    outcome = await through(surface, server, True)
    assert (outcome.content, outcome.finish, "follow_up_failed" in outcome.kinds) == ("24 po", last, bool(first))


def repeating(opening):
    return Reply(deltas=[{"content": opening}, *[{"content": "abc"}] * 150])


@pytest.mark.parametrize("opening", ["<think>", '<tool_call>{"name": "get_tide", "arguments": {"harbour": "'])
async def test_litellms_guard_against_repeated_chunks_sees_held_text(ledger, server, opening):
    server.script(repeating(opening))
    with pytest.raises(litellm.exceptions.MidStreamFallbackError, match="repeating the same chunk"):
        await through("sdk", server, True, options={"recover": False})
    assert all(await ledger.only_record(has_failed=True))


async def test_a_stream_that_fails_and_is_mended_is_logged_as_one_success(ledger, server):
    server.script(repeating("<think>"), RUNAWAY.second)
    outcome = await through("sdk", server, True)
    attempts = outcome.usage["attempts"]
    assert outcome.content == RUNAWAY.text
    assert sum(await ledger.only_record()) == sum(each["total_tokens"] for each in attempts)


WORDS = " ".join(f"word{number}" for number in range(150))


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        (Reply(f"<think>{WORDS}</think>Done."), {"reasoning_output": "drop"}),
        (Reply(WORDS), {"start_with_reasoning": True}),
        (Reply(as_text(CALL[0], {"harbour": WORDS})[:-20], finish_reason="length"), {}),
    ],
    ids=["dropped", "wrong guess", "cut call"],
)
async def test_where_the_server_gives_no_count_litellm_counts_what_the_model_wrote(ledger, server, reply, options):
    server.script(reply)
    fields = {"stream_options": {"include_usage": False}, "model_info": {"reasoning_middleware": options}}
    call = call_to(server, tools=TOOLS, stream=True, **fields)  # or we would ask, to learn whether tools arrive
    assert [chunk async for chunk in await litellm.acompletion(**call)]
    prompt, completion = await ledger.only_record()
    assert prompt > 0 and completion == litellm.token_counter(QWEN, text=reply.content)


@pytest.mark.parametrize("output", ["field", "drop"])
async def test_litellms_own_count_says_how_much_was_reasoning(hook, server, output):
    server.script(Reply(f"<think>{WORDS}</think>{WORDS}", usage=(0, 0)))
    usage = (await through("sdk", server, True, options={"reasoning_output": output})).usage
    assert usage["completion_tokens_details"]["reasoning_tokens"] == pytest.approx(
        usage["completion_tokens"] / 2, abs=5
    )


async def test_a_stream_that_is_left_early_holds_what_the_model_wrote(hook, server):
    server.script(Reply(as_text(CALL[0], {"harbour": WORDS})))
    reply = await litellm.acompletion(**call_to(server, tools=TOOLS, stream=True))
    for _ in range(100):
        await anext(reply)
    await reply.aclose()
    assert litellm.stream_chunk_builder(reply.chunks).usage.completion_tokens > 90


@pytest.mark.slow
async def test_concurrent_streams_do_not_mix_when_a_third_need_follow_ups(proxy, server):
    def model(body):
        number = int(body["messages"][0]["content"])
        if len(body["messages"]) > 1:
            return Reply(f"Answer {number}.")
        return Reply(f"<think>Thought {number}.</think>" + f"Answer {number}." * bool(number % 3))

    async def ask(client, number):
        messages = [{"role": "user", "content": str(number)}]
        chunks = await client.chat.completions.create(model="vllm", messages=messages, stream=True)
        outcome = outcome_of_chunks([chunk.to_dict() async for chunk in chunks])
        return outcome.reasoning, outcome.content

    server.script(model)
    async with openai.AsyncOpenAI(base_url=proxy.base_url, api_key=proxy.key, max_retries=0) as client:
        replies = await asyncio.gather(*(ask(client, number) for number in range(200)))
    assert replies == [(f"Thought {number}.", f"Answer {number}.") for number in range(200)]
    assert len(server.requests) == 200 + 67


@each_endpoint
def test_streamed_arguments_add_up_to_the_call_on_each_endpoint(proxy, server, endpoint):
    call = (CALL[0], {"harbour": "North Quay", "port": WORDS})
    server.script(Reply(f"<think>{THOUGHT}</think>{as_text(*call)}\n{as_text(*CALL)}"))
    assert endpoint(proxy, "streaming-arguments", True).say().calls == [call, CALL]
