import copy
import threading

import pytest
from langchain_core.language_models import FakeStreamingListLLM
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, SystemMessage, ToolMessage
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

from langchain_reasoning import HistoryCleaner, ReasoningExtractor, with_reasoning
from tests.langchain_adapter.support import (
    BOTH_WAYS,
    CUT_CALL,
    EVERY_WAY,
    PRE_OPENED,
    THOUGHT,
    TIDE_CALL,
    added,
    as_text,
    calls,
    get_tide,
    kinds,
    ollama,
    openai,
    reasoning,
)
from tests.support.model_server import Reply

PROMPT = ChatPromptTemplate([MessagesPlaceholder("history"), ("user", "And tomorrow?")])


def tool_turn(thought):
    call = {"name": "get_tide", "args": {"harbour": "Marlow"}, "id": "call1"}
    return [
        HumanMessage("When is high water?"),
        AIMessage("", tool_calls=[call], additional_kwargs={"reasoning_content": thought}),
        ToolMessage("14:10", tool_call_id="call1"),
    ]


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("version", ["v0", "v1"])
async def test_a_pipe_cleans_history_and_reply(server, run, version):
    server.script(Reply(THOUGHT + "At three."))
    history = [HumanMessage("When is high water?"), AIMessage("<think>Old.</think>At two.", id="a1")]
    before = copy.deepcopy(history)
    chain = PROMPT | HistoryCleaner() | openai(server, output_version=version) | ReasoningExtractor()

    reply = await run(chain, {"history": history})

    assert (reply.text, reasoning(reply)) == ("At three.", "Look it up.")
    assert [block["type"] for block in reply.content_blocks] == ["reasoning", "text"]
    assert server.bodies[0]["messages"][1] == {"role": "assistant", "content": "At two."}
    assert history == before


async def test_a_json_parser_gets_the_answer_and_not_a_draft(server):
    server.script(Reply('<think>Perhaps ```json\n{"pots": 1}\n```</think>{"pots": 24}'))
    chain = HistoryCleaner() | openai(server) | ReasoningExtractor() | JsonOutputParser()

    assert chain.batch(["a", "b"]) == await chain.abatch(["a", "b"]) == [{"pots": 24}] * 2
    drafts = list(chain.stream("a"))
    assert drafts[-1] == {"pots": 24}
    assert {"pots": 1} not in drafts


def test_tokens_flow_before_the_reply_ends(server):
    seen = threading.Event()

    def deltas():
        yield {"content": "<think>Hm.</think>First"}
        yield {"content": " then" if seen.wait(10) else " too late"}

    server.script(Reply(deltas=deltas()))
    texts = []
    for text in (openai(server) | ReasoningExtractor() | StrOutputParser()).stream("Hi"):
        texts.append(text)
        if text == "First":
            seen.set()
    assert "".join(texts) == "First then"


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("options", [{"base_model": PRE_OPENED}, {"start_with_reasoning": True}])
async def test_a_pre_opened_block_is_read_when_told(server, run, options):
    server.script(Reply("Look it up.</think>At three."))
    reply = await run(openai(server, "alias") | ReasoningExtractor(**options), "Hi")
    assert (reply.text, reasoning(reply)) == ("At three.", "Look it up.")


def test_a_whole_reply_names_its_model(server):
    server.script(Reply("Look it up.</think>At three."))
    assert (openai(server, PRE_OPENED) | ReasoningExtractor()).invoke("Hi").text == "At three."


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize("make", [openai, ollama])
async def test_calls_are_recovered_when_tools_are_given(server, run, version, make):
    server.script(Reply(f"{THOUGHT}One moment.\n{as_text(TIDE_CALL)}"))
    model = make(server, output_version=version)

    reply = await run(model | ReasoningExtractor(tools=[get_tide]), "Hi")

    assert (reply.text.strip(), calls(reply)) == ("One moment.", [TIDE_CALL])
    assert [block["type"] for block in reply.content_blocks] == ["reasoning", "text", "tool_call"]
    assert not calls(await run(model | ReasoningExtractor(), "Hi"))


@pytest.mark.parametrize("run", BOTH_WAYS)
@pytest.mark.parametrize("streaming", [{}, {"streaming": True}])
async def test_a_cut_off_server_call_does_not_survive(server, run, streaming):
    server.script(Reply(tool_calls=[TIDE_CALL, CUT_CALL], finish_reason="length"))
    reply = await run(openai(server, **streaming) | ReasoningExtractor(), "Hi")
    assert (calls(reply), reply.invalid_tool_calls, kinds(reply)) == ([TIDE_CALL], [], ["call_cut_off"])


def test_a_call_cut_before_its_arguments_does_not_survive_an_unreadable_one():
    unreadable = {"name": "get_tide", "args": "{oops", "id": "a", "error": None}
    empty = {"name": "get_tide", "args": {}, "id": "b"}
    message = AIMessage(
        "", tool_calls=[empty], invalid_tool_calls=[unreadable], response_metadata={"finish_reason": "length"}
    )
    reply = ReasoningExtractor().invoke(message)
    assert reply.tool_calls == [] and "call_cut_off" in kinds(reply)


@pytest.mark.parametrize("run", [EVERY_WAY[2], EVERY_WAY[3]])
async def test_half_a_tag_at_the_end_is_text(server, run):
    server.script(Reply("Compare a\n<thi", finish_reason=None))
    assert (await run(openai(server) | ReasoningExtractor(), "Hi")).text == "Compare a\n<thi"


def test_held_text_comes_out_before_an_error():
    def dying():
        yield AIMessageChunk("So\n<thi")
        raise ConnectionError

    texts = []
    with pytest.raises(ConnectionError):
        for chunk in ReasoningExtractor().transform(dying()):
            texts.append(chunk.text)
    assert "".join(texts) == "So\n<thi"


def test_chunks_that_come_in_are_not_changed():
    chunks = [AIMessageChunk(text) for text in ("<think>", "Hm.", "</think>", "Hi.")]
    before = copy.deepcopy(chunks)
    assert added(ReasoningExtractor().transform(iter(chunks))).text == "Hi."
    assert chunks == before


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_a_text_model_is_read_too(run):
    reply = await run(FakeStreamingListLLM(responses=[THOUGHT + "Yes."]) | ReasoningExtractor(), "Hi")
    assert (reply.text, reasoning(reply)) == ("Yes.", "Look it up.")


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_dropped_reasoning_is_nowhere_in_the_reply(server, run):
    server.script(Reply(THOUGHT + "Yes."))
    reply = await run(with_reasoning(openai(server)) | ReasoningExtractor(reasoning_output="drop"), "Hi")
    assert reply.text == "Yes."
    assert "Look" not in repr(reply)


def test_the_cleaner_returns_untouched_messages_themselves():
    messages = [
        SystemMessage("Be brief."),
        HumanMessage("<think>Mine.</think>"),
        AIMessage("Plain."),
        HumanMessage("?"),
    ]
    assert list(map(id, HistoryCleaner().invoke(messages))) == list(map(id, messages))
    assert HistoryCleaner().invoke("Just text") == "Just text"


def test_the_cleaner_keeps_a_message_s_other_fields():
    old = AIMessage(
        "<think>Old.</think>Two.", id="a1", name="bot", additional_kwargs={"reasoning_content": "x", "n": 1}
    )
    cleaned = HistoryCleaner().invoke([("user", "One?"), old, {"role": "user", "content": "And?"}])[1]
    assert cleaned == AIMessage("Two.", id="a1", name="bot", additional_kwargs={"n": 1})


def test_the_cleaner_keeps_what_the_named_model_needs():
    def kept(messages, **options):
        return HistoryCleaner(**options).invoke(messages)[1].additional_kwargs.get("reasoning_content")

    loop = tool_turn("Ask.")
    finished = [*loop, AIMessage("At two."), HumanMessage("And?")]
    assert kept(loop) == kept(finished, base_model="deepseek/deepseek-v4-pro") == "Ask."
    assert kept(finished) is kept(loop, history="strip") is None


def test_trimming_keeps_calls_with_their_results():
    history = [SystemMessage("Be brief."), *tool_turn("Ask."), AIMessage("At two."), HumanMessage("And?")]
    for limit in range(2, 7):
        types = [message.type for message in HistoryCleaner(max_history_messages=limit).invoke(history)]
        assert types in (["system", "human"], ["system", "human", "ai", "tool", "ai", "human"])


def test_a_token_budget_counts_reasoning_that_is_kept():
    history = [*tool_turn("word " * 400), AIMessage("At two."), HumanMessage("And?")]
    assert len(HistoryCleaner(max_history_tokens=200).invoke(history)) == 5
    assert len(HistoryCleaner(max_history_tokens=200, history="keep").invoke(history)) == 1


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda: HistoryCleaner(histroy="strip"), ValueError, "Did you mean 'history'"),
        (lambda: HistoryCleaner(thinking="off"), ValueError, "with_reasoning"),
        (lambda: ReasoningExtractor(reasoning_output="hide"), ValueError, "reasoning_output must be"),
        (lambda: ReasoningExtractor(tools=get_tide), ValueError, "tools must be a list"),
        (lambda: HistoryCleaner().invoke({"messages": []}), TypeError, "not dict"),
        (lambda: ReasoningExtractor().invoke(HumanMessage("Hi")), TypeError, "not HumanMessage"),
    ],
)
def test_bad_input_is_named(build, error, words):
    with pytest.raises(error, match=words):
        build()
