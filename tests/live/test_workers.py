"""Two proxy workers that share only a real Redis cache."""

import uuid

import pytest
import redis

from tests.litellm_adapter.clients import ENDPOINTS, Turn
from tests.litellm_adapter.samples import CALLS, QWEN, THOUGHT, TIDE
from tests.support.model_server import Reply
from tests.support.proxy import PLUGIN, deployment, running_proxy

from .worker_id import HEADER


@pytest.fixture(scope="module")
def proxy(model_server, redis_port):
    config = {
        "model_list": [deployment("local", QWEN, model_server.base_url)],
        "litellm_settings": {
            "callbacks": [PLUGIN, f"{__package__}.worker_id.handler"],
            "cache": True,
            "cache_params": {"type": "redis", "host": "127.0.0.1", "port": redis_port},
        },
        "callback_settings": {"reasoning_middleware": {"allow_request_options": ["reasoning_output"]}},
    }
    with running_proxy(config, workers=2) as started:
        yield started


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_one_workers_reply_is_the_others_cache_hit(proxy, server, redis_port, endpoint, stream):
    server.script(Reply(CALLS))
    question = str(uuid.uuid4())
    for output, reasoning in (("field", THOUGHT), ("drop", "")):
        metadata = {"reasoning_middleware": {"reasoning_output": output}}
        asked_the_model, hit_the_cache = set(), set()
        # Each conversation opens a new connection, which either worker may accept.
        for _ in range(500):
            calls = len(server.requests)
            conversation = endpoint(proxy, "local", stream, metadata=metadata)
            assert conversation.say(question) == Turn(reasoning, calls=[TIDE])
            (hit_the_cache if len(server.requests) == calls else asked_the_model).add(conversation.headers[HEADER])
            if hit_the_cache - asked_the_model:
                break
            if len(asked_the_model) == 2:  # the second came before the first had written
                question, asked_the_model, hit_the_cache = str(uuid.uuid4()), set(), set()
        assert hit_the_cache - asked_the_model
    assert redis.Redis("127.0.0.1", redis_port).keys("reasoning_middleware-*")
