"""`stream_arguments`: a text call goes out as it is written. Its last brace comes only if it is whole and valid."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..checks import Json
from ..dialects.spec import Dialect
from ..messages.tool_choice import allowed_names
from ..parsing.calls.preview import Preview, Progress
from ..parsing.context import Context
from ..reply.pieces import WHOLE_CALLS, Kind, Piece
from ..reply.spoiling import spoiler
from ..reply.stream import DeltaReader
from .transcript import Transcript


@dataclass
class _Begun:
    """A call of which the client has the start."""

    index: int
    id: str
    name: str
    sent: list[str] = field(default_factory=list)

    def head(self) -> Piece:
        call = {
            "index": self.index,
            "id": self.id,
            "type": "function",
            "function": {"name": self.name, "arguments": ""},
        }
        return Piece(Kind.CALL_FRAGMENT, fields=call)

    def fragment(self, text: str) -> Piece:
        self.sent.append(text)
        return Piece(Kind.CALL_FRAGMENT, fields={"index": self.index, "function": {"arguments": text}})


class StreamedArguments:
    def __init__(
        self,
        deltas: DeltaReader,
        context: Context,
        request: Json,
        transcript: Transcript,
        on_fault: Callable[[Exception], object],
    ) -> None:
        self._on_fault = on_fault
        self._has_failed = False
        self._deltas = deltas
        self._context = context
        self._transcript = transcript
        self._allowed = allowed_names(request.get("tool_choice"))
        self._allows_several = request.get("parallel_tool_calls") is not False
        self._preview: Preview | None = None
        self._begun: _Begun | None = None
        self._indexes: dict[object, int] = {}
        """The client's index for each of the reader's. A spoiled call has one that the reader does not know."""
        self._count = 0
        self._dialect: Dialect | None = None

    def around(self, pieces: list[Piece], content: object = "", is_last: bool = False) -> list[Piece]:
        """The pieces that were read of a delta and checked, with the start or the end of a call that streams."""
        call = None if is_last else self._deltas.open_call
        is_same_call = self._preview is not None and self._preview.call is call
        ending = self._end(self._begun, pieces) if self._begun and not is_same_call else []
        pieces = [*ending, *map(self._numbered, pieces)]
        if not is_same_call:
            self._preview = call and Preview(call)
            content = self._deltas.text_of(call) if call else ""
        if self._preview and isinstance(content, str) and not self._has_failed:
            try:
                progress = self._preview.feed(content)
            except Exception as error:  # the rest of the call still comes, once it is whole
                self._has_failed, progress = True, None
                self._on_fault(error)
            pieces += self._fragments(self._preview, progress) if progress else []
        return pieces

    def _fragments(self, preview: Preview, progress: Progress) -> list[Piece]:
        if self._begun:
            return [self._begun.fragment(progress.more)]
        if not self._may_begin(progress.name):
            return []
        self._begun = _Begun(
            self._count, self._context.call_id(preview.dialect, progress.name, self._count), progress.name
        )
        self._count, self._dialect = self._count + 1, preview.dialect
        return [self._begun.head(), self._begun.fragment(progress.more)]

    def _may_begin(self, name: str) -> bool:
        """Not if a follow-up may yet replace this call or one before it, or if the server has calls of its own."""
        earlier = self._transcript.calls
        is_plain_so_far = all(call.kind is Kind.TEXT_CALL and not call.fault for call in earlier)
        is_wanted = (not self._allowed or name in self._allowed) and (self._allows_several or not earlier)
        return is_plain_so_far and is_wanted and not self._transcript.has_streamed_call

    def _end(self, begun: _Begun, pieces: list[Piece]) -> list[Piece]:
        """Let the parser's own reading of the call complete it, or else spoil it."""
        self._begun, sent = None, "".join(begun.sent)
        whole = next((piece for piece in pieces if piece.kind in (Kind.TEXT_CALL, Kind.BROKEN_CALL)), None)
        is_as_begun = whole is not None and whole.name == begun.name and whole.arguments.startswith(sent)
        if whole and is_as_begun and not whole.fault:
            self._indexes[whole.data["index"]] = begun.index
            whole.fields, whole.sent_ahead = {**whole.data, "id": begun.id}, len(sent)
            return []
        rest = ""
        if whole and is_as_begun:
            pieces.remove(whole)
            rest = whole.arguments[len(sent) : -1]
        if whole and whole.fault:  # the client has it, so it is not asked for again
            self._transcript.calls[:] = [call for call in self._transcript.calls if call is not whole]
        self._transcript.has_spoiled_call = True
        return [begun.fragment(rest + spoiler(sent + rest))]

    def _numbered(self, piece: Piece) -> Piece:
        """A call keeps its index and its id, unless a call that we began has taken them."""
        if not (piece.kind in WHOLE_CALLS or piece.kind is Kind.CALL_FRAGMENT) or piece.sent_ahead:
            return piece
        given = piece.data.get("index")
        if given not in self._indexes:
            self._indexes[given] = max(given, self._count) if isinstance(given, int) else self._count
        index = self._indexes[given]
        self._count = max(self._count, index + 1)
        piece.fields = {**piece.data, "index": index}
        if piece.kind is Kind.TEXT_CALL and index != given:
            piece.fields["id"] = self._context.call_id(self._dialect, piece.name, index)
        return piece
