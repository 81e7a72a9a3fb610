from pathlib import Path

import pytest
from pytest_asyncio import is_async_test

from tests.langchain_adapter.formats import anthropic_messages, openai_responses
from tests.support.model_server import ModelServer


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Chat models may share a connection pool, which must not outlive its event loop. So these tests share a loop."""
    for item in items:
        if is_async_test(item) and item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.asyncio(loop_scope="session"), append=False)


@pytest.fixture
def server(server: ModelServer) -> ModelServer:
    server.routes.update({"/messages": anthropic_messages, "/responses": openai_responses})
    return server
