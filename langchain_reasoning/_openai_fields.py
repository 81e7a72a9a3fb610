"""Recovers from an OpenAI-style reply the fields that ChatOpenAI and its subclasses drop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from reasoning_middleware.adapter import ALL_REASONING_FIELDS, BLOCK_FIELDS, Json, reasoning_of

from ._messages import DIAGNOSTICS

_WATCHED = frozenset(ALL_REASONING_FIELDS)
_FRAGMENT_KEYS = ("thinking", "text", "summary")


class OpenAIFields:
    """The state of one call. `on_evidence` gets the raw reply or its first chunk, whose fields show the server."""

    def __init__(self, on_evidence: Callable[[Json], object]) -> None:
        self._on_evidence = on_evidence
        self._streamed = False
        self._signed: dict[str, list[Json]] = {}

    def on_result(self, result: ChatResult, response: Any) -> None:
        for generation, choice in zip(result.generations, _as_dict(response).get("choices") or (), strict=False):
            message = generation.message
            if self._streamed:  # with a response format, a stream ends on a summary that would say it all again
                message.additional_kwargs.pop("reasoning_content", None)
            else:
                choice = _as_dict(choice)
                self._on_evidence({**_as_dict(response), "choices": [choice]})
                fields = _as_dict(choice.get("message"))
                message.additional_kwargs.update({name: fields[name] for name in BLOCK_FIELDS if fields.get(name)})
                _keep_text(fields, message)
                _keep_diagnostics(choice, message)

    def on_chunk(self, generation: ChatGenerationChunk | None, chunk: Json) -> None:
        if not self._streamed:
            self._on_evidence(chunk.get("chunk") or chunk)
        self._streamed = True
        choices = chunk.get("choices") or chunk.get("chunk", {}).get("choices")
        if generation is None or not choices:
            return
        choice, message = choices[0], generation.message
        delta = choice["delta"]
        if not _WATCHED.isdisjoint(delta):
            _keep_text(delta, message)
            for name in BLOCK_FIELDS:
                if name in delta and isinstance(delta[name], list):
                    for fragment in delta[name]:
                        _join(self._signed.setdefault(name, []), fragment)
        if choice.get("finish_reason"):
            # Adding chunks would repeat each fragment's constant strings, so the blocks go out once, whole.
            message.additional_kwargs.update(self._signed)
            self._signed = {}
        if "diagnostics" in choice:
            _keep_diagnostics(choice, message)


def _as_dict(value: Any) -> Json:
    return dict(value or {})  # the client's objects iterate over their fields, unknown ones included


def _keep_text(fields: Json, message: BaseMessage) -> None:
    if text := reasoning_of(fields):
        message.additional_kwargs["reasoning_content"] = text


def _keep_diagnostics(choice: Json, message: BaseMessage) -> None:
    """Those of a proxy that runs the LiteLLM plugin."""
    if isinstance(found := choice.get("diagnostics"), list):
        message.response_metadata[DIAGNOSTICS] = [each for each in found if isinstance(each, dict)]


def _join(blocks: list[Json], fragment: Any) -> None:
    """Add a streamed fragment to the block that it continues. A signature ends a block."""
    if not isinstance(fragment, dict):
        return
    last = blocks[-1] if blocks else {}
    key = next((key for key in _FRAGMENT_KEYS if isinstance(last.get(key), str)), None)
    if key is None or last.get("signature") or any(last.get(name) != fragment.get(name) for name in ("type", "index")):
        blocks.append(dict(fragment))
        return
    text = fragment.get(key) or ""
    repeats_all = fragment.get("signature") and text == last[key]
    last.update({name: value for name, value in fragment.items() if value and name != key})
    if not repeats_all:
        last[key] += text
