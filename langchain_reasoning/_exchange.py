"""The core's exchange, as every surface here sets it up."""

from __future__ import annotations

from reasoning_middleware.adapter import Exchange, Json, Memory, Options, Surface

from ._history import count_tokens
from ._messages import NORMALIZED

WITH_TOOLS = "with_tools"

# Wrappers are often made anew for each call, so what they learn belongs to the process.
MEMORY = Memory()


class LangChainExchange(Exchange):
    """Only a surface that owns the call gives a `caller`, and can send follow-ups."""

    def __init__(
        self,
        options: Options,
        request: Json,
        api_base: str | None = None,
        caller: tuple[object, ...] | None = None,
        streams: bool = False,
        run_id: object = None,
    ) -> None:
        owns_call = caller is not None
        memory = MEMORY if owns_call else None
        # Where the model is not ours to call, its own events show a call's pieces as they come.
        surface = Surface(
            owns_call,
            memory,
            api_base,
            caller or (),
            count_tokens,
            completes_json=True,
            takes_usage=True,
            holds_calls=not owns_call,
            call_id=str(run_id or ""),
        )
        super().__init__(options, request, surface, streams=streams)
        self.mark = {NORMALIZED: WITH_TOOLS if request.get("tools") else "without_tools"}
