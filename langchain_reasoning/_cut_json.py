"""Under a `response_format`, the OpenAI client raises on a reply that the token limit cut.

The core must see that reply, since a follow-up may finish it. So the error is put off until none has.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from ._internals import openai_result
from ._upstream import aclosed, closed


class CutJson:
    def __init__(self) -> None:
        self._error: Exception | None = None

    def result_in(self, error: Exception, model: BaseChatModel) -> ChatResult:
        """The reply that the client refused. Any other error is raised again."""
        result = openai_result(model, self._put_off(error))
        if result is None:
            raise error
        return result

    def stream(self, chunks: Iterator[ChatGenerationChunk]) -> Iterator[ChatGenerationChunk]:
        has_finished = False
        try:
            with closed(chunks):
                for chunk in chunks:
                    has_finished = has_finished or _is_finish(chunk)
                    yield chunk
        except Exception as error:
            self._put_off(error)
            if not has_finished:
                yield _finish()

    async def astream(self, chunks: AsyncIterator[ChatGenerationChunk]) -> AsyncIterator[ChatGenerationChunk]:
        has_finished = False
        try:
            async with aclosed(chunks):
                async for chunk in chunks:
                    has_finished = has_finished or _is_finish(chunk)
                    yield chunk
        except Exception as error:
            self._put_off(error)
            if not has_finished:
                yield _finish()

    def raise_if_still_cut(self, finish_reasons: Collection[str | None]) -> None:
        """An output parser would complete the JSON, and pass half an answer off as whole."""
        if self._error and "length" in finish_reasons:
            raise self._error

    def _put_off(self, error: Any) -> Any:
        if type(error).__name__ != "LengthFinishReasonError":  # by name, since `openai` is optional
            raise error
        self._error = self._error or error
        return error.completion


def _is_finish(chunk: ChatGenerationChunk) -> bool:
    return bool(chunk.generation_info and chunk.generation_info.get("finish_reason"))


def _finish() -> ChatGenerationChunk:
    """With strict tools, the client raises in place of this chunk."""
    return ChatGenerationChunk(message=AIMessageChunk(content=""), generation_info={"finish_reason": "length"})
