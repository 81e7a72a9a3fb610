"""One choice of one attempt, read into pieces. A whole message is one delta."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..events import BrokenCall, Event, InventedResult, NoCalls, ReasoningText, Text, ToolCall
from ..fields import dict_at
from ..messages.reasoning import BLOCK_FIELDS, REASONING_FIELDS, is_reasoning_part, is_text_part, reasoning_of, text_in
from ..parsing.calls.preview import Preview
from ..parsing.choice_parser import ChoiceParser
from ..parsing.context import Context
from ..profiles.signs import STRIPPED_HARMONY, base_model_shown_by
from ..profiles.target import Target
from ..report import Reporter
from ..request.prompted.escapes import restored, restored_json
from .checking import Checker
from .filters import AfterPrefill, TextFilter, UpToStop, WithoutEcho, WithoutEscapes, WithoutFence
from .pieces import Call, Kind, Piece
from .server_calls import CallStreaming, ServerCalls
from .transcript import CHARACTERS_PER_TOKEN, Transcript
from .writing import READ_FIELDS

_SHOW_MARKUP = ("residue", "call_unreadable")


class Setup(NamedTuple):
    """All that is settled of a reply before its first character."""

    context: Context
    target: Target
    is_whole: bool
    server_calls: CallStreaming
    drops_cut_call: bool
    """Even where the server's calls are otherwise left alone."""
    streams_arguments: bool
    checker: Checker | None
    """None if nothing would come of a fault."""
    allowed_names: list[str]
    """Those that `tool_choice` leaves, if it names any."""
    has_escapes: bool
    stop: tuple[str, ...]
    prefill: str | None
    """The reasoning in our prefill."""
    turn_headers: tuple[str, ...]


class ChoiceReader:
    """In a stream no method raises: after a fault of ours, held text is flushed and the rest passes as it comes."""

    def __init__(
        self, setup: Setup, transcript: Transcript, reporter: Reporter, tell: Callable[[Diagnostic], None]
    ) -> None:
        self.transcript = transcript
        self.is_over = False
        self.has_ended_turn = False
        """Nothing more that the model writes counts: it has invented a result, or reached a `stop` sequence."""
        self.was_normalized = False
        """Before it came to us. A call that was cut is then gone already."""
        self._setup = setup
        self._reporter = reporter
        self._tell = tell
        self._has_failed = False
        self._text_length = 0
        self._parser = ChoiceParser(setup.context, setup.is_whole)
        self._server_calls = ServerCalls(setup.context, setup.server_calls, setup.drops_cut_call, self._note)
        self._ends_in_server_call = False
        self._preview: tuple[Preview, Call] | None = None
        """The call in the text whose arguments are given out as they come."""
        self._echo = WithoutEcho(setup.prefill) if setup.prefill else None
        self._after_prefill = None if setup.prefill is None else AfterPrefill(setup.turn_headers)
        escapes = WithoutEscapes() if setup.has_escapes else None
        fence = WithoutFence() if setup.context.wants_json else None
        stop = UpToStop(setup.stop) if setup.stop else None
        self._filters: list[TextFilter] = list(filter(None, (escapes, stop, fence)))
        self._looks_at_answer = bool(self._filters or self._after_prefill or setup.streams_arguments)

    @property
    def length_with_open_call(self) -> int:
        """The reply's characters so far, if it ends in a call of the server's that is held. Else 0."""
        held = self._server_calls.held_length if self._ends_in_server_call else 0
        return held and held + self.transcript.length

    def note_field(self) -> None:
        """The server has separated the reasoning, though its field does not reach us."""
        self._parser.note_field()

    def lets_pass(self, text: str) -> bool:
        """Takes this content if `read` would make one piece of the answer of it, and nothing else."""
        is_busy = self.is_over or self.has_ended_turn or self._has_failed or self._ends_in_server_call
        if is_busy or self._looks_at_answer or not self._parser.lets_pass(text):
            return False
        self._text_length += len(text)
        self.transcript.count(text)
        self.transcript.add_answer(text)
        return True

    def read(self, delta: Json) -> list[Piece]:
        if self._has_failed:
            return _as_it_came(delta)
        pieces: list[Piece] = []
        received = self._parser.received
        try:
            self._read(delta, pieces)
        except Exception as error:
            return [*pieces, *self._salvage(error), *_as_it_came(self._not_taken(delta, received))]
        return pieces

    def finish(self, finish_reason: str | None) -> list[Piece]:
        """What was still held. `error` says that the upstream failed, and None that it ended without a reason."""
        pieces: list[Piece] = []
        try:
            if not self._has_failed:
                self._finish(finish_reason, pieces)
        except Exception as error:
            pieces += self._salvage(error)
        self.is_over = True
        self.transcript.has_lost_prefill = self._after_prefill is not None and self._after_prefill.ends_turn
        self.transcript.finish_reason = "stop" if self.has_ended_turn else finish_reason
        return pieces

    def restart(self) -> list[Piece]:
        """What was still held. The text that follows is read as the head of a reply."""
        pieces = self.finish("stop")
        self._parser = ChoiceParser(self._setup.context, self._setup.is_whole)
        self.is_over = self._ends_in_server_call = False
        return pieces

    def _read(self, delta: Json, pieces: list[Piece]) -> None:
        parser, content = self._parser, delta.get("content")
        if content and type(content) is str and len(delta) == 1:  # nearly every chunk
            self._read_text(content, pieces)
            return
        parts = content if isinstance(content, list) else ()
        if reasoning := reasoning_of(delta):
            self.transcript.came_in_field |= not self.transcript.length
            self.transcript.count(reasoning)
            self._add_events(parser.feed_field(reasoning), pieces)
        elif any(map(delta.get, BLOCK_FIELDS)) or (parts and any(map(is_reasoning_part, parts))):
            parser.note_field()
        for part in parts:
            if is_text_part(part):
                self._read_text(part["text"], pieces)
            else:
                if is_reasoning_part(part) or not self._setup.is_whole:
                    parser.note_field()
                self.transcript.count(text_in(part))
                self._add(Piece(Kind.PART, fields=part), pieces)
        if content and not parts:
            self._read_text(content, pieces)
        if entries := delta.get("tool_calls"):
            self._add_events(parser.note_native_call(), pieces)
            self._ends_in_server_call = True
            for entry in entries:
                self.transcript.count("".join(map(str, filter(None, dict_at(entry, "function").values()))))
            numbered = [{**entry, "index": at} for at, entry in enumerate(entries)] if self._setup.is_whole else entries
            for piece in self._server_calls.read(numbered, self._setup.is_whole):
                self._add(piece, pieces)
        if not READ_FIELDS.issuperset(delta):
            self._add(Piece(Kind.FIELDS, fields={key: delta[key] for key in delta if key not in READ_FIELDS}), pieces)

    def _read_text(self, text: str, pieces: list[Piece], is_last: bool = False) -> None:
        self._ends_in_server_call = self._ends_in_server_call and not text.strip()
        self._text_length += len(text)
        self.transcript.count(text)
        if self._after_prefill:
            text = self._after_prefill.feed(text, is_last)
            self.has_ended_turn |= self._after_prefill.ends_turn
        self._add_events(self._parser.feed(text), pieces)
        if self._setup.streams_arguments:
            self._preview_call(text, pieces)

    def _finish(self, finish_reason: str | None, pieces: list[Piece]) -> None:
        context, transcript = self._setup.context, self.transcript
        if self._after_prefill and finish_reason != "error":  # else what it holds is half a header
            self._read_text("", pieces, is_last=True)
        events = self._parser.finish(finish_reason)
        opener = _take_cut_opener(events, context) if finish_reason == "length" and context.tools else ""
        self._add_events(events, pieces)
        self._end_preview(pieces)
        self._add_answer("", pieces, is_last=True)
        if opener:
            self._add(Piece(Kind.CALL, call=Call(markup=opener, is_cut=True)), pieces)
        is_cut_in_call = finish_reason == "length" and self._ends_in_server_call and not self.was_normalized
        for piece in self._server_calls.finish(finish_reason, may_be_closed=is_cut_in_call and context.manages_calls):
            self._add(piece, pieces)
        missed = transcript.problems.get("call_unreadable")
        if missed and self._setup.checker and all(call.is_sound and not call.entry for call in transcript.calls):
            # It has gone out as text, as in an open fence.
            self._add(Piece(Kind.CALL, call=Call(markup=missed, is_withheld=True)), pieces)
        if self._setup.target.is_unknown and STRIPPED_HARMONY.match(transcript.opening):
            self._note("residue", transcript.opening)
        transcript.began_in_block = self._parser.began_in_block
        transcript.is_rewritten = transcript.answer_length != self._text_length

    def _add_events(self, events: list[Event], pieces: list[Piece]) -> None:
        for event in events:
            if type(event) is Text:
                self._add_answer(event.text, pieces)
            elif type(event) is ReasoningText:
                if text := self._without_echo(self._echo, event.text) if self._echo else event.text:
                    self._add(Piece(Kind.REASONING, text), pieces)
            elif type(event) is Diagnostic:
                self._note_diagnostic(event)
                if event.kind == "call_cut_off":
                    self._add_text_call(Call(markup=event.excerpt, is_cut=True, is_withheld=True), pieces)
            elif type(event) is ToolCall:
                self._reporter.tally(event)
                self._add_text_call(Call(event.name, event.arguments, event.id), pieces)
            elif type(event) is BrokenCall:
                self._add_text_call(Call(markup=event.text), pieces)
            elif type(event) is InventedResult:
                self._add_answer("", pieces, is_last=True)
                self._note("result_invented", "")
                self.has_ended_turn = True
            else:
                self.transcript.declines_to_call |= type(event) is NoCalls
                self._reporter.tally(event)

    def _without_echo(self, echo: WithoutEcho, text: str) -> str:
        written = echo.feed(text)
        self.transcript.tokens -= (len(text) - len(written)) / CHARACTERS_PER_TOKEN  # the model has not written it
        return written

    def _add_answer(self, text: str, pieces: list[Piece], is_last: bool = False) -> None:
        if self.has_ended_turn:
            return
        ends_turn = False
        for text_filter in self._filters:
            text = text_filter.feed(text, is_last or ends_turn)
            ends_turn |= text_filter.ends_turn
        if text:
            self._add(Piece(Kind.ANSWER, text), pieces)
        self.has_ended_turn = ends_turn

    def _add_text_call(self, call: Call, pieces: list[Piece]) -> None:
        if self._preview and call.name in ("", self._preview[1].name):  # the client may have its start
            (_, begun), self._preview = self._preview, None
            call.index, call.sent = begun.index, begun.sent
        self._end_preview(pieces)
        allowed = self._setup.allowed_names
        call.is_withheld |= bool(allowed) and not call.markup and call.name not in allowed
        if call.markup or not self._server_calls.has_streamed(call):
            self._add(Piece(Kind.CALL, call=call), pieces)

    def _add(self, piece: Piece, pieces: list[Piece]) -> None:
        if self.has_ended_turn and piece.kind is not Kind.FIELDS:
            # The server's calls come last, though the model may have written them before a result that it invented.
            stands = piece.call and piece.call.entry and "result_invented" in self.transcript.problems
            if not stands:
                return
        if piece.kind is Kind.CALL and piece.call:
            self._check(piece.call)
        self.transcript.add(piece)
        pieces.append(piece)

    def _check(self, call: Call) -> None:
        checker = self._setup.checker
        if self._setup.has_escapes:
            call.arguments, call.markup = restored_json(call.arguments), restored(call.markup)
        if checker is None or call.is_cut:
            return
        call.fault, as_written = checker.fault_in(call), str(call)
        if call.fault and call.entry and call.index is None and checker.coerce(call, self._setup.context.offered):
            self._note("call_repaired", as_written)
        is_told = call.markup or (call.name not in checker.schemas and "unknown_tool" in self.transcript.problems)
        if call.fault and not is_told:
            self._note("call_invalid", call.fault)

    # `stream_arguments`

    def _preview_call(self, text: str, pieces: list[Piece]) -> None:
        open_call = self._parser.open_call
        if self._preview and self._preview[0].call is not open_call:
            self._end_preview(pieces)
        if open_call and not self._preview:
            self._preview, text = (Preview(open_call), Call()), self._parser.text_of(open_call)
        if self._preview is None or self._server_calls.held_length:
            return
        preview, call = self._preview
        try:
            progress = preview.feed(text)
        except Exception as error:  # the rest of the call still comes, once it is whole
            self._setup = self._setup._replace(streams_arguments=False)
            self._reporter.failure(error)
            return
        if progress and (not self._setup.allowed_names or progress.name in self._setup.allowed_names):
            call.name = progress.name
            call.id = call.id or self._setup.context.call_id(preview.dialect, call.name, len(self.transcript.calls))
            self._add(Piece(Kind.ARGUMENTS, progress.more, call=call), pieces)

    def _end_preview(self, pieces: list[Piece]) -> None:
        """What looked like a call has come to nothing."""
        if self._preview and (call := self._preview[1]).name:
            call.is_cut = call.is_withheld = True
            pieces.append(Piece(Kind.CALL, call=call))
        self._preview = None

    # Diagnostics and faults

    def _note(self, kind: str, excerpt: str) -> None:
        self._note_diagnostic(diagnose(kind, self._reporter.model, excerpt))

    def _note_diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic.kind in _SHOW_MARKUP and (name := base_model_shown_by(diagnostic.excerpt, self._setup.target)):
            remedy = f"This is the markup of another model. Set base_model to its name, such as {name}."
            diagnostic = replace(diagnostic, remedy=f"{remedy} {diagnostic.remedy}")
        self.transcript.problems.setdefault(diagnostic.kind, diagnostic.excerpt)
        self._tell(diagnostic)

    def _salvage(self, error: Exception) -> list[Piece]:
        """What was held, as it was written."""
        if self._setup.is_whole:  # the client gets the raw reply
            raise error
        self._has_failed = True
        self._note_diagnostic(self._reporter.logged_failure(error))
        pieces: list[Piece] = []
        with suppress(Exception):  # the same fault may strike again
            self._add_events(self._parser.salvage(), pieces)
            self._add_answer("", pieces, is_last=True)
            self._end_preview(pieces)
            pieces += self._server_calls.salvage()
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
    pieces += [Piece(Kind.ENTRY, fields=entry) for entry in fields.pop("tool_calls", None) or ()]
    return [*pieces, Piece(Kind.FIELDS, fields=fields)] if fields else pieces


def _take_cut_opener(events: list[Event], context: Context) -> str:
    """Take off the end of the text that may be the start of a call's markup. The parser holds that to the last."""
    last = next((event for event in reversed(events) if isinstance(event, (Text, ToolCall, BrokenCall))), None)
    if not isinstance(last, Text):
        return ""
    opener = context.lexicon.call_starts_and(context.lexicon.trailers.all).cut_at_end(last.text)
    if opener and not last.text.removesuffix(opener).strip():  # the gap between two calls is no text either
        opener = last.text
    last.text = last.text.removesuffix(opener)
    return opener
