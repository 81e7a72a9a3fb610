"""What the client gets of one choice: the pieces of all attempts, made into one reply."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..messages.reasoning import without_reasoning_text
from ..options import Options
from ..reply.pieces import WHOLE_CALLS, Kind, Piece, text_of
from ..report import Reporter
from .attempt import written
from .earlier_calls import EarlierCalls
from .transcript import is_result

_NEVER_HELD_IN_STREAMS = (Kind.REASONING, Kind.FIELDS, Kind.PART)


class Role(Enum):
    """How a follow-up's reply joins what came before it."""

    REPLACES = auto()
    """It stands alone."""
    CONTINUES = auto()
    """It goes on where the last one ended."""
    CORRECTS = auto()
    """Its calls take the place of the faulty ones."""
    REWRITES = auto()
    """As `CORRECTS`, and its text takes the place of any text that has not gone out."""


class Outbox:
    """Pieces go out at once where they can. They are held while a follow-up may yet replace them.

    In a whole reply everything is held. A correction is held until it has been found sound, so that the reply
    before it can still go out as it was.
    """

    def __init__(self, options: Options, reporter: Reporter, streams: bool) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.holds_answer = False
        self._options = options
        self._reporter = reporter
        self._streams = streams
        self._role = Role.REPLACES
        self._is_follow_up = False
        self._standing: list[Piece] = []
        """Held pieces of the attempts that count."""
        self._fresh: list[Piece] = []
        """Held pieces of the current attempt."""
        self._holds_fault = False
        self._has_reasoning = self._owes_separator = False
        self._finish_reason: str | None = None
        self._has_sent_result = self._has_sent_answer = False
        self._sent_calls: list[Piece] = []
        self._earlier_calls = EarlierCalls([], None)
        self._indexes: dict[object, int] = {}
        self._call_count = 0
        self._skipped_indexes: list[int] = []

    def tell(self, diagnostic: Diagnostic) -> None:
        # A follow-up that fails in the same way adds nothing.
        is_repeat = self._is_follow_up and diagnostic.kind != "follow_up_sent" and diagnostic in self.diagnostics
        if not is_repeat:
            self.diagnostics.append(self._reporter.tell(diagnostic))

    def note(self, kind: str, excerpt: str = "") -> None:
        self.tell(diagnose(kind, self._reporter.model, excerpt))

    @property
    def has_result(self) -> bool:
        return self._has_sent_result or any(map(is_result, self._standing))

    @property
    def is_sending_answer(self) -> bool:
        """The client has a part of an answer that the current attempt is writing."""
        return self._has_sent_answer and not self._is_correction

    @property
    def earlier_call_count(self) -> int:
        """How many valid calls stand from before the current attempt, as it begins."""
        return self._earlier_calls.count

    @property
    def _valid_calls(self) -> list[Piece]:
        return [*self._sent_calls, *filter(_is_valid_call, [*self._standing, *self._fresh])]

    @property
    def ending(self) -> Json:
        """The fields of a choice that say how it ended."""
        ending: Json = {"finish_reason": self.finish_reason}
        if self.diagnostics:
            ending["diagnostics"] = [diagnostic.to_dict() for diagnostic in self.diagnostics]
        return ending

    @property
    def finish_reason(self) -> str | None:
        if self._finish_reason in ("stop", "tool_calls"):
            return "tool_calls" if self._call_count else "stop"
        return self._finish_reason

    def begin_follow_up(self, role: Role, tools: object) -> None:
        # Until a correction is sound, whatever follows it is a part of that correction.
        if not self._is_correction or role is Role.REWRITES:
            self._role = role
        self._fresh = _continued(self._fresh)
        if role is not Role.CONTINUES:
            self._fresh = list(filter(_is_valid_call, self._fresh))  # the model is told that these stand
        self._is_follow_up = True
        self._owes_separator = self._has_reasoning and (self._streams or role is not Role.REPLACES)
        self._earlier_calls = EarlierCalls([] if role is Role.REPLACES else self._valid_calls, tools)
        self._indexes.clear()

    def lets_pass(self, is_answer: bool) -> bool:
        """Whether more of the current text can go out without `admit`, which would not hold, change or note it."""
        holds = self._standing or self._fresh or self._holds_fault or self.holds_answer
        changes = self._is_follow_up or self._options.reasoning_output == "drop"
        return not (holds or changes) and (self._has_sent_answer or not is_answer)

    def admit(self, pieces: list[Piece]) -> list[Piece]:
        """The pieces that can go out now."""
        ready: list[Piece] = []
        for piece in pieces:
            if self._is_follow_up and not self._adds_something(piece):
                continue
            self._has_reasoning |= piece.kind is Kind.REASONING
            if self._must_wait(piece):
                self._fresh.append(piece)
                self._holds_fault |= bool(piece.fault)
                continue
            if piece.kind not in _NEVER_HELD_IN_STREAMS and (self._standing or self._fresh):
                ready += self._sent([*_continued(self._standing), *self._fresh])
                self._standing, self._fresh, self._holds_fault = [], [], False
            ready += self._sent([piece])
        return ready

    def end_attempt(self, finish_reason: str | None, has_result: bool, is_sound: bool) -> None:
        """Let the attempt's held pieces count, if they are worth more than what was there."""
        if self._is_correction:
            if not is_sound:
                return
            self._standing = _continued(self._standing)
            self._standing = self._corrected()
        elif self._is_follow_up and not (has_result or self._holds_fault):
            return
        elif self._role is Role.REPLACES:
            self._leave_out(self._standing)
            self._standing = self._fresh
        else:
            self._standing = _continued(self._standing) + self._fresh
        self._fresh = []
        # Once a finish has been withheld, the client is owed one.
        self._finish_reason = finish_reason or (self._finish_reason and "stop")

    def replace_answer(self, call: Piece) -> None:
        """The held text turned out to be this call."""
        if self._role is Role.CONTINUES:
            self._standing = [piece for piece in self._standing if piece.kind is not Kind.ANSWER]
        self._fresh = [*(piece for piece in self._fresh if piece.kind is not Kind.ANSWER), call]

    def release(self) -> list[Piece]:
        """All that stands, now that no follow-up will come."""
        standing, self._standing, self._fresh = self._standing, [], []
        return self._sent(standing)

    @property
    def _is_correction(self) -> bool:
        return self._role in (Role.CORRECTS, Role.REWRITES)

    def _adds_something(self, piece: Piece) -> bool:
        """Whether a follow-up's piece is news to the client. Its text and fields are made to fit in."""
        if piece.kind is Kind.FIELDS:
            piece.fields = {name: value for name, value in piece.data.items() if name != "role"}
            return bool(piece.fields)
        if piece.kind is Kind.REASONING:
            if self._owes_separator and piece.text.isspace():
                return False
            if self._owes_separator:
                piece.text, self._owes_separator = self._options.separator + piece.text, False
            return not self._has_sent_result
        return not (piece.kind in WHOLE_CALLS and self._earlier_calls.is_repeated_by(piece))

    def _must_wait(self, piece: Piece) -> bool:
        if not self._streams:
            return True
        if piece.kind in _NEVER_HELD_IN_STREAMS or piece.kind is Kind.CALL_FRAGMENT:
            return False
        if self._is_correction or self._holds_fault or piece.fault or piece.is_cut_opener:
            return True
        return piece.kind is Kind.ANSWER and self.holds_answer and not self._call_count

    def _corrected(self) -> list[Piece]:
        def is_replaced(piece: Piece) -> bool:
            return bool(piece.fault) or (self._role is Role.REWRITES and piece.kind is Kind.ANSWER)

        kept = [piece for piece in self._standing if not is_replaced(piece)]
        left_out = [piece for piece in self._standing if is_replaced(piece)]
        calls = [piece for piece in self._fresh if piece.kind in WHOLE_CALLS]
        rest = [piece for piece in self._fresh if piece.kind not in WHOLE_CALLS]
        has_text = bool(text_of(kept, Kind.ANSWER).strip())
        if self._has_sent_answer or (has_text and calls):  # a second preamble would read as a repeat
            left_out += [piece for piece in rest if piece.kind is Kind.ANSWER]
            rest = [piece for piece in rest if piece.kind is not Kind.ANSWER]
        elif has_text:
            rest.insert(0, Piece(Kind.ANSWER, self._options.separator))
        self._leave_out(left_out)
        # The new calls stand where the first faulty one stood, since their order may matter.
        before = next((at for at, piece in enumerate(self._standing) if piece.fault), len(self._standing))
        place = sum(not is_replaced(piece) for piece in self._standing[:before])
        return [*kept, *rest, *calls] if place == len(kept) else [*kept[:place], *calls, *kept[place:], *rest]

    def _leave_out(self, pieces: list[Piece]) -> None:
        calls = [written(piece) for piece in pieces if piece.kind in WHOLE_CALLS or piece.kind is Kind.BROKEN_CALL]
        for text in (*calls, text_of(pieces, Kind.ANSWER)):
            if text.strip():
                self.note("left_out", text)

    def _sent(self, pieces: list[Piece]) -> list[Piece]:
        sent = []
        for piece in pieces:
            if self._options.reasoning_output == "drop" and (piece := _without_reasoning(piece)).kind is Kind.REASONING:
                continue
            if piece.is_forbidden:
                self._skipped_indexes.append(piece.data["index"])
                self._leave_out([piece])
                continue
            if not self._has_sent_answer and is_result(piece):
                self._has_sent_result = True
                self._has_sent_answer = piece.kind is Kind.ANSWER
            if piece.kind in WHOLE_CALLS or piece.kind is Kind.CALL_FRAGMENT:
                piece = replace(piece, fields=self._numbered(piece))
            if piece.kind in WHOLE_CALLS:
                self._sent_calls.append(piece)
            sent.append(piece)
        return sent

    def _numbered(self, piece: Piece) -> Json:
        call = piece.data
        if not self._is_follow_up:  # the reader has numbered them
            if gaps := sum(skipped < (call.get("index") or 0) for skipped in self._skipped_indexes):
                call = {**call, "index": call["index"] - gaps}
            self._call_count = max(self._call_count, (call.get("index") or 0) + 1)
            return call
        if piece.kind is Kind.CALL_FRAGMENT:
            index = self._indexes.setdefault(call.get("index"), self._call_count)
            self._call_count = max(self._call_count, index + 1)
            return {**call, "index": index}
        call_id, used = call.get("id"), {sent.data.get("id") for sent in self._sent_calls}
        while call_id and call_id in used:  # a server may number each reply's calls from the start
            call_id += "b"
        self._call_count += 1
        return {**call, "id": call_id, "index": self._call_count - 1}


def _continued(pieces: list[Piece]) -> list[Piece]:
    """What stands of a reply once a follow-up has gone on from it."""
    return [piece for piece in pieces if not piece.is_cut_opener]


def _without_reasoning(piece: Piece) -> Piece:
    """A piece that is nothing but reasoning comes back as that kind."""
    if piece.kind is Kind.FIELDS:
        return Piece(Kind.FIELDS, fields=without_reasoning_text(piece.data))
    is_reasoning = piece.kind is Kind.PART and not without_reasoning_text({"content": [piece.fields]})["content"]
    return Piece(Kind.REASONING) if is_reasoning else piece


def _is_valid_call(piece: Piece) -> bool:
    return piece.kind in WHOLE_CALLS and not piece.fault
