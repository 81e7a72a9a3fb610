"""Middleware for `create_agent`."""

from __future__ import annotations

import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

from reasoning_middleware.adapter import OptionArguments

from ._wrapper import checked_changes, wrap_models

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ReasoningMiddleware(AgentMiddleware[Any, Any]):
    """Runs each of an agent's model calls through `with_reasoning`.

    List it last, so that it sees the model that fallback or routing middleware chose.
    """

    def __init__(self, **options: Unpack[OptionArguments]) -> None:
        super().__init__()
        self._options = checked_changes(options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._wrapped(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(self._wrapped(request))

    def _wrapped(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        try:
            return request.override(model=wrap_models(request.model, self._options))
        except TypeError as error:
            warnings.warn(f"ReasoningMiddleware left the model as it is. {error}", stacklevel=2)
            return request
