"""`with_reasoning`: a chat model with the whole core between it and the user's model."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar, overload

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field, InstanceOf

from reasoning_middleware.adapter import DEFAULTS, Json, OptionArguments, Options

from ._chat_models import settings_of
from ._composed import replace_models
from ._driver import Call
from ._internals import StandIn
from ._request import openai_tool_choice, openai_tools

if TYPE_CHECKING:
    from typing_extensions import Unpack

Input = TypeVar("Input")
Output = TypeVar("Output")


@overload
def with_reasoning(  # type: ignore[overload-overlap]
    chat_model: BaseChatModel, **options: Unpack[OptionArguments]
) -> BaseChatModel: ...
@overload
def with_reasoning(
    chat_model: Runnable[Input, Output], **options: Unpack[OptionArguments]
) -> Runnable[Input, Output]: ...
def with_reasoning(chat_model: Runnable[Any, Any], **options: Unpack[OptionArguments]) -> Runnable[Any, Any]:
    """A chat model that prepares each request and normalizes each reply of `chat_model`, which is left as it is.

    A model with tools, retries or fallbacks already bound keeps them. Wrapping a wrapper only updates its options.
    """
    wrapped: Runnable[Any, Any] = wrap_models(chat_model, checked_changes(options))
    return wrapped


def checked_changes(options: Mapping[str, Any]) -> Json:
    """The given options alone, checked, to lay over those that a model may already have."""
    checked = DEFAULTS.updated(options)
    return {name: getattr(checked, name) for name in options}


def wrap_models(runnable: Any, changes: Json) -> Any:
    """`runnable` with each of its chat models wrapped. Raises TypeError if it has none that can be."""
    wrapped = replace_models(runnable, lambda model: _wrap(model, changes))
    if wrapped is runnable:
        raise TypeError(f"with_reasoning takes a chat model, bound or not, and found none in {type(runnable)}.")
    return wrapped if changes.get("enabled", True) else replace_models(runnable, _unwrap)


def _unwrap(model: BaseChatModel) -> BaseChatModel:
    return model.inner if isinstance(model, ReasoningChatModel) else model


def _wrap(model: BaseChatModel, changes: Json) -> ReasoningChatModel:
    if isinstance(model, ReasoningChatModel):
        return model.model_copy(update={"reasoning_options": model.reasoning_options._replace(**changes)})
    # Cache, callbacks, rate limiter, profile and the like are the business of whichever model is called in public.
    shared = {name: getattr(model, name) for name in BaseChatModel.model_fields}
    return ReasoningChatModel(**shared, inner=model, reasoning_options=DEFAULTS._replace(**changes))


class ReasoningChatModel(StandIn):
    reasoning_options: InstanceOf[Options] = Field(exclude=True, repr=False)
    held: Json = Field(default_factory=dict, exclude=True, repr=False)
    """What `bind_tools` was given and may not be in a binding: models keep tools in themselves, or drop the choice."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Settings such as `model_name` read through: agents choose their strategy by them."""
            inner = vars(self).get("inner")
            if inner is not None and name in type(inner).model_fields:
                return getattr(inner, name)
            return super().__getattr__(name)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> ReasoningChatModel:
        """A change to one of the inner model's own settings goes to a copy of that model."""
        ours = dict(update or {})
        if theirs := {name: ours.pop(name) for name in ours.keys() - type(self).model_fields.keys()}:
            ours["inner"] = ours.get("inner", self.inner).model_copy(update=theirs)
        return super().model_copy(update=ours, deep=deep)

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        given = {
            "tool_choice": openai_tool_choice(tool_choice),
            "parallel_tool_calls": kwargs.get("parallel_tool_calls"),
        }
        held = {key: value for key, value in given.items() if value is not None}
        if tool_choice is not None:
            kwargs["tool_choice"] = tool_choice
        try:
            bound = self.inner.bind_tools(tools, **kwargs)
        except NotImplementedError:
            if self.reasoning_options.prompt_tools is False:
                raise
            options = self.reasoning_options._replace(prompt_tools=True)
            return self.model_copy(
                update={"reasoning_options": options, "held": {**held, "tools": openai_tools(tools)}}
            )
        return self._around(bound, {**held, "tools": openai_tools(tools)} if isinstance(bound, BaseChatModel) else held)

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Runnable[LanguageModelInput, Any]:
        if type(self.inner).with_structured_output is BaseChatModel.with_structured_output:
            return super().with_structured_output(schema, **kwargs)
        held = {"tool_choice": "required"} if kwargs.get("method") == "function_calling" else {}
        return self._around(self.inner.with_structured_output(schema, **kwargs), held)

    def _around(self, runnable: Runnable[Any, Any], held: Json) -> Runnable[Any, Any]:
        """What the inner model built, with this wrapper in its place."""
        ours: Runnable[Any, Any] = replace_models(
            runnable, lambda model: self.model_copy(update={"inner": model, "held": held})
        )
        if ours is runnable:
            raise TypeError(f"{type(self.inner).__name__} built a {type(runnable).__name__}, which cannot be wrapped.")
        return ours

    def get_name(self, suffix: str | None = None, *, name: str | None = None) -> str:
        return self.inner.get_name(suffix, name=name or self.name)

    def get_token_ids(self, text: str) -> list[int]:
        return self.inner.get_token_ids(text)

    def get_num_tokens(self, text: str) -> int:
        return self.inner.get_num_tokens(text)

    def get_num_tokens_from_messages(self, *args: Any, **kwargs: Any) -> int:
        return self.inner.get_num_tokens_from_messages(*args, **kwargs)

    def cache_key_suffix(self, kwargs: Json) -> str:
        # Some models leave even their name out of their own key.
        settings = settings_of(self.inner, kwargs)
        options = self.reasoning_options._replace(on_diagnostic=None)
        parts = (type(self.inner), settings.base_url(), settings.request(), self.held, options)
        return sha256(repr(parts).encode()).hexdigest()  # an address or a header may hold a secret

    def always_reports_tokens(self) -> bool:
        return settings_of(self.inner, {}).always_reports_tokens

    def _start(self, messages: list[BaseMessage], stop: list[str] | None, kwargs: Json, streams: bool = False) -> Call:
        return Call(self.inner, self.reasoning_options, messages, {**kwargs, "stop": stop}, self.held, streams)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return self._start(messages, stop, kwargs).generate()

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return await self._start(messages, stop, kwargs).agenerate()

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        with closing(self._start(messages, stop, kwargs, streams=True).stream(self.output_version == "v1")) as chunks:
            for chunk in chunks:
                if run_manager:
                    run_manager.on_llm_new_token(chunk.text, chunk=chunk)
                yield chunk

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        call = self._start(messages, stop, kwargs, streams=True)
        async with aclosing(call.astream(self.output_version == "v1")) as chunks:
            async for chunk in chunks:
                if run_manager:
                    await run_manager.on_llm_new_token(chunk.text, chunk=chunk)
                yield chunk
