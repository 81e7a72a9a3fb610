"""One call to one deployment, as our hook leaves it on the logging object for what comes after."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from reasoning_middleware.adapter import (
    Exchange,
    Json,
    Memory,
    Metadata,
    NativeApi,
    Options,
    ResponsesExchange,
    Surface,
)

from . import _internals
from ._deployment import api_base_of, model_of
from ._driver import Driver
from ._dry_run import DryRun
from ._logs import log_diagnostics_of_stream, log_summary
from ._metrics import observer_for
from ._request import request_in, surface_of


class Call:
    def __init__(
        self, options: Options, memory: Memory | None = None, *, bridged: bool = False, native: NativeApi | None = None
    ) -> None:
        self.options = options
        self.bridged = bridged
        """LiteLLM translates the reply for another endpoint."""
        self.native = native
        """The call goes to this API as it is, and never becomes a chat call."""
        self.request_diagnostics: list[Json] = []
        """Those of a native call."""
        self.begin_native: Callable[[Json], ResponsesExchange] | None = None
        """Set for a native Responses call to an open model."""
        self.exchange: Exchange | None = None
        """That of LiteLLM's latest try."""
        self.left_out: str | None = None
        """Set once a Responses request is rerouted: what the chat API could not carry."""
        self.opening: Json | None = None
        """The response that a Responses stream has announced."""
        self._memory = memory

    @property
    def is_chat(self) -> bool:
        return self.options.enabled and not self.native

    @property
    def owes_drop(self) -> bool:
        return bool(self.native) and self.options.acts and self.options.reasoning_output == "drop"

    @property
    def has_exchange(self) -> bool:
        return self.is_chat or bool(self.begin_native)

    @property
    def diagnostics(self) -> list[Json]:
        return self.exchange.diagnostics if self.exchange else self.request_diagnostics

    def check(self, kwargs: Json) -> None:
        """Raise `ThinkingOffUnsupported` now. Further in, LiteLLM would take it for a failed connection."""
        if self.options.acts and self.options.thinking == "off":
            model = model_of(kwargs)
            Exchange(self.options, {"model": model}, Surface(api_base=api_base_of(kwargs, model))).start()

    def take_over_from(self, outer: Call | None) -> None:
        """A Responses call has been rerouted, and this is its chat call."""
        if outer and outer.native:
            self.left_out, outer.left_out = outer.left_out, None

    def _begin(self, kwargs: Json) -> Driver | DryRun:
        """LiteLLM's own `num_retries` comes here again, and each of its tries is an exchange of its own."""
        request = request_in(kwargs)
        surface, observer = surface_of(kwargs, request["model"], self._memory), observer_for(request["model"])
        exchange = Exchange(self.options, request, surface, streams=bool(kwargs.get("stream")), observer=observer)
        self.exchange = exchange
        driver = DryRun(exchange, kwargs) if exchange.is_dry else Driver(exchange, kwargs, self.bridged)
        if self.left_out is not None:
            exchange.feed(Metadata(rerouted_without=self.left_out))
        return driver

    def run(self, completion: Any, kwargs: Json) -> Any:
        """Inside `acompletion`, in a worker thread. It awaits what this returns."""
        logging_obj = kwargs["litellm_logging_obj"]
        # With MCP tools LiteLLM makes calls of its own inside this one, which our hook has then normalized.
        return self._begin(kwargs).arun(completion, lambda: _internals.find_call(logging_obj) is not self)

    def run_sync(self, kwargs: Json) -> Any:
        """`litellm.completion`, with the reply normalized before LiteLLM logs and caches it."""

        def run(completion: Any, inner_kwargs: Json) -> Any:
            _internals.leave_call(inner_kwargs["litellm_logging_obj"], self)
            if not self.is_chat:
                return completion(**inner_kwargs)
            log_diagnostics_of_stream(inner_kwargs)
            reply = self._begin(inner_kwargs).run(completion)
            log_summary(inner_kwargs["litellm_logging_obj"])
            return reply

        return _internals.client(run)(**kwargs)

    def __deepcopy__(self, memo: object) -> Call:
        # It hangs on the logging object, which LiteLLM copies now and then.
        return self


def send_chat(completion: Any, kwargs: Json) -> Any:
    """In place of LiteLLM's `completion`, for a call that our hook has seen."""
    call: Call = _internals.find_call(kwargs["litellm_logging_obj"])
    if not call.is_chat:
        return completion(**kwargs)
    return call.run(completion, kwargs) if kwargs.get("acompletion") else call.run_sync(kwargs)  # `num_retries`
