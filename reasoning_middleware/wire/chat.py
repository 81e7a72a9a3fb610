"""A stream of `chat.completion.chunk` dicts: each choice goes through the exchange, and comes back in chunks."""

from __future__ import annotations

from ..checks import Json
from ..exchange.exchange import Exchange
from ..exchange.protocol import Delta, Done, Metadata, Step

_IDENTITY = ("id", "created")


class ErrorInStream(Exception):
    """Some servers report a failure as a chunk."""

    def __init__(self, chunk: Json) -> None:
        super().__init__(str(chunk["error"]))
        self.chunk = chunk
        self.code = chunk["error"].get("code") if isinstance(chunk["error"], dict) else None


class ChunkConverter:
    def __init__(self, exchange: Exchange, wants_usage: bool = False) -> None:
        self._exchange = exchange
        self._wants_usage = wants_usage
        self._first: Json | None = None
        self._latest: Json = {}
        self._fingerprint: object = None
        self._is_follow_up = False

    def lets_pass(self, text: str) -> bool:
        """See the machine's. A follow-up's chunks take the first one's id."""
        return not self._is_follow_up and self._exchange.lets_pass(text)

    def convert(self, chunk: Json) -> list[Json]:
        """The chunks to send in place of this one. It is the same object if nothing changed."""
        if chunk.get("error"):
            raise ErrorInStream(chunk)
        if self._first is None:
            self._first = chunk
        if chunk is self._first or chunk.get("system_fingerprint") != self._fingerprint:  # vLLM's is on its last chunk
            self._fingerprint = chunk.get("system_fingerprint")
            self._exchange.feed(Metadata(evidence=chunk))
        if self._is_follow_up:  # the client sees one reply
            chunk = {**chunk, **{key: self._first[key] for key in _IDENTITY if key in self._first}}
        choices = chunk.get("choices")
        if not isinstance(choices, list):
            choices = []
        columns = [self._converted(choice) for choice in choices]
        if usage := chunk.get("usage"):
            self._exchange.feed(Metadata(usage=usage))
            is_ours = not self._wants_usage and bool(self._exchange.sent.get("stream_options"))
            self._wants_usage |= not is_ours
            if is_ours or self._exchange.owns_usage:
                chunk = _without_usage(chunk)
                if not choices:
                    return []
        if choices:
            self._latest = chunk
        if not any(columns):
            return [chunk]
        if len(columns) == 1 and (column := columns[0]) and len(column) == 1:  # nearly every chunk that changes
            return [{**chunk, "choices": column}]
        filled = [column or [choice] for column, choice in zip(columns, choices, strict=True)]
        rows = [[column[at] for column in filled if at < len(column)] for at in range(max(map(len, filled)))]
        return [*map(self._extra_chunk, rows[:-1]), {**chunk, "choices": rows[-1]}]

    def after_attempt(self, step: Step) -> list[Json]:
        self._is_follow_up = self._first is not None
        chunks = [self._extra_chunk([choice]) for choice in step.emit]
        if isinstance(step, Done) and self._wants_usage and self._exchange.owns_usage:
            chunks.append({**self._extra_chunk([]), "usage": self._exchange.usage})
        return chunks

    def _converted(self, choice: Json) -> list[Json] | None:
        if not isinstance(choice, dict) or not isinstance(delta := choice.get("delta") or {}, dict):
            return None
        index = choice["index"] if isinstance(choice.get("index"), int) else 0
        if earlier := choice.get("diagnostics"):
            self._exchange.feed(Metadata(diagnostics=earlier))
        pushed = self._exchange.feed(Delta(delta, choice.get("finish_reason"), index))
        if pushed is None:
            return None
        # The choice's other fields, such as logprobs, go out once.
        last = {**choice, **pushed[-1]}
        if "diagnostics" in pushed[-1] and isinstance(earlier, list):
            last["diagnostics"] = earlier + pushed[-1]["diagnostics"]
        return [*({"index": index, **each} for each in pushed[:-1]), last]

    def _extra_chunk(self, choices: list[Json]) -> Json:
        # Usage stays on the chunk that brought it, or it would be counted twice.
        return {**_without_usage(self._latest), "choices": choices}


def _without_usage(chunk: Json) -> Json:
    return {key: value for key, value in chunk.items() if key != "usage"}
