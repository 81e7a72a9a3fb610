"""Each upstream token is logged exactly once.

LiteLLM logs the usage that the client is shown: the first prompt, and all that the model wrote. Whatever that leaves
out gets a record of its own, to the same key, from a mock call that reaches no server.
"""

from __future__ import annotations

import asyncio

import litellm
from litellm.types.utils import Choices, Message, ModelResponse, Usage

from reasoning_middleware.adapter import Exchange, Json, dict_at, without

from ._request import with_request

_OWN_TO_A_CALL = (
    *("litellm_logging_obj", "litellm_call_id", "acompletion", "stream", "stream_options", "preset_cache_key"),
    *("fallbacks", "num_retries", "prompt_id", "guardrails"),
)
_RESERVATIONS = ("user_api_key_budget_reservation", "user_api_key_auth")
"""A budget's reservation is settled by the call's own record."""
_running: set[asyncio.Task[None]] = set()  # the event loop holds only weak references


class Receipt(ModelResponse):
    """The reply of a mock call of ours, by which the hook knows to leave that call alone."""


class Bill:
    def __init__(self, exchange: Exchange, kwargs: Json) -> None:
        self._exchange = exchange
        self._kwargs = kwargs
        self._is_settled = False

    def after_reply(self, is_async: bool) -> None:
        """The client's usage holds all but the follow-ups' prompts."""
        follow_ups = self._exchange.usage_by_attempt[1:] if self._exchange.owns_usage else []
        self._settle([(request, _prompt_only(usage)) for request, usage in follow_ups], is_async)

    def without_reply(self, is_async: bool, is_first_logged: bool) -> None:
        """The exchange ended in an error, or its client left."""
        self._settle(self._exchange.usage_by_attempt[is_first_logged:], is_async)

    def _settle(self, unlogged: list[tuple[Json, Json]], is_async: bool) -> None:
        if self._is_settled:
            return
        self._is_settled = True
        for request, usage in unlogged:
            try:
                call = self._mock_call(request, usage)
                if is_async:
                    task = asyncio.get_running_loop().create_task(self._alog(call))
                    _running.add(task)
                    task.add_done_callback(_running.discard)
                else:
                    litellm.main.completion(**call)
            except Exception as error:
                self._exchange.reporter.failure(error)

    async def _alog(self, call: Json) -> None:
        try:
            await litellm.main.acompletion(**call)
        except Exception as error:
            self._exchange.reporter.failure(error)

    def _mock_call(self, request: Json, usage: Json) -> Json:
        call = with_request(self._kwargs, {"messages": request.get("messages")})
        call = {name: value for name, value in without(call, *_OWN_TO_A_CALL).items() if value is not None}
        # On the Messages and Responses endpoints the proxy keeps what it knows of the key under the second name.
        metadata = dict_at(call, "metadata") | dict_at(call, "litellm_metadata")
        call = {**without(call, "litellm_metadata"), "metadata": without(metadata, *_RESERVATIONS)}
        choice = Choices(finish_reason="stop", message=Message(content=""))
        fields: Json = {"model": self._kwargs["model"], "choices": [choice], "usage": Usage(**usage)}
        receipt = Receipt(**fields)
        return {**call, "mock_response": receipt, "caching": False, "cache": {"no-cache": True, "no-store": True}}


def _prompt_only(usage: Json) -> Json:
    prompt = without(usage, "completion_tokens_details", "cost")
    return {**prompt, "completion_tokens": 0, "total_tokens": usage["prompt_tokens"]}
