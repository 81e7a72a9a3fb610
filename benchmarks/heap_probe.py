"""A callback that gives the proxy a route, `/heap`, with the number of blocks that Python holds after a collection."""

import gc
import sys

from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy.proxy_server import app


async def live_blocks() -> int:
    gc.collect()
    return sys.getallocatedblocks()


app.add_api_route("/heap", live_blocks)
handler = CustomLogger()
