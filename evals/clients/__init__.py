"""Opens an arm: starts what it needs, and gives a function that takes a task through it."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

from evals.arms import Arm
from evals.setting import Setting
from evals.task import Json, Task, Turn
from tests.support.proxy import PLUGIN, deployment, running_proxy

from . import chat

Client = Callable[[Task], Awaitable[list[Turn]]]


@asynccontextmanager
async def opened(arm: Arm, setting: Setting, relay_url: str) -> AsyncIterator[Client]:
    if arm.langchain:
        from . import langchain_agent  # slow to import, and most runs do without

        yield partial(langchain_agent.converse, setting.api_base(relay_url), arm, setting)
    elif arm.peer:
        await _wait_for_peer(arm.peer, relay_url)
        async with chat.connect(arm.peer, "unused") as client:
            yield partial(chat.converse, client, arm, setting)
    else:
        # A proxy for each arm, so that nothing that the plugin has learnt carries over.
        with running_proxy(_proxy_config(arm, setting, relay_url)) as proxy:
            async with chat.connect(proxy.base_url, proxy.key) as client:
                yield partial(chat.converse, client, arm, setting)


def _proxy_config(arm: Arm, setting: Setting, relay_url: str) -> Json:
    model = f"{setting.prefix}/{setting.model}"
    return {
        "model_list": [deployment(setting.model, model, setting.api_base(relay_url), arm.options)],
        "litellm_settings": {"callbacks": [PLUGIN] if arm.plugin else []},
        # LiteLLM would repeat failed requests, and cool the deployment down at the cost of the next items.
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
    }


async def _wait_for_peer(url: str, relay_url: str) -> None:
    print(f"Waiting for the peer at {url}. Its backend must be {relay_url}", file=sys.stderr)
    address = urlsplit(url)
    while True:
        try:
            _, writer = await asyncio.open_connection(address.hostname, address.port or address.scheme)
        except OSError:
            await asyncio.sleep(0.5)
        else:
            writer.close()
            return
