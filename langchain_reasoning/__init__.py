"""Clean reasoning, tool calls and history for LangChain chat models."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if find_spec("langchain_core") is None:
    raise ModuleNotFoundError(
        "langchain_reasoning needs langchain-core: install the extra, reasoning-middleware[langchain].",
        name="langchain_core",
    )

from . import _internals
from ._blocks import show_reasoning_in_content_blocks
from ._callback import ReasoningCallbackHandler
from ._model import ReasoningChatModel
from ._runnables import HistoryCleaner, ReasoningExtractor
from ._wrapper import with_reasoning

if TYPE_CHECKING:
    from ._middleware import ReasoningMiddleware

__all__ = [
    "HistoryCleaner",
    "ReasoningCallbackHandler",
    "ReasoningChatModel",
    "ReasoningExtractor",
    "ReasoningMiddleware",
    "with_reasoning",
]

show_reasoning_in_content_blocks()
_internals.count_among_integrations(ReasoningChatModel.lc_id())


def _import_middleware(name: str) -> Any:
    """The middleware alone needs `langchain`, which is optional and slow to import."""
    if name != "ReasoningMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if find_spec("langchain") is None:
        raise ModuleNotFoundError("ReasoningMiddleware needs the langchain package: install it.", name="langchain")
    from ._middleware import ReasoningMiddleware

    return ReasoningMiddleware


# A type checker would take the first for a name that is never exported, and the second for leave to import any name.
if not TYPE_CHECKING:
    if find_spec("langchain") is None:  # a star import must work without it
        __all__.remove("ReasoningMiddleware")
    __getattr__ = _import_middleware
