"""What one attempt's reply has said so far, before anything is dropped or held. Policies read this."""

from __future__ import annotations

from ..fields import dict_at
from ..messages.reasoning import is_reasoning_part, text_in
from .pieces import Call, Kind, Piece

CHARACTERS_PER_TOKEN = 4
_OPENING_LENGTH = 40


class Transcript:
    """Without `keeps_text` it only counts, so that a stream's memory stays flat."""

    def __init__(self, keeps_text: bool) -> None:
        self._keeps_text = keeps_text
        self._reasoning: list[str] = []
        self._answer: list[str] = []
        self.length = 0
        """In characters, as is `reasoning_length`."""
        self.reasoning_length = 0
        self.answer_length = 0
        self.is_rewritten = False
        """The answer is not all of the text that the server sent as such."""
        self.tokens = 0.0
        """An estimate with the markup, for a server that gives no count. `reasoning_tokens` is one without."""
        self.reasoning_tokens = 0
        self.came_in_field = False
        """The server itself has parted the reasoning from the answer."""
        self.began_in_block: bool | None = None
        """Whether the prompt had opened the reasoning. None if the reply does not show it."""
        self.opening = ""
        """The first few characters of the answer."""
        self.has_answer = False
        self.calls: list[Call] = []
        self.has_unread_call = False
        """The server's calls passed as they came."""
        self.ends_in_call = False
        self.declines_to_call = False
        """The model wrote an empty list of calls."""
        self.has_lost_prefill = False
        """The server closed our prefill, and the model began another turn."""
        self.problems: dict[str, str] = {}
        """The first excerpt of each kind of diagnostic."""
        self.finish_reason: str | None = None

    def add(self, piece: Piece) -> None:
        if piece.kind is Kind.ANSWER:
            self.add_answer(piece.text)
        elif piece.kind is Kind.REASONING:
            self._add_reasoning(piece.text)
        elif piece.kind is Kind.PART and is_reasoning_part(piece.fields):
            self._add_reasoning(text_in(piece.fields))
        elif piece.kind is Kind.CALL and piece.call:
            self.length += len(piece.call.markup or piece.call.arguments)
            self.calls.append(piece.call)
            self.ends_in_call = True
        elif piece.kind is Kind.ENTRY:
            self.length += len(str(dict_at(piece.data, "function").get("arguments") or ""))
            self.has_unread_call = True
        else:
            self.has_answer |= piece.is_answer

    def add_answer(self, text: str) -> None:
        length = len(text)
        self.length += length
        self.answer_length += length
        if not text.isspace():
            self.has_answer, self.ends_in_call = True, False
        if self.answer_length - length < _OPENING_LENGTH:
            self.opening = (self.opening + text)[:_OPENING_LENGTH]
        if self._keeps_text:
            self._answer.append(text)

    def _add_reasoning(self, text: str) -> None:
        self.reasoning_tokens += len(text) // CHARACTERS_PER_TOKEN or bool(text)
        self.length += len(text)
        self.reasoning_length += len(text)
        if self._keeps_text and text:
            self._reasoning.append(text)

    def count(self, text: str) -> None:
        """Text as the server sent it. Most stream one token in a chunk, so even the shortest counts as one."""
        if text:
            self.tokens += max(1, len(text) / CHARACTERS_PER_TOKEN)

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning)

    @property
    def answer(self) -> str:
        return "".join(self._answer)

    def last_reasoning(self, length: int) -> str:
        """At a cost that does not grow with the rest."""
        return "".join(self._reasoning[-length:])[-length:]

    @property
    def has_call(self) -> bool:
        """Be it whole, broken or cut."""
        return bool(self.calls) or self.has_unread_call

    @property
    def is_only_reasoning(self) -> bool:
        return bool(self.reasoning_length) and not (self.has_answer or self.has_call)

    @property
    def has_stopped(self) -> bool:
        """The model ended its turn itself."""
        return self.finish_reason in (None, "stop", "tool_calls")
