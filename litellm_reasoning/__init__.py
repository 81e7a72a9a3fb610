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

from ._hook import ReasoningHook, handler
from ._sync import completion

__all__ = ["ReasoningHook", "completion", "handler"]
