"""What a user's type checker makes of the public names."""

import re
import subprocess
import sys
from typing import get_type_hints

import pytest

from reasoning_middleware.options import OPTION_NAMES, OptionArguments, Options
from tests.support.proxy import ROOT

IMPORTS = """\
from langchain_core.language_models import FakeListChatModel
from langchain_reasoning import HistoryCleaner, ReasoningCallbackHandler, ReasoningExtractor
from langchain_reasoning import ReasoningMiddleware, with_reasoning
from litellm_reasoning import ReasoningHook, handler
from reasoning_middleware import NoUsableReply, Normalizer, Parser, split_reasoning
"""
CALLS = [
    *("Normalizer({})", "Parser({})", "split_reasoning('', {})", "ReasoningHook({})", "ReasoningMiddleware({})"),
    *("HistoryCleaner({})", "ReasoningExtractor({})", "ReasoningCallbackHandler({})"),
    "with_reasoning(FakeListChatModel(responses=[]), {})",
]


def test_every_option_has_a_type():
    assert tuple(get_type_hints(OptionArguments)) == Options._fields == OPTION_NAMES


def errors_in(lines, tmp_path):
    (tmp_path / "user.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "user.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert re.search(r"^(Success|Found \d+ errors? in 1 file \(checked)", output, re.MULTILINE), output
    return {lines[int(number) - 1] for number in re.findall(r"user\.py:(\d+): error", output)}, output


@pytest.mark.slow
def test_strict_mypy_takes_the_options_and_refuses_a_typo(tmp_path):
    right = [call.format("history='strip', recover=['calls'], thinking=500") for call in CALLS]
    wrong = [call.format(option) for call in CALLS for option in ("thinkng='off'", "history='stripped'")]
    errors, output = errors_in([*IMPORTS.splitlines(), *right, *wrong], tmp_path)
    assert errors == set(wrong), output


WRAPPER_USES = """\
from collections.abc import Iterator
from typing_extensions import assert_type
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.language_models import FakeListLLM, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.runnables import ConfigurableField, Runnable
from langchain_reasoning import ReasoningChatModel
model = FakeListChatModel(responses=[])
wrapped = assert_type(with_reasoning(model), ReasoningChatModel)
assert_type(wrapped.invoke("Hi", thinking="off"), AIMessage)
assert_type(wrapped.stream("Hi"), Iterator[AIMessageChunk])
assert_type(wrapped.model_copy(), ReasoningChatModel)
assert_type(with_reasoning(model.bind_tools([])), Runnable[LanguageModelInput, AIMessage])
assert_type(with_reasoning(init_chat_model("openai:gpt-4o")), ReasoningChatModel)
assert_type(with_reasoning(init_chat_model()).bind_tools([]).invoke("Hi"), AIMessage)
assert_type(wrapped.configurable_fields(thinking=ConfigurableField("effort")).invoke("Hi"), AIMessage)
assert_type((FakeListLLM(responses=[]) | ReasoningExtractor()).invoke("Hi"), AIMessage)
print(wrapped.model_name)
create_agent(wrapped)
"""


@pytest.mark.slow
def test_strict_mypy_knows_what_the_wrapper_gives(tmp_path):
    errors, output = errors_in((IMPORTS + WRAPPER_USES).splitlines(), tmp_path)
    assert not errors, output
