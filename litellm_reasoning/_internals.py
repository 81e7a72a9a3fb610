"""All use of LiteLLM's private API.

No documented hook sees every stream, so `install` wraps the iterator methods of `CustomStreamWrapper`.
They change nothing in a stream whose call left no attempt on its logging object.
"""

from __future__ import annotations

import inspect
import sys
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from datetime import datetime
from functools import cache, wraps
from typing import Any

import litellm
from litellm.types.utils import ModelResponseStream, StreamingChoices

from reasoning_middleware.checks import Json
from reasoning_middleware.report import logger

from ._attempt import Attempt
from ._chunks import Normalizing, Replaying, Rewriter
from ._settings import KEY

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


def upstream_body(logging_obj: Any) -> str | None:
    body = getattr(logging_obj, _BODY, None) or logging_obj.model_call_details.get("original_response")
    return body if isinstance(body, str) and body.lstrip().startswith("{") else None


def configured_deployments() -> list[Json]:
    """The `model_list` of the proxy that is loading us. Its router does not exist yet."""
    config = getattr(sys.modules.get("litellm.proxy.proxy_server"), "proxy_config", None)
    return list(getattr(config, "config", {}).get("model_list") or ())


def complete_with(on_reply: Callable[[Any, Any], None], kwargs: Json) -> Any:
    """Sync `litellm.completion`, with `on_reply(reply, logging_obj)` run before LiteLLM logs and caches."""

    def completion(**call: Any) -> Any:  # LiteLLM takes the call type from this name
        logging_obj = call["litellm_logging_obj"]
        _keep_upstream_body(logging_obj)
        reply = inspect.unwrap(litellm.main.completion)(**call)
        on_reply(reply, logging_obj)
        return reply

    return litellm.utils.client(completion)(**kwargs)  # type: ignore[no-untyped-call]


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
    """Wrap the streams, once. False if this LiteLLM is not built as expected."""
    try:
        copy_context().run(_check_streams)
    except Exception as error:
        logger().warning(
            "This LiteLLM's stream internals are not as expected (%r). Streams are normalized only on the proxy's "
            "/v1/chat/completions, and their logs hold the raw text. Upgrade reasoning-middleware.",
            error,
        )
        return False
    _wrap_streams(litellm.CustomStreamWrapper)  # type: ignore[attr-defined]
    _wrap_cache(litellm.caching.caching_handler.LLMCachingHandler)
    return True


def _check_streams() -> None:
    logging_obj = litellm.litellm_core_utils.litellm_logging.Logging("m", [], True, "", datetime.now(), "", "")
    stream = litellm.CustomStreamWrapper(iter(()), "m", logging_obj)  # type: ignore[attr-defined]
    for name in (*_STREAM_METHODS, *_STREAM_FIELDS):
        getattr(stream, name)
    if stream.chunks != []:
        raise TypeError("chunks is not a list")


class _Pump:
    """Runs a stream through a rewriter, and keeps `stream.chunks`, from which logs and cache are built, in step."""

    def __init__(self, rewriter: Rewriter) -> None:
        self.ready: deque[Any] = deque()
        self._rewriter = rewriter

    def take(self, chunk: Any, recorded: list[Any], recorded_before: int) -> None:
        sent = self._rewriter.push(chunk)
        if sent is None:
            self.ready.append(chunk)
            return
        self.ready += sent
        if len(recorded) == recorded_before:  # LiteLLM made this finish chunk up
            recorded += sent
            return
        if recorded[-1] is not chunk:  # a copy, which still has its usage
            recorded[-1].choices = chunk.choices
        recorded[-1:-1] = [each for each in sent if each is not chunk]

    def end(self, error: Exception) -> None:
        self.ready += self._rewriter.close(failed=not isinstance(error, StopIteration | StopAsyncIteration))
        self.ready.append(error)

    def give(self) -> Any:
        if isinstance(self.ready[0], Exception):
            raise self.ready.popleft()
        return self.ready.popleft()


def _wrap_streams(cls: Any) -> None:
    pull, apull = cls.__next__, cls.__anext__

    @wraps(pull)
    def __next__(stream: Any) -> Any:
        if (pump := _pump_of(stream)) is None:
            return pull(stream)
        while not pump.ready:
            recorded = len(stream.chunks)
            try:
                pump.take(pull(stream), stream.chunks, recorded)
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
                pump.take(await apull(stream), stream.chunks, recorded)
            except Exception as error:
                pump.end(error)
        return pump.give()

    cls.__next__, cls.__anext__ = __next__, __anext__


def _pump_of(stream: Any) -> _Pump | None:
    fields = vars(stream)
    if _PUMP not in fields:
        attempt = claim_attempt(fields.get("logging_obj"))
        is_live = fields.get("custom_llm_provider") != "cached_response"
        fields[_PUMP] = _Pump(_take_over(stream, attempt)) if attempt and is_live else None
    pump: _Pump | None = fields[_PUMP]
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


def _wrap_cache(cls: Any) -> None:
    if (replay := getattr(cls, "_convert_cached_stream_response", None)) is None:
        return

    @wraps(replay)
    def _convert_cached_stream_response(handler: Any, cached_result: Json, *args: Any, **kwargs: Any) -> Any:
        stream = replay(handler, cached_result, *args, **kwargs)
        if KEY in str(handler.request_kwargs.get("cache")):  # the entry is in our namespace
            vars(stream)[_PUMP] = _Pump(Replaying(cached_result))
        return stream

    cls._convert_cached_stream_response = _convert_cached_stream_response
