"""Keeps every test on loopback, and gives each a scripted model server."""

import gc
import os
from collections.abc import Iterator

import pytest

from tests.support.model_server import ModelServer, Reply

# Set before either host is imported. Proxies that tests start inherit them.
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_MODE="PRODUCTION",  # otherwise LiteLLM loads the developer's .env
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    AWS_EC2_METADATA_DISABLED="true",
    NO_PROXY="127.0.0.1,localhost",
)


def pytest_collection() -> None:
    gc.disable()


def pytest_collection_finish() -> None:
    """Both hosts and all the tests make a million lasting objects, which every full collection would walk again."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.fixture(scope="session")
def model_server() -> Iterator[ModelServer]:
    """For fixtures that outlive a test. Tests take `server`."""
    # Clients share their pools between tests, and a connection that another event loop opened never answers.
    with ModelServer(keeps_alive=False) as started:
        yield started


@pytest.fixture
def server(model_server: ModelServer) -> Iterator[ModelServer]:
    routes = dict(model_server.routes)
    model_server.script(Reply("Hello."))
    yield model_server
    model_server.routes = routes
