"""Every use of LangChain's private API. tests/langchain_adapter/test_internals.py fails when that changes."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial
from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler
from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.configurable import DynamicRunnable
from pydantic import BaseModel

from reasoning_middleware.adapter import Json, warn_once

from ._cache import answers_only
from ._upstream import aclosed, closed

if TYPE_CHECKING:
    from langchain.chat_models.base import _ConfigurableModel

    FromInitChatModel = _ConfigurableModel

Watcher = Callable[[Any, Any], None]
"""Gets what a method returned, which it may change, and the method's first argument."""

WATCHABLE = {
    "openai_payload": "_get_request_payload",
    "openai_result": "_create_chat_result",
    "openai_chunk": "_convert_chunk_to_generation_chunk",
    "ollama_payload": "_chat_params",
    "litellm_payload": "_create_message_dicts",
}
OLLAMA_STREAMS = ("_create_chat_stream", "_acreate_chat_stream")


def _private(owner: object, name: str, loss: str) -> Any:
    """None, after one warning, if this version of LangChain or of the model's package lacks the name."""
    found = getattr(owner, name, None)
    if found is None:
        owner_name = getattr(owner, "__name__", type(owner).__name__)
        warn_once(f"{owner_name} has no {name}, so {loss}. Upgrade reasoning-middleware.")
    return found


def watched(model: BaseChatModel, **watchers: Watcher) -> BaseChatModel:
    """A shallow copy of `model` for one call, on which each watcher follows its method."""
    copy = model.model_copy()
    for name, watcher in watchers.items():
        if method := _private(model, WATCHABLE[name], "a server's reasoning field may be lost"):
            vars(copy)[WATCHABLE[name]] = partial(_call_and_show, method, watcher)
    return copy


def _call_and_show(method: Callable[..., Any], watcher: Watcher, first: Any, /, *args: Any, **kwargs: Any) -> Any:
    result = method(first, *args, **kwargs)
    watcher(result, first)
    return result


def watched_ollama_responses(model: BaseChatModel, watcher: Callable[[Any], None]) -> BaseChatModel:
    """A shallow copy for one call. `watcher` gets each of the server's responses before ChatOllama reads it."""
    loss = "a string argument that looks like JSON is parsed"
    create, acreate = (_private(model, name, loss) for name in OLLAMA_STREAMS)

    def responses(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with closed(upstream := create(*args, **kwargs)):
            for response in upstream:
                watcher(response)
                yield response

    async def aresponses(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        async with aclosed(upstream := acreate(*args, **kwargs)):
            async for response in upstream:
                watcher(response)
                yield response

    copy = model.model_copy()
    if create and acreate:
        vars(copy).update(zip(OLLAMA_STREAMS, (responses, aresponses), strict=True))
    return copy


def ollama_arguments(call: Any) -> Json | None:
    """What ChatOllama would make of the arguments of one of the server's calls."""
    module = import_module("langchain_ollama.chat_models")
    parse = _private(module, "_parse_arguments_from_tool_call", "a string argument that looks like JSON may be parsed")
    return parse(call) if parse else None


def provider_and_name(model: BaseChatModel, kwargs: Json) -> tuple[str | None, str | None]:
    if describe := _private(model, "_get_ls_params", "its provider is unknown"):
        params = describe(**kwargs)
        return params.get("ls_provider"), params.get("ls_model_name")
    return None, getattr(model, "model_name", None) or getattr(model, "model", None)


def uses_responses_api(openai_model: Any, kwargs: Json) -> bool:
    if decide := _private(openai_model, "_use_responses_api", "only use_responses_api shows which API it calls"):
        return bool(decide({**openai_model.model_kwargs, **kwargs}))
    return bool(getattr(openai_model, "use_responses_api", False))


def openai_result(openai_model: Any, completion: Any) -> ChatResult | None:
    convert = _private(openai_model, WATCHABLE["openai_result"], "structured output that is cut gets no follow-up")
    return convert(completion) if convert else None


def response_format_for(schema: type[BaseModel]) -> Any:
    """The same JSON schema that the OpenAI client would send for this class."""
    try:
        from openai.lib._parsing import type_to_response_format_param
    except ImportError:
        warn_once(
            "The OpenAI client has moved its schema writer, so schemas are not strict. Upgrade reasoning-middleware."
        )
        return {"type": "json_schema", "json_schema": {"name": schema.__name__, "schema": schema.model_json_schema()}}
    return type_to_response_format_param(schema)


def count_among_integrations(class_path: list[str]) -> None:
    """Let `allowed_objects="all"` cover this class. Saved wrappers are opened that way, and would be refused.

    Nothing loads unasked: the caller must still name our package in `valid_namespaces`.
    """
    loader = import_module("langchain_core.load.load")
    known = _private(loader, "ALL_SERIALIZABLE_MAPPINGS", "loads needs ReasoningChatModel in allowed_objects")
    if known is not None:
        known[tuple(class_path)] = tuple(class_path)
        getattr(loader, "_default_class_paths_cache", {}).pop("all", None)  # older versions keep none


def is_from_init_chat_model(runnable: object) -> bool:
    """What `init_chat_model` returns when the model is left to the config. By name, since `langchain` is optional."""
    return type(runnable).__name__ == "_ConfigurableModel"


def model_chosen_by(configurable: Any, config: RunnableConfig) -> Any:
    """The model that a result of `init_chat_model` would call. Without the method it stays as it is, unwrapped."""
    choose = _private(type(configurable), "_model", "the model that it chooses is not wrapped")
    return choose(configurable, config) if choose else configurable


class ChoosesByConfig(DynamicRunnable[Any, Any]):
    """LangChain's base for a runnable that is another one for each config."""

    def chosen(self, config: RunnableConfig | None) -> tuple[Runnable[Any, Any], RunnableConfig]:
        raise NotImplementedError

    def _prepare(self, config: RunnableConfig | None = None) -> tuple[Runnable[Any, Any], RunnableConfig]:
        return self.chosen(config)


# A model's public methods would start a second run, with raw tokens and a second usage count.


def generate(model: BaseChatModel, messages: list[BaseMessage], kwargs: Json) -> ChatResult:
    return model._generate(messages, **_unreported(model._generate), **kwargs)


async def agenerate(model: BaseChatModel, messages: list[BaseMessage], kwargs: Json) -> ChatResult:
    return await model._agenerate(messages, **_unreported(model._agenerate), **kwargs)


def stream(model: BaseChatModel, messages: list[BaseMessage], kwargs: Json) -> Iterator[ChatGenerationChunk]:
    return model._stream(messages, **_unreported(model._stream), **kwargs)


def astream(model: BaseChatModel, messages: list[BaseMessage], kwargs: Json) -> AsyncIterator[ChatGenerationChunk]:
    return model._astream(messages, **_unreported(model._astream), **kwargs)


def _unreported(method: Callable[..., Any]) -> Json:
    """Some models require this argument, and some do not take it."""
    return {"run_manager": None} if "run_manager" in signature(method).parameters else {}


def _wants_tokens(handler: BaseCallbackHandler) -> bool:
    unused = (BaseCallbackHandler.on_llm_new_token, AsyncCallbackHandler.on_llm_new_token)
    return type(handler).on_llm_new_token not in unused


def _caching_answers_only(model: BaseChatModel) -> BaseChatModel:
    cache = answers_only(model.cache)
    return model if cache is None else model.model_copy(update={"cache": cache})


class StandIn(BaseChatModel):
    """Answers as `inner` would when LangChain asks how to trace, cache or stream a chat model."""

    inner: BaseChatModel

    def cache_key_suffix(self, kwargs: Json) -> str:
        """Whatever decides the reply, beyond the inner model's own key."""
        raise NotImplementedError

    def always_reports_tokens(self) -> bool:
        """Whether the inner model's `invoke` gives callbacks its tokens. Ours can do that only by streaming."""
        raise NotImplementedError

    @property
    def _llm_type(self) -> str:
        return self.inner._llm_type

    @property
    def _identifying_params(self) -> Mapping[str, Any]:
        return self.inner._identifying_params

    @property
    def _serialized(self) -> Json:
        return self.inner._serialized

    def _get_invocation_params(self, stop: list[str] | None = None, **kwargs: Any) -> Json:
        return self.inner._get_invocation_params(stop=stop, **kwargs)

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        return self.inner._get_ls_params(stop=stop, **kwargs)

    def _get_llm_string(self, stop: list[str] | None = None, **kwargs: Any) -> str:
        return f"{self.inner._get_llm_string(stop=stop, **kwargs)}---{self.cache_key_suffix(kwargs)}"

    def _generate_with_cache(self, *args: Any, **kwargs: Any) -> ChatResult:
        return BaseChatModel._generate_with_cache(_caching_answers_only(self), *args, **kwargs)

    async def _agenerate_with_cache(self, *args: Any, **kwargs: Any) -> ChatResult:
        return await BaseChatModel._agenerate_with_cache(_caching_answers_only(self), *args, **kwargs)

    def _combine_llm_outputs(self, llm_outputs: list[Json | None], /) -> Json:
        return self.inner._combine_llm_outputs(llm_outputs)

    def _requires_finish_signal(self) -> bool:
        return self.inner._requires_finish_signal()

    def _should_stream(self, **kwargs: Any) -> bool:
        allowed = super()._should_stream(**{"stream": True, **kwargs})
        handlers = getattr(kwargs.get("run_manager"), "handlers", ())
        if "stream" not in kwargs and any(map(_wants_tokens, handlers)) and self.always_reports_tokens():
            kwargs["stream"] = True
        return allowed and self.inner._should_stream(**kwargs)

    def _should_use_protocol_streaming(self, **kwargs: Any) -> bool:
        return super()._should_use_protocol_streaming(**kwargs) and self._should_stream(**{"stream": True, **kwargs})
