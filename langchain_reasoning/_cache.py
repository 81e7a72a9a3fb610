"""Keeps turns with no answer out of LangChain's cache, which would repeat the failure on every retry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache
from langchain_core.outputs import ChatGeneration, Generation

from ._blocks import is_call

# Once the text is known to be blank. Redacted reasoning is `non_standard`.
_NO_ANSWER = ("text", "reasoning", "non_standard")
_OTHER_ANSWERS = ("refusal", "audio", "function_call")


def answers_only(setting: BaseCache | bool | None) -> AnswerCache | None:
    """The cache that a model's `cache` field selects, if it selects one."""
    cache = setting if isinstance(setting, BaseCache) else None if setting is False else get_llm_cache()
    return None if cache is None else AnswerCache(cache)


class AnswerCache(BaseCache):
    """Reads are filtered too: a shared or lasting cache may hold such a turn already."""

    def __init__(self, cache: BaseCache) -> None:
        self._cache = cache

    def lookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        return _if_answered(self._cache.lookup(prompt, llm_string))

    async def alookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        return _if_answered(await self._cache.alookup(prompt, llm_string))

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        if _if_answered(return_val):
            self._cache.update(prompt, llm_string, return_val)

    async def aupdate(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        if _if_answered(return_val):
            await self._cache.aupdate(prompt, llm_string, return_val)

    def clear(self, **kwargs: Any) -> None:
        self._cache.clear(**kwargs)


def _if_answered(generations: Sequence[Generation] | None) -> Sequence[Generation] | None:
    return generations if isinstance(generations, list) and all(map(_has_answer, generations)) else None


def _has_answer(generation: Generation) -> bool:
    if generation.text.strip():
        return True
    if not isinstance(generation, ChatGeneration):
        return False
    message = generation.message
    if getattr(message, "tool_calls", None) or any(map(message.additional_kwargs.get, _OTHER_ANSWERS)):
        return True
    return any(block["type"] not in _NO_ANSWER and not is_call(block) for block in message.content_blocks)
