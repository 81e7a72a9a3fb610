"""The reply that LiteLLM puts together from a stream, for its logs."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import litellm

from reasoning_middleware.adapter import Json, warn_once

_ASSEMBLE = "_get_assembled_streaming_response"
_UPGRADE = "Upgrade reasoning-middleware."


def amend_logged_stream(logging_obj: Any, amend: Callable[[Any, Any], None]) -> None:
    """`amend` gets the logging object and that reply, before anything is logged. It is set once for a request."""
    if _ASSEMBLE in vars(logging_obj):
        return
    if (stock := getattr(logging_obj, _ASSEMBLE, None)) is None:
        warn_once(f"This LiteLLM's logging is not built as expected. Logs of streams lack diagnostics. {_UPGRADE}")
        return

    def assemble(*args: Any, **kwargs: Any) -> Any:
        if (reply := stock(*args, **kwargs)) is not None:
            amend(logging_obj, reply)
        return reply

    setattr(logging_obj, _ASSEMBLE, assemble)


def keeps_text_out_of_logs(details: Json) -> bool:
    """By the operator's setting, the key's or the request's."""
    try:
        return bool(import_module("litellm.litellm_core_utils.redact_messages").should_redact_message_logging(details))
    except (ImportError, AttributeError):
        warn_once(f"This LiteLLM does not say which logs it redacts. Only turn_off_message_logging counts. {_UPGRADE}")
        return bool(litellm.turn_off_message_logging)
