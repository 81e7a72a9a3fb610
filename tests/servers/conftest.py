"""One front end at a time on loopback, for each cell of the matrix."""

from contextlib import ExitStack

import litellm
import pytest

from tests.live.conftest import wheel  # noqa: F401

from .deployments import HTTP, deployed, launcher
from .matrix import CELLS, SERVERS
from .ways import WAYS, Client


def pytest_addoption(parser):
    parser.addoption("--server", choices=SERVERS, help="Run only this server's cells.")
    parser.addoption("--all-ways", action="store_true", help="Run each test in each cell by every way in.")


def pytest_collection_modifyitems(config, items):
    """From one cell to the next, and from one test to the next, the next way in has its turn."""
    tests = list(dict.fromkeys(item.originalname for item in items))

    def is_due(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if "deployment" in given and config.getoption("--server") not in (None, given["deployment"].server):
            return False
        if "client" not in given or config.getoption("--all-ways"):
            return True
        place = CELLS.index(given["deployment"])
        # A family has two cells, so a step of one would give all of those with parsers the same half of the ways.
        return given["client"] == WAYS[(place + place // 2 + place // 4 + tests.index(item.originalname)) % len(WAYS)]

    config.hook.pytest_deselected(items=[item for item in items if not is_due(item)])
    items[:] = filter(is_due, items)


@pytest.fixture(scope="session")
def launchers(tmp_path_factory):
    started = {}
    with ExitStack() as stack:

        def launcher_of(server):
            if server not in started:
                stack.close()
                started.clear()
                log = tmp_path_factory.mktemp(server) / "log"
                started[server] = stack.enter_context(launcher(server, log)), log
            return started[server]

        yield launcher_of


@pytest.fixture(scope="session", params=CELLS, ids=str)
def deployment(request, launchers, wheel):  # noqa: F811
    cell = request.param
    template = wheel.read(f"trl/chat_templates/{cell.family.template}.jinja").decode()
    with deployed(cell, template, *launchers(cell.server)) as started:
        yield started


@pytest.fixture(params=WAYS, ids=str)
def client(request, deployment, monkeypatch):
    monkeypatch.setattr(litellm, "client_session", HTTP)
    client = Client(deployment, request.param)
    if deployment.cell.hides_markers:  # until a reply has shown which server this is
        client.ask(("", "", deployment.says("Hello.")))
    return client
