"""Puts a reply's reasoning and calls through the request's guardrails, each text as if it were the answer.

Like the guardrails themselves it writes in place, so that LiteLLM logs what the client gets.
"""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, AsyncIterable, Hashable, Iterable
from functools import partial
from typing import Any

from litellm.types.utils import ModelResponseStream

from reasoning_middleware.adapter import Json, data_of, field_of, whole_events

from .._chunks import chunk_like
from .._internals.guardrails import Guardrails
from .arguments import checked_arguments
from .formats import FORMATS, Field, as_frame
from .scope import moved_kinds


class Screen:
    def __init__(self, guardrails: Guardrails, data: Json) -> None:
        logging_obj = data["litellm_logging_obj"]
        self._guardrails = guardrails
        self._format = FORMATS[logging_obj.call_type]
        self._kinds = moved_kinds(logging_obj)
        self._as_reply = partial(self._format.as_reply, model=str(data.get("model")))
        self._checked: dict[str, str] = {}

    @staticmethod
    def of(data: Json, key: Any, streams: bool) -> Screen | None:
        """None unless a guardrail applies to the request."""
        logging_obj = data.get("litellm_logging_obj")
        if getattr(logging_obj, "call_type", None) not in FORMATS:
            return None
        guardrails = Guardrails.of(data, key, streams)
        return Screen(guardrails, data) if guardrails else None

    async def reply(self, reply: Any) -> None:
        await self._mask(self._filled(self._format.fields_of_reply(reply)))

    async def stream(self, events: AsyncIterable[Any]) -> AsyncGenerator[Any, None]:
        """A pattern may span any number of deltas, so a text is held until it is whole. The answer is not held."""
        sent: list[Any] = []
        async for held, fields in self._batches(events):
            try:
                is_changed = await self._mask(fields)
            except Exception as error:
                async for event in self._guardrails.events_for_block(error, sent):
                    yield event
                return
            for event, view in held:
                sent.append(as_frame(view) if is_changed and view and isinstance(event, bytes) else event)
                yield sent[-1]

    async def _batches(self, events: AsyncIterable[Any]) -> AsyncGenerator[tuple[list[Any], list[Field]], None]:
        """Events that can go out together, each with the form of it that the fields belong to."""
        held: list[tuple[Any, Any]] = []
        fields: list[Field] = []
        open_runs: set[Hashable] = set()
        try:
            async for event in whole_events(events):
                view = data_of(event) if isinstance(event, bytes) else event
                own = self._filled(self._format.fields_of_event(view))
                open_runs.update(field.run for field in own if field.run is not None)
                open_runs.difference_update(self._format.runs_ended_by(view))
                if open_runs and not held and isinstance(event, ModelResponseStream):
                    yield [(_opening_of(event), None)], []
                if field_of(field_of(view, "delta"), "signature"):  # the vendor's own, which a mask would break
                    fields = [field for field in fields if field.run != field_of(view, "index")]
                held.append((event, view))
                fields += own
                if not open_runs:
                    yield held, fields
                    held, fields = [], []
        except Exception:  # what came before the server failed is still the client's
            yield held, fields
            raise
        yield held, fields

    def _filled(self, fields: Iterable[Field]) -> list[Field]:
        return [field for field in fields if field.kind in self._kinds and field.value]

    async def _mask(self, fields: list[Field]) -> bool:
        """Says whether any has changed. The first delta of a changed text gets all of it."""
        runs: dict[Hashable, list[Field]] = {}
        for at, field in enumerate(fields):
            runs.setdefault(at if field.run is None else (field.kind, field.run), []).append(field)
        is_changed = False
        for first, *rest in runs.values():
            is_text = isinstance(first.value, str)
            given = "".join(field.value for field in (first, *rest)) if is_text else json.dumps(first.value)
            masked = await (self._check_arguments(given) if first.kind == "arguments" else self._check(given))
            if masked != given:
                is_changed = True
                first.write(masked if is_text else json.loads(masked))
                for field in rest:
                    field.write("")
        return is_changed

    async def _check(self, text: str) -> str:
        if text not in self._checked:
            masked = await self._guardrails.check(text, self._as_reply, self._format.answer_of)
            self._checked |= {masked: masked, text: masked}  # events may share what has been written to
        return self._checked[text]

    async def _check_arguments(self, arguments: str) -> str:
        if (masked := await checked_arguments(arguments, self._check)) is None:
            from fastapi import HTTPException

            raise HTTPException(400, "A guardrail replaced a tool call's arguments, so the reply is withheld.")
        return masked


def _opening_of(chunk: ModelResponseStream) -> ModelResponseStream:
    """An empty chunk ahead of those that are held, after which the heartbeat can go on. It takes over the role."""
    choice = chunk.choices[0]
    role, choice.delta.role = choice.delta.role, None
    return chunk_like(chunk, [{"index": choice.index, "delta": {"role": role, "content": ""}}])
