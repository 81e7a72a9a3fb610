"""What one attempt's reply has said so far, before anything is dropped or held. Policies read this."""

from __future__ import annotations

from ..diagnostics import Diagnostic
from ..messages.reasoning import is_reasoning_part, reasoning_text
from ..reply.pieces import WHOLE_CALLS, Kind, Piece
from .plan import Said

CHARACTERS_PER_TOKEN = 4
_OPENING_LENGTH = 40
_OTHER_ANSWERS = ("audio", "images", "refusal", "function_call")


def is_result(piece: Piece) -> bool:
    """Whether a client can do something with this piece: an answer of any kind, or a valid call."""
    if piece.kind is Kind.ANSWER:
        return not piece.text.isspace()
    if piece.kind is Kind.PART:
        return not is_reasoning_part(piece.fields)
    if piece.kind is Kind.FIELDS:
        return any(map(piece.data.get, _OTHER_ANSWERS))
    return piece.kind is Kind.CALL_FRAGMENT or (piece.kind in WHOLE_CALLS and not piece.fault)


class Transcript:
    """Without `keeps_text` it only counts, so that a stream's memory stays flat."""

    def __init__(self, said: Said, keeps_text: bool) -> None:
        self._keeps_text = keeps_text
        self._reasoning = [said.reasoning]
        self._answer = [said.answer, said.last_words]
        self._last_call_at = 1 if said.calls else None
        """How many pieces of the answer came before the last valid call that was written in it."""
        self.length = 0
        """In characters, as is `reasoning_length`."""
        self.reasoning_length = 0
        self.reasoning_tokens = 0
        self.came_in_field = False
        """The server itself has parted the reasoning from the answer."""
        self.tokens = 0
        """An estimate, for a server that gives no count."""
        self.opening = ""
        """The first few characters of the answer."""
        self.calls: list[Piece] = []
        """The whole calls and the broken ones."""
        self.has_result = False
        self.has_cut_opener = False
        self.has_streamed_call = False
        self.has_spoiled_call = False
        """One that we had begun to stream, and that then failed."""
        self.problems: dict[str, str] = {}
        """The first excerpt of each kind of diagnostic."""
        self.finish_reason: str | None = None

    def add(self, piece: Piece) -> None:
        text = piece.text or _text_in(piece)
        if piece.kind is Kind.ANSWER and not piece.is_cut_opener:
            self.add_answer(text)
        elif piece.kind is Kind.REASONING or (piece.kind is Kind.PART and is_reasoning_part(piece.fields)):
            self.add_reasoning(text)
        else:
            self._count(text)
            self.has_result = self.has_result or is_result(piece)
            self.has_cut_opener |= piece.is_cut_opener
            self.has_streamed_call |= piece.kind is Kind.CALL_FRAGMENT
            if piece.kind in WHOLE_CALLS or piece.kind is Kind.BROKEN_CALL:
                self.calls.append(piece)
            if piece.kind is Kind.TEXT_CALL and not piece.fault:
                self._last_call_at = len(self._answer)

    def add_answer(self, text: str) -> None:
        self._count(text)
        self.has_result = self.has_result or not text.isspace()
        if len(self.opening) < _OPENING_LENGTH:
            self.opening = (self.opening + text)[:_OPENING_LENGTH]
        if self._keeps_text:
            self._answer.append(text)

    def add_reasoning(self, text: str) -> None:
        self.reasoning_tokens += self._count(text)
        self.reasoning_length += len(text)
        if self._keeps_text and text:
            self._reasoning.append(text)

    def _count(self, text: str) -> int:
        """Most servers stream one token in a chunk, so even the shortest text counts as one."""
        tokens = len(text) // CHARACTERS_PER_TOKEN or (1 if text else 0)
        self.length += len(text)
        self.tokens += tokens
        return tokens

    def note(self, diagnostic: Diagnostic) -> None:
        self.problems.setdefault(diagnostic.kind, diagnostic.excerpt)
        if diagnostic.kind == "call_cut_off":  # its text is in no piece
            self._count(diagnostic.excerpt)

    @property
    def reasoning(self) -> str:
        """With that of the attempts which this one continues. So is `answer`."""
        return "".join(self._reasoning)

    @property
    def answer(self) -> str:
        return "".join(self._answer)

    @property
    def last_words(self) -> str:
        """The part of the answer that follows its calls."""
        return "" if self._last_call_at is None else "".join(self._answer[self._last_call_at :])

    @property
    def ends_in_call(self) -> bool:
        """If the limit came here, another call may have been about to follow."""
        return self._last_call_at is not None and not self.last_words.strip()

    def last_reasoning(self, length: int) -> str:
        """The end of this attempt's own reasoning, at a cost that does not grow with the rest."""
        return "".join(self._reasoning[max(1, len(self._reasoning) - length) :])[-length:]

    @property
    def is_only_reasoning(self) -> bool:
        return bool(self.reasoning_length) and not (self.has_result or self.calls or self.has_cut_call)

    @property
    def has_cut_call(self) -> bool:
        return "call_cut_off" in self.problems


def _text_in(piece: Piece) -> str:
    """Of a call's arguments, or of a content part that is reasoning."""
    if not isinstance(piece.fields, dict) or piece.kind is Kind.FIELDS:
        return ""
    return reasoning_text({"thinking_blocks": [piece.fields]}) if piece.kind is Kind.PART else piece.arguments
