"""The chat model that `with_reasoning` returns: the whole core between its caller and the user's model."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig, RunnableSerializable, ensure_config
from langchain_core.runnables.utils import AnyConfigurableField
from pydantic import Field, InstanceOf, field_validator

from reasoning_middleware.adapter import DEFAULTS, Json, Options, without

from ._chat_models import parameters_of
from ._composed import ConfigurableModel, replace_models
from ._driver import Driver
from ._dry_run import DryRun
from ._internals import StandIn
from ._request import openai_tool_choice, openai_tools
from ._thinking import thinking_in_arguments, thinking_in_config
from ._trace import TracedRun, run_of, with_known_run


def wrap(changes: Json, model: BaseChatModel) -> ReasoningChatModel:
    """`changes` are checked options, to lay over those that the model may already have."""
    if isinstance(model, ReasoningChatModel):
        return model.model_copy(update={"reasoning_options": model.reasoning_options._replace(**changes)})
    return ReasoningChatModel(**_shared_fields(model), inner=model, reasoning_options=DEFAULTS._replace(**changes))


def _shared_fields(model: BaseChatModel) -> Json:
    """Cache, callbacks, rate limiter, profile and the like are the business of whichever model is called in public."""
    return {name: getattr(model, name) for name in BaseChatModel.model_fields}


def _is_setting(model: BaseChatModel, name: str) -> bool:
    return name in type(model).model_fields or isinstance(getattr(type(model), name, None), property)


class ReasoningChatModel(StandIn):
    """Stands in for `inner`, which is never changed. Make one with `with_reasoning`."""

    reasoning_options: InstanceOf[Options] = Field(exclude=True, repr=False)
    held: Json = Field(default_factory=dict, repr=False)
    """What `bind_tools` was given and may not be in a binding: models keep tools in themselves, or drop the choice."""
    traced_run: InstanceOf[TracedRun] | None = Field(default=None, exclude=True, repr=False)
    """Set on a copy that serves one call."""

    # Its model's settings

    def __getattr__(self, name: str) -> Any:
        """Settings such as `model_name` read through: agents choose their strategy by them. Methods would bypass us."""
        inner = vars(self).get("inner")
        if inner is not None and not name.startswith("_") and _is_setting(inner, name):
            return getattr(inner, name)
        return super().__getattr__(name)  # type: ignore[misc]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in type(self).model_fields and name in type(self.inner).model_fields:
            name, value = "inner", self.inner.model_copy(update={name: value})
        super().__setattr__(name, value)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> ReasoningChatModel:
        """A change to one of the inner model's own settings goes to a copy of that model."""
        ours = dict(update or {})
        if theirs := {name: ours.pop(name) for name in ours.keys() - type(self).model_fields.keys()}:
            ours["inner"] = ours.get("inner", self.inner).model_copy(update=theirs)
        return super().model_copy(update=ours, deep=deep)

    def configurable_fields(
        self, **kwargs: AnyConfigurableField
    ) -> RunnableSerializable[LanguageModelInput, AIMessage]:
        """Any of the inner model's fields, and the option `thinking`."""
        model: Any = self.inner.model_copy(update=_shared_fields(self))
        configurable = ConfigurableModel(default=model, substitute=partial(_in_place_of, self))
        return configurable.configurable_fields(**kwargs)

    # Saving it

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return True

    @classmethod
    def get_lc_namespace(cls) -> list[str]:
        return ["langchain_reasoning"]

    @property
    def lc_attributes(self) -> Json:
        """The options as a user writes them. Like a model's callbacks, `on_diagnostic` is not saved."""
        return {"reasoning_options": self.reasoning_options.written()}

    @field_validator("reasoning_options", mode="before")
    @classmethod
    def _check_saved_options(cls, options: Any) -> Any:
        return DEFAULTS.updated(options) if isinstance(options, Mapping) else options

    # Building on it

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
            if self.reasoning_options.prompt_tools is False or self.reasoning_options.dry_run:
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

    # Answering for it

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
        options, kwargs = self._options_for(kwargs)
        parameters = parameters_of(self.inner, kwargs)
        options = options._replace(on_diagnostic=None)
        parts = (type(self.inner), parameters.base_url(), parameters.request(), self.held, options)
        return sha256(repr(parts).encode()).hexdigest()  # an address or a header may hold a secret

    def always_reports_tokens(self) -> bool:
        return parameters_of(self.inner, {}).always_reports_tokens

    # Calling it

    # Only these see the config. A type checker keeps LangChain's own signatures, with their overloads.
    if not TYPE_CHECKING:

        def invoke(self, input, config=None, **kwargs):
            model, config = self._for_call(config)
            return super(ReasoningChatModel, model).invoke(input, config, **kwargs)

        async def ainvoke(self, input, config=None, **kwargs):
            model, config = self._for_call(config)
            return await super(ReasoningChatModel, model).ainvoke(input, config, **kwargs)

        def stream(self, input, config=None, **kwargs):
            model, config = self._for_call(config)
            return super(ReasoningChatModel, model).stream(input, config, **kwargs)

        def astream(self, input, config=None, **kwargs):
            model, config = self._for_call(config)
            return super(ReasoningChatModel, model).astream(input, config, **kwargs)

        def stream_events(self, input, config=None, **kwargs):
            model, config = self._for_call(config)
            return super(ReasoningChatModel, model).stream_events(input, config, **kwargs)

        def astream_events(self, input, config=None, **kwargs):
            model, config = self._for_call(config)
            return super(ReasoningChatModel, model).astream_events(input, config, **kwargs)

    def _for_call(self, config: RunnableConfig | None) -> tuple[ReasoningChatModel, RunnableConfig]:
        """This model, or a copy that knows what the config says of one call."""
        config, run = with_known_run(ensure_config(config), self.callbacks, bool(self.reasoning_options.record))
        changes: Json = {"traced_run": run} if run else {}
        if (thinking := thinking_in_config(config)) is not None:
            changes["reasoning_options"] = self.reasoning_options._replace(thinking=thinking)
        return self.model_copy(update=changes) if changes else self, config

    def _options_for(self, kwargs: Json) -> tuple[Options, Json]:
        """The options of one call, and the arguments that are the inner model's."""
        if (thinking := thinking_in_arguments(kwargs, self.inner)) is None:
            return self.reasoning_options, kwargs
        return self.reasoning_options._replace(thinking=thinking), without(kwargs, "thinking")

    def _start(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None,
        run_manager: CallbackManagerForLLMRun | AsyncCallbackManagerForLLMRun | None,
        kwargs: Json,
        streams: bool = False,
    ) -> Driver | DryRun:
        options, kwargs = self._options_for(kwargs)
        run = run_of(run_manager.run_id, run_manager.handlers) if run_manager else self.traced_run
        kind = DryRun if options.dry_run else Driver
        return kind(self.inner, options, messages, {**kwargs, "stop": stop}, self.held, streams, run)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return self._start(messages, stop, run_manager, kwargs).generate()

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return await self._start(messages, stop, run_manager, kwargs).agenerate()

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        driver = self._start(messages, stop, run_manager, kwargs, streams=True)
        with closing(driver.stream(self.output_version == "v1")) as chunks:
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
        driver = self._start(messages, stop, run_manager, kwargs, streams=True)
        async with aclosing(driver.astream(self.output_version == "v1")) as chunks:
            async for chunk in chunks:
                if run_manager:
                    await run_manager.on_llm_new_token(chunk.text, chunk=chunk)
                yield chunk


def _in_place_of(wrapper: ReasoningChatModel, model: BaseChatModel) -> ReasoningChatModel:
    return wrapper.model_copy(update={**_shared_fields(model), "inner": model})
