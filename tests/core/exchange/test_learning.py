"""What is learnt from replies that worked: the model behind an alias, its start state, a switch that does nothing."""

import pytest

from reasoning_middleware import Dialect
from reasoning_middleware.profiles import signs
from reasoning_middleware.profiles.target import target_of
from tests.support.model_server import Reply
from tests.support.replies import request_to
from tests.support.scripted import Model, refusal

from .samples import QWEN, TOOLS

PRE_OPENED, PLAIN = Reply("Three trays.\n</think>\n\n24 pots."), Reply("24 pots.")
THINKS = Reply("<think>Three trays.</think>24 pots.")
ALIAS = request_to("hosted_vllm/mine")
EMPTY_BLOCK = {"role": "assistant", "content": "<think>\n\n</think>\n\n"}


def streamed_after(taught_by_streams, request, replies, last, last_request=None, **options):
    model = Model(taught_by_streams, **options)
    for reply in replies:
        model.ask(request, reply)
    model.stream = True
    return model.ask(last_request or request, last)


@pytest.mark.parametrize(("request_", "reply"), [(ALIAS, PRE_OPENED), (request_to("hosted_vllm/QwQ-32B"), PLAIN)])
def test_three_replies_in_a_row_correct_a_wrong_guess(stream, request_, reply):
    assert streamed_after(stream, request_, [reply] * 2, reply).kinds != []
    outcome = streamed_after(stream, request_, [reply] * 3, reply)
    assert (outcome.content, outcome.reasoning, outcome.kinds) == (
        "24 pots.",
        "Three trays." * (reply is PRE_OPENED),
        [],
    )


def test_a_reply_of_the_other_kind_breaks_the_row(stream):
    assert streamed_after(stream, ALIAS, [PRE_OPENED, PRE_OPENED, THINKS, PRE_OPENED], PLAIN).kinds == []


def test_other_switches_and_the_option_are_not_overruled(stream):
    switched_off = {**ALIAS, "chat_template_kwargs": {"enable_thinking": False}}
    assert streamed_after(stream, ALIAS, [PRE_OPENED] * 3, PLAIN, switched_off).kinds == []
    assert streamed_after(stream, ALIAS, [PRE_OPENED] * 3, PLAIN, start_with_reasoning=False).kinds == []


def test_the_replys_model_names_an_alias(stream):
    outcome = Model(stream, {"model": "Qwen/QwQ-32B"}).ask(ALIAS, PRE_OPENED)
    assert (outcome.reasoning, outcome.content, outcome.kinds) == ("Three trays.", "24 pots.", [])


def test_where_the_switch_does_nothing_off_becomes_an_empty_block(stream):
    model, request = Model(stream, thinking="off"), request_to("ollama_chat/qwen3")
    model.ask(request, THINKS)
    outcome = model.ask(request, PLAIN)
    assert ([sent["messages"][-1] for sent in model.requests], outcome.content) == ([EMPTY_BLOCK], "24 pots.")
    for _ in range(2):  # an error that does not name the prefill teaches only when it comes again
        assert (model.ask(request, refusal(), PLAIN).content, model.requests[0]["messages"][-1]) == (
            "24 pots.",
            EMPTY_BLOCK,
        )
    model.ask(request, PLAIN)
    assert [sent["messages"] for sent in model.requests] == [request["messages"]]


def switched(name, **switches):
    return request_to(name, extra_body={"chat_template_kwargs": switches})


def test_a_clients_template_switch_holds_on_a_server_that_ignores_it(stream):
    model, request = Model(stream), switched("ollama_chat/qwen3", enable_thinking=False)
    as_option = Model(stream, thinking="off")
    as_option.ask(request, THINKS)
    model.ask(request, THINKS)
    assert model.requests == as_option.requests
    model.ask(request, PLAIN)
    assert [sent["messages"][-1] for sent in model.requests] == [EMPTY_BLOCK]


@pytest.mark.parametrize(
    "request_",
    [
        switched("ollama_chat/qwen3", enable_thinking=True),
        switched("ollama_chat/qwq", enable_thinking=False),
    ],
)
def test_a_switch_that_is_on_or_that_the_model_lacks_changes_nothing(stream, request_):
    model = Model(stream)
    for _ in range(2):
        model.ask(request_, THINKS)
    assert [{key: sent[key] for key in sent if not key.startswith("stream")} for sent in model.requests] == [request_]


def test_an_empty_block_that_llama_cpp_closes_is_not_sent_again(stream):
    model, request = Model(stream, thinking="off", server="llama.cpp"), request_to("openai/qwen3")
    model.ask(request, THINKS)
    assert model.ask(request, Reply("user\nGo on."), PLAIN).content == "24 pots."
    assert [sent["messages"][-1] for sent in model.requests] == [EMPTY_BLOCK, request["messages"][-1]]
    model.ask(request, PLAIN)
    assert [sent["messages"] for sent in model.requests] == [request["messages"]]


def told_not_to_think(name, role="system"):
    return {"model": name, "messages": [{"role": role, "content": "/no_think"}, {"role": "user", "content": "Pots?"}]}


def test_a_phrase_that_only_the_models_own_template_obeys_becomes_its_empty_block(stream):
    model, request = Model(stream), told_not_to_think("ollama_chat/smollm3")
    model.ask(request, THINKS)
    assert [sent["messages"] for sent in model.requests] == [request["messages"]]
    assert model.ask(request, PLAIN).content == "24 pots."
    block = {"role": "assistant", "content": "<think>\n\n</think>\n"}
    assert [sent["messages"] for sent in model.requests] == [[*request["messages"], block]]
    may_think = request_to("ollama_chat/smollm3")
    assert model.ask(may_think, THINKS).reasoning == "Three trays."
    assert [sent["messages"] for sent in model.requests] == [may_think["messages"]]


@pytest.mark.parametrize(("name", "old_block"), [("smollm3", "<think>\n\n</think>\n"), ("qwen3", "")])
def test_old_turns_get_the_empty_block_where_the_models_template_gives_it_to_them(stream, name, old_block):
    model, request = Model(stream, thinking="off", history="keep"), request_to(f"ollama_chat/{name}")
    for answer in ("24 pots.", "<think>Three trays.</think>24 pots."):
        request["messages"] += [{"role": "assistant", "content": answer}, {"role": "user", "content": "Sure?"}]
    model.ask(request, THINKS)
    model.ask(request, PLAIN)
    old = [message["content"] for message in model.requests[0]["messages"][-5:-1]]
    assert old == [f"{old_block}24 pots.", "Sure?", "<think>Three trays.</think>24 pots.", "Sure?"]
    model.ask(request, refusal(), PLAIN)
    assert model.requests[1]["messages"] == request["messages"]


@pytest.mark.parametrize(
    ("request_", "reply", "options"),
    [
        (told_not_to_think("ollama_chat/smollm3"), Reply("<think>\n\n</think>\n24 pots."), {}),
        (told_not_to_think("ollama_chat/smollm3"), THINKS, {"thinking": "on"}),
        (told_not_to_think("ollama_chat/smollm3"), THINKS, {"recover": False}),
        (told_not_to_think("ollama_chat/smollm3", role="user"), THINKS, {}),
        (told_not_to_think("ollama_chat/granite4.2"), THINKS, {}),
    ],
)
def test_a_phrase_that_works_is_outranked_or_is_no_switch_adds_nothing(stream, request_, reply, options):
    model = Model(stream, **options)
    for _ in range(2):
        model.ask(request_, reply)
    assert [sent["messages"] for sent in model.requests] == [request_["messages"]]


def test_a_switch_that_works_is_all_that_is_sent(stream):
    model = Model(stream, thinking="off")
    for _ in range(2):
        model.ask(request_to(QWEN), Reply("<think>\n\n</think>\n\n24 pots."))
    assert model.requests[0]["messages"] == request_to(QWEN)["messages"]


def test_thinking_on_is_left_to_the_model_where_the_server_refuses_the_switch(stream):
    model, request = Model(stream, thinking="on"), request_to("ollama_chat/smollm3")
    assert model.ask(request, refusal('"smollm3" does not support thinking'), THINKS).content == "24 pots."
    assert ["think" in sent for sent in model.requests] == [True, False]
    model.ask(request, THINKS)
    assert ["think" in sent for sent in model.requests] == [False]


def test_a_history_that_the_template_refuses_is_mended_from_then_on(stream):
    model = Model(stream)
    request = {**ALIAS, "messages": [{"role": "user", "content": "One."}, {"role": "user", "content": "Two."}]}
    model.ask(request, refusal("Conversation roles must alternate user/assistant/user/assistant/...", 500), PLAIN)
    assert [len(sent["messages"]) for sent in model.requests] == [2, 1]
    model.ask(request, PLAIN)
    assert [len(sent["messages"]) for sent in model.requests] == [1]


BRIEFLY = {**ALIAS, "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "When?"}]}
MUST_ALTERNATE = refusal("Conversation roles must alternate user/assistant/user/assistant/...")
NO_SYSTEM_ROLE = [refusal("System role not supported"), MUST_ALTERNATE]


def roles_sent(model):
    return [[message["role"] for message in sent["messages"]] for sent in model.requests]


@pytest.mark.parametrize("refused", NO_SYSTEM_ROLE)
def test_a_template_with_no_system_role_gets_that_text_from_the_user_from_then_on(stream, refused):
    model = Model(stream)
    assert model.ask(BRIEFLY, refused, PLAIN).content == "24 pots."
    assert roles_sent(model) == [["system", "user"], ["user"]]
    model.ask(BRIEFLY, PLAIN)
    assert [sent["messages"] for sent in model.requests] == [[{"role": "user", "content": "Be brief.\n\nWhen?"}]]


@pytest.mark.parametrize("refused", NO_SYSTEM_ROLE)
def test_a_server_that_takes_neither_tools_nor_a_system_message_still_gets_the_tools(stream, refused):
    model, request = Model(stream), {**ALIAS, "tools": TOOLS}
    first = model.ask(request, refusal('"auto" tool choice requires --enable-auto-tool-choice'), refused, PLAIN)
    assert (first.content, roles_sent(model)) == ("24 pots.", [["user"], ["system", "user"], ["user"]])
    assert model.ask(request, PLAIN).kinds == []
    assert roles_sent(model) == [["user"]] and TOOLS[0]["function"]["name"] in str(model.requests[0]["messages"])


def test_the_system_message_stays_where_another_fault_explains_the_refusal(stream):
    model = Model(stream)
    model.ask({**BRIEFLY, "messages": [*BRIEFLY["messages"], BRIEFLY["messages"][1]]}, MUST_ALTERNATE, PLAIN)
    assert roles_sent(model) == [["system", "user", "user"], ["system", "user"]]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("analysisWe count the trays.assistantfinal24 pots.", "gpt-oss-20b"),
        (Dialect.load("gemma4").render_call("f", {"a": "b"}), "gemma-4"),
        (Dialect.load("dsml-v4").render_call("f", {"a": "b"}), "deepseek-v4"),
        (Dialect.load("kimi-k2").render_call("f", {"a": "b"}), "kimi-k2"),
        (Dialect.load("mistral-args").render_call("f", {"a": "b"}), "devstral"),
    ],
)
def test_another_familys_markup_names_the_base_model_to_set(stream, text, name):
    def remedies(**options):
        return " ".join(found["remedy"] for found in Model(stream, **options).ask(ALIAS, Reply(text)).diagnostics)

    assert f"such as {name}." in remedies()
    assert "such as" not in remedies(base_model=name)


def test_each_name_that_a_diagnostic_gives_is_a_family():
    assert [name for name in signs._SIGNS if target_of(name).family is None] == []
