"""One message of a whole reply. It goes through the same parser as a stream, which here need not guess."""

from __future__ import annotations

from typing import Any

from ..checks import Json
from ..messages.reasoning import BLOCK_FIELDS, is_reasoning_part, is_text_part, reasoning_of, without_reasoning_text
from ..parsing.choice_parser import ChoiceParser
from ..parsing.context import Context
from ..report import Reporter
from .pieces import WHOLE_CALLS, Kind, Piece, Tell, call_pieces, pieces_of, text_of
from .server_calls import CallMerger, Passage
from .stream import READ_FIELDS


def read_message(
    message: Json, finish_reason: str | None, context: Context, reporter: Reporter, tell: Tell
) -> list[Piece]:
    parts, server_calls = _parts_of(message), message.get("tool_calls") or []
    parser = ChoiceParser(context, whole=True)
    if any(map(message.get, BLOCK_FIELDS)) or any(map(is_reasoning_part, parts)):
        parser.note_field()
    events = parser.feed_field(reasoning) if (reasoning := reasoning_of(message)) else []
    events += parser.feed(_text_in(message))
    if server_calls:
        events += parser.note_native_call()
    events += parser.finish(finish_reason)

    merger = CallMerger(context, tell, Passage.AS_THEY_COME)
    pieces = pieces_of(events, merger, reporter, tell)
    numbered = [{**call, "index": at} for at, call in enumerate(server_calls)]
    pieces += call_pieces(Kind.SERVER_CALL, [*merger.from_server(numbered), *merger.finish(finish_reason)])
    pieces += [Piece(Kind.PART, fields=part) for part in parts if not is_text_part(part)]
    return [*pieces, Piece(Kind.FIELDS, fields={key: message[key] for key in message if key not in READ_FIELDS})]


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
    calls = [_without_index(piece.data) for piece in pieces if piece.kind in WHOLE_CALLS]
    if calls != [_without_index(call) for call in message.get("tool_calls") or ()]:
        written["tool_calls"] = calls
        if not calls:
            del written["tool_calls"]

    text = text_of(pieces, Kind.ANSWER, Kind.BROKEN_CALL)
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
