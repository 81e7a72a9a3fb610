"""The header of a framed message (Harmony, Muse). Models garble it, so it is read as a bag of words."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..dialects.sections import Messages
from .scan.markers import WINDOW, any_of
from .scan.source import Reads, Source

_MOST_STRAY_WORDS = 2


class Header:
    """What a header says of its message."""

    role: str = ""
    """`reasoning`, `answer`, or empty if the header does not say."""
    is_final: bool = False
    """It is the answer proper, not a preamble to a call."""
    recipient: str = ""
    stray_words: int = 0
    garbled: bool = False

    @property
    def is_plausible(self) -> bool:
        return bool(self.role or self.recipient) and self.stray_words <= _MOST_STRAY_WORDS


class Framing:
    """The header words of all framed dialects. They share their markers, so one reader serves them."""

    def __init__(self, framings: Iterable[Messages]) -> None:
        all_messages = list(framings)
        self._roles = {word: "answer" for messages in all_messages for word in messages.answer}
        self._roles |= {word: "reasoning" for messages in all_messages for word in messages.reasoning}
        self._final = {word for messages in all_messages for word in messages.answer[:1]}
        self._filler = {word for messages in all_messages for word in (*messages.filler, *messages.start)}
        self._ends = {marker for messages in all_messages for marker in messages.end}
        self._end = re.compile(any_of(self._ends))
        self._prefixes = tuple(messages.tool_prefix for messages in all_messages if messages.tool_prefix)
        self._built_in = {name for messages in all_messages for name in messages.built_in}
        bodies = {marker for messages in all_messages for marker in messages.body}
        self.bodies = tuple(bodies)
        self._body = re.compile(any_of(bodies))
        self._body_width = max(map(len, bodies))
        markers = any_of(word for word in self._filler | self._ends if not word.isalnum())
        recipient = any_of(messages.recipient for messages in all_messages)
        self._token = re.compile(rf"(?:{recipient})\s*[\"']?(?P<to>\w[\w.:/-]*)[\"']?|{markers}|(?P<word>[\w.-]+)|\S")

    def tool_name(self, recipient: str) -> str:
        return next(
            (recipient.removeprefix(prefix) for prefix in self._prefixes if recipient.startswith(prefix)), recipient
        )

    def is_built_in(self, recipient: str) -> bool:
        return recipient.partition(".")[0] in self._built_in

    def read(self, source: Source, trusted: bool) -> Reads[Header | None]:
        """Pass the header that starts here. `trusted` says that the model is known to write headers."""
        body = yield from source.ahead(self._body, WINDOW, self._body_width)
        text = source.text[source.position : body.start()] if body else ""
        if body and not self._holds_a_message(text):
            header = self._parse(text)
            if not trusted and not header.is_plausible:
                return None
            source.take_until(body.end())
            return header
        return self._read_unfinished(source) if trusted else None

    def _holds_a_message(self, text: str) -> bool:
        """Words before an end marker are a false start, unless they begin as a header: then they are its message."""
        first, *later = self._end.split(text, maxsplit=1)
        header = self._parse(first) if later else Header()
        return header.role == "answer" and header.stray_words > 0

    def _read_unfinished(self, source: Source) -> Header | None:
        """A header with no body marker ends at its last known word."""
        text = source.text[source.position : source.position + WINDOW]
        is_last = source.ended and source.position + len(text) == len(source.text)
        known = 0
        for token in self._token.finditer(text):
            if not (token["to"] or token[0] in self._roles or token[0] in self._filler):
                break
            known = token.end()
        header = self._parse(text[:known])
        if is_last and not text[known:].strip():
            known = len(text)
        elif is_last and not source.stopped and not re.search(r"\s", text[known:].strip()):
            known, header.garbled = len(text), True
        elif not (header.role or header.recipient):
            return None
        source.advance(known)
        return header

    def _parse(self, text: str) -> Header:
        header = Header()
        addressed = False
        for token in self._token.finditer(text):
            word = token["to"] or token[0]
            if word in self._ends:  # what came before was a false start
                header, addressed = Header(), False
                header.garbled = True
            elif word in self._roles:
                header.role, header.is_final = self._roles[word], word in self._final
            elif word in self._filler:
                if token["to"] and not addressed:
                    header.recipient = ""  # the name before it was the author's
            elif token["to"] or (word.startswith(self._prefixes) and not addressed):
                header.recipient = header.recipient if addressed and header.recipient else word
            else:
                header.garbled = True
                header.stray_words += bool(token["word"])
            addressed = addressed or bool(token["to"])
        return header
