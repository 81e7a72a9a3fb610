"""Pieces written in the chat format: over a whole reply's message, or as the choices of a stream."""

from __future__ import annotations

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from ..checks import Json
from ..messages.reasoning import REASONING_FIELDS, is_text_part, reasoning_of, without_reasoning_text
from .pieces import Kind, Piece, text_of

READ_FIELDS = frozenset(("content", "tool_calls", *REASONING_FIELDS))
TEXT_FIELDS = {Kind.REASONING: "reasoning_content", Kind.ANSWER: "content"}


def written_choice(choice: Json, pieces: list[Piece], ending: Json, drops_reasoning: bool) -> Json:
    if not isinstance(choice.get("message"), dict):
        return choice
    message = _written_message(choice["message"], pieces)
    written = {**choice, "message": without_reasoning_text(message) if drops_reasoning else message}
    if ending["finish_reason"]:
        written["finish_reason"] = ending["finish_reason"]
    if "diagnostics" in ending:
        written["diagnostics"] = [*(choice.get("diagnostics") or ()), *ending["diagnostics"]]
    return written


def _written_message(message: Json, pieces: list[Piece]) -> Json:
    """A copy of `message` that has the reasoning, the text and the calls of `pieces`."""
    written = dict(message)
    if reasoning_of(message):
        written.pop("reasoning_content", None)
        if isinstance(message.get("reasoning"), str):
            del written["reasoning"]
    if reasoning := text_of(pieces, Kind.REASONING):
        written["reasoning_content"] = reasoning

    for piece in pieces:  # a follow-up may be what the model refuses
        if piece.kind is Kind.FIELDS and piece.data.get("refusal"):
            written["refusal"] = piece.data["refusal"]

    # An index belongs to streams. Where a whole reply has them and nothing changed, they stay as they were.
    entries = sorted((piece.data for piece in pieces if piece.kind is Kind.ENTRY), key=itemgetter("index"))
    calls = list(map(_without_index, entries))
    if calls != [_without_index(call) for call in message.get("tool_calls") or ()]:
        written["tool_calls"] = calls
        if not calls:
            del written["tool_calls"]

    text = text_of(pieces, Kind.ANSWER)
    if text != _text_in(message):
        parts = _parts_of(message)
        content = _with_text(parts, text) if parts else text
        written["content"] = content or (None if calls else "")
    return written


def _parts_of(message: Json) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _text_in(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in _parts_of(message) if is_text_part(part))


def _with_text(parts: list[Any], text: str) -> list[Any]:
    """Share `text` out among the text parts. Those at either end that it left unchanged keep their place."""
    places = [at for at, part in enumerate(parts) if is_text_part(part)]
    if not places:
        return [*parts, {"type": "text", "text": text}]
    while len(places) > 1 and text.endswith(parts[places[-1]]["text"]):
        text = text.removesuffix(parts[places.pop()]["text"])
    while len(places) > 1 and text.startswith(parts[places[0]]["text"]):
        text = text.removeprefix(parts[places.pop(0)]["text"])
    changed = [{**parts[places[0]], "text": text}] if text else []
    rest = [part for at, part in enumerate(parts) if at > places[0] and at not in places]
    return [*parts[: places[0]], *changed, *rest]


def _without_index(call: Json) -> Json:
    return {key: value for key, value in call.items() if key != "index"}


def choices_of(pieces: list[Piece], ending: Json) -> list[Json]:
    """A chunk's choices, without their index. If `ending` says anything, it goes on a last one that has no payload."""
    choices: list[Json] = [{"delta": delta, "finish_reason": None} for delta in _deltas_of(pieces)]
    if not any(ending.values()):
        return choices
    if choices and all(piece.kind is Kind.FIELDS for piece in pieces):
        return [{**choices[0], **ending}]
    return [*choices, {"delta": {}, **ending}]


def is_unchanged(pieces: list[Piece], delta: Json) -> bool:
    if len(pieces) == len(delta) == 1 and (piece := pieces[0]).text:  # nearly every chunk
        return delta.get("content" if piece.kind is Kind.ANSWER else "reasoning_content") == piece.text
    carried = {key: value for key, value in delta.items() if value or key not in READ_FIELDS}
    return _deltas_of(pieces) == ([carried] if carried else [])


def _deltas_of(pieces: Iterable[Piece]) -> list[Json]:
    """Each delta has one kind of payload: reasoning, content or calls. Fields that we do not read join the first."""
    deltas: list[Json] = []
    other_fields: Json = {}
    texts: list[str] = []  # those of the last delta, which are joined once
    text_field = None
    for piece in pieces:
        if piece.kind is Kind.FIELDS:
            other_fields |= piece.data
            continue
        field = TEXT_FIELDS.get(piece.kind)
        if text_field and field != text_field:
            deltas.append({text_field: "".join(texts)})
            texts.clear()
        text_field = field
        if field:
            texts.append(piece.text)
        elif piece.kind is Kind.PART:
            deltas.append({"content": [piece.data]})
        elif piece.kind is Kind.ENTRY and deltas and _joins(deltas[-1], piece.data):
            deltas[-1]["tool_calls"].append(piece.data)
        else:
            deltas.append({"tool_calls": [piece.data]})
    if text_field:
        deltas.append({text_field: "".join(texts)})
    if other_fields:
        deltas[:1] = [other_fields | (deltas[0] if deltas else {})]
    return deltas


def _joins(delta: Json, entry: Json) -> bool:
    """Clients expect one entry for each call in a delta, and some only one new call."""
    is_new = "id" in entry and "name" in (entry.get("function") or {})
    return "tool_calls" in delta and delta["tool_calls"][-1].get("index", "none") != entry.get("index") and not is_new
