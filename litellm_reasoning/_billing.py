"""To LiteLLM a turn is one request, and its one record holds the tokens and the cost of all its attempts.

LiteLLM bills the usage that the client is shown: the first prompt, and all that the model wrote. This adds the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from litellm.types.utils import ModelResponse

from reasoning_middleware.adapter import Exchange, Json, without

from ._internals import spend


class Bill:
    """Of the methods that end a turn, only the first to be called counts."""

    def __init__(self, exchange: Exchange, kwargs: Json) -> None:
        self._exchange = exchange
        self._logging_obj = kwargs["litellm_logging_obj"]
        self._is_proxied = bool(kwargs.get("proxy_server_request"))
        """The proxy logs a request that fails. The SDK logs only the errors that pass through its own code."""
        self._is_settled = False

    def on_follow_up(self) -> None:
        if self._exchange.turn.streams:
            spend.before_logging(self._logging_obj, self._add_follow_ups)

    def on_reply(self, whole: ModelResponse | None = None) -> None:
        self._is_settled |= not self._exchange.owns_usage  # LiteLLM has billed the only attempt
        with self._settling() as usages:
            if usages[1:]:
                spend.add(self._logging_obj, list(map(_prompt_only, usages[1:])))
                if whole:
                    spend.take_reported_cost(self._logging_obj, whole)

    def on_error(self) -> None:
        """Of a whole reply, or of a stream that LiteLLM has not seen fail."""
        with self._settling() as usages:
            if usages:
                spend.add_to_failure(self._logging_obj, usages)

    def on_stream_error(self, error: Exception, is_async: bool) -> None:
        self.on_error()
        if not self._is_proxied:
            spend.log_failure(self._logging_obj, error, is_async)

    def on_hang_up(self, first_reply: Callable[[], ModelResponse | None], is_async: bool) -> None:
        """A turn with one attempt is billed as it is without us."""
        if self._is_proxied and not self._exchange.turn.streams:
            return self.on_error()
        if self._is_settled or not self._has_sent_follow_up:
            return None
        self._add_follow_ups()
        with self._settling():
            if reply := first_reply():
                spend.log_partial_reply(self._logging_obj, reply, is_async)

    @property
    def _has_sent_follow_up(self) -> bool:
        attempts = self._exchange.usage_by_attempt
        return bool(attempts) and attempts[0][0] is not self._exchange.sent

    def _add_follow_ups(self) -> None:
        with self._settling() as usages:
            if usages[1:]:
                spend.add(self._logging_obj, usages[1:])

    @contextmanager
    def _settling(self) -> Iterator[list[Json]]:
        """Yields the usage of each accepted attempt, once. A fault in billing does not cost the client its reply."""
        usages = [] if self._is_settled else [usage for _, usage in self._exchange.usage_by_attempt]
        self._is_settled = True
        try:
            yield usages
        except Exception as error:
            self._exchange.reporter.failure(error)


def _prompt_only(usage: Json) -> Json:
    """Where the provider reports a cost, the client's usage has all of it."""
    prompt = without(usage, "completion_tokens_details") | ({"cost": 0.0} if "cost" in usage else {})
    return {**prompt, "completion_tokens": 0, "total_tokens": usage["prompt_tokens"]}
