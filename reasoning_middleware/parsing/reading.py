"""What the readers of one text share: where they are, which markers count, and where their findings go."""

from __future__ import annotations

from collections.abc import Callable

from .context import Context
from .emitter import Emitter
from .scan.markers import Markers
from .scan.source import AFTER_MENTION, QUOTE_MARKS, Bypass, Flow, Reads, Source

_LONGEST_LAST_SPACE = 4096


class Reading:
    def __init__(self, context: Context, emitter: Emitter) -> None:
        self.context = context
        self.emitter = emitter
        self.source = Source()
        self.lexicon = context.lexicon
        """It grows when a call shows which model this is."""
        self.guessed_from: int | None = None
        """The source is held from here while it may have to be read again."""
        self.may_be_open = context.opening.is_possible
        """All that has been read may yet turn out to be reasoning, by a closer with no opener."""
        self._text_until = 0
        """Stop tokens before this offset are known not to end the reply."""
        self._only_stops_from: int | None = None
        """From this offset on, the reply is known to hold nothing but stop tokens."""
        self.framing_named_until = 0
        """Headers and ends of messages before this offset are known to be only named or quoted."""

    def settle(self) -> None:
        """It is now known how the reply began."""
        self.may_be_open = False
        self.release()

    def withhold(self) -> None:
        """Let nothing out from here on, and keep the text to read it again."""
        self.emitter.withhold()
        self.guessed_from = self.source.hold()

    def release(self) -> None:
        self.emitter.withholding = False
        if self.guessed_from is not None:
            self.source.release(self.guessed_from)
            self.guessed_from = None

    def pass_text(self, markers: Markers, write: Callable[[str], None], flow: Flow) -> Reads[str | None]:
        """Write out the text before the next marker, and return that marker; None at the end of the reply."""
        source = self.source
        while True:
            end, marker = markers.find(source.text, source.position, source.ended)
            if text := source.take_until(end):
                write(text)
            if marker or source.ended:
                return marker
            yield Bypass(flow, markers.wake) if end == len(source.text) else None

    def is_last(self, marker: str) -> Reads[bool]:
        """Whether only stop tokens follow this marker, which no sentence leads up to."""
        source = self.source
        if self._only_stops_from is not None and source.offset >= self._only_stops_from:
            return True
        if source.offset < self._text_until or (source.after_word and marker not in self.lexicon.answer_closers):
            return False
        with source.lookahead() as start:
            source.advance(len(marker))
            while (yield from source.skip_near()) and (yield from source.take_marker(self.lexicon.last_markers)):
                pass
            if source.ended and not source.text[source.position : source.position + _LONGEST_LAST_SPACE].strip():
                self._only_stops_from = start
                return True
            self._text_until = source.offset
        return False

    def is_framing_named(self, marker: str) -> Reads[bool]:
        """Whether a sentence only names this end of a message or start of a header, and goes on after it."""
        source, lexicon = self.source, self.lexicon
        if source.offset < self.framing_named_until:
            return True
        after_quote = source.previous in QUOTE_MARKS or source.previous == "("
        if not (after_quote or source.after_word):
            return False
        is_end = marker in lexicon.message_ends
        with source.lookahead():
            source.advance(len(marker) if is_end else 0)
            if not (yield from source.skip_near()):
                return False
            if (yield from source.at(lexicon.boundaries)) not in lexicon.header_starts:
                return True
            header = yield from lexicon.framing.read(source, trusted=True)
            follower = yield from source.peek()
            if header and not (follower or header.stray_words):
                return False
            if after_quote:
                sentence_goes_on = not is_end or follower in QUOTE_MARKS or follower == ")"
            else:
                sentence_goes_on = follower in AFTER_MENTION
            if not (header and header.is_plausible) or (header.garbled and not is_end):
                return True
            if sentence_goes_on:  # the header's further markers are named with it
                self.framing_named_until = source.offset
        return sentence_goes_on
