"""One proxy for all the clients, with the config from the docs."""

from collections.abc import Iterator
from itertools import count

import pytest
import yaml

from tests.support.dead_end import dead_end
from tests.support.proxy import running_proxy

from .programs import Place, snippet

MOST_TESTS = 64
_numbers = count()


@pytest.fixture(scope="session")
def proxy(model_server):
    """Each test gets a deployment of its own, of which the plugin has learnt nothing."""
    config = yaml.safe_load(snippet("yaml").replace("http://localhost:8000", model_server.url))
    [given] = config.pop("model_list")
    config["model_list"] = [
        {"model_name": f"qwen-{number}", "litellm_params": {**given["litellm_params"], "api_key": f"key-{number}"}}
        for number in range(MOST_TESTS)
    ]
    watching = {"reasoning_middleware": {"stream_arguments": True}}
    config["model_list"] += [
        {**each, "model_name": f"{each['model_name']}-watched", "model_info": watching} for each in config["model_list"]
    ]
    with running_proxy(config) as started:
        yield started


@pytest.fixture
def place(proxy, tmp_path) -> Iterator[Place]:
    with dead_end() as proxies:
        made = Place(tmp_path, proxy, f"qwen-{next(_numbers)}", proxies)
        made.project.mkdir()
        made.notes.write_text("Nothing yet.\n", encoding="utf-8")
        yield made
