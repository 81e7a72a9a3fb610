"""The wrapper goes wherever its model does: settings, copies, saved chains and configs."""

import copy
import pickle

import pytest
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListChatModel, FakeStreamingListLLM
from langchain_core.load import dumps, loads
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.runnables import ConfigurableField, ConfigurableFieldSingleOption, RunnableBinding, RunnableLambda
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from langchain_reasoning import (
    HistoryCleaner,
    ReasoningChatModel,
    ReasoningExtractor,
    ReasoningMiddleware,
    with_reasoning,
)
from tests.support.model_server import Reply

from .support import (
    BOTH_WAYS,
    EVERY_WAY,
    QWEN,
    THOUGHT,
    TIDE_CALL,
    anthropic,
    as_text,
    calls,
    get_tide,
    ollama,
    openai,
    reasoning,
)

pytestmark = pytest.mark.filterwarnings("ignore:The function `loads` is in beta")
CLAUDES_OWN = {"type": "enabled", "budget_tokens": 2000}


class Harbour(BaseModel):
    """A harbour."""

    harbour: str


def configured(**values):
    return {"configurable": values}


def switches(server):
    return [body.get("chat_template_kwargs", {}).get("enable_thinking") for body in server.bodies]


def left_to_the_config(server, **arguments):
    return init_chat_model(model_provider="openai", base_url=server.base_url, api_key="unused", **arguments)


def test_settings_read_through_and_are_set_on_a_copy(server):
    inner = openai(server)
    wrapped = with_reasoning(inner)
    wrapped.temperature = 0.3
    wrapped.invoke("Hi")
    assert (wrapped.model_name, wrapped.model, wrapped.temperature) == (QWEN, QWEN, 0.3)
    assert (server.bodies[0]["temperature"], inner.temperature) == (0.3, None)
    assert not hasattr(wrapped, "temprature") and not hasattr(wrapped, "validate_environment")


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))], ids=["copy", "pickle"]
)
def test_a_clone_keeps_options_tools_and_configurable_fields(clone):
    inner = FakeListChatModel(responses=[f"<plan>Look.</plan>{as_text(TIDE_CALL)}"])
    wrapped = with_reasoning(inner, tag_name="plan", dialect="hermes")
    for model in (wrapped, wrapped.configurable_fields(sleep=ConfigurableField("sleep"))):
        reply = clone(model.bind_tools([{"name": "get_tide", "parameters": {}}])).invoke("Hi")
        assert (reasoning(reply), calls(reply)) == ("Look.", [TIDE_CALL])


def load(saved):
    return loads(
        saved,
        allowed_objects=[ReasoningChatModel, ChatOpenAI, RunnableBinding],
        valid_namespaces=["langchain_reasoning"],
        secrets_map={"OPENAI_API_KEY": "other"},
    )


def test_a_saved_wrapper_loads_with_its_options_and_without_its_key(server):
    server.script(Reply(THOUGHT + as_text(TIDE_CALL)))
    options = {"thinking": "off", "dialect": "hermes", "recover": ["calls"], "reasoning_models": ["mine"]}
    wrapped = with_reasoning(openai(server), **options, on_diagnostic=print)
    saved = dumps(wrapped.bind_tools([get_tide]))

    loaded = load(saved)

    assert "unused" not in saved
    assert loaded.bound.reasoning_options == wrapped.reasoning_options._replace(on_diagnostic=None)
    assert (calls(loaded.invoke("Hi")), switches(server)) == ([TIDE_CALL], [False])
    with pytest.raises(ValueError, match="thinking must be"):
        load(saved.replace('"off"', '"of"'))
    with pytest.raises(ValueError, match="Invalid namespace"):
        loads(saved, allowed_objects="all", secrets_map={"OPENAI_API_KEY": "other"})


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("order", ["wrapped last", "wrapped first"])
async def test_configurable_fields_reach_the_model(server, run, order):
    server.script(Reply(THOUGHT + as_text(TIDE_CALL)))
    fields = {"temperature": ConfigurableField("heat")}
    inner = openai(server, streaming=True)  # LangChain makes a configured model anew, and would fix this at False
    if order == "wrapped last":
        model = with_reasoning(inner.configurable_fields(**fields), thinking="off")
    else:
        model = with_reasoning(inner, thinking="off").configurable_fields(**fields)

    reply = await run(model.bind_tools([get_tide]), "Hi", config=configured(heat=0.3))

    assert (calls(reply), server.bodies[0]["temperature"], switches(server)) == ([TIDE_CALL], 0.3, [False])
    assert ([spec.id for spec in model.config_specs], model.model_name) == (["heat"], QWEN)


def test_each_alternative_is_wrapped(server):
    server.script(Reply(THOUGHT + "Yes."))
    others = {"ready": ollama(server, "second"), "lazy": lambda: openai(server, "third")}
    model = with_reasoning(openai(server, "first").configurable_alternatives(ConfigurableField("llm"), **others))
    replies = model.batch(["Hi"] * 3, [configured(llm=key) for key in ("default", "ready", "lazy")])
    assert [reply.text for reply in replies] == ["Yes."] * 3
    assert sorted(body["model"] for body in server.bodies) == ["first", "second", "third"]
    assert model.with_config(configured(llm="lazy")).with_config(tags=["mine"]).model_name == "third"


def test_a_configurable_step_that_is_no_model_is_not_taken_for_one():
    prompt = PromptTemplate.from_template("Hi").configurable_fields(template=ConfigurableField("text"))
    with pytest.raises(TypeError, match="found none"):
        with_reasoning(prompt)


@pytest.mark.parametrize("run", BOTH_WAYS)
async def test_init_chat_model_may_leave_the_model_to_the_config(server, run):
    server.script(Reply(THOUGHT + as_text(TIDE_CALL)))
    model = left_to_the_config(server)
    for bound in (with_reasoning(model).bind_tools([get_tide]), with_reasoning(model.bind_tools([get_tide]))):
        assert calls(await run(bound, "Hi", config=configured(model=QWEN))) == [TIDE_CALL]
    assert not hasattr(with_reasoning(model), "model_name")


def test_init_chat_model_gives_structured_output_and_does_not_get_our_key(server):
    server.script(Reply(THOUGHT + '{"harbour": "Marlow"}'))
    model = with_reasoning(left_to_the_config(server, model=QWEN, configurable_fields="any"))
    assert model.with_structured_output(Harbour).invoke("Hi", configured(thinking="off")) == Harbour(harbour="Marlow")
    assert (switches(server), "thinking" in server.bodies[0]) == ([False], False)


@pytest.mark.parametrize("surface", ["wrapper", "middleware"])
def test_an_agent_takes_a_configurable_model(server, surface):
    server.script(Reply(THOUGHT + as_text(TIDE_CALL)), Reply(THOUGHT + "At two."))
    model = left_to_the_config(server, model="first", configurable_fields=["model"])
    if surface == "wrapper":
        agent = create_agent(with_reasoning(model), [get_tide])
    else:
        agent = create_agent(model, [get_tide], middleware=[ReasoningMiddleware()])
    state = agent.invoke({"messages": ["When?"]}, configured(model=QWEN, thinking="off"))
    assert (state["messages"][-1].text, server.bodies[1]["model"], switches(server)) == ("At two.", QWEN, [False] * 2)


def test_a_renamed_chooser_is_one_warning_and_the_model_stays_as_it_is(server, caplog):
    class _ConfigurableModel(RunnableLambda):
        pass

    model = with_reasoning(_ConfigurableModel(openai(server).invoke))
    assert [model.invoke("Hi").text for _ in range(2)] == ["Hello."] * 2
    assert caplog.text.count("has no _model") == 1


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_thinking_holds_for_one_call(server, run):
    model = with_reasoning(openai(server), thinking="on")
    await run(model, "Hi", thinking="off")
    await run(model.bind_tools([get_tide]).bind(thinking=False), "Hi")
    await run(
        model | StrOutputParser() | RunnableLambda(lambda text: [text]) | model, "Hi", config=configured(thinking="off")
    )
    await run(model, "Hi", config=configured(thinking="off"), thinking="on")
    await run(model, "Hi")
    assert [switch is False for switch in switches(server)] == [True, True, True, True, False, False]
    assert not any("thinking" in body for body in server.bodies)


async def test_event_streams_read_thinking_from_the_config(server):
    model, config = with_reasoning(openai(server)), configured(thinking="off")
    assert model.stream_events("Hi", config, version="v3").output.text == "Hello."
    assert (await (await model.astream_events("Hi", config, version="v3"))).text == "Hello."
    assert [event async for event in model.astream_events("Hi", config)]
    assert switches(server) == [False] * 3


def test_thinking_can_be_a_configurable_field(server):
    field = ConfigurableFieldSingleOption("pace", {"quick": "off", "careful": "on"}, default="quick")
    model = with_reasoning(openai(server)).configurable_fields(thinking=field)
    model.invoke("Hi")
    model.bind_tools([get_tide]).invoke("Hi", configured(pace="careful"))
    assert ([switch is False for switch in switches(server)], model.config_specs[0].id) == ([True, False], "pace")


def test_a_provider_s_own_thinking_stays_its_own(server):
    model = with_reasoning(anthropic(server))
    model.invoke("Hi", thinking=CLAUDES_OWN)
    model.configurable_fields(thinking=ConfigurableField("thinking")).invoke("Hi", configured(thinking=CLAUDES_OWN))
    model.invoke("Hi", thinking=2000)
    assert [body["thinking"] for body in server.bodies] == [CLAUDES_OWN] * 3


def test_a_wrong_thinking_raises_in_a_call_and_warns_in_a_shared_config(server, caplog):
    model = with_reasoning(openai(server))
    with pytest.raises(ValueError, match="thinking must be"):
        model.invoke("Hi", thinking="of")
    assert model.invoke("Hi", configured(thinking="aloud")).text == "Hello."
    assert "with_reasoning ignores it" in caplog.text


def test_the_cache_tells_one_call_s_thinking_apart(server):
    model = with_reasoning(ollama(server, cache=InMemoryCache()))
    for _ in range(2):
        model.invoke("Hi")
        model.invoke("Hi", thinking="off")
        model.invoke("Hi", configured(thinking="on"))
    assert [body.get("think") for body in server.bodies] == [None, False, True]


@pytest.mark.parametrize("run", EVERY_WAY)
async def test_a_text_model_works_in_the_pipe(run):
    llm = FakeStreamingListLLM(responses=[THOUGHT + "One moment." + as_text(TIDE_CALL)])
    chain = ChatPromptTemplate([("user", "{question}")]) | HistoryCleaner() | llm | ReasoningExtractor([get_tide])
    reply = await run(chain, {"question": "When?"})
    assert (reasoning(reply), reply.text, calls(reply)) == ("Look it up.", "One moment.", [TIDE_CALL])
    with pytest.raises(TypeError, match="ReasoningExtractor"):
        with_reasoning(llm)
