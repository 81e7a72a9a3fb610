"""Fails when LangChain changes private API that the adapter uses, or adds some that the wrapper should forward."""

import inspect
import subprocess
import sys

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_litellm import ChatLiteLLM
from langchain_ollama import ChatOllama
from langchain_openai.chat_models.base import BaseChatOpenAI

from langchain_reasoning import with_reasoning
from langchain_reasoning._internals import OLLAMA_STREAMS, WATCHABLE, StandIn, ollama_arguments
from langchain_reasoning._model import ReasoningChatModel
from tests.langchain_adapter.support import openai
from tests.support.model_server import Reply

# LangChain's own machinery, which the wrapper runs for itself.
NOT_FORWARDED = {
    *("_achat_model_stream_v3", "_aend_cancelled_runs", "_aiter_v2_events", "_call_async"),
    *("_areplay_v2_events_for_cache_hit", "_chat_model_stream_v3", "_check_profile_keys", "_convert_input"),
    *("_convert_cached_generations", "_dict_for_compat", "_get_ls_params_with_defaults"),
    *("_incomplete_stream_error", "_iter_v2_events", "_raise_if_finish_event_incomplete", "_resolve_model_profile"),
    *("_raise_if_stream_incomplete", "_replay_v2_events_for_cache_hit", "_set_model_profile", "_streaming_disabled"),
}
NEWER = set() if sys.version_info >= (3, 11) else {"_requires_finish_signal"}  # 3.10 gets an older LangChain


def private_names(cls):
    return {name for name in vars(cls) if name.startswith("_") and not name.startswith(("__", "_abc"))}


def test_each_private_method_of_a_chat_model_is_accounted_for():
    ours = private_names(StandIn) | private_names(ReasoningChatModel)
    assert private_names(BaseChatModel) - ours <= NOT_FORWARDED
    assert {name for name in private_names(StandIn) if not hasattr(BaseChatModel, name)} <= NEWER


@pytest.mark.parametrize(
    ("cls", "watcher", "first"),
    [
        (BaseChatOpenAI, "openai_payload", "input_"),
        (BaseChatOpenAI, "openai_result", "response"),
        (BaseChatOpenAI, "openai_chunk", "chunk"),
        (ChatOllama, "ollama_payload", "messages"),
        (ChatLiteLLM, "litellm_payload", "messages"),
    ],
)
def test_watched_methods_take_what_the_watchers_expect(cls, watcher, first):
    assert list(inspect.signature(getattr(cls, WATCHABLE[watcher])).parameters)[1] == first


def test_chat_ollama_still_parses_string_arguments_where_we_expect():
    create, acreate = (getattr(ChatOllama, name) for name in OLLAMA_STREAMS)
    assert inspect.isgeneratorfunction(create) and inspect.isasyncgenfunction(acreate)
    assert ollama_arguments({"function": {"name": "write", "arguments": {"text": "[1]"}}}) == {"text": [1]}


def without(package, code):
    hidden = f"import sys; sys.modules[{package!r}] = None\n{code}"
    return subprocess.run([sys.executable, "-c", hidden], capture_output=True, text=True, check=False)


def test_importing_without_the_host_names_the_extra():
    assert "reasoning-middleware[langchain]" in without("langchain_core", "import langchain_reasoning").stderr


def test_only_the_middleware_needs_langchain():
    code = """from langchain_reasoning import *
from langchain_core.language_models import FakeListChatModel
print(with_reasoning(FakeListChatModel(responses=["<think>Hm.</think>Hi."])).invoke("Hi").text)
from langchain_reasoning import ReasoningMiddleware"""
    result = without("langchain", code)
    assert result.stdout == "Hi.\n"
    assert "ReasoningMiddleware needs the langchain package" in result.stderr


@pytest.mark.slow
def test_a_wrapper_loads_even_if_something_was_loaded_before_our_import():
    code = """from langchain_core.load import dumps, loads
loads("1", allowed_objects="all")
from langchain_anthropic import ChatAnthropic
from langchain_reasoning import with_reasoning
saved = dumps(with_reasoning(ChatAnthropic(model="mine", api_key="unused")))
secrets = {"ANTHROPIC_API_KEY": "unused"}
print(loads(saved, allowed_objects="all", valid_namespaces=["langchain_reasoning"], secrets_map=secrets).model)"""
    result = without("langchain", code)
    assert result.stdout == "mine\n", result.stderr


def test_a_missing_private_name_is_one_warning_and_the_call_goes_on(server, monkeypatch, caplog):
    monkeypatch.setitem(WATCHABLE, "openai_result", "_renamed_since")
    server.script(Reply("<think>Hm.</think>Hi."))
    assert [with_reasoning(openai(server)).invoke("Hi").text for _ in range(2)] == ["Hi."] * 2
    assert caplog.text.count("has no _renamed_since") == 1
