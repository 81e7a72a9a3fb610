"""Mistakes in settings, and what stays bounded whatever clients send."""

import json
import subprocess
import sys

import litellm
import pytest
from prometheus_client import REGISTRY

from litellm_reasoning import ReasoningHook, _metrics
from litellm_reasoning._deployment import should_reroute
from litellm_reasoning._layers import Layers
from litellm_reasoning._settings import Settings

from .samples import QWEN

KEY = "reasoning_middleware"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"rerout": False}, "Did you mean 'reroute'"),
        ({"reroute": "maybe"}, "reroute must be"),
        ({"allow_request_options": "thinking"}, "a list of option names"),
        ({"allow_request_options": ["thinkng"]}, "Did you mean 'thinking'"),
        ({"allow_request_options": ["allow_request_options"]}, "Unknown name"),
    ],
)
def test_a_bad_option_names_itself_and_its_place(monkeypatch, options, named):
    with pytest.raises(ValueError, match=f"ReasoningHook: .*{named}"):
        ReasoningHook(**options)
    with pytest.raises(ValueError, match=f"model 'local': model_info.{KEY}: .*{named}"):
        Layers({}).check_config([{"model_name": "local", "model_info": {KEY: options}}])
    monkeypatch.setattr(litellm, "callback_settings", {KEY: options})
    with pytest.raises(ValueError, match=f"callback_settings.{KEY}: .*{named}"):
        ReasoningHook()


def test_options_in_litellm_params_are_refused_because_they_would_go_upstream():
    with pytest.raises(ValueError, match=r"model 'local'.* belongs under model_info"):
        Layers({}).check_config([{"model_name": "local", "litellm_params": {KEY: {}}}])


def test_by_default_a_client_may_set_nothing():
    with pytest.raises(ValueError, match="Allowed: none"):
        Layers({}).of_call({"metadata": {KEY: {"enabled": False}}})


def test_a_client_cannot_pose_as_a_deployment():
    model_info = {KEY: {"dialect": "mine.json"}}
    with pytest.raises(ValueError, match="under the request's metadata"):
        Layers({}).of_call({"model_info": model_info, "proxy_server_request": {"body": {"model_info": model_info}}})


def test_a_dialect_file_is_read_at_start_up_only(tmp_path, monkeypatch):
    model_info = {KEY: {"dialect": str(tmp_path / "mine.json")}}
    reads = []
    monkeypatch.setattr("reasoning_middleware.options.resolve_dialect", reads.append)
    layers = Layers({})
    layers.check_config([{"model_name": "local", "model_info": model_info}])
    layers.of_call({"model": QWEN, "model_info": json.loads(json.dumps(model_info))})
    assert len(reads) == 1


def test_openai_is_rerouted_only_with_an_address_of_ones_own(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    stored = litellm.CredentialItem(
        credential_name="lab", credential_values={"api_base": "http://127.0.0.1:8000/v1"}, credential_info={}
    )
    monkeypatch.setattr(litellm, "credential_list", [stored])
    call = {"model": "openai/a-new-model"}
    assert not should_reroute(call, Settings())
    assert should_reroute({**call, "litellm_credential_name": "lab"}, Settings())
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1")
    assert should_reroute(call, Settings())
    assert not should_reroute({**call, "use_chat_completions_api": False}, Settings())
    assert not should_reroute({**call, "model_info": {"mode": "responses"}}, Settings())


def test_model_labels_are_bounded(monkeypatch):
    monkeypatch.setattr(_metrics, "_models", set())
    for number in range(_metrics.MOST_MODELS + 3):
        _metrics.observer_for(f"wild/{number}")("diagnostics", ("bounded",), 1)
    labels = {"model": "other", "kind": "bounded"}
    assert REGISTRY.get_sample_value("reasoning_middleware_diagnostics_total", labels) == 3


def test_without_litellm_the_import_names_the_extra():
    program = "import sys; sys.modules['litellm'] = None; import litellm_reasoning"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "with its `litellm` extra" in result.stderr
