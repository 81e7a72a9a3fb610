"""The core's exchange, as every surface here sets it up."""

from __future__ import annotations

from reasoning_middleware.checks import Json
from reasoning_middleware.exchange.machine import Exchange
from reasoning_middleware.options import Options

from ._history import count_tokens
from ._messages import NORMALIZED

WITH_TOOLS = "with_tools"


class LangChainExchange(Exchange):
    def __init__(self, options: Options, request: Json, api_base: str | None = None) -> None:
        super().__init__(options, request, api_base=api_base, count_tokens=count_tokens)
        self.mark = {NORMALIZED: WITH_TOOLS if request.get("tools") else "without_tools"}
