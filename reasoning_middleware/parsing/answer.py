"""Reading a reply from start to end: which markers count where, and what each does."""

from __future__ import annotations

import re
from functools import lru_cache, partial

from ..dialects.spec import Region
from .calls.bare import read_bare
from .calls.envelope import Envelope, Outcome, Read, attempts_at, pass_rest, read_calls, read_trailers
from .context import Context
from .emitter import Emitter
from .headers import Header
from .markdown import Prose
from .reasoning import BlockReader
from .scan.markers import LONG_TEXT, Markers, any_of
from .scan.source import NOT_SPACE, QUOTE_MARKS, Flow, Reads

REACH = 8192
"""How far a mid-line block or a span of inline code may run."""
_AFTER_MENTION = frozenset(" .,;:)…")


class ReplyReader(BlockReader):
    def __init__(self, context: Context, emitter: Emitter) -> None:
        super().__init__(context, emitter)
        self._context = context
        self.prose = Prose(context.lexicon.residue)
        self.has_begun = False
        self.unclosed_at: int | None = None
        """Where the opener of a block that never closed stands."""
        self._guess: int | None = None
        """The source is held from here while it may have to be read again."""
        self._undelivered = ""
        self._framed = False
        self._in_answer_message = False
        """A header has said that this is for the user, so a call in it is only quoted."""
        self._wrapper: Region | None = None

    def read(self) -> Reads[None]:
        source, emitter = self.source, self._emitter
        if emitter.withholding:
            self._guess = source.hold()
        if self._context.pre_opened and (yield from self._starts_in_block()):
            yield from self._read_guessed_block(self._lexicon.usual_block, 0)
        elif (yield from source.at(self._lexicon.first_headers)):
            yield from self._read_message()
        self.has_begun = True
        invents_result = yield from self._read_answer()
        self.prose.catch_up(last=True)
        emitter.finish(source.stopped or invents_result)
        for marker in self.prose.residue:
            emitter.diagnose("residue", marker)
        if invents_result:
            emitter.invented_result()
            while (yield from source.more()):
                source.position = len(source.text)

    def read_verbatim(self) -> Reads[None]:
        """Pass the rest of the reply as text, with no look at it."""
        self.settle()
        self.has_begun = True
        self._emitter.keep_whitespace()
        while True:
            self._emitter.text(self.source.text[self.source.position :])
            self.source.position = len(self.source.text)
            if not (yield from self.source.more()):
                return

    def unwritten(self) -> str:
        """The text that has arrived and is in no event that was or will be taken."""
        holds = list(self.source.holds)
        if self._guess is not None and not self._emitter.withholding:
            holds.remove(self._guess)
        return ("" if holds else self._undelivered) + self.source.unread(min(holds, default=self.source.offset))

    def settle(self) -> None:
        """It is now known how the reply began."""
        self._emitter.withholding = False
        if self._guess is not None:
            self.source.release(self._guess)
            self._guess = None

    # The start of the reply

    def _starts_in_block(self) -> Reads[bool]:
        source = self.source
        start = source.hold()
        character = yield from source.skip_space()
        opens_itself = bool(character) and bool((yield from source.at(self._lexicon.block_starts)))
        source.rewind(start)
        source.release(start)
        is_json = self._context.wants_json and character in ("{", "[")
        return bool(character) and not (opens_itself or is_json or self._emitter.has_field)

    def _read_guessed_block(self, region: Region, opener_length: int) -> Reads[bool]:
        """Read as reasoning what turns out to be the answer if no closer comes. Says whether it was reasoning."""
        source, emitter = self.source, self._emitter
        self.has_begun = True
        self._guess = start = source.hold() if self._guess is None else self._guess
        resume_at = source.offset
        source.position += opener_length
        emitter.open_block()
        closed = yield from self.read_block(region)
        # When the upstream fails, a stream cannot know better than its guess.
        unfinished = source.finish_reason == "length" or (source.finish_reason == "error" and not emitter.withholding)
        is_reasoning = closed or (unfinished and not emitter.has_field) or (source.stopped and emitter.has_real_calls)
        if is_reasoning:
            self._close_block()
        elif emitter.withholding:
            emitter.restart()
            source.rewind(start)
            self._write_until(resume_at)
        else:
            emitter.close_block()
            emitter.restart_answer()
            emitter.diagnose("reasoning_never_closed")
            source.rewind(resume_at)
        self._no_calls_before = 0
        self.settle()
        return is_reasoning

    def _write_until(self, offset: int) -> None:
        start = self.source.offset
        self.source.rewind(offset)
        self._write(self.source.since(start))

    # The answer

    def _read_answer(self) -> Reads[bool]:
        """Read to the end of the turn, and say whether it ends where the model invents a tool's result."""
        source = self.source
        while True:
            if self._emitter.is_blank and (yield from self._read_answer_start()):
                continue
            self._pass_long_plain_text()
            marker = yield from self._pass(self._lexicon.in_answer, self._write, Flow.ANSWER)
            if marker is None:
                return False
            if marker in self._lexicon.results.all:
                self.prose.catch_up()
                if not ((yield from self._is_quoted()) or self._is_mentioned()):
                    return True
            elif (yield from self._read_markup(marker)):
                continue
            self._write(marker)
            source.position += len(marker)

    def _pass_long_plain_text(self) -> None:
        """Most of a long whole reply holds neither markers nor residue, which one search can show."""
        source = self.source
        if len(source.text) - source.position > LONG_TEXT:
            end, _ = self._lexicon.in_answer_or_residue.find(source.text, source.position, ended=False)
            text, source.position = source.text[source.position : end], end
            self.prose.add_plain(text)
            self._emitter.text(text)

    def _write(self, text: str) -> None:
        self.prose.add(text)
        self._emitter.text(text)

    def _read_answer_start(self) -> Reads[bool]:
        """Read markup that counts only before any text, and say whether there was some."""
        source, emitter, lexicon = self.source, self._emitter, self._lexicon
        while not (found := NOT_SPACE.search(source.text, source.position)):
            self._write(source.text[source.position :])
            source.position = len(source.text)
            if not (yield from source.more()):
                return False
        self._write(source.text[source.position : found.start()])
        source.position = found.start()
        marker = yield from source.at(lexicon.at_start)
        if marker in lexicon.answer_openers and self._wrapper is None:
            return self._open_wrapper(marker)
        if marker in lexicon.first_openers and not (emitter.has_block or emitter.has_field):
            after = (yield from source.peek(len(marker) + 1))[len(marker) :]
            is_word = marker[-1].isalpha() and after in _AFTER_MENTION
            return not is_word and (yield from self._read_guessed_block(lexicon.first_openers[marker], len(marker)))
        if (
            self._tools
            and not self._context.wants_json
            and (outcome := (yield from read_bare(source, self._tools, lexicon)))
        ):
            yield from self._deliver(outcome)
            return True
        return False

    def _read_markup(self, marker: str) -> Reads[bool]:
        """Act on a marker in the answer, and say whether it counted."""
        source, lexicon = self.source, self._lexicon
        self.prose.catch_up()
        wrapper = lexicon.answer_closers.get(marker)
        if marker in lexicon.stops or wrapper:
            return (yield from self._read_end(marker, wrapper))
        if (yield from self._is_quoted()):
            return False
        if marker in lexicon.triggers:
            is_quoted = self._in_answer_message and not source.behind.endswith(lexicon.framing.bodies)
            if is_quoted or (marker[0].isalnum() and source.previous.isalnum()):  # "call:" in "recall:"
                return False
            outcome = yield from read_calls(source, self._tools, lexicon, attempts_at(marker, lexicon))
            if outcome:
                yield from self._deliver(outcome)
            return outcome is not None
        if marker in lexicon.openers:
            return (yield from self._read_opener(marker))
        if marker in lexicon.header_starts:
            return (self._framed or not self._is_mentioned()) and (yield from self._read_message())
        if marker in lexicon.answer_openers:
            return not self._is_mentioned() and self._open_wrapper(marker)
        return (yield from self._read_closer(marker))

    def _is_quoted(self) -> Reads[bool]:
        if self.prose.in_block:
            return True
        if not (runs := self.prose.open_runs):
            return False
        found = yield from self.source.ahead(_run_or_newline(tuple(sorted(runs))), REACH, max(runs) + 1)
        return found is not None and found[0] != "\n"

    def _is_mentioned(self) -> bool:
        return not self.prose.at_line_start and (self.source.previous in QUOTE_MARKS or self.source.previous == " ")

    def _open_wrapper(self, marker: str) -> bool:
        self._wrapper = self._lexicon.answer_openers[marker]
        self.source.position += len(marker)
        if self._emitter.is_blank:
            self._emitter.drop_gap()
        elif self._emitter.has_answer:
            self._emitter.break_text()
        return True

    def _read_end(self, marker: str, wrapper: Region | None) -> Reads[bool]:
        """Drop a stop token, or the closer of a message or of the answer's wrapper."""
        if wrapper and wrapper.first_only:
            is_end = wrapper is self._wrapper and (yield from self._is_followed_by_markup(marker))
        elif wrapper or (self._framed and marker in self._lexicon.message_ends):
            expected = (
                self._framed or self._wrapper is not None or any(own.answer is wrapper for own in self._lexicon.own)
            )
            is_end = (expected or not self._is_mentioned()) and not (yield from self._is_quoted())
        else:
            is_end = False
        if is_end or (not (wrapper and wrapper.first_only) and (yield from self._is_last(marker))):
            self.source.position += len(marker)
            self._in_answer_message = False
            self.prose.break_line()
            return True
        return False

    def _is_followed_by_markup(self, marker: str) -> Reads[bool]:
        source = self.source
        start = source.hold()
        source.position += len(marker)
        at_end = not (yield from source.skip_space())
        follower = "" if at_end else (yield from source.at(self._lexicon.boundaries))
        source.rewind(start)
        source.release(start)
        return at_end or (bool(follower) and follower not in self._lexicon.answer_closers)

    # Reasoning

    def _read_opener(self, marker: str) -> Reads[bool]:
        source, region = self.source, self._lexicon.openers[marker]
        if not self.prose.at_line_start:
            if (
                source.previous in QUOTE_MARKS
                or (yield from source.peek(len(marker) + 1))[len(marker) :] in _AFTER_MENTION
            ):
                return False
            reach = REACH + len(marker)
            if not (yield from source.ahead(_real_closer(region), reach, max(map(len, region.close)) + 1)):
                return False
        start = source.offset
        source.position += len(marker)
        yield from self._read_open_block(region, start)
        return True

    def _read_open_block(self, region: Region, start: int) -> Reads[None]:
        self.settle()
        self._emitter.open_block()
        if not (yield from self.read_block(region)):
            self.unclosed_at = start
        self._close_block()

    def _close_block(self) -> None:
        self._emitter.close_block()
        self.prose.break_line()

    def _read_closer(self, marker: str) -> Reads[bool]:
        """A closer with no opener: the end of a block that the prompt opened, or a stray one."""
        source, emitter = self.source, self._emitter
        is_first = not (emitter.has_block or emitter.has_field)
        if not self.prose.at_line_start:
            told_to_wait = self._context.options.start_with_reasoning == "hold"
            if not (is_first and told_to_wait) or self._is_mentioned():
                return False
        if is_first and self._guess is not None:
            closer_at = source.offset
            emitter.restart()
            source.rewind(self._guess)
            self.prose = Prose(self._lexicon.residue)
            self.settle()
            emitter.open_block()
            yield from self.read_block(self._lexicon.closers[marker], closes_from=closer_at)
            self._close_block()
            return True
        source.position += len(marker)
        if is_first:
            if emitter.has_answer:
                emitter.diagnose("reasoning_never_opened")
            emitter.open_block()
            emitter.close_block()
        emitter.break_text()
        self.prose.break_line()
        return True

    # Calls and framed messages

    def _deliver(self, outcome: Outcome) -> Reads[None]:
        emitter = self._emitter
        self._undelivered = outcome.raw
        self.prose.break_line()
        if outcome.calls:
            emitter.calls(outcome)
            self._lexicon = self._lexicon.with_own(outcome.syntax.dialect)
        self._undelivered = ""
        if outcome.problem == "call_cut_off":
            emitter.cut_call(outcome.rest)
        elif outcome.problem:
            emitter.broken_call(outcome.rest)
            emitter.diagnose(outcome.problem, outcome.rest)
            if outcome.has_no_end:
                yield from self.read_verbatim()
        else:
            self._in_section, noise = yield from read_trailers(self.source, outcome, self._lexicon, self._in_section)
            if noise:
                emitter.diagnose("call_repaired", noise)

    def _read_message(self) -> Reads[bool]:
        source, emitter, lexicon = self.source, self._emitter, self._lexicon
        start = source.hold()
        header = yield from lexicon.framing.read(source, self._framed or any(own.messages for own in lexicon.own))
        raw = source.since(start)
        source.release(start)
        if header is None:
            return False
        self.settle()
        self._framed, self._in_answer_message = True, header.is_final and not header.recipient
        self.prose.break_line()
        if header.garbled:
            emitter.diagnose("header_garbled", raw)
        if header.recipient:
            yield from self._read_addressed(header, raw, start)
        elif header.role == "reasoning":
            yield from self._read_open_block(lexicon.message_block, start)
        elif emitter.has_answer:
            emitter.break_text()
        return True

    def _read_addressed(self, header: Header, raw_header: str, start: int) -> Reads[None]:
        source, emitter, lexicon = self.source, self._emitter, self._lexicon
        name = lexicon.framing.tool_name(header.recipient)
        is_built_in = lexicon.framing.is_built_in(header.recipient) and name not in self._tools
        if is_built_in and header.role == "reasoning":
            emitter.diagnose("unknown_tool", header.recipient)
            yield from self._read_open_block(lexicon.message_block, start)
            return
        if self._tools and not is_built_in:
            by_name: Read = partial(Envelope.read_body, name=name)
            attempts = [(syntax, Envelope.read if syntax.head else by_name) for _, syntax in lexicon.framings if syntax]
            if outcome := (yield from read_calls(source, self._tools, lexicon, attempts)):
                outcome.rest = outcome.rest if outcome.calls else raw_header + outcome.rest
                yield from self._deliver(outcome)
                return
        body = source.hold()
        yield from pass_rest(source, Markers(lexicon.message_ends))
        raw = raw_header + source.since(body)
        source.release(body)
        if self._tools and source.finish_reason == "length" and not raw.endswith(tuple(lexicon.message_ends)):
            emitter.cut_call(raw)
        elif self._tools:
            emitter.broken_call(raw)
            emitter.diagnose("call_unreadable", raw)
        else:
            emitter.text(raw)
            emitter.diagnose("residue", raw)


@lru_cache(maxsize=256)
def _run_or_newline(lengths: tuple[int, ...]) -> re.Pattern[str]:
    rests = "|".join("`" * (length - 1) for length in lengths)
    return re.compile(rf"\n|`(?<!``)(?:{rests})(?!`)")


@lru_cache(maxsize=256)
def _real_closer(region: Region) -> re.Pattern[str]:
    closer = any_of(region.close)
    return re.compile(f"(?<!`)(?:{closer})|(?:{closer})(?!`)")
