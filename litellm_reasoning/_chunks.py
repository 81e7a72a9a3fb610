"""LiteLLM's stream chunks as the core's dicts, and back. A chunk that changes is a copy."""

from __future__ import annotations

from collections.abc import Iterable

from litellm.types.utils import Delta, ModelResponseBase, ModelResponseStream, StreamingChoices

from reasoning_middleware.adapter import Abort, ChunkConverter, Exchange, Json, Step

Chunks = list[ModelResponseStream]

_USUAL_CHOICE_FIELDS = frozenset(("index", "delta", "finish_reason", "logprobs"))
_BLANK_CHOICE = StreamingChoices()
_BLANK_DELTAS = {"content": Delta(content=""), "reasoning_content": Delta(reasoning_content="")}
TEXT_FIELDS = frozenset(_BLANK_DELTAS)


class Converter:
    """With `inlines_reasoning` the reasoning goes back into the content, in one clean block."""

    def __init__(self, exchange: Exchange, bridged: bool = False, inlines_reasoning: bool = False) -> None:
        self._exchange = exchange
        self._dicts = ChunkConverter(exchange)
        self._bridged = bridged
        self._inlines_reasoning = inlines_reasoning
        self._in_block: set[int] = set()
        self._latest: ModelResponseStream | None = None
        self._has_failed = False

    def convert(self, chunk: ModelResponseStream) -> Chunks:
        if self._has_failed or not isinstance(chunk, ModelResponseStream) or not chunk.choices:
            return [chunk]
        try:
            if not self._inlines_reasoning and (text := only_content(chunk)) and self._dicts.lets_pass(text):
                self._latest = chunk
                return [chunk]
            view = _view_of(chunk, is_first=self._latest is None)
            self._latest = chunk
            converted = self._dicts.convert(view)
            if converted[0] is view and not self._inlines_reasoning:
                return [chunk]
            return self._as_chunks(chunk, converted)
        except Exception as error:
            self._exchange.reporter.failure(error)
            self._has_failed = True
            held = [{"choices": [choice]} for choice in self._exchange.feed(Abort()) or ()]
            return [*self._as_chunks(chunk, held), chunk]

    def after_attempt(self, step: Step) -> Chunks:
        converted = self._dicts.after_attempt(step)
        return self._as_chunks(self._latest, converted) if self._latest else []

    def _as_chunks(self, like: ModelResponseStream, converted: list[Json]) -> Chunks:
        chunks = []
        for each in converted:
            rows = self._inlined(each["choices"]) if self._inlines_reasoning else [each["choices"]]
            identity = {name: each[name] for name in ("id", "created") if name in each}
            # LiteLLM's Anthropic bridge takes an empty delta for the start of a text block.
            chunks += [chunk_like(like, row, **identity) for row in rows if not (self._bridged and _is_empty(row))]
        return chunks

    def _inlined(self, choices: list[Json]) -> list[list[Json]]:
        closers, inlined = [], []
        for choice in choices:
            index, delta = choice["index"], dict(choice["delta"])
            if reasoning := delta.pop("reasoning_content", None):
                delta["content"] = reasoning if index in self._in_block else f"<think>{reasoning}"
                self._in_block.add(index)
            elif index in self._in_block and (
                delta.get("content") or delta.get("tool_calls") or choice["finish_reason"]
            ):
                closers.append([{"index": index, "delta": {"content": "</think>"}}])
                self._in_block.remove(index)
            inlined.append({**choice, "delta": delta})
        return [*closers, inlined]


def only_content(chunk: ModelResponseStream) -> str:
    """The content of a chunk that has nothing else for its one choice, the first. Else empty."""
    choices = chunk.choices
    choice = choices[0].__pydantic_extra__ if len(choices) == 1 else None
    if not choice or sum(map(bool, choice.values())) != 1 or not (delta := choice.get("delta")):
        return ""
    fields = (*delta.__dict__.values(), *delta.__pydantic_extra__.values())
    text = delta.__pydantic_extra__.get("content")
    return text if type(text) is str and fields.count(None) == len(fields) - 1 else ""


def _view_of(chunk: ModelResponseStream, is_first: bool) -> Json:
    choices = []
    for choice in chunk.choices:
        fields = choice.model_extra or {}  # far cheaper than attribute access
        choices.append({**fields, "index": fields["index"] or 0, "delta": as_dict(fields["delta"])})
    view = {"id": chunk.id, "created": chunk.created, "choices": choices}
    return {**signs_of_server(chunk), **view} if is_first else view


def signs_of_server(reply: ModelResponseBase) -> Json:
    extras = {name: value for name, value in (reply.model_extra or {}).items() if name not in ("usage", "error")}
    return {**extras, "system_fingerprint": reply.system_fingerprint, "model": reply.model}


def with_cached_reasoning(first: ModelResponseStream, cached: Json) -> Chunks:
    """The first chunk of a replayed stream, after the reasoning that it lacks."""
    ahead = []
    for choice, stored in zip(first.choices, cached.get("choices") or (), strict=False):
        message = stored.get("message") or {}
        lost = {name: message[name] for name in ("reasoning_content", "thinking_blocks") if message.get(name)}
        if lost and not lost.keys() & as_dict(choice.delta):
            ahead.append(chunk_like(first, [{"index": choice.index, "delta": {"role": "assistant", **lost}}]))
            choice.delta.role = None
    return [*ahead, first]


def as_dict(delta: Delta) -> Json:
    fields = {name: value for name, value in (vars(delta) | (delta.model_extra or {})).items() if value is not None}
    if "tool_calls" in fields:
        fields["tool_calls"] = [call.model_dump(exclude_none=True) for call in fields["tool_calls"]]
    return fields


def _is_empty(choices: list[Json]) -> bool:
    return not any(choice.get("finish_reason") or any(choice["delta"].values()) for choice in choices)


def chunk_like(chunk: ModelResponseStream, choices: Iterable[Json], **fields: object) -> ModelResponseStream:
    # A copy keeps the hidden timestamp by which LiteLLM orders chunks for its logs and cache.
    copy = chunk.model_copy(update={"choices": list(map(_as_choice, choices)), **fields})
    (copy.model_extra or {}).pop("usage", None)
    return copy


def _as_choice(choice: Json) -> StreamingChoices:
    # The proxy drops a chunk in which everything is null, and that keeps no stream alive.
    delta = choice["delta"] or ({} if choice.get("finish_reason") else {"content": ""})
    if _is_one_text(choice, delta):  # nearly every chunk, and copies cost less than LiteLLM's constructors
        [field] = delta
        return _BLANK_CHOICE.model_copy(update={**choice, "delta": _BLANK_DELTAS[field].model_copy(update=delta)})
    return StreamingChoices(**{**choice, "delta": Delta(**delta)})


def _is_one_text(choice: Json, delta: Json) -> bool:
    """The choice has nothing that those constructors would convert."""
    if len(delta) != 1 or choice.get("finish_reason") or choice.get("logprobs") is not None:
        return False
    [(field, text)] = delta.items()
    return field in TEXT_FIELDS and type(text) is str and _USUAL_CHOICE_FIELDS.issuperset(choice)
