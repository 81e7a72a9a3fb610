"""LiteLLM's record of a stream, from which it builds the log and the cache entry and counts tokens.

While the stream runs, the record stays as the model wrote it. So LiteLLM's guard against repeated chunks sees them, and
a stream that breaks off is billed as it is without us. At the end it is replaced by what the client got.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import groupby

import litellm
from litellm.types.utils import ModelResponseStream, Usage

from reasoning_middleware.adapter import Exchange, Json, dict_at

from ._chunks import TEXT_FIELDS, Chunks, as_dict, chunk_like, only_content


class ChunkLog:
    def __init__(self, chunks: Chunks, exchange: Exchange) -> None:
        self._chunks = chunks
        self._exchange = exchange
        self._raw: Chunks = []
        self._sent: Chunks = []
        self._has_changed = False

    def add(self, raw: ModelResponseStream | None, sent: Chunks) -> None:
        if sent or raw is not None:
            self._has_changed |= len(sent) != 1 or sent[0] is not raw
        self._sent += sent
        if raw is not None:
            self._raw.append(raw)

    def write(self, counts_itself: bool = False, total_usage: Json | None = None) -> None:
        if not (self._sent and (self._has_changed or total_usage)):
            return
        usages = [Usage(**total_usage)] if total_usage else _server_usages(self._chunks)
        if counts_itself:
            usages.append(self._own_count())
        sent = self._sent
        with suppress(Exception):  # it only saves time
            sent = _with_text_joined(sent)
        self._chunks[:] = [*sent, *(sent[-1].model_copy(update={"choices": [], "usage": usage}) for usage in usages)]

    def _own_count(self) -> Usage:
        """Of what the model wrote, for a server that gives no count. LiteLLM would count only what is left of it."""
        texts = []
        for delta in (as_dict(choice.delta) for chunk in self._raw for choice in chunk.choices):
            texts += [delta[name] for name in TEXT_FIELDS if isinstance(delta.get(name), str)]
            texts += [dict_at(call, "function").get("arguments") or "" for call in delta.get("tool_calls", ())]
        model, [(request, estimate)] = self._exchange.reporter.model, self._exchange.usage_by_attempt
        try:
            prompt = litellm.token_counter(model, messages=request["messages"], use_default_image_token_count=True)
        except Exception:  # it refuses content parts that it does not know
            prompt = estimate["prompt_tokens"]
        completion = litellm.token_counter(model, text="".join(texts), count_response_tokens=True)
        reasoning = dict_at(estimate, "completion_tokens_details").get("reasoning_tokens", 0)
        reasoning = completion * reasoning // max(1, estimate["completion_tokens"])
        counts: Json = {"prompt_tokens": prompt, "completion_tokens": completion, "reasoning_tokens": reasoning or None}
        return _OwnCount(**counts, total_tokens=prompt + completion)


class _OwnCount(Usage):
    """A count of ours in the record, which says nothing about the server."""


def _server_usages(record: Chunks) -> list[Usage]:
    usages = [extras.get("usage") for chunk in record if (extras := chunk.__pydantic_extra__)]
    return [usage for usage in usages if usage and not isinstance(usage, _OwnCount)]


def server_usage(record: Chunks) -> Json | None:
    """Some servers give a part of it with the first chunk, and the rest with the last."""
    fields = (usage.model_dump() if isinstance(usage, Usage) else dict(usage) for usage in _server_usages(record))
    return {name: value for each in fields for name, value in each.items() if value} or None


def _with_text_joined(record: Chunks) -> Chunks:
    """With reasoning or a call in the record, LiteLLM takes a slow way through it: a quarter of a stream's CPU."""
    joined = record[:1]
    for is_text, run in groupby(((chunk, _only_text(chunk)) for chunk in record[1:]), lambda pair: pair[1] is not None):
        chunks, deltas = zip(*run, strict=True)
        if is_text:
            texts: Json = {name: "".join(delta.get(name, "") for delta in deltas) or None for name in TEXT_FIELDS}
            joined.append(chunk_like(chunks[-1], [{"index": 0, "delta": texts}]))
        else:
            joined += chunks
    return joined


def _only_text(chunk: ModelResponseStream) -> dict[str, str] | None:
    """The delta of a chunk that holds text for choice 0, and nothing else."""
    if len(chunk.choices) != 1 or chunk.provider_specific_fields or (chunk.model_extra or {}).get("usage"):
        return None
    if text := only_content(chunk):
        return {"content": text}
    choice = chunk.choices[0].model_extra or {}
    if any(value for name, value in choice.items() if name != "delta"):
        return None
    delta = as_dict(choice["delta"])
    return delta if all(name in TEXT_FIELDS and type(text) is str for name, text in delta.items()) else None
