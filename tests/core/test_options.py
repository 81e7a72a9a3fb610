"""Options, and what the package is to one who imports it."""

import pickle
import subprocess
import sys

import pytest

from reasoning_middleware import Normalizer, Parser, ThinkingOffUnsupported, split_reasoning
from tests.support.replies import request_to, streamed, whole


@pytest.mark.parametrize("make", [Normalizer, Parser, lambda **options: split_reasoning("", **options)])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seperator": " "}, "Unknown option 'seperator'. Did you mean 'separator'\\? Allowed: enabled,"),
        ({"history": "stripp"}, "history must be one of auto, strip, keep, not 'stripp'. Did you mean 'strip'"),
        ({"thinking": 0}, "thinking must be one of off, on, minimal"),
        ({"enabled": 1}, "enabled must be one of true, false"),
        ({"tag_name": "<think>"}, "tag_name must be a tag's name without brackets"),
        ({"max_history_tokens": "many"}, "max_history_tokens must be a whole number"),
        ({"dialect": "absent/file.json"}, "dialect file absent/file.json cannot be read"),
        ({"on_diagnostic": "print"}, "on_diagnostic must be a function"),
    ],
)
def test_a_bad_option_names_itself(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


@pytest.mark.parametrize(("word", "boolean"), [("off", False), ("on", True)])
def test_yamls_booleans_mean_on_and_off(word, boolean):
    request = request_to("hosted_vllm/qwen3")
    assert Normalizer(thinking=boolean).prepare(request) == Normalizer(thinking=word).prepare(request) != request


@pytest.mark.parametrize("run", [whole, streamed])
def test_enabled_false_leaves_request_and_reply_alone(run):
    request, options = request_to("hosted_vllm/qwq"), {"enabled": False, "thinking": "off"}
    assert Normalizer(**options).prepare(request) == request
    assert run(request, "<think>a</think>b", options=options)["message"]["content"] == "<think>a</think>b"


def test_the_error_crosses_processes():
    assert str(pickle.loads(pickle.dumps(ThinkingOffUnsupported("qwq")))).startswith("qwq cannot")


def test_the_core_imports_only_the_standard_library_and_its_two_dependencies():
    code = "import sys, jsonschema, regex; old = set(sys.modules)\n"
    code += "import reasoning_middleware.cli; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"reasoning_middleware"}


@pytest.mark.parametrize(("name", "value"), [("model", 3), ("tools", {"name": "tide"})])
def test_the_parser_refuses_a_wrong_type_by_name(name, value):
    with pytest.raises(TypeError, match=f"{name} must be"):
        Parser(**{name: value})
