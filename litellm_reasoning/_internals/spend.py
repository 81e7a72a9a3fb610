"""Tokens and cost that a request's one log record must hold, though its reply's usage does not show them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import litellm
from litellm.cost_calculator import BaseTokenUsageProcessor
from litellm.responses.litellm_completion_transformation.transformation import LiteLLMCompletionResponsesConfig
from litellm.responses.utils import ResponseAPILoggingUtils
from litellm.types.llms.openai import ResponsesAPIResponse
from litellm.types.utils import ModelResponse, Usage

from reasoning_middleware.adapter import Json

from .._settings import KEY

_EXTRA = f"_{KEY}_extra_spend"
_ADDED_COST = "additional_response_cost"
"""LiteLLM adds it to each price that it works out: in the cost header, the spend row and the budgets."""
_running: set[asyncio.Task[None]] = set()  # the event loop holds only weak references


@dataclass
class _Extra:
    usages: list[Usage] = field(default_factory=list)
    cost: float = 0.0
    before_logging: Callable[[], None] = lambda: None


def before_logging(logging_obj: Any, settle: Callable[[], None]) -> None:
    """After a hang-up, the proxy may log a stream before it closes it."""
    _extra_of(logging_obj).before_logging = settle


def add(logging_obj: Any, usages: list[Json]) -> None:
    """They join the record of this request, which on the proxy may be that of a fallback."""
    extra, cost = _extra_of(logging_obj), _price(logging_obj, usages)
    extra.usages += [Usage(**usage) for usage in usages]
    extra.cost += cost
    details = logging_obj.model_call_details
    details[_ADDED_COST] = (details.get(_ADDED_COST) or 0.0) + cost


def add_to_failure(logging_obj: Any, usages: list[Json]) -> None:
    """The Router hands this on to the retry or fallback of a whole reply, but not to that of a stream."""
    if logging_obj.stream:
        add(logging_obj, usages)
        extra = _extra_of(logging_obj)
        logging_obj.record_partial_usage_for_failure(_sum(extra.usages), extra.cost)
    else:
        total = _sum([Usage(**usage) for usage in usages])
        logging_obj.record_partial_usage_for_failure(total, _price(logging_obj, usages))
        if hasattr(logging_obj, "_stash_owed_on_success"):  # LiteLLM 1.115 hands it on only if this is set
            logging_obj._stash_owed_on_success = True


def take_reported_cost(logging_obj: Any, reply: ModelResponse) -> None:
    """For the providers whose own `usage.cost` LiteLLM prefers to its price list."""
    provider = logging_obj.model_call_details.get("custom_llm_provider")
    litellm.CustomStreamWrapper._propagate_usage_cost_to_hidden_params(reply, provider)


def log_failure(logging_obj: Any, error: Exception, is_async: bool) -> None:
    if is_async:
        _start(logging_obj.dispatch_failure_handlers(error, "", prefer_async_handlers=True))
    else:
        logging_obj.failure_handler(error, "")


def log_partial_reply(logging_obj: Any, reply: ModelResponse, is_async: bool) -> None:
    """As the proxy does after a hang-up. Of the two, only the first is logged."""
    if is_async:
        _start(logging_obj.dispatch_success_handlers(reply, cache_hit=False, prefer_async_handlers=True))
    else:
        logging_obj.success_handler(reply, cache_hit=False)


def _start(logging: Coroutine[Any, Any, None]) -> None:
    task = asyncio.get_running_loop().create_task(logging)
    _running.add(task)
    task.add_done_callback(_running.discard)


def _price(logging_obj: Any, usages: list[Json]) -> float:
    """One by one, since a long prompt may have a higher rate."""
    pricing = logging_obj.attempt_scoped_copy()
    pricing.model_call_details.pop(_ADDED_COST, None)
    replies = [ModelResponse(model=logging_obj.model, usage=Usage(**usage)) for usage in usages]
    for reply in replies:
        take_reported_cost(pricing, reply)
    return sum(pricing.response_cost_calculator(result=reply) or 0.0 for reply in replies)


def _sum(usages: list[Usage]) -> Usage:
    return BaseTokenUsageProcessor.combine_usage_objects(usages)


def _extra_of(logging_obj: Any) -> _Extra:
    if _EXTRA not in vars(logging_obj):
        setattr(logging_obj, _EXTRA, _Extra())
        logging_obj.__class__ = _subclass_of(logging_obj.__class__)  # LiteLLM's copies of the object keep its class
    extra: _Extra = getattr(logging_obj, _EXTRA)
    return extra


@cache
def _subclass_of(stock: Any) -> type:
    class Logging(stock):  # type: ignore[misc]
        def success_handler(self, result: Any = None, *args: Any, **kwargs: Any) -> Any:
            return super().success_handler(_with_extra(self, result), *args, **kwargs)

        async def async_success_handler(self, result: Any = None, *args: Any, **kwargs: Any) -> Any:
            return await super().async_success_handler(_with_extra(self, result), *args, **kwargs)

        def stream_end_success_handler(self, result: Any, *args: Any, **kwargs: Any) -> Any:
            """LiteLLM 1.115 logs a sync stream by this."""
            return super().stream_end_success_handler(_with_extra(self, result), *args, **kwargs)

        def record_assembled_response_for_failure(self, assembled: Any) -> Any:
            """A guardrail has blocked the reply."""
            return super().record_assembled_response_for_failure(_with_extra(self, assembled))

        def set_cost_breakdown(self, *args: Any, **kwargs: Any) -> None:
            super().set_cost_breakdown(*args, **kwargs)
            if cost := _extra_of(self).cost:
                self.cost_breakdown["total_cost"] += cost
                others = self.cost_breakdown.get("additional_costs") or {}
                self.cost_breakdown["additional_costs"] = {**others, "follow_ups": cost}

    Logging.__name__ = Logging.__qualname__ = stock.__name__
    return Logging


def _with_extra(logging_obj: Any, result: Any) -> Any:
    """A copy for the loggers and the rate limiter. The client and the cache keep the reply's own usage."""
    if isinstance(getattr(result, "response", None), ResponsesAPIResponse):  # the last event of a stream
        return result.model_copy(update={"response": _with_extra(logging_obj, result.response)})
    if not isinstance(result, (ModelResponse, ResponsesAPIResponse)):
        return result
    extra = _extra_of(logging_obj)
    extra.before_logging()
    if not extra.usages:
        return result
    copy = result.model_copy()
    copy._hidden_params = dict(result._hidden_params)
    if logging_obj.stream:
        copy._hidden_params.pop("response_cost", None)  # after a hang-up it was priced before the extra was known
        logging_obj.model_call_details.pop("combined_usage_object", None)  # a failure's, which would be logged instead
    elif getattr(logging_obj, "prepared_cost", None):  # LiteLLM 1.115 has noted the reply's own usage there
        logging_obj.model_call_details.pop("combined_usage_object", None)
    # With a price of its own, the copy is not priced again by its larger usage.
    copy._hidden_params["response_cost"] = logging_obj.response_cost_calculator(copy)
    setattr(copy, "usage", _usage_with(result, extra.usages))  # noqa: B010 (it is not a declared field)
    return copy


def _usage_with(reply: ModelResponse | ResponsesAPIResponse, extra: list[Usage]) -> Any:
    usage = getattr(reply, "usage", None) or Usage()
    if isinstance(reply, ModelResponse):
        return _sum([usage, *extra])
    total = _sum([ResponseAPILoggingUtils.transform_response_api_usage_to_chat_usage(usage), *extra])
    return LiteLLMCompletionResponsesConfig._transform_chat_completion_usage_to_responses_usage(total)
