"""The reply that LiteLLM puts together from a stream, for its logs."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from reasoning_middleware.adapter import Json

_ASSEMBLE = "_get_assembled_streaming_response"


def amend_logged_stream(logging_obj: Any, amend: Callable[[Any, Any], None]) -> None:
    """`amend` gets the logging object and that reply, before anything is logged. It is set once for a request."""
    if _ASSEMBLE in vars(logging_obj):
        return
    stock = getattr(logging_obj, _ASSEMBLE)

    def assemble(*args: Any, **kwargs: Any) -> Any:
        if (reply := stock(*args, **kwargs)) is not None:
            amend(logging_obj, reply)
        return reply

    setattr(logging_obj, _ASSEMBLE, assemble)


def keeps_text_out_of_logs(details: Json) -> bool:
    """By the operator's setting, the key's or the request's."""
    return bool(import_module("litellm.litellm_core_utils.redact_messages").should_redact_message_logging(details))
