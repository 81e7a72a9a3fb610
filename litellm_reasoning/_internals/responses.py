"""Where we come between LiteLLM's logging and its request to a Responses API, and the two kinds of its streams.

As with chat, `aresponses` looks the function `litellm.responses.main.responses` up on each call.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import AsyncIterator, Callable
from functools import cache, partial, wraps
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NamedTuple

from pydantic import ValidationError

from reasoning_middleware.adapter import EventConverter, Json, warn_once

from .._settings import KEY

_EVENTS = f"_{KEY}_events"


def _warn(problem: object) -> None:
    warn_once(
        f"This LiteLLM's Responses internals are not as expected ({problem}). Responses streams go out as LiteLLM "
        "writes them, and a 404 from that API is not rerouted. Upgrade reasoning-middleware."
    )


class _Parts(NamedTuple):
    main: Any
    translated_stream: type
    native_stream: type
    class_of_event: Callable[[str], Any]


@cache
def _parts() -> _Parts | None:
    try:
        main = import_module("litellm.responses.main")
        bridge = import_module("litellm.responses.litellm_completion_transformation.streaming_iterator")
        native = import_module("litellm.responses.streaming_iterator").ResponsesAPIStreamingIterator
        config = import_module("litellm.llms.openai.responses.transformation").OpenAIResponsesAPIConfig
        if main.responses and "responses" in inspect.unwrap(main.aresponses).__code__.co_names:
            return _Parts(main, bridge.LiteLLMCompletionStreamingIterator, native, config.get_event_model_class)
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


def is_translated(stream: Any) -> bool:
    """Whether LiteLLM makes this stream's events out of chat chunks."""
    return (parts := _parts()) is not None and isinstance(stream, parts.translated_stream)


def is_native(stream: Any) -> bool:
    """Whether its events come straight from a server, and not from a loop of LiteLLM's over MCP tools."""
    return (parts := _parts()) is not None and isinstance(stream, parts.native_stream) and not is_translated(stream)


def as_event(fields: Json) -> Any:
    parts = _parts()
    assert parts  # only a wrapped call gets here
    kind = parts.class_of_event(fields["type"])
    try:
        return kind(**fields)
    except ValidationError:
        return kind.model_construct(**fields)


def take_over(stream: Any, output: Callable[[AsyncIterator[Any]], AsyncIterator[Any]]) -> None:
    """From now on, whoever iterates `stream` gets what `output` makes of its events."""
    if _EVENTS in vars(stream):  # a call inside this one has done so
        return
    pull = partial(type(stream).__anext__, stream)

    async def events() -> AsyncIterator[Any]:
        while True:
            try:
                event = await pull()
            except StopAsyncIteration:
                return
            yield event

    vars(stream)[_EVENTS] = output(events())
    stream.__class__ = _subclass_of(stream.__class__)


@cache
def _subclass_of(stock: Any) -> type:
    class Stream(stock):  # type: ignore[misc]
        def __anext__(self) -> Any:
            return anext(vars(self)[_EVENTS])

    Stream.__name__ = Stream.__qualname__ = stock.__name__
    return Stream


def is_faked(stream: Any) -> bool:
    """For a model that it does not know to stream, LiteLLM fetches the whole response and makes events of that."""
    return hasattr(stream, "_set_events_from_response")


def amend_faked(stream: Any, amend: Callable[[Any], None]) -> None:
    response = stream.completed_response.response
    amend(response)
    stream._set_events_from_response(response, stream.logging_obj)


def convert_on_arrival(stream: Any, converter: EventConverter) -> None:
    """A server's own events are converted before LiteLLM sees them, so that it logs and caches what the client gets."""
    arriving = getattr(stream, "stream_iterator", None)
    if not isinstance(arriving, AsyncIterator):
        _warn(f"{type(stream).__name__} has no stream_iterator")
        return

    async def converted() -> AsyncIterator[Any]:
        try:
            async for frame in arriving:
                if (event := _event_in(frame.data)) is None:
                    yield frame
                    continue
                for each in converter.convert(event):
                    yield _frame_of(each)
        except Exception:
            for each in converter.give_up():
                yield _frame_of(each)
            raise
        for each in converter.give_up():
            yield _frame_of(each)

    stream.stream_iterator = converted()


def _frame_of(event: Json) -> SimpleNamespace:
    """LiteLLM reads only the data of a server-sent event."""
    return SimpleNamespace(data=json.dumps(event))


def _event_in(data: str) -> Json | None:
    try:
        event = json.loads(data)
    except ValueError:
        return None
    return event if isinstance(event, dict) else None
