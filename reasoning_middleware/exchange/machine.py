"""One client request, from its first upstream request to its last piece of reply. It does no I/O."""

from __future__ import annotations

import math

from ..checks import Json
from ..diagnostics import diagnose
from ..messages.reasoning import REASONING_FIELDS
from ..options import Options
from ..reply.body import written_choice
from ..reply.pieces import Piece
from ..reply.server_calls import Passage
from ..reply.stream import choices_of, is_unchanged
from ..report import Observer, Reporter
from ..schema import listed
from .attempt import ChoiceReader
from .course import Course, Proposal, Surface
from .lane import Lane
from .outbox import Outbox
from .plan import Said
from .steps import Done, Failure, NoUsableReply, Raise, Send, Step
from .transcript import Transcript
from .usage import total_usage, usage_of

_EXPLAIN_A_DEAD_TURN = ("call_cut_off", "call_unreadable", "call_too_large", "call_invalid", "internal_error")


class Exchange:
    """Works on OpenAI chat dicts and never changes one. What needs no change comes back as the same object.

    A driver sends what `start` gives. It hands a whole reply to `receive`, or each delta of a stream to `push` and
    then calls `end`, or else it calls `fail`. The step that comes back says what to do next.
    """

    def __init__(
        self,
        options: Options,
        request: Json,
        surface: Surface = Surface(),  # noqa: B008
        *,
        streams: bool = False,
        observer: Observer | None = None,
    ) -> None:
        self.options = options
        self.reporter = Reporter(str(request.get("model") or options.base_model or ""), options.on_diagnostic, observer)
        self.closes_upstream = False
        """The rest of this stream is not wanted."""
        self.lane: Lane | None = None
        """`push` tries this first, and so may an adapter. While there is one, the server's usage is the client's."""
        self._streams = streams
        self._server_calls = surface.server_calls
        self._completes_json = surface.completes_json
        self._outboxes: dict[int, Outbox] = {}
        self._readers: dict[int, ChoiceReader] = {}
        self._first = self._outbox(0)
        self.course = Course(options, request, surface, streams, self.reporter, self._note_once)
        self._next: Proposal | Raise | None = None
        """Decided when a reply ended, and carried out once its upstream is closed."""
        self._body: Json | None = None
        """The whole reply that the client's is written over."""
        self._first_error: Exception | None = None
        self._was_cut_short = False
        self._next_look: float = 1
        """At how many tokens of this attempt's reasoning the policies are next asked whether to stop it."""

    def start(self) -> Send:
        """The first request, as a new dict. Raises only `ThinkingOffUnsupported`.

        A parameter that the model rejects is absent from it. Fields that only the server knows go in `extra_body`.
        A changed message is a copy that keeps its unknown keys.
        """
        return Send(dict(self.course.start().sent))

    @property
    def diagnostics(self) -> list[Json]:
        return [found.to_dict() for outbox in self._outboxes.values() for found in outbox.diagnostics]

    @property
    def ending(self) -> Json:
        """The finish reason and the diagnostics of a reply with one choice, as they stand."""
        return self._first.ending

    @property
    def holds_finish(self) -> bool:
        """This stream's reply is over, and the client's is not."""
        return self._next is not None

    @property
    def owns_usage(self) -> bool:
        """No server's usage is the client's: it is to be withheld, and `usage` sent at the end."""
        if self.holds_finish or self._was_cut_short:
            return True
        attempts = self.course.attempts
        return len(attempts) > 1 and sum(attempt.is_accepted for attempt in attempts) > 1

    @property
    def usage(self) -> Json:
        return total_usage(self.course.attempts)

    @property
    def usage_by_attempt(self) -> list[tuple[Json, Json]]:
        """Each request that the server accepted, and its usage."""
        return [(attempt.sent, usage_of(attempt)) for attempt in self.course.attempts if attempt.is_accepted]

    # Whole replies

    def receive(self, body: Json) -> Step:
        """A whole `chat.completion`. After a fault of ours the client gets the raw reply."""
        choices = body.get("choices")
        if not self.options.enabled or not isinstance(choices, list):
            return self._without_follow_up() if self._body else Done(body)
        try:
            return self._receive(body, choices)
        except Exception as error:
            self.reporter.failure(error)
            return Done(self._body or body)

    def note_cut_call(self, index: int, text: str) -> None:
        """Before `receive`: the adapter has taken out a call that the limit cut, since its host would complete it."""
        self._reader(index).note(diagnose("call_cut_off", self.reporter.model, text))

    def _receive(self, body: Json, choices: list[Json]) -> Step:
        self._body = self._body or body
        self.note_evidence(body)
        self.note_usage(body.get("usage"))
        if len(choices) > 1:
            self.course.allowance.exhaust()
        for index, choice in enumerate(choices):
            if isinstance(message := choice.get("message"), dict):
                self.note_earlier_diagnostics(choice.get("diagnostics"))
                pieces = self._reader(index).read_message(message, choice.get("finish_reason"))
                self._outbox(index).admit(pieces)
                self._judge(index)
        return self.end()

    def _whole_reply(self) -> Json | None:
        if self._body is None:
            return None
        choices, drops_reasoning = [], self.options.reasoning_output == "drop"
        for index, choice in enumerate(self._body["choices"]):
            outbox = self._outbox(index)
            choices.append(written_choice(choice, outbox.release(), outbox.ending, drops_reasoning))
        reply = self._body if choices == self._body["choices"] else {**self._body, "choices": choices}
        return {**reply, "usage": self.usage} if self.owns_usage else reply

    # Streams

    def push(self, delta: Json, finish_reason: str | None = None, index: int = 0) -> list[Json] | None:
        """The choices to send in place of this one, without their index; None if it goes on as it is.

        There is always one: while text is held its delta is empty, which keeps the stream alive.
        Each carries one kind of payload: reasoning, content or calls. The one with the finish reason carries none.
        """
        if self.lane and index == 0 and not finish_reason and (plain := self.lane.take_delta(delta)) is not None:
            return None if plain == delta else [{"delta": plain, "finish_reason": None}]
        if not self.options.enabled:
            return None
        self.lane = None
        choices = self._read(delta, finish_reason, index)
        if index == 0 and (lane := self._readers[0].lane(self._next_look)) and not self.owns_usage:
            self.lane = lane if self._first.lets_pass(lane.is_in_answer) else None
        return choices

    def _read(self, delta: Json, finish_reason: str | None, index: int) -> list[Json] | None:
        reader, outbox = self._reader(index), self._outboxes[index]
        if reader.is_over:
            return self._after_finish(outbox, delta, finish_reason)
        read = reader.read_delta(delta)
        if finish_reason:
            read += reader.finish(finish_reason)
        elif reader.has_ended_turn and self._may_close_upstream:
            read += self._cut_short(reader, "stop")
        pieces = outbox.admit(read)
        if reader.is_over:
            pieces += self._judge(index)
        elif reader.transcript.reasoning_tokens >= self._next_look and self._must_stop_reasoning():
            pieces += self._stop_reasoning(reader)
        ending = outbox.ending if reader.is_over and not self.holds_finish else {"finish_reason": None}
        has_field_to_drop = self.options.reasoning_output == "drop" and not delta.keys().isdisjoint(REASONING_FIELDS)
        if ending == {"finish_reason": finish_reason} and is_unchanged(pieces, delta) and not has_field_to_drop:
            return None
        return choices_of(pieces, ending) or [{"delta": {}, "finish_reason": None}]

    def flush(self) -> list[Json]:
        """The stream says that it is over, and not why. Returns the choices that were still held."""
        return [] if self._has_broken_off else self._finish_readers(None)

    def give_up(self) -> list[Json]:
        """After a fault of the adapter's, which passes the rest on as it comes: the choices that were still held."""
        self.course.allowance.exhaust()
        return self._finish_readers("error")

    def note_field(self) -> None:
        """The server has separated the reasoning, though its field does not reach us."""
        self._reader(0).note_field()

    def note_evidence(self, evidence: Json | str) -> None:
        """Something that may show which server this is: a body, a stream's first chunk, an error's text."""
        self.course.each_policy(lambda policy: policy.on_evidence(self.course.current, evidence))

    def note_usage(self, usage: object) -> None:
        """Only what the server itself reported."""
        if isinstance(usage, dict):
            self.course.current.usage = usage

    def note_earlier_diagnostics(self, diagnostics: object) -> None:
        """A proxy that runs the plugin may have sent follow-ups already. Ours would multiply them."""
        if any(isinstance(each, dict) and each.get("kind") == "follow_up_sent" for each in listed(diagnostics)):
            self.course.allowance.exhaust()

    def _after_finish(self, outbox: Outbox, delta: Json, finish_reason: str | None) -> list[Json] | None:
        """Some servers repeat the finish reason beside the usage."""
        if self.owns_usage:
            return [{"delta": {}, "finish_reason": None}]
        if finish_reason in (None, outbox.finish_reason):
            return None
        return [{"delta": delta, "finish_reason": outbox.finish_reason}]

    def _must_stop_reasoning(self) -> bool:
        if not (proposals := self.course.proposals_after_reasoning()):
            self._next_look = self.course.next_look()
            return False
        self._next = self.course.choose(proposals, closes_upstream=True)
        self._next_look = math.inf  # what is ruled out now would be on every later chunk
        return self._next is not None

    def _stop_reasoning(self, reader: ChoiceReader) -> list[Piece]:
        pieces = self._first.admit(self._cut_short(reader, "length"))
        self._first.end_attempt("length", reader.transcript.has_result, is_sound=False)
        return pieces

    @property
    def _may_close_upstream(self) -> bool:
        return self.course.turn.has_one_choice and self.course.may_close_upstream

    def _cut_short(self, reader: ChoiceReader, finish_reason: str) -> list[Piece]:
        self.closes_upstream = self._was_cut_short = self.course.current.was_closed = True
        return reader.finish(finish_reason)

    # The end of an attempt

    def end(self) -> Step:
        """The upstream has ended, or was closed."""
        if self._has_broken_off:
            return self.fail(ConnectionError("The server's stream ended before its reply did."))
        emit = self._finish_readers(None)
        if self._readers:
            self.course.each_policy(lambda policy: policy.on_end(self.course.current))
        elif self._has_earlier_reply:  # a follow-up with nothing in it
            return self._without_follow_up()
        elif self.options.enabled:  # a reply with no choice in it
            self._conclude(0, has_worked=False)
        return self._step(emit)

    def fail(self, error: Exception) -> Step:
        """The upstream request raised, at once or in mid-stream."""
        if self._readers and all(reader.is_over for reader in self._readers.values()) and self.owns_usage:
            return self.end()  # only its usage is lost
        attempt = self.course.current
        leaves_half_json = self._completes_json and self._first.is_sending_answer and attempt.context.wants_json
        if attempt.is_accepted and (leaves_half_json or not self._has_earlier_reply):
            self.course.settle(has_worked=False)
            return Raise(error, self._finish_readers("error"))
        if not attempt.is_accepted:
            self._first_error = self._first_error or error
            failure = Failure.of(error)
            self.note_evidence(failure.text)
            proposals = self.course.proposals(lambda policy: policy.after_failure(attempt, failure))
            if (proposal := self.course.choose(proposals)) and (step := self._follow(proposal, [])):
                return step
        if self._has_earlier_reply:
            return self._without_follow_up()
        if len(self.course.attempts) > 1:
            self._first.note("follow_up_failed", f"status {Failure.of(error).status}")
        self.course.settle(has_worked=False)
        return Raise(self._first_error or error)

    @property
    def _has_earlier_reply(self) -> bool:
        return any(attempt.is_accepted for attempt in self.course.attempts[:-1])

    @property
    def _has_broken_off(self) -> bool:
        """At its end, a follow-up has no finish reason, though this server gave one before."""
        reader = self._readers.get(0)
        earlier = (attempt for attempt in self.course.attempts[:-1] if not attempt.was_closed)
        has_had_finish = any(attempt.transcript.finish_reason for attempt in earlier)
        return reader is not None and not reader.is_over and has_had_finish

    def _finish_readers(self, finish_reason: str | None) -> list[Json]:
        """What is still held of choices that got no finish reason."""
        self.lane = None
        emit: list[Json] = []
        for index, reader in self._readers.items():
            if reader.is_over:
                continue
            outbox = self._outbox(index)
            pieces = outbox.admit(reader.finish(finish_reason))
            if finish_reason == "error":
                outbox.end_attempt(None, reader.transcript.has_result, is_sound=False)
                pieces += outbox.release()
            else:
                pieces += self._judge(index)
            emit += self._last_choices(index, pieces)
        return emit

    def _judge(self, index: int) -> list[Piece]:
        """A choice's reply is over: decide what comes next. Returns what a stream can now send."""
        attempt, outbox, transcript = self.course.current, self._outbox(index), self._readers[index].transcript
        proposals = []
        if index == 0:
            self.course.each_policy(lambda policy: self._take_call(policy.call_in_answer(attempt)))
            proposals = self.course.proposals(lambda policy: policy.after_reply(attempt))
        outbox.end_attempt(transcript.finish_reason, transcript.has_result, transcript.has_result and not proposals)
        if proposal := self.course.choose(proposals):
            self._next = proposal
            return []
        return self._conclude(index, has_worked=transcript.has_result and not proposals)

    def _take_call(self, call: Piece | None) -> None:
        if call:
            self.course.current.transcript.add(call)
            self._first.replace_answer(call)

    def _conclude(self, index: int, has_worked: bool) -> list[Piece]:
        outbox = self._outbox(index)
        self.course.settle(has_worked)
        if self._has_earlier_reply and not has_worked:
            outbox.note("follow_up_failed")
        if not outbox.has_result:
            if not any(found.kind in _EXPLAIN_A_DEAD_TURN for found in outbox.diagnostics):
                outbox.note("no_answer", f"finish reason {outbox.finish_reason}")
            if self.options.on_failure == "raise" and self.course.turn.has_one_choice:
                self._next = Raise(NoUsableReply(self.reporter.model, outbox.diagnostics))
                return []
        return outbox.release() if self._streams else []

    def _without_follow_up(self) -> Step:
        """A follow-up has failed, so the reply that came before it goes out."""
        outbox, pieces, self.lane = self._first, [], None
        if reader := self._readers.get(0):  # it died in mid-stream, and its text so far is cut off
            self.course.current.was_closed = True
            pieces = outbox.admit(reader.finish("length"))
            outbox.end_attempt("length", reader.transcript.has_result, is_sound=False)
        self._next, self._was_cut_short = None, True
        pieces += self._conclude(0, has_worked=False)
        return self._step(self._last_choices(0, pieces) if self._streams else [])

    def _last_choices(self, index: int, pieces: list[Piece]) -> list[Json]:
        ending = {} if self.holds_finish else self._outbox(index).ending
        return [{"index": index, **choice} for choice in choices_of(pieces, ending)]

    def _step(self, emit: list[Json]) -> Step:
        if isinstance(self._next, Raise):
            return Raise(self._next.error, emit)
        if self._next is None:
            return Done(self._whole_reply(), emit)
        return self._follow(self._next, emit) or self._without_follow_up()

    def _follow(self, proposal: Proposal, emit: list[Json]) -> Send | None:
        role = proposal.follow_up.role
        self._readers.clear()
        self._next, self.closes_upstream, self._next_look, self.lane = None, False, 1, None
        if (attempt := self.course.follow(proposal)) is None:
            return None
        if role:
            self._first.begin_follow_up(role, attempt.plan.request.get("tools"))
        attempt.earlier_calls = self._first.earlier_call_count
        return Send(dict(attempt.sent), emit)

    # Choices

    def _outbox(self, index: int) -> Outbox:
        if index not in self._outboxes:
            self._outboxes[index] = Outbox(self.options, self.reporter, self._streams)
        return self._outboxes[index]

    def _reader(self, index: int) -> ChoiceReader:
        if index not in self._readers:
            self._readers[index] = self._new_reader(index)
        return self._readers[index]

    def _new_reader(self, index: int) -> ChoiceReader:
        course, outbox = self.course, self._outbox(index)
        attempt = course.current
        if not attempt.is_accepted:
            course.accept()
        if index != 0:  # policies judge only a reply that has one choice
            transcript = Transcript(Said(), keeps_text=False)
            return ChoiceReader(attempt, transcript, self.reporter, outbox.tell, lambda _: None, self._server_calls)

        def check(call: Piece) -> None:
            course.each_policy(lambda policy: policy.check_call(attempt, call))

        outbox.holds_answer = any(policy.holds_answer(attempt) for policy in course.policies)
        # A follow-up's calls must be whole before it shows whether they repeat an earlier one. So must an entity.
        server_calls = Passage.HELD if self._has_earlier_reply or attempt.has_escapes else self._server_calls
        reader = ChoiceReader(attempt, attempt.transcript, self.reporter, outbox.tell, check, server_calls)
        may_stream_calls = self._streams and course.turn.has_one_choice and not self._has_earlier_reply
        if self.options.stream_arguments and may_stream_calls:
            reader.stream_arguments()
        return reader

    def _note_once(self, kind: str, excerpt: str) -> None:
        """Each attempt's request is prepared anew, and would say the same again."""
        is_repeat = any((found.kind, found.excerpt) == (kind, excerpt) for found in self._first.diagnostics)
        if kind == "follow_up_sent" or not is_repeat:
            self._first.note(kind, excerpt)
