"""Where we come between LiteLLM's logging and its request to a Responses API, and the two kinds of its streams.

As with chat, `aresponses` looks the function `litellm.responses.main.responses` up on each call.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack
from functools import cache, wraps
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NamedTuple

import litellm
from litellm.types.llms.openai import ResponsesAPIResponse
from pydantic import ValidationError

from reasoning_middleware.adapter import Events, Json, arguments_in, warn_once

from .._blocking import as_async, as_sync
from .._settings import KEY

_EVENTS = f"_{KEY}_events"


def _warn(problem: object) -> None:
    warn_once(
        f"This LiteLLM's Responses internals are not as expected ({problem}). Responses streams go out as LiteLLM "
        "writes them, and calls to a server's own Responses API pass untouched. Upgrade reasoning-middleware."
    )


class _Parts(NamedTuple):
    main: Any
    translated_stream: type
    class_of_event: Callable[[str], Any]


@cache
def _parts() -> _Parts | None:
    try:
        main = import_module("litellm.responses.main")
        bridge = import_module("litellm.responses.litellm_completion_transformation.streaming_iterator")
        config = import_module("litellm.llms.openai.responses.transformation").OpenAIResponsesAPIConfig
        if main.responses and "responses" in inspect.unwrap(main.aresponses).__code__.co_names:
            return _Parts(main, bridge.LiteLLMCompletionStreamingIterator, config.get_event_model_class)
        _warn("aresponses does not call responses")
    except (ImportError, AttributeError) as error:
        _warn(error)
    return None


@cache
def wrap(send: Callable[[Callable[..., Any], Json], Any]) -> bool:
    """From now on `send` gets LiteLLM's function, and the arguments of each async call."""
    if (parts := _parts()) is None:
        return False
    stock = parts.main.responses

    @wraps(stock)
    def responses(*args: Any, **kwargs: Any) -> Any:
        return stock(*args, **kwargs) if args or not kwargs.get("aresponses") else send(stock, kwargs)

    parts.main.responses = responses
    return True


def client(run: Callable[[Callable[..., Any], Json], Any]) -> Callable[..., Any]:
    """A sync `responses` with LiteLLM's logging and cache around `run`, which gets the bare function to send with."""

    def responses(**kwargs: Any) -> Any:  # LiteLLM takes the call type from this name
        return run(inspect.unwrap(import_module("litellm.responses.main").responses), kwargs)

    decorate: Callable[[Callable[..., Any]], Callable[..., Any]] = litellm.utils.client
    return decorate(responses)


def is_translated(stream: Any) -> bool:
    """Whether LiteLLM makes this stream's events out of chat chunks."""
    return (parts := _parts()) is not None and isinstance(stream, parts.translated_stream)


def is_native(stream: Any) -> bool:
    """Whether its events come straight from a server, and not from a loop of LiteLLM's over MCP tools."""
    return hasattr(stream, "stream_iterator") and hasattr(stream, "response") and not is_translated(stream)


def as_event(fields: Json) -> Any:
    parts = _parts()
    assert parts  # only a wrapped call gets here
    kind = parts.class_of_event(fields["type"])
    try:
        return kind(**fields)
    except ValidationError:
        return kind.model_construct(**fields)


def take_over(stream: Any, output: Callable[[AsyncIterator[Any]], AsyncIterator[Any]], is_async: bool) -> None:
    """From now on, whoever iterates `stream` gets what `output` makes of its events."""
    if _EVENTS in vars(stream):  # a call inside this one has done so
        return
    stock = type(stream)

    async def events() -> AsyncIterator[Any]:
        while True:
            try:
                event = await stock.__anext__(stream) if is_async else stock.__next__(stream)
            except (StopIteration, StopAsyncIteration):
                return
            yield event

    vars(stream)[_EVENTS] = output(events()) if is_async else as_sync(output(events()))
    stream.__class__ = _subclass_of(stream.__class__, is_async)


@cache
def _subclass_of(stock: Any, is_async: bool) -> type:
    name, step = ("__anext__", anext) if is_async else ("__next__", next)
    return type(stock.__name__, (stock,), {name: lambda self: step(vars(self)[_EVENTS])})


def as_items(output: list[Json]) -> list[Any]:
    """In the classes that LiteLLM gives a server's items."""
    fields: Json = {"id": "", "created_at": 0, "output": output}
    return list(ResponsesAPIResponse(**fields).output)


def really_streams(kwargs: Json) -> bool:
    """For a model that it does not know to stream, LiteLLM fetches the whole response and makes events of that."""
    if not kwargs.get("stream"):
        return False
    api_base = kwargs.get("api_base")
    model, provider, _, _ = litellm.get_llm_provider(kwargs["model"], kwargs.get("custom_llm_provider"), api_base)
    configs = litellm.utils.ProviderConfigManager
    config = configs.get_provider_responses_api_config(provider, model, api_base)
    # A deployment that only declares the endpoint is sent OpenAI's way.
    config = config or configs.get_provider_responses_api_config("openai", model, api_base)
    return not (config and config.should_fake_stream(model=model, stream=True, custom_llm_provider=provider))


def whole_response_in(reply: Any) -> ResponsesAPIResponse | None:
    whole = reply.completed_response.response if hasattr(reply, "_set_events_from_response") else reply
    return whole if isinstance(whole, ResponsesAPIResponse) else None


def amend(reply: Any, changes: Json) -> None:
    """Of a whole response, or a stream that LiteLLM makes of one."""
    fields: Json = {"id": "", "created_at": 0, **changes}
    response, changed = whole_response_in(reply), ResponsesAPIResponse(**fields)
    for name in changes:
        setattr(response, name, getattr(changed, name))
    if response is not reply:
        reply._set_events_from_response(response, reply.logging_obj)


def convert_on_arrival(stream: Any, convert: Callable[[Events], Events]) -> None:
    """A server's own events are converted before LiteLLM sees them, so that it logs and caches what the client gets."""
    converted = convert(events_of(stream, stream))
    frames = (SimpleNamespace(data=json.dumps(event)) async for event in converted)
    stream.stream_iterator = as_sync(frames) if isinstance(stream.stream_iterator, Iterator) else frames


def events_of(stream: Any, clients_stream: Any) -> Events:
    """As the server sends them. From now on, closing the client's stream closes this one."""
    frames, response = stream.stream_iterator, stream.response
    clients_stream.response = response

    async def events() -> Events:
        async with AsyncExitStack() as stack:
            if is_sync := isinstance(frames, Iterator):
                stack.callback(response.close)
            else:
                stack.push_async_callback(response.aclose)
            async for frame in as_async(frames) if is_sync else frames:
                if (event := arguments_in(frame.data)) is not None:
                    yield event

    return events()


def has_lost_client(stream: Any) -> bool:
    """The proxy then reads on, to learn the usage."""
    return bool(getattr(stream, "_settled_after_consumer_left", False))
