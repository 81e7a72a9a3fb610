"""One call of a wrapped model: the prepared request, and its reply normalized."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from reasoning_middleware.checks import Json
from reasoning_middleware.options import Options

from . import _internals
from ._exchange import LangChainExchange
from ._families import settings_of
from ._history import to_dicts, to_message
from ._messages import in_step_with, parse_arguments
from ._stream import MessageStream
from ._whole import normalize_message


class Call:
    def __init__(
        self, model: BaseChatModel, options: Options, messages: list[BaseMessage], kwargs: Json, tools: list[Json]
    ) -> None:
        """`tools` are those that the model holds itself, outside `kwargs`."""
        self._settings = settings = settings_of(model, kwargs)
        asked = {**({"tools": tools} if tools else {}), **settings.request(), "messages": to_dicts(messages)}
        self._exchange = LangChainExchange(options, asked, settings.base_url())
        sent = self._exchange.prepare()
        # `extra_body` comes first, since other settings may be added to it.
        for key in sorted((asked.keys() | sent.keys()) - {"messages"}, key="extra_body".__ne__):
            if sent.get(key) != asked.get(key) and settings.takes(key, asked_for=bool(options.thinking)):
                settings.set(key, sent.get(key))
        self._arguments = settings.model(), [to_message(entry) for entry in sent["messages"]], settings.kwargs
        self._answer: list[str] = []

    def generate(self) -> ChatResult:
        return self._result(_internals.generate(*self._arguments))

    async def agenerate(self) -> ChatResult:
        return self._result(await _internals.agenerate(*self._arguments))

    def stream(self, becomes_blocks: bool) -> Iterator[ChatGenerationChunk]:
        reply, upstream = self._reply(becomes_blocks), _internals.stream(*self._arguments)
        try:
            for chunk in upstream:
                yield from self._push(reply, chunk)
        except Exception:
            yield from self._close(reply, failed=True)
            raise
        finally:
            if close := getattr(upstream, "close", None):
                close()
        yield from self._close(reply)

    async def astream(self, becomes_blocks: bool) -> AsyncIterator[ChatGenerationChunk]:
        reply, upstream = self._reply(becomes_blocks), _internals.astream(*self._arguments)
        try:
            async for chunk in upstream:
                for clean in self._push(reply, chunk):
                    yield clean
        except Exception:
            for clean in self._close(reply, failed=True):
                yield clean
            raise
        finally:
            if close := getattr(upstream, "aclose", None):
                await close()
        for clean in self._close(reply):
            yield clean

    def _reply(self, becomes_blocks: bool) -> MessageStream:
        return MessageStream(self._exchange, becomes_blocks, may_lose_field=not self._settings.keeps_field)

    def _result(self, result: ChatResult) -> ChatResult:
        generations = []
        for generation in result.generations:
            message, info = generation.message, generation.generation_info
            if isinstance(message, AIMessage):
                known = {**(result.llm_output or {}), **(info or {})}
                message = normalize_message(
                    self._exchange, message, known, maybe_streamed=self._settings.may_complete_calls
                )
                self._exchange.diagnostics.clear()  # those of the request go with the first choice only
                if self._settings.schema:
                    message.additional_kwargs.update(self._parsed(message.text))
            generations.append(ChatGeneration(message=message, generation_info=in_step_with(info, message)))
        return ChatResult(generations=generations, llm_output=result.llm_output)

    def _push(self, reply: MessageStream, chunk: ChatGenerationChunk) -> list[ChatGenerationChunk]:
        if not self._settings.makes_new_chunks:
            chunk = chunk.model_copy(update={"message": chunk.message.model_copy()})
        if not isinstance(raw := chunk.message, AIMessageChunk):
            return [chunk]
        content = raw.content
        messages = reply.push(raw, chunk.generation_info)
        if self._settings.schema:
            self._answer += [message.text for message in messages]
        if (last := messages.pop()) is not raw:
            chunk.message = last
        if last.content is not content:
            chunk.text = last.content if isinstance(last.content, str) else last.text
        if chunk.generation_info:
            chunk.generation_info = in_step_with(chunk.generation_info, last)
        return [*(ChatGenerationChunk(message=message) for message in messages), chunk] if messages else [chunk]

    def _close(self, reply: MessageStream, failed: bool = False) -> list[ChatGenerationChunk]:
        messages = reply.close(failed)
        if self._settings.schema and not failed:
            answer = "".join([*self._answer, *(message.text for message in messages)])
            messages.append(AIMessageChunk(content="", additional_kwargs=self._parsed(answer)))
        return [ChatGenerationChunk(message=message) for message in messages]

    def _parsed(self, answer: str) -> Json:
        """Where the chat model's output parser looks. Given a plain dict, it reports what does not fit the schema."""
        with suppress(ValueError):
            return {"parsed": self._settings.schema.model_validate_json(answer)}
        return {"parsed": parse_arguments(answer) if answer else None}
