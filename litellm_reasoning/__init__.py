"""The LiteLLM adapter. In a proxy config: `callbacks: [litellm_reasoning.handler]`."""

try:
    import litellm  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "litellm":
        raise
    raise ImportError(
        "litellm_reasoning needs LiteLLM. Install reasoning-middleware with its `litellm` extra, "
        "or with `proxy` to run the LiteLLM proxy."
    ) from error

from typing import TYPE_CHECKING

from ._hook import ReasoningHook
from ._hook import default_hook as _default_hook
from ._sdk import completion, install, uninstall

__all__ = ["ReasoningHook", "completion", "handler", "install", "uninstall"]

handler: ReasoningHook
"""A hook with no options of its own. It is made when it is first asked for, since making one patches LiteLLM."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> ReasoningHook:
        if name != "handler":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _default_hook()
