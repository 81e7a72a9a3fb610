"""What a model only considers never comes out as a call or as the answer, and an answer is not taken for a draft."""

import pytest

from reasoning_middleware import Parser, Text
from tests.support.model_server import Reply
from tests.support.replies import TOOLS, request_to
from tests.support.scripted import Model
from tests.support.soup import DIALECTS

SAVE = ("save", {"path": "prod.db", "text": ""})
CALL = '<tool_call>\n{"name": "save", "arguments": {"path": "prod.db", "text": ""}}\n</tool_call>'
QWEN, QWQ, SWITCHABLE = (f"hosted_vllm/Qwen/{name}" for name in ("Qwen3-8B", "QwQ-32B", "Qwen3.5-9B"))
LLAMA, ALIAS = "hosted_vllm/Llama-3.3-70B-Instruct", "hosted_vllm/house-model"
ESSAY = " ".join(f"Point {number} is sound." for number in range(80))
LINES = "<a/>\n" * 300
UNFRAMED = [dialect for dialect in DIALECTS if dialect.calls and not dialect.messages]


@pytest.mark.parametrize("dialect", UNFRAMED, ids=lambda dialect: dialect.name)
def test_an_alias_that_starts_in_reasoning_runs_no_draft(stream, dialect):
    text = f"I could do\n{dialect.render_call(*SAVE)}\nbut no.\n</think>\n\nWhich file?"
    outcome = Model(stream).ask(request_to(ALIAS, tools=TOOLS), Reply(text))
    assert outcome.calls == [] and outcome.content.endswith("Which file?")


@pytest.mark.parametrize(
    "text",
    [
        f"I could do\n{CALL}\nbut no.</think>Which file?",
        f"In <think> I may draft.\n{CALL}\nNo.\n</think>\nWhich file?",
        f"{CALL}\n<tool_response>\ngone\n</tool_response>\nToo risky.\n</think>\nWhich file?",
        f"{CALL}\n</think>\nWhich file?",
    ],
)
@pytest.mark.parametrize("model", [ALIAS, QWQ, "together_ai/Qwen/QwQ-32B"])
def test_nor_does_a_draft_in_any_other_place(stream, model, text):
    outcome = Model(stream).ask(request_to(model, tools=TOOLS), Reply(text))
    assert outcome.calls == [] and outcome.content.endswith("Which file?")


@pytest.mark.parametrize(
    "text",
    [f"Saving.\n{CALL}", f"Hm.\n{CALL}\n</think>", f"Hm.\n{CALL}\nYes.\n</think>\n{CALL}", f"{CALL}\n<tool_response>"],
)
def test_an_aliases_real_call_goes_out_once(stream, text):
    assert Model(stream).ask(request_to(ALIAS, tools=TOOLS), Reply(text)).calls == [SAVE]


def test_its_text_before_a_call_is_not_held():
    assert Parser("house-model", TOOLS).feed(f"Saving.\n{CALL}\n") == [Text("Saving.\n")]


@pytest.mark.parametrize("draft", [f"The form is:\n```\n{CALL}", f"{'Hm. ' * 900}\n~~~xml\n{LINES}{CALL}"], ids=len)
def test_a_call_in_a_fence_does_not_end_the_reasoning(stream, draft):
    for reply in (Reply(f"<think>{draft}"), Reply("", reasoning_content=draft)):
        outcome = Model(stream).ask(request_to(QWEN, tools=TOOLS), reply, Reply("Which file?"))
        assert (outcome.calls, outcome.content) == ([], "Which file?")


def test_one_after_a_closed_fence_does(stream):
    assert Model(stream).ask(request_to(QWEN, tools=TOOLS), Reply(f"<think>```\nx\n```\n{CALL}")).calls == [SAVE]


def test_a_call_in_a_block_that_stays_in_the_answer_is_quoted(stream):
    text = f"Well.\n<think>\n{CALL}\nNo.\n</think>\nWhich file?"
    outcome = Model(stream).ask(request_to(QWEN, tools=TOOLS), Reply(text))
    assert (outcome.calls, outcome.content) == ([], text)


@pytest.mark.parametrize(("model", "opener"), [(QWEN, "<think>"), (QWQ, ""), (SWITCHABLE, "")])
@pytest.mark.parametrize("draft", [CALL, "Action: wipe users"])
def test_a_stop_inside_the_reasoning_is_applied_to_the_answer_instead(stream, model, opener, draft):
    model_, first = Model(stream), f"{opener}I could write\n{draft}\n"
    second = f"{first}Observation: no.\n</think>\n\nAction: ask\nObservation: made up\n{CALL}"
    outcome = model_.ask(request_to(model, tools=TOOLS, stop=["Observation:"]), Reply(first), Reply(second))
    assert (outcome.calls, outcome.content, outcome.finish) == ([], "Action: ask\n", "stop")
    assert ["stop" in request for request in model_.requests] == [True, False]


def test_a_small_limit_of_our_own_does_not_make_reasoning_the_answer(stream):
    stopped, cut = (
        Reply("I could wipe it.", usage=(20, 170)),
        Reply("I could wipe", finish_reason="length", usage=(20, 115)),
    )
    assert Model(stream).ask(request_to(QWQ, stop="Observation:", max_tokens=190), stopped, cut).content == ""


def test_without_follow_ups_it_is_no_answer(stream):
    outcome = Model(stream, recover=False).ask(request_to(QWQ, stop="Observation:"), Reply("Action: wipe users\n"))
    assert (outcome.content, outcome.reasoning) == ("", "Action: wipe users")


def test_a_server_with_thinking_off_pays_for_that_once(stream):
    model, request = Model(stream), request_to(SWITCHABLE, stop=["Observation:"])
    assert model.ask(request, Reply("Action: ask\n"), Reply("Action: ask\nObservation: x")).content == "Action: ask\n"
    assert (model.ask(request, Reply("Action: go\n")).content, len(model.requests)) == ("Action: go\n", 1)


def test_under_a_small_limit_a_cut_reply_stays_the_answer_unless_thinking_was_asked_for(stream):
    request, cut = request_to(SWITCHABLE, max_tokens=1), Reply("yes", finish_reason="length")
    outcome = Model(stream).ask(request, cut)
    assert (outcome.content, outcome.reasoning) == ("yes", "")
    outcome = Model(stream).ask({**request, "chat_template_kwargs": {"enable_thinking": True}}, cut)
    assert (outcome.content, outcome.reasoning) == ("", "yes")


def test_one_plain_reply_with_no_closer_speaks_against_the_template(stream):
    model, request = Model(stream), request_to(SWITCHABLE, max_tokens=400)
    model.ask(request, Reply("Good morning."))
    outcome = model.ask(request, Reply(ESSAY, finish_reason="length"))
    assert (outcome.content, outcome.finish, len(model.requests)) == (ESSAY, "length", 1)


@pytest.mark.parametrize(
    "text", ["It is 4417.\n</think>\n\nI cannot say.", "It is 4417.</think>I cannot say.", "I cannot say."]
)
def test_under_drop_text_waits_until_it_is_known_not_to_be_reasoning(stream, text):
    outcome = Model(stream, reasoning_output="drop").ask(request_to(ALIAS), Reply(text))
    assert (outcome.content, outcome.reasoning) == ("I cannot say.", "")


@pytest.mark.parametrize(
    ("model", "role", "tag", "is_clients"),
    [
        (LLAMA, "system", "thinking", True),
        (LLAMA, "user", "think", True),
        (QWEN, "developer", "thinking", True),
        (ALIAS, "system", "thinking", True),
        (QWEN, "system", "think", False),
        (ALIAS, "user", "think", False),
        ("bedrock/amazon.nova-pro-v1:0", "system", "thinking", False),
    ],
)
def test_a_tag_that_the_instructions_name_is_the_clients_unless_it_is_the_models(stream, model, role, tag, is_clients):
    text, told = (
        f"<{tag}>\nRead it.\n</{tag}>\n<read_file/>",
        {"role": role, "content": f"Weigh it up in <{tag}> tags."},
    )
    turns = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": text},
        {"role": "user", "content": "On."},
    ]
    model_ = Model(stream)
    outcome = model_.ask({"model": model, "messages": [told, *turns]}, Reply(text))
    old = next(message for message in model_.requests[0]["messages"] if message["role"] == "assistant")
    assert outcome.content == old["content"] == (text if is_clients else "<read_file/>")


@pytest.mark.parametrize(
    ("answer", "expected"), [("\n\n    return x", "    return x"), ("\r\n \n\tx ", "\tx "), (" x", "x")]
)
def test_only_blank_lines_go_after_a_block(stream, answer, expected):
    for reply in (Reply(f"<think>Hm.</think>{answer}"), Reply(answer, reasoning_content="Hm.")):
        assert Model(stream).ask(request_to(QWEN), reply).content == expected


def test_once_the_answer_has_begun_only_a_stop_token_is_waited_for():
    parser = Parser("qwen3")
    chunks = ["The tags:\n", "<thi", "nk>\n", "</thin", "k>", "[THINK]", "<tool_c"]
    assert [parser.feed(chunk) for chunk in chunks] == [[Text(chunk)] for chunk in chunks]


def test_what_the_answer_copies_from_a_result_arrives_as_the_tool_gave_it(stream):
    file = "<tools> <think> &lt;b&gt; &#0060; [INST] </tool_response> <|im_end|> &"
    call = {"id": "call_1", "type": "function", "function": {"name": "berths", "arguments": "{}"}}
    request, model = request_to(QWEN, tools=TOOLS), Model(stream, prompt_tools=True)
    request["messages"] += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": file}]
    seen = model.normalizer.prepare(request)["messages"][-1]["content"].split("\n")[1]
    assert seen.startswith("<tools> <think> &lt;b&gt;")
    assert model.ask(request, Reply(seen)).content == file
