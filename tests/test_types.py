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


@pytest.mark.slow
def test_strict_mypy_takes_the_options_and_refuses_a_typo(tmp_path):
    right = [call.format("history='strip', recover=['calls'], thinking=500") for call in CALLS]
    wrong = [call.format(option) for call in CALLS for option in ("thinkng='off'", "history='stripped'")]
    lines = [*IMPORTS.splitlines(), *right, *wrong]
    (tmp_path / "user.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "user.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert {lines[int(number) - 1] for number in re.findall(r"user\.py:(\d+): error", output)} == set(wrong), output
