"""One client request, from its first upstream request to its last piece of reply. It does no I/O."""

from __future__ import annotations

from contextlib import AbstractContextManager

from ..checks import Json
from ..fields import dict_at
from ..messages.reasoning import REASONING_FIELDS
from ..options import Options
from ..reply.outbox import Merge, Outbox
from ..reply.pieces import Kind, Piece
from ..reply.reader import ChoiceReader
from ..reply.slots import is_slot
from ..reply.transcript import Transcript
from ..reply.writing import choices_of, is_unchanged, written_choice
from ..report import Observer, Reporter
from ..schema import listed
from .attempts import Attempts, Proposal
from .policy import Progress
from .protocol import (
    Body,
    Delta,
    Done,
    End,
    Error,
    Failure,
    HostedCall,
    Input,
    Metadata,
    NoUsableReply,
    Raise,
    Send,
    Step,
)
from .summary import Summary, summarize
from .turn import Surface, Turn
from .usage import total_usage, usage_of

_EXPLAIN_A_DEAD_TURN = ("call_cut_off", "call_unreadable", "call_too_large", "call_invalid", "internal_error")
_ABOUT_THE_REQUEST = (400, 404, 413, 422)
"""Any other status of a follow-up to a refusal is the host's to retry, and says more than that refusal."""
_MARKUP_OF_A_CALL = 64
"""The most tokens that a server's parser takes off. Beside them, no token is shorter than a character."""


class Machine:
    """Works on OpenAI chat dicts and never changes one. What needs no change comes back as the same object.

    A driver sends what `start` gives, and feeds the exchange all that comes of it: see `protocol`.
    """

    def __init__(
        self, options: Options, request: Json, surface: Surface, streams: bool, observer: Observer | None
    ) -> None:
        self.turn = Turn(options, request, surface, streams)
        model = self.turn.model or options.base_model or ""
        self.reporter = Reporter(model, options.on_diagnostic, observer, surface.call_id, options.dry_run)
        self.closes_upstream = False
        """The rest of this stream is not wanted."""
        self._is_reading = options.enabled
        self._is_watched = False
        """A recording or a dry run must be fed each chunk."""
        self._outboxes: dict[int, Outbox] = {}
        self._readers: dict[int, ChoiceReader] = {}
        self.attempts = Attempts(self.turn, self.reporter, self._outbox(0))
        self._next: Proposal | Raise | Delta | None = None
        """What waits for the upstream to end: a retry, an error, or a finish that its usage may yet prove false."""
        self._next_look: float = 1
        """At how many tokens of this attempt's reasoning the policies are next asked whether to stop it."""
        self._body: Json | None = None
        """The whole reply that the client's is written over."""
        self._first_error: Exception | None = None
        self._has_withheld_finish = self._was_normalized = False

    def start(self) -> Send:
        """The first request, as a new dict. Raises only `ThinkingOffUnsupported`.

        A parameter that the model rejects is absent from it. Fields that only the server knows go in `extra_body`.
        A changed message is a copy that keeps its unknown keys.
        """
        return Send(dict(self.attempts.start().sent))

    def feed(self, given: Input) -> Step | list[Json] | None:
        match given:
            case Delta():
                return self._read_delta(given)
            case HostedCall():
                return self._read_hosted_call(given)
            case Metadata():
                self._read_metadata(given)
                return None
            case Body():
                return self._read_body(given.body)
            case End():
                return self._end()
            case Error():
                return self._fail(given.error)
        self.attempts.budget.exhaust()
        return self._finish_readers("error")

    def lets_pass(self, text: str) -> bool:
        """Takes a chunk of the first choice that has this content and nothing else, if it can go out as it is.

        Most of a stream is such chunks. Any other is to be fed.
        """
        reader = self._readers.get(0)
        if reader is None or self._next or reader.transcript.reasoning_tokens >= self._next_look:
            return False
        is_free = self._is_reading and not self._is_watched
        return is_free and self._outboxes[0].answer_flows and reader.lets_pass(text)

    def sending(self) -> AbstractContextManager[None]:
        """Around an upstream request, so that an exchange inside it shares this one's attempts."""
        return self.attempts.budget.sending()

    @property
    def sent(self) -> Json:
        """The latest upstream request."""
        return self.attempts.current.sent

    @property
    def is_rerouted(self) -> bool:
        """The latest request is for the chat API, where another exchange reads its reply. Feed `End` or `Error`."""
        return self.attempts.current.plan.is_rerouted

    @property
    def awaits_retry(self) -> bool:
        return isinstance(self._next, Proposal)

    @property
    def diagnostics(self) -> list[Json]:
        return [found.to_dict() for outbox in self._outboxes.values() for found in outbox.diagnostics]

    @property
    def ending(self) -> Json:
        """The finish reason and the diagnostics of a reply with one choice, as they stand."""
        return self._outbox(0).ending

    @property
    def owns_usage(self) -> bool:
        """No server's usage is the client's: it is to be withheld, and `usage` sent at the end."""
        return self._has_withheld_finish or (len(self.attempts.all) > 1 and len(self.attempts.accepted) > 1)

    @property
    def usage(self) -> Json:
        return total_usage(self.attempts.accepted)

    @property
    def usage_by_attempt(self) -> list[tuple[Json, Json]]:
        """Each request that the server accepted, and its usage."""
        return [(attempt.sent, usage_of(attempt)) for attempt in self.attempts.accepted]

    def summary_at(self, last: Step | None) -> Summary:
        """`last` is the step that has ended the turn. None if its client has left."""
        return summarize(self.turn, self.attempts, self._outbox(0), self.reporter.counted, last)

    # What comes in

    def _read_metadata(self, given: Metadata) -> None:
        if given.evidence:
            self.attempts.identify(given.evidence)
        if isinstance(given.usage, dict):
            self.attempts.current.usage = given.usage
        kinds = [each.get("kind") for each in listed(given.diagnostics) if isinstance(each, dict)]
        self._was_normalized |= given.was_normalized or "call_cut_off" in kinds
        # A proxy that runs the plugin may have sent follow-ups already. Ours would multiply them.
        if given.is_last_attempt or "follow_up_sent" in kinds:
            self.attempts.budget.exhaust()
        if given.has_reasoning_field:
            self._reader(0).note_field()
        if given.rerouted_without is not None:
            self._outbox(0).note("request_rerouted", given.rerouted_without)

    def _read_body(self, body: Json) -> Step:
        """After a fault of ours the client gets the raw reply."""
        choices = body.get("choices")
        if not self._is_reading or not isinstance(choices, list):
            return self._give_up_follow_up() if self._body else Done(body)
        self._body = self._body or body
        try:
            self._read_metadata(Metadata(body, body.get("usage"), is_last_attempt=len(choices) > 1))
            for index, choice in enumerate(choices):
                if isinstance(message := choice.get("message"), dict):
                    self._read_metadata(Metadata(diagnostics=choice.get("diagnostics")))
                    self._outbox(index).admit(self._reader(index).read(message))
                    self._finish(index, choice.get("finish_reason"))
            return self._end()
        except Exception as error:
            self.reporter.failure(error)
            return Done(self._body)

    def _read_delta(self, given: Delta) -> list[Json] | None:
        if not self._is_reading:
            return None
        delta, finish_reason, index, is_last = given
        text = delta.get("content") if len(delta) == 1 and not (finish_reason or index or is_last) else None
        if text and type(text) is str and self.lets_pass(text):
            return None
        try:
            reader, outbox = self._reader(index), self._outboxes[index]
        except Exception as error:  # once it exists, a reader guards itself
            self.reporter.failure(error)
            self._is_reading = False
            return None
        if reader.is_over or self._next:  # some servers repeat the finish reason beside the usage
            if self.owns_usage:
                return [{"delta": {}, "finish_reason": None}]
            ours = outbox.ending["finish_reason"]
            return None if finish_reason in (None, ours) else [{"delta": delta, "finish_reason": ours}]
        pieces = outbox.admit(reader.read(delta))
        if finish_reason and self._awaits_usage(reader, finish_reason):
            self._wait_for_end(given)
        elif finish_reason or (is_last and not self._has_broken_off):
            pieces += self._finish(index, finish_reason)
        elif reader.has_ended_turn and self.attempts.may_close_upstream:
            pieces += self._close_upstream("stop")
        elif reader.transcript.reasoning_tokens >= self._next_look and index == 0:
            pieces += self._look_at_reasoning()
        ending = outbox.ending if reader.is_over and not self._next else {"finish_reason": None}
        drops_reasoning = self.turn.options.reasoning_output == "drop"
        has_field_to_drop = drops_reasoning and any(delta.get(name) is not None for name in REASONING_FIELDS)
        if ending == {"finish_reason": finish_reason} and is_unchanged(pieces, delta) and not has_field_to_drop:
            return None
        return choices_of(pieces, ending) or [{"delta": {}, "finish_reason": None}]

    def _read_hosted_call(self, given: HostedCall) -> list[Json]:
        self.attempts.budget.exhaust()
        reader, outbox = self._reader(0), self._outbox(0)
        if reader.is_over:
            return []
        pieces = outbox.admit([*reader.read(given.before), *reader.restart(), Piece(Kind.ENTRY, fields=given.entry)])
        return choices_of(pieces if self.attempts.has_earlier_reply else pieces + outbox.release(), {})

    def _awaits_usage(self, reader: ChoiceReader, finish_reason: str) -> bool:
        """Whether the limit may have cut the server's last call, which only the usage after the finish would show."""
        length = reader.length_with_open_call
        if not (length and finish_reason in ("stop", "tool_calls") and self.turn.has_one_choice):
            return False
        attempt = self.attempts.current
        if not (attempt.limit and attempt.context.manages_calls):
            return False
        # A server's parser may hold a long argument back, so the length alone does not show how near the limit is.
        is_usage_coming = dict_at(attempt.sent, "stream_options").get("include_usage")
        return bool(is_usage_coming) or length + _MARKUP_OF_A_CALL >= attempt.limit

    def _look_at_reasoning(self) -> list[Piece]:
        proposal, self._next_look = self.attempts.after_reasoning()
        return self._close_upstream("length", proposal) if proposal else []

    def _close_upstream(self, finish_reason: str, proposal: Proposal | None = None) -> list[Piece]:
        self.closes_upstream = self._has_withheld_finish = self.attempts.current.was_closed = True
        return self._finish(0, finish_reason, proposal)

    def _end(self) -> Step:
        if self.is_rerouted:
            self.attempts.accept()
            self.attempts.count_follow_ups(has_worked=True)
            return Done()
        if isinstance(waiting := self._next, Delta):
            self._next = None
            return self._after_attempt(self._finish_readers(waiting.finish_reason))
        if self._has_broken_off:
            return self._fail(ConnectionError("The server's stream ended before its reply did."))
        return self._after_attempt(self._finish_readers(None))

    def _fail(self, error: Exception) -> Step:
        if self.is_rerouted:  # the other exchange has tried what there is to try
            self.attempts.count_follow_ups(has_worked=False)
            return Raise(error)
        if self._next or (self._readers and all(each.is_over for each in self._readers.values()) and self.owns_usage):
            return self._end()  # only its usage is lost
        attempts, failure = self.attempts, Failure.of(error)
        attempt = attempts.current
        self._first_error = self._first_error or error
        if not attempt.is_accepted:
            attempts.identify(failure.text)
        if proposal := attempts.after_error(failure):
            emit = self._break_off(proposal) if attempt.is_accepted else []
            if step := self._retry(proposal, emit):
                return step
        leaves_half_json = self.turn.surface.completes_json and attempt.is_accepted and attempt.context.wants_json
        is_sending_answer = self._outbox(0).has_sent_answer and not self._outbox(0).is_challenged
        if attempts.has_earlier_reply and not (leaves_half_json and is_sending_answer):
            return self._give_up_follow_up()
        attempts.count_follow_ups(has_worked=False)
        if attempt.is_accepted:
            return Raise(error, self._finish_readers("error"))
        if len(attempts.all) > 1:
            self._outbox(0).note("follow_up_failed", f"status {failure.status}")
        return Raise(self._first_error if failure.status in _ABOUT_THE_REQUEST else error)

    @property
    def _has_broken_off(self) -> bool:
        """At its end, a follow-up has no finish reason, though this server gave one before."""
        reader, earlier = self._readers.get(0), self.attempts.all[:-1]
        has_had_finish = any(attempt.transcript.finish_reason and not attempt.was_closed for attempt in earlier)
        return reader is not None and not reader.is_over and has_had_finish

    # The end of an attempt

    def _finish_readers(self, finish_reason: str | None) -> list[Json]:
        """What is still held of choices that got no finish reason."""
        open_choices = [index for index, reader in self._readers.items() if not reader.is_over]
        return [choice for index in open_choices for choice in self._choices(index, self._finish(index, finish_reason))]

    def _finish(self, index: int, finish_reason: str | None, proposal: Proposal | None = None) -> list[Piece]:
        """A choice's reply is over: decide what comes next. Returns what a stream can now send."""
        attempts, reader, outbox = self.attempts, self._readers[index], self._outbox(index)
        if self.turn.has_one_choice:
            finish_reason = attempts.current.true_finish(finish_reason, bool(reader.length_with_open_call))
        reader.was_normalized = self._was_normalized
        pieces = outbox.admit(reader.finish(finish_reason))
        has_filled_slot = outbox.end(None if finish_reason == "error" else reader.transcript.finish_reason)
        objections = [proposal] if proposal else []
        if index == 0 and finish_reason != "error" and not proposal:
            progress = Progress(outbox.calls, outbox.is_challenged, has_filled_slot, attempts.tokens_left)
            found, objections = attempts.after_reply(progress)
            if found:
                outbox.reinterpret(found)
                outbox.note(
                    "call_repaired" if found.kind is Kind.CALL else "answer_in_reasoning", str(found.call or "")
                )
        stands = outbox.settle(is_sound=not objections)
        if finish_reason == "error":
            return pieces + outbox.release()
        if chosen := proposal or attempts.choose(objections):
            self._wait_for_end(chosen)
            return pieces
        is_filled = attempts.current.plan.merge is Merge.FILL and not any(map(is_slot, outbox.calls))
        return pieces + self._conclude(index, has_worked=(stands or is_filled) and not objections)

    def _break_off(self, proposal: Proposal) -> list[Json]:
        """The upstream has failed in a way that a follow-up can mend."""
        self.attempts.current.was_closed = True
        return self._choices(0, [] if self._reader(0).is_over else self._finish(0, "length", proposal))

    def _wait_for_end(self, what: Proposal | Raise | Delta) -> None:
        self._next, self._has_withheld_finish = what, True

    def _conclude(self, index: int, has_worked: bool) -> list[Piece]:
        outbox = self._outbox(index)
        has_worked = has_worked and outbox.has_result
        self.attempts.count_follow_ups(has_worked)
        if self.attempts.has_earlier_reply and not has_worked:
            outbox.note("follow_up_failed")
        if not outbox.has_result:
            if not any(found.kind in _EXPLAIN_A_DEAD_TURN for found in outbox.diagnostics):
                outbox.note("no_answer", f"finish reason {outbox.ending['finish_reason']}")
            if self.turn.options.on_failure == "raise" and self.turn.has_one_choice:
                self._wait_for_end(Raise(NoUsableReply(self.reporter.model, outbox.diagnostics)))
                return []
        return outbox.release() if self.turn.streams else []

    def _after_attempt(self, emit: list[Json]) -> Step:
        if self._readers:
            self.attempts.learn_from_reply()
        elif self.attempts.has_earlier_reply:  # a follow-up with nothing in it
            return self._give_up_follow_up()
        elif self._is_reading:  # a reply with no choice in it
            self._conclude(0, has_worked=False)
        if isinstance(self._next, Proposal):
            return self._retry(self._next, emit) or self._give_up_follow_up(emit)
        return self._last_step(emit)

    def _retry(self, proposal: Proposal, emit: list[Json]) -> Send | None:
        self._readers.clear()
        self._next, self.closes_upstream, self._next_look, self._was_normalized = None, False, 1, False
        attempt = self.attempts.retry(proposal)
        return Send(dict(attempt.sent), emit) if attempt else None

    def _give_up_follow_up(self, emit: list[Json] | None = None) -> Step:
        """A follow-up has failed, so the reply that came before it goes out."""
        outbox, pieces = self._outbox(0), []
        if (reader := self._readers.get(0)) and not reader.is_over:  # it died in mid-stream, so its text is cut off
            self.attempts.current.was_closed = True
            pieces = outbox.admit(reader.finish("error"))
            outbox.end("length")
            outbox.settle(is_sound=False)
        self._next = None
        pieces += self._conclude(0, has_worked=False)
        return self._last_step([*(emit or ()), *self._choices(0, pieces)])

    def _last_step(self, emit: list[Json]) -> Step:
        if isinstance(self._next, Raise):
            return Raise(self._next.error, emit)
        if self._body is None:
            return Done(None, emit)
        drops_reasoning = self.turn.options.reasoning_output == "drop"
        outboxes = ((choice, self._outbox(index)) for index, choice in enumerate(self._body["choices"]))
        choices = [written_choice(choice, each.release(), each.ending, drops_reasoning) for choice, each in outboxes]
        if self._outbox(0).has_merged and choices[0].get("logprobs"):  # they are those of the first reply
            choices[0] = {**choices[0], "logprobs": None}
        reply = self._body if choices == self._body["choices"] else {**self._body, "choices": choices}
        return Done({**reply, "usage": self.usage} if self.owns_usage else reply)

    # Choices

    def _choices(self, index: int, pieces: list[Piece]) -> list[Json]:
        ending = {} if self._next else self._outbox(index).ending
        return [{"index": index, **choice} for choice in choices_of(pieces, ending)] if self.turn.streams else []

    def _outbox(self, index: int) -> Outbox:
        if index not in self._outboxes:
            turn = self.turn
            self._outboxes[index] = Outbox(turn.options, turn.request.get("messages"), self.reporter, turn.streams)
        return self._outboxes[index]

    def _reader(self, index: int) -> ChoiceReader:
        if index not in self._readers:
            attempt, outbox = self.attempts.accept(), self._outbox(index)
            transcript = attempt.transcript if index == 0 else Transcript(keeps_text=False)
            outbox.begin(attempt.terms)
            setup = attempt.setup(is_judged=index == 0 and self.turn.has_one_choice)
            self._readers[index] = ChoiceReader(setup, transcript, self.reporter, outbox.tell)
        return self._readers[index]
