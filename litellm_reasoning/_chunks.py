"""LiteLLM's stream chunks, rewritten in place. Text that does not fit goes in new chunks, ahead of the old one."""

from __future__ import annotations

from typing import Any, Protocol

from litellm.types.utils import Delta, ModelResponseStream, StreamingChoices

from reasoning_middleware.checks import Json
from reasoning_middleware.reply.choice import ChoiceStream

from ._attempt import Attempt

Chunks = list[ModelResponseStream]


class Rewriter(Protocol):
    def push(self, chunk: ModelResponseStream) -> Chunks | None:
        """The chunks to send in place of this one, or None if it goes on untouched."""

    def close(self, failed: bool) -> Chunks:
        """The chunks still held when the upstream ends or fails."""


class Normalizing:
    """A live stream. With `inline_reasoning` the reasoning goes back into the content, in one clean block."""

    def __init__(self, attempt: Attempt, inline_reasoning: bool = False) -> None:
        self._attempt = attempt
        self._choices: dict[int, ChoiceStream] = {}
        self._latest: ModelResponseStream | None = None
        self._inline_reasoning = inline_reasoning
        self._in_block: set[int] = set()
        self._has_failed = False

    def push(self, chunk: ModelResponseStream) -> Chunks | None:
        if self._has_failed:
            return None
        try:
            return self._rewrite(chunk)
        except Exception as error:
            self._attempt.exchange.reporter.failure(error)
            self._has_failed = True
            return [*self.close(failed=True), chunk]

    def _rewrite(self, chunk: ModelResponseStream) -> Chunks | None:
        ahead: Chunks | None = None
        for choice in chunk.choices:
            self._latest = chunk
            fields = choice.model_extra or {}  # far cheaper than attribute access
            index, delta, finish_reason = fields["index"] or 0, as_dict(fields["delta"]), fields["finish_reason"]
            stream = self._choices.get(index)
            if stream is None:
                stream = self._choices[index] = self._attempt.exchange.choice_stream(index)
            steps = stream.push(delta, finish_reason)
            if self._inline_reasoning:
                steps = self._inlined(index, steps or [{"delta": delta, "finish_reason": finish_reason}])
            if steps is not None:
                *earlier, last = map(self._fields, steps)
                ahead = [*(ahead or ()), *(chunk_like(chunk, index, step) for step in earlier)]
                for name, value in last.items():
                    setattr(choice, name, value)
        if ahead is None:
            return None
        # LiteLLM's Anthropic bridge takes an empty delta for the start of a text block.
        return ahead if self._attempt.bridged and _is_empty(chunk) else [*ahead, chunk]

    def close(self, failed: bool) -> Chunks:
        if self._latest is None:
            return []
        held = {index: stream.close(failed) for index, stream in self._choices.items()}
        return [
            chunk_like(self._latest, index, self._fields(step))
            for index, steps in held.items()
            for step in (self._inlined(index, steps) if self._inline_reasoning else steps)
        ]

    def _fields(self, step: Json) -> Json:
        self._attempt.diagnostics += step.get("diagnostics", ())
        # The proxy drops a chunk in which everything is null, and that keeps no stream alive.
        delta = step["delta"] or ({} if step["finish_reason"] else {"content": ""})
        return {**step, "delta": Delta(**delta)}

    def _inlined(self, index: int, steps: list[Json]) -> list[Json]:
        inlined = []
        for step in steps:
            delta = dict(step["delta"])
            if reasoning := delta.pop("reasoning_content", None):
                delta["content"] = reasoning if index in self._in_block else f"<think>{reasoning}"
                self._in_block.add(index)
            elif index in self._in_block and (delta.get("content") or delta.get("tool_calls") or step["finish_reason"]):
                inlined.append({"delta": {"content": "</think>"}, "finish_reason": None})
                self._in_block.remove(index)
            inlined.append({**step, "delta": delta})
        return inlined


class Replaying:
    """A cached stream, which is already normalized. LiteLLM leaves the reasoning out when it replays one."""

    def __init__(self, cached: Json) -> None:
        self._messages = [choice.get("message") or {} for choice in cached.get("choices") or ()]

    def push(self, chunk: ModelResponseStream) -> Chunks | None:
        messages, self._messages = self._messages, []
        ahead = []
        for choice, message in zip(chunk.choices, messages, strict=False):
            lost = {name: message[name] for name in ("reasoning_content", "thinking_blocks") if message.get(name)}
            if lost and not lost.keys() & as_dict(choice.delta):
                ahead.append(chunk_like(chunk, choice.index, {"delta": Delta(role="assistant", **lost)}))
                choice.delta.role = None
        return [*ahead, chunk] if ahead else None

    def close(self, failed: bool) -> Chunks:
        return []


def as_dict(delta: Delta) -> Json:
    fields = {name: value for name, value in (vars(delta) | (delta.model_extra or {})).items() if value is not None}
    if "tool_calls" in fields:
        fields["tool_calls"] = [call.model_dump(exclude_none=True) for call in fields["tool_calls"]]
    return fields


def _is_empty(chunk: ModelResponseStream) -> bool:
    return not any(choice.finish_reason or any(as_dict(choice.delta).values()) for choice in chunk.choices)


def chunk_like(chunk: ModelResponseStream, index: int, fields: dict[str, Any]) -> ModelResponseStream:
    # A copy keeps the hidden timestamp by which LiteLLM orders chunks for its logs and cache.
    copy = chunk.model_copy(update={"choices": [StreamingChoices(index=index, **fields)]})
    (copy.model_extra or {}).pop("usage", None)
    return copy
