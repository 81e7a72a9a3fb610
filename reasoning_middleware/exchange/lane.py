"""The short way through an exchange, for nearly every chunk of a stream: a little more of the same text."""

from __future__ import annotations

from ..checks import Json
from ..parsing.choice_parser import ChoiceParser
from .transcript import CHARACTERS_PER_TOKEN, Transcript


class Lane:
    """It makes no pieces, so it is open only while the outbox would neither hold nor change text.

    It serves until the next delta that it does not take. That one has changed nothing, and goes the long way.
    """

    def __init__(self, parser: ChoiceParser, transcript: Transcript, next_look: float) -> None:
        """Reasoning that would reach `next_look` tokens is not taken, so that the policies see it."""
        self._parser = parser
        self._transcript = transcript
        self._next_look = next_look
        self.is_in_answer = parser.bypasses_answer

    def take_delta(self, delta: Json) -> Json | None:
        """The delta that goes out in its place."""
        if len(delta) != 1:
            return None
        [(field, text)] = delta.items()
        if not text or type(text) is not str or (passed := self.take(field, text)) is None:
            return None
        field, text = passed
        return {field: text} if text else {}

    def take(self, field: str, text: str) -> tuple[str, str] | None:
        """For a delta's only field and its text: the field and the text that go out. That text may be empty."""
        try:
            if self.is_in_answer:
                if field != "content" or (passed := self._parser.bypassed(text)) is None:
                    return None
                self._transcript.add_answer(passed)
                return field, passed
            room = (self._next_look - self._transcript.reasoning_tokens - 1) * CHARACTERS_PER_TOKEN
            if field == "content":
                passed = self._parser.bypassed(text, room)
            else:
                passes = field == "reasoning_content" and len(text) <= room and self._parser.field_bypassed(text)
                passed = text if passes else None
        except Exception:  # the long way meets the fault again, and salvages what was held
            return None
        if passed is None:
            return None
        self._transcript.add_reasoning(passed)
        return "reasoning_content", passed
