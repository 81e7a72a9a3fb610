"""`NoUsableReply` as an error that LiteLLM retries and falls back from."""

from __future__ import annotations

from litellm.exceptions import InternalServerError, MidStreamFallbackError

from reasoning_middleware.adapter import NoUsableReply


class NoUsableReplyError(NoUsableReply, InternalServerError):
    def __init__(self, cause: NoUsableReply) -> None:
        InternalServerError.__init__(self, str(cause), llm_provider="", model=cause.model)
        NoUsableReply.__init__(self, cause.model, cause.diagnostics)


class NoUsableStreamError(NoUsableReply, MidStreamFallbackError):
    """Once a stream has begun, the Router falls back only from this kind."""

    def __init__(self, cause: NoUsableReply) -> None:
        whole = NoUsableReplyError(cause)
        MidStreamFallbackError.__init__(self, str(cause), cause.model, "", whole, is_pre_first_chunk=True)
        NoUsableReply.__init__(self, cause.model, cause.diagnostics)


def as_litellm_error(error: NoUsableReply, streams: bool) -> NoUsableReply:
    return NoUsableStreamError(error) if streams else NoUsableReplyError(error)
