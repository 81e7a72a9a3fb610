"""Runs a stream through a rewriter, and keeps LiteLLM's record of it, which feeds logs and cache, in step."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from itertools import groupby

from litellm.types.utils import Delta, ModelResponseStream

from reasoning_middleware.checks import Json

from ._chunks import Chunks, Rewriter, as_dict, chunk_like

_TEXT_FIELDS = frozenset(("content", "reasoning_content"))


class Pump:
    def __init__(self, rewriter: Rewriter) -> None:
        self.ready: deque[ModelResponseStream | Exception] = deque()
        self._rewriter = rewriter
        self._has_rewritten = self._has_joined = False

    def take(self, chunk: ModelResponseStream, record: Chunks, recorded_before: int, is_last: bool) -> None:
        sent = self._rewriter.push(chunk)
        if sent is None:
            self.ready.append(chunk)
        else:
            self.ready += sent
            self._has_rewritten = True
            if len(record) == recorded_before:  # LiteLLM made this finish chunk up
                record += sent
            else:
                if record[-1] is not chunk:  # a copy, which still has its usage
                    record[-1].choices = chunk.choices
                record[-1:-1] = [each for each in sent if each is not chunk]
        if is_last and self._has_rewritten and not self._has_joined:
            self._has_joined = True
            with suppress(Exception):  # it only saves time
                record[:] = _with_text_joined(record)

    def end(self, error: Exception) -> None:
        self.ready += self._rewriter.close(failed=not isinstance(error, StopIteration | StopAsyncIteration))
        self.ready.append(error)

    def give(self) -> ModelResponseStream:
        item = self.ready.popleft()
        if isinstance(item, Exception):
            raise item
        return item


def _with_text_joined(record: Chunks) -> Chunks:
    """With reasoning or a call in the record, LiteLLM takes a slow way through it: a quarter of a stream's CPU."""
    joined = record[:1]
    for is_text, run in groupby(((chunk, _only_text(chunk)) for chunk in record[1:]), lambda pair: pair[1] is not None):
        chunks, deltas = zip(*run, strict=True)
        if is_text:
            texts: Json = {name: "".join(delta.get(name, "") for delta in deltas) or None for name in _TEXT_FIELDS}
            joined.append(chunk_like(chunks[-1], 0, {"delta": Delta(**texts)}))
        else:
            joined += chunks
    return joined


def _only_text(chunk: ModelResponseStream) -> dict[str, str] | None:
    """The delta of a chunk that holds text for choice 0, and nothing else."""
    if len(chunk.choices) != 1 or chunk.provider_specific_fields or (chunk.model_extra or {}).get("usage"):
        return None
    choice = chunk.choices[0].model_extra or {}
    if any(value for name, value in choice.items() if name != "delta"):
        return None
    delta = as_dict(choice["delta"])
    return delta if all(name in _TEXT_FIELDS and type(text) is str for name, text in delta.items()) else None
