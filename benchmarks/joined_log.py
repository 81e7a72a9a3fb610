"""A callback that gives a stock proxy the plugin's one saving: text chunks are joined before a log is built of them."""

from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger

from benchmarks.workloads import CLOSED_MODEL
from litellm_reasoning._chunk_log import _with_text_joined

_build = litellm.stream_chunk_builder


def _build_from_joined(chunks: list[Any], *args: Any, **kwargs: Any) -> Any:
    is_left_alone = CLOSED_MODEL.endswith(chunks[0].model)  # the plugin joins only the log of a stream that it changed
    return _build(chunks if is_left_alone else _with_text_joined(chunks), *args, **kwargs)


litellm.stream_chunk_builder = _build_from_joined
handler = CustomLogger()
