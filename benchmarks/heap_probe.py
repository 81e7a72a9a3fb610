"""A callback that gives the proxy a route, `/heap`, with the blocks that Python holds and its tasks."""

import asyncio
import gc
import sys

from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy.proxy_server import app


async def what_is_alive() -> list[int]:
    gc.collect()
    return [sys.getallocatedblocks(), len(asyncio.all_tasks())]


app.add_api_route("/heap", what_is_alive)
handler = CustomLogger()
