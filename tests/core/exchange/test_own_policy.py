"""The example in docs/architecture.md: a policy is one file."""

import re
import sys
from pathlib import Path

import pytest

from reasoning_middleware.exchange import policies
from reasoning_middleware.exchange.policy import policy_classes
from tests.support.model_server import Reply
from tests.support.replies import request_to
from tests.support.scripted import Model

from .samples import QWEN

PAGE = Path(__file__).parents[3] / "docs" / "architecture.md"


@pytest.fixture
def example_policy(tmp_path, monkeypatch):
    (tmp_path / "silence.py").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1])
    monkeypatch.setattr(policies, "__path__", [*policies.__path__, str(tmp_path)])
    policy_classes.cache_clear()
    yield
    del sys.modules[f"{policies.__name__}.silence"], policies.silence
    policy_classes.cache_clear()


def test_a_new_file_is_all_that_a_policy_takes(example_policy, stream):
    assert Model(stream).ask(request_to(QWEN), Reply(""), Reply("Hello.")).content == "Hello."
