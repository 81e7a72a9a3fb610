"""A stream of `chat.completion.chunk` dicts, with separate state for each choice."""

from __future__ import annotations

from collections.abc import Callable

from ..checks import Json
from .choice import ChoiceStream


class ChunkStream:
    def __init__(self, open_choice: Callable[[int], ChoiceStream]) -> None:
        self._open_choice = open_choice
        self._choices: dict[int, ChoiceStream] = {}
        self._latest: Json = {}

    def push(self, chunk: Json) -> list[Json]:
        """The chunks to send in place of this one: at least one, and the same object if nothing changed."""
        choices = chunk.get("choices")
        if chunk.get("error"):  # some servers report a failure in the stream itself
            return [*self.close(failed=True), chunk]
        if not choices or not isinstance(choices, list):
            return [chunk]
        self._latest = chunk
        columns = [self._push_choice(choice) for choice in choices]
        if not any(columns):
            return [chunk]
        filled = [column or [choice] for column, choice in zip(columns, choices, strict=True)]
        rows = [[column[at] for column in filled if at < len(column)] for at in range(max(map(len, filled)))]
        return [*map(self._extra_chunk, rows[:-1]), {**chunk, "choices": rows[-1]}]

    def close(self, failed: bool = False) -> list[Json]:
        """The chunks still held when the upstream ends or fails."""
        return [
            self._extra_chunk([{"index": index, **step}])
            for index, stream in self._choices.items()
            for step in stream.close(failed)
        ]

    def _push_choice(self, choice: Json) -> list[Json] | None:
        if not isinstance(choice, dict) or not isinstance(delta := choice.get("delta") or {}, dict):
            return None
        index = choice["index"] if isinstance(choice.get("index"), int) else 0
        stream = self._choices.get(index)
        if stream is None:
            stream = self._choices[index] = self._open_choice(index)
        steps = stream.push(delta, choice.get("finish_reason"))
        if steps is None:
            return None
        # The choice's other fields, such as logprobs, go out once.
        last = {**choice, **steps[-1]}
        if "diagnostics" in steps[-1] and isinstance(choice.get("diagnostics"), list):
            last["diagnostics"] = choice["diagnostics"] + steps[-1]["diagnostics"]
        return [*({"index": index, **step} for step in steps[:-1]), last]

    def _extra_chunk(self, choices: list[Json]) -> Json:
        # Usage stays on the chunk that brought it, or it would be counted twice.
        return {**{key: value for key, value in self._latest.items() if key != "usage"}, "choices": choices}
