"""All use of LiteLLM's private API.

No documented hook sees every stream, so `install` wraps the iterator methods of `CustomStreamWrapper`.
They change nothing in a stream whose call left no attempt on its logging object.
"""

from __future__ import annotations

import inspect
import sys
from contextlib import suppress
from contextvars import ContextVar, copy_context
from datetime import datetime
from functools import cache, wraps
from importlib import import_module
from typing import Any

import litellm
from litellm.types.utils import LlmProviders, ModelResponse, ModelResponseStream, StreamingChoices

from reasoning_middleware.checks import Json
from reasoning_middleware.models.target import NativeApi
from reasoning_middleware.report import logger
from reasoning_middleware.schema import listed

from ._attempt import Attempt
from ._chunks import Normalizing, Replaying
from ._pump import Pump
from ._settings import KEY
from ._whole import normalize_response

_ATTEMPTS, _BODY, _PUMP = f"_{KEY}_attempts", f"_{KEY}_body", f"_{KEY}_pump"
_STREAM_METHODS = ("__next__", "__anext__", "chunk_creator", "model_response_creator")
_STREAM_FIELDS = ("chunks", "logging_obj", "completion_stream", "custom_llm_provider", "sent_last_chunk")

# One logging object serves all attempts of a proxy request, and they may run side by side.
_own_attempt: ContextVar[int] = ContextVar(KEY, default=0)


def leave_attempt(logging_obj: Any, attempt: Attempt) -> None:
    vars(logging_obj).setdefault(_ATTEMPTS, {})[id(attempt)] = attempt
    _own_attempt.set(id(attempt))


def find_attempt(logging_obj: Any) -> Attempt | None:
    attempts: dict[int, Attempt] = getattr(logging_obj, _ATTEMPTS, {})
    return attempts.get(_own_attempt.get()) or next(reversed(attempts.values()), None)


def claim_attempt(logging_obj: Any) -> Attempt | None:
    """The attempt, for the first who asks, so that no reply is normalized twice."""
    attempt = find_attempt(logging_obj)
    if attempt is None or not attempt.awaits_reply:
        return None
    attempt.awaits_reply = False
    return attempt


def normalize_reply(reply: Any, logging_obj: Any) -> None:
    """A whole chat reply, starting from the server's JSON where LiteLLM has kept it."""
    if isinstance(reply, ModelResponse) and (attempt := claim_attempt(logging_obj)):
        body = getattr(logging_obj, _BODY, None) or logging_obj.model_call_details.get("original_response")
        normalize_response(attempt, reply, body if isinstance(body, str) and body.lstrip().startswith("{") else None)


def configured_deployments() -> list[Json]:
    """The `model_list` of the proxy that is loading us. Its router does not exist yet."""
    config = getattr(sys.modules.get("litellm.proxy.proxy_server"), "proxy_config", None)
    return list(getattr(config, "config", {}).get("model_list") or ())


def goes_native(api: NativeApi, kwargs: Json) -> bool:
    """Whether LiteLLM will send this call to the provider's API of that format, and not translate it."""
    if api == "responses" and (kwargs.get("use_chat_completions_api") or "/chat_completions/" in kwargs["model"]):
        return False
    if f"/v1/{api}" in listed((kwargs.get("model_info") or {}).get("supported_endpoints")):
        return True
    api_base, configs = kwargs.get("api_base"), litellm.utils.ProviderConfigManager
    model, provider, _, _ = litellm.get_llm_provider(kwargs["model"], kwargs.get("custom_llm_provider"), api_base)
    if api == "responses":
        return configs.get_provider_responses_api_config(provider, model, api_base) is not None
    known = next((each for each in LlmProviders if each.value == provider), None)
    return known is not None and configs.get_provider_anthropic_messages_config(model, known) is not None


def complete(attempt: Attempt, kwargs: Json) -> Any:
    """Sync `litellm.completion`, with the reply normalized before LiteLLM logs and caches it."""
    logging_obj: Any = None

    def completion(**call: Any) -> Any:  # LiteLLM takes the call type from this name
        nonlocal logging_obj
        logging_obj = call["litellm_logging_obj"]
        leave_attempt(logging_obj, attempt)
        _keep_upstream_body(logging_obj)
        reply = inspect.unwrap(litellm.main.completion)(**call)
        normalize_reply(reply, logging_obj)
        return reply

    reply = litellm.utils.client(completion)(**kwargs)  # type: ignore[no-untyped-call]
    normalize_reply(reply, logging_obj)  # `num_retries` calls the stock function
    return reply


def _keep_upstream_body(logging_obj: Any) -> None:
    """A sync call records the body, and then overwrites it with the parsed reply."""
    record = logging_obj.post_call

    def post_call(original_response: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(original_response, str):
            setattr(logging_obj, _BODY, original_response)
        return record(original_response, *args, **kwargs)

    logging_obj.post_call = post_call


@cache
def install() -> bool:
    """Wrap LiteLLM, once. False if its streams are not built as expected."""
    with suppress(AttributeError):
        _wrap_retries(litellm)
    try:
        copy_context().run(_check_streams)
    except Exception as error:
        logger.warning(
            "This LiteLLM's stream internals are not as expected (%r). Streams are normalized only on the proxy's "
            "/v1/chat/completions, and their logs hold the raw text. Upgrade reasoning-middleware.",
            error,
        )
        return False
    _wrap_streams(litellm.CustomStreamWrapper)
    with suppress(ImportError, AttributeError):  # cached streams then lack their reasoning, as they do without us
        _wrap_cache(import_module("litellm.caching.caching_handler").LLMCachingHandler)
    return True


def _check_streams() -> None:
    from litellm.litellm_core_utils.litellm_logging import Logging

    model = "openai/self-check"
    stream = litellm.CustomStreamWrapper(iter(()), model, Logging(model, [], True, "", datetime.now(), "", ""))
    for name in (*_STREAM_METHODS, *_STREAM_FIELDS):
        getattr(stream, name)
    if stream.chunks != []:
        raise TypeError("chunks is not a list")


def _wrap_streams(cls: Any) -> None:
    pull, apull = cls.__next__, cls.__anext__

    @wraps(pull)
    def __next__(stream: Any) -> Any:
        if (pump := _pump_of(stream)) is None:
            return pull(stream)
        while not pump.ready:
            recorded = len(stream.chunks)
            try:
                pump.take(pull(stream), stream.chunks, recorded, stream.sent_last_chunk)
            except Exception as error:
                pump.end(error)
        return pump.give()

    @wraps(apull)
    async def __anext__(stream: Any) -> Any:
        if (pump := _pump_of(stream)) is None:
            return await apull(stream)
        while not pump.ready:
            recorded = len(stream.chunks)
            try:
                pump.take(await apull(stream), stream.chunks, recorded, stream.sent_last_chunk)
            except Exception as error:
                pump.end(error)
        return pump.give()

    cls.__next__, cls.__anext__ = __next__, __anext__


def _pump_of(stream: Any) -> Pump | None:
    fields = vars(stream)
    if _PUMP not in fields:
        attempt = claim_attempt(fields.get("logging_obj"))
        is_live = fields.get("custom_llm_provider") != "cached_response"
        fields[_PUMP] = Pump(_take_over(stream, attempt)) if attempt and is_live else None
    pump: Pump | None = fields[_PUMP]
    return pump


def _take_over(stream: Any, attempt: Attempt) -> Normalizing:
    if stream.custom_llm_provider in ("ollama", "ollama_chat") and hasattr(stream.completion_stream, "chunk_parser"):
        _keep_ollama_text(stream.completion_stream)
    if attempt.many_choices:
        _keep_finish_reasons(stream)
    inline_reasoning = getattr(stream, "merge_reasoning_content_in_choices", False)
    stream.merge_reasoning_content_in_choices = False
    return Normalizing(attempt, inline_reasoning)


def _keep_ollama_text(lines: Any) -> None:
    """LiteLLM's Ollama parsers delete think tags, and leave the reasoning in the answer."""
    parse = lines.chunk_parser

    def chunk_parser(chunk: Json) -> Any:
        holder, name = (chunk["message"], "content") if "message" in chunk else (chunk, "response")
        text = holder.get(name) or ""
        # `ollama/` holds back a reply that may be a JSON call, and must go on seeing all of it.
        if "think>" not in text or getattr(lines, "held_content", None):
            return parse(chunk)
        holder[name] = "."
        parsed = parse(chunk)
        if isinstance(parsed, ModelResponseStream):
            parsed.choices[0].delta.content = text
        return parsed

    lines.chunk_parser = chunk_parser


def _keep_finish_reasons(stream: Any) -> None:
    """Of several choices, LiteLLM reports the first to finish as choice 0, and the others not at all."""
    create = stream.chunk_creator

    def chunk_creator(chunk: Any) -> Any:
        made = create(chunk=chunk)
        choices = getattr(chunk, "choices", None) or ()
        if any(choice.finish_reason for choice in choices):
            made = made or stream.model_response_creator()
            made.choices = [StreamingChoices(**choice.model_dump()) for choice in choices]
            stream.sent_last_chunk = True
        return made

    stream.chunk_creator = chunk_creator


def _wrap_retries(package: Any) -> None:
    """The SDK's own `num_retries` sends the prepared call again, and runs no hook on its reply."""
    retry = package.acompletion_with_retries

    @wraps(retry)
    async def acompletion_with_retries(*args: Any, **kwargs: Any) -> Any:
        reply = await retry(*args, **kwargs)
        normalize_reply(reply, kwargs.get("litellm_logging_obj"))
        return reply

    package.acompletion_with_retries = acompletion_with_retries


def _wrap_cache(cls: Any) -> None:
    replay = cls._convert_cached_stream_response

    @wraps(replay)
    def _convert_cached_stream_response(handler: Any, cached_result: Json, *args: Any, **kwargs: Any) -> Any:
        stream = replay(handler, cached_result, *args, **kwargs)
        if KEY in str(handler.request_kwargs.get("cache")):  # the entry is in our namespace
            vars(stream)[_PUMP] = Pump(Replaying(cached_result))
        return stream

    cls._convert_cached_stream_response = _convert_cached_stream_response
