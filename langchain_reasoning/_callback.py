"""A callback that cleans replies in place, for code in which only `callbacks=[...]` can be changed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, GenerationChunk, LLMResult

from reasoning_middleware.adapter import (
    End,
    Error,
    Json,
    OptionArguments,
    SettingError,
    bad_value,
    switch,
    with_old_reasoning,
)

from ._blocks import as_standard, is_standard, reasoning_in
from ._exchange import LangChainExchange
from ._history import source_of, to_dicts, to_message
from ._messages import NORMALIZED, in_step_with
from ._request import BASE_URL_FIELDS, PARAMETER_OPTIONS, TRIMMING_OPTIONS, checked_options, model_name, reply_settings
from ._stream import MessageStream
from ._whole import normalize_message

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PAYLOAD = ("content", "additional_kwargs", "response_metadata", "tool_calls", "invalid_tool_calls", "tool_call_chunks")


@dataclass
class _Run:
    exchange: Callable[..., LangChainExchange]
    """Makes it, once it shows whether the reply is streamed."""
    streamed: bool = False
    stream: MessageStream | None = None
    """None if another surface has already cleaned the reply."""
    sent: list[AIMessageChunk] = field(default_factory=list)
    latest: ChatGenerationChunk | None = None
    """LangChain's own object for the last chunk."""


class ReasoningCallbackHandler(BaseCallbackHandler):
    """Cleans each reply and streamed chunk, and hands reasoning to `on_reasoning` as it arrives.

    `strip_history` also removes old reasoning. A callback can do that only by editing the caller's own messages.
    """

    run_inline = True  # the edit must be done before the chunk goes on

    def __init__(
        self,
        *,
        on_reasoning: Callable[[str], object] | None = None,
        strip_history: bool = False,
        **options: Unpack[OptionArguments],
    ) -> None:
        if on_reasoning is not None and (not callable(on_reasoning) or iscoroutinefunction(on_reasoning)):
            raise bad_value("on_reasoning", on_reasoning, "a plain function that takes a string")
        self._strips_history = switch()("strip_history", strip_history)
        self._options = checked_options(
            type(self).__name__,
            options,
            cannot=(*PARAMETER_OPTIONS, *TRIMMING_OPTIONS, "on_failure"),
            own=("on_reasoning", "strip_history"),
        )
        if self._options.history == "strip" and not self._strips_history:
            raise SettingError(f"{type(self).__name__} applies history only with strip_history=True.")
        self._on_reasoning = None if self._options.reasoning_output == "drop" else on_reasoning
        self._runs: dict[UUID, _Run] = {}

    def on_chat_model_start(
        self,
        serialized: Json,
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        metadata: Json | None = None,
        **kwargs: Any,
    ) -> None:
        if not self._options.enabled:
            return
        settings = {**(serialized or {}).get("kwargs", {}), **(kwargs.get("invocation_params") or {})}
        name = model_name((metadata or {}).get("ls_provider"), (metadata or {}).get("ls_model_name"))
        request = {"model": name, "messages": to_dicts(messages[0]), **reply_settings(settings)}
        if stop := settings.get("stop"):
            request["stop"] = stop
        base_url = next((settings[key] for key in BASE_URL_FIELDS if isinstance(settings.get(key), str)), None)
        self._runs[run_id] = _Run(partial(LangChainExchange, self._options, request, base_url, run_id=run_id))
        if self._strips_history and self._options.acts:
            # This step alone: the others add, merge and renumber messages, which cannot be done in place.
            target = LangChainExchange(self._options, request, base_url).turn.target
            for entry in with_old_reasoning(request["messages"], request, target, self._options):
                _overwrite(source_of(entry), to_message(entry))

    def on_llm_new_token(
        self, token: Any, *, chunk: GenerationChunk | ChatGenerationChunk | None = None, run_id: UUID, **kwargs: Any
    ) -> None:
        run = self._runs.get(run_id)
        if not (run and isinstance(chunk, ChatGenerationChunk) and isinstance(chunk.message, AIMessageChunk)):
            return
        if not run.streamed:
            run.streamed = True
            if NORMALIZED not in chunk.message.response_metadata:
                run.stream = MessageStream(run.exchange(streams=True))
        if run.stream and self._options.dry_run:
            run.stream.push(chunk.message.model_copy(), chunk.generation_info)
        elif run.stream:
            first, *rest = run.stream.push(chunk.message, chunk.generation_info)
            clean = first + rest if rest else first  # a callback cannot add chunks
            run.sent.append(clean)
            run.latest = chunk
            _rewrite(chunk, clean)
        self._tell(chunk.message)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        run = self._runs.pop(run_id, None)
        if run is None:
            return
        untold: list[BaseMessage] = []
        for generation in response.generations[0]:
            if isinstance(generation, ChatGeneration) and isinstance(message := generation.message, AIMessage):
                if run.stream and self._options.dry_run:
                    run.stream.exchange.feed(End())
                elif run.stream:
                    untold += (held := run.stream.after_attempt(run.stream.exchange.feed(End()).emit))
                    _rewrite(generation, _sum([*run.sent, *held], message))
                elif NORMALIZED not in message.response_metadata:
                    clean = normalize_message(run.exchange(), message)
                    if self._options.acts:
                        _rewrite(generation, clean)
                if not run.streamed:
                    untold.append(message)
        for each in untold:  # last, so that an error in the user's function spoils nothing
            self._tell(each)

    def on_llm_error(
        self, error: BaseException, *, run_id: UUID, response: LLMResult | None = None, **kwargs: Any
    ) -> None:
        """A callback cannot add a chunk, so what was held goes into each object that the caller can still reach."""
        run = self._runs.pop(run_id, None)
        if not (run and run.stream):
            return
        if not isinstance(error, Exception):
            run.stream.exchange.abandon()
            return
        held = run.stream.after_attempt(run.stream.exchange.feed(Error(error)).emit)
        if not run.latest:
            return
        partial_reply = _sum([*run.sent, *held], run.latest.message)
        if held:
            _rewrite(run.latest, run.sent[-1] + held)
        for generation in response.generations[0] if response and response.generations else ():
            if isinstance(generation, ChatGenerationChunk):  # the others only describe the error
                _rewrite(generation, partial_reply)
        vars(error)["partial_reply"] = partial_reply  # for a caller that has already used the last chunk
        for each in held:
            self._tell(each)

    def _tell(self, message: BaseMessage) -> None:
        if self._on_reasoning and (reasoning := reasoning_in(message)):
            self._on_reasoning(reasoning)


def _sum(chunks: list[AIMessageChunk], raw: BaseMessage) -> AIMessage:
    """The reply as its clean chunks add up. Some models add theirs up before a callback sees them."""
    whole = chunks[0] + chunks[1:]
    whole.chunk_position = "last"
    if is_standard(raw):
        whole = as_standard(whole)
    whole.response_metadata = {**raw.response_metadata, **whole.response_metadata}
    return whole


def _rewrite(generation: ChatGeneration, clean: BaseMessage) -> None:
    _overwrite(generation.message, clean)
    generation.text = clean.text
    generation.generation_info = in_step_with(generation.generation_info, clean)


def _overwrite(message: BaseMessage, clean: BaseMessage) -> None:
    """In place, since LangChain goes on with the object that it already holds."""
    for name in _PAYLOAD if clean is not message else ():
        if hasattr(message, name) and hasattr(clean, name):
            setattr(message, name, getattr(clean, name))
