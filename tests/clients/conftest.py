"""One proxy for all the clients, with the config from the docs."""

import socketserver
import threading
from collections.abc import Iterator
from itertools import count

import pytest
import yaml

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


class DeadEnd(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.asked.append(self.rfile.readline().decode(errors="replace").strip())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


@pytest.fixture
def place(proxy, tmp_path) -> Iterator[Place]:
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), DeadEnd) as dead_end:
        dead_end.asked = []
        threading.Thread(target=dead_end.serve_forever, args=(0.05,), daemon=True).start()
        made = Place(tmp_path, proxy, f"qwen-{next(_numbers)}", f"http://127.0.0.1:{dead_end.server_address[1]}")
        made.project.mkdir()
        made.notes.write_text("Nothing yet.\n", encoding="utf-8")
        yield made
        dead_end.shutdown()
    assert dead_end.asked == [], "the client asked for another host than the proxy"
