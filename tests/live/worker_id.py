"""A proxy callback that names, in a header, the worker that answered."""

import os
from typing import Any

from litellm.integrations.custom_logger import CustomLogger

HEADER = "x-worker"


class WorkerId(CustomLogger):
    async def async_post_call_response_headers_hook(self, *args: Any, **kwargs: Any) -> dict[str, str]:
        return {HEADER: str(os.getpid())}


handler = WorkerId()
