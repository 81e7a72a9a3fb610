"""One streamed choice: deltas read into pieces, and pieces written as deltas."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from ..checks import Json
from ..events import Event
from ..messages.reasoning import REASONING_FIELDS, is_text_part, reasoning_of
from ..parsing.calls.reader import OpenCall
from ..parsing.choice_parser import ChoiceParser
from ..parsing.context import Context
from ..report import Reporter
from .pieces import Kind, Piece, Tell, call_pieces, pieces_of
from .server_calls import CallMerger, Passage

READ_FIELDS = frozenset(("content", "tool_calls", *REASONING_FIELDS))
TEXT_FIELDS = {Kind.REASONING: "reasoning_content", Kind.ANSWER: "content", Kind.BROKEN_CALL: "content"}


class DeltaReader:
    """No method raises: after a fault of ours, held text is flushed and the rest passes as it comes."""

    def __init__(self, context: Callable[[], Context], reporter: Reporter, tell: Tell, server_calls: Passage) -> None:
        self._reporter = reporter
        self._tell = tell
        self.has_failed = False
        try:
            self._parser = ChoiceParser(context())
            self._calls = CallMerger(context(), tell, server_calls)
        except Exception as error:
            self._note_failure(error)

    def read(self, delta: Json) -> list[Piece]:
        if self.has_failed:
            return _as_it_came(delta)
        pieces: list[Piece] = []
        received = self._parser.received
        try:
            self._read(delta, pieces)
        except Exception as error:
            self._note_failure(error)
            return [*pieces, *self._salvage(), *_as_it_came(self._not_taken(delta, received))]
        return pieces

    @property
    def parser(self) -> ChoiceParser | None:
        """For text that may bypass this reader. None after a fault."""
        return None if self.has_failed else self._parser

    def finish(self, finish_reason: str | None) -> list[Piece]:
        """What was still held. `error` says that the upstream failed, and None that it ended without a reason."""
        if self.has_failed:
            return []
        pieces: list[Piece] = []
        try:
            pieces += self._pieces(self._parser.finish(finish_reason))
            pieces += call_pieces(Kind.CALL_FRAGMENT, self._calls.spoilers(finish_reason))
            pieces += call_pieces(Kind.SERVER_CALL, self._calls.finish(finish_reason))
        except Exception as error:
            self._note_failure(error)
            pieces += self._salvage()
        return pieces

    def note_field(self) -> None:
        """The server has separated the reasoning, though its field does not reach us."""
        if not self.has_failed:
            self._parser.note_field()

    @property
    def open_call(self) -> OpenCall | None:
        return None if self.has_failed else self._parser.open_call

    def text_of(self, call: OpenCall) -> str:
        return self._parser.text_of(call)

    def _read(self, delta: Json, pieces: list[Piece]) -> None:
        content, calls = delta.get("content"), delta.get("tool_calls")
        if reasoning := reasoning_of(delta):
            pieces += self._pieces(self._parser.feed_field(reasoning))
        elif delta.get("thinking_blocks") or delta.get("reasoning_details"):
            self._parser.note_field()
        if isinstance(content, list):
            for part in content:
                pieces += self._read_part(part)
        elif content:
            pieces += self._pieces(self._parser.feed(content))
        if calls:
            pieces += self._pieces(self._parser.note_native_call())
            for call in self._calls.from_server(calls):
                pieces.append(
                    Piece(Kind.SERVER_CALL if self._calls.came_whole(call) else Kind.CALL_FRAGMENT, fields=call)
                )
        if not READ_FIELDS.issuperset(delta):
            pieces.append(Piece(Kind.FIELDS, fields={key: delta[key] for key in delta if key not in READ_FIELDS}))

    def _read_part(self, part: Json) -> list[Piece]:
        if is_text_part(part):
            return self._pieces(self._parser.feed(part["text"]))
        self._parser.note_field()
        return [Piece(Kind.PART, fields=part)]

    def _pieces(self, events: list[Event]) -> list[Piece]:
        return pieces_of(events, self._calls, self._reporter, self._tell)

    def _note_failure(self, error: Exception) -> None:
        self.has_failed = True
        self._tell(self._reporter.logged_failure(error))

    def _salvage(self) -> list[Piece]:
        """What was held, as it was written."""
        pieces: list[Piece] = []
        with suppress(Exception):  # the same fault may strike again
            pieces += self._pieces(self._parser.salvage())
            pieces += call_pieces(Kind.CALL_FRAGMENT, self._calls.salvage())
        return pieces

    def _not_taken(self, delta: Json, received_before: tuple[int, int]) -> Json:
        """Whatever of this delta the parser had not yet taken in when it failed."""
        content_count, field_count = self._parser.received
        taken = {"content"} if content_count != received_before[0] else set()
        if field_count != received_before[1]:
            taken.update(REASONING_FIELDS)
        return {key: value for key, value in delta.items() if key not in taken}


def _as_it_came(delta: Json) -> list[Piece]:
    fields = dict(delta)
    text = fields.pop("content") if isinstance(fields.get("content"), str) else ""
    pieces = [Piece(Kind.ANSWER, text)] if text else []
    pieces += call_pieces(Kind.CALL_FRAGMENT, fields.pop("tool_calls", None) or ())
    return [*pieces, Piece(Kind.FIELDS, fields=fields)] if fields else pieces


def choices_of(pieces: list[Piece], ending: Json) -> list[Json]:
    """A chunk's choices, without their index. If `ending` says anything, it goes on a last one that has no payload."""
    choices: list[Json] = [{"delta": delta, "finish_reason": None} for delta in _deltas_of(pieces)]
    if not any(ending.values()):
        return choices
    if choices and all(piece.kind is Kind.FIELDS for piece in pieces):
        return [{**choices[0], **ending}]
    return [*choices, {"delta": {}, **ending}]


def is_unchanged(pieces: list[Piece], delta: Json) -> bool:
    if len(pieces) == len(delta) == 1 and (field := TEXT_FIELDS.get(pieces[0].kind)):  # nearly every chunk
        return delta.get(field) == pieces[0].text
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
        elif piece.kind is Kind.CALL_FRAGMENT and deltas and _has_other_call(deltas[-1], piece):
            deltas[-1]["tool_calls"].append(piece.data)
        elif piece.sent_ahead:
            rest = {"arguments": piece.arguments[piece.sent_ahead :]}
            deltas.append({"tool_calls": [{"index": piece.data["index"], "function": rest}]})
        else:
            deltas.append({"tool_calls": [piece.data]})
    if text_field:
        deltas.append({text_field: "".join(texts)})
    if other_fields:
        deltas[:1] = [other_fields | (deltas[0] if deltas else {})]
    return deltas


def _has_other_call(delta: Json, fragment: Piece) -> bool:
    """Clients expect one entry for each call in a delta."""
    return "tool_calls" in delta and delta["tool_calls"][-1].get("index", "none") != fragment.data.get("index")
