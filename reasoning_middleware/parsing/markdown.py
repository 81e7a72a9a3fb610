"""Where in the answer we are: a code fence, inline code, a quotation, a JSON string, the start of a line.

Only a marker needs to know, so text is collected and looked at in batches. The same pass is the residue scan.
"""

from __future__ import annotations

import re

from .calls.literals import STRING_BODIES
from .scan.markers import Markers

_BATCH = 8192
_LINE_HEAD = 256
_LONGEST_RUN = 16
_USUAL_FENCE = "```"
_NAMED_FENCE = re.compile(rf"\n{_USUAL_FENCE}\w[^`\n]*\n")
_FENCE_MARK = re.compile("(?:```|~~~).*")
_FENCE_OPEN = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(?:(`{3,})[^`]*|(~{3,}).*)", re.DOTALL)
_FENCE_CLOSE = re.compile(r"[ \t>]*(`{3,}|~{3,})\s*")
_BLOCKQUOTE = re.compile(r"[ \t]*(?:[-*+] +|\d+[.)] +)?>")
_CLOSING_MARKS = {'"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」", "『": "』"}
_QUOTE_MARK = re.compile(f"[{''.join({*_CLOSING_MARKS, *_CLOSING_MARKS.values()})}]")
_LINE_END = "\n"
_TICKS = re.compile("`+")
_NOT_SPACE = re.compile(r"\S")
_JSON_OUTSIDE = re.compile(r"[^\s\d,:.+\-eEtrufalsn]")


class _JsonStrings:
    """Follows an answer for as long as it looks like JSON objects or arrays."""

    def __init__(self) -> None:
        self.possible = True
        self.inside = False
        self._depth = 0
        self._escaped = False

    def read(self, text: str) -> None:
        at = 0
        while self.possible and at < len(text):
            if self._escaped:
                self._escaped = False
            elif self.inside:
                string = STRING_BODIES['"'].match(text, at)
                at = string.end() if string else at
                self._escaped = text[at : at + 1] == "\\"
                self.inside = text[at : at + 1] != '"'
            elif found := (_JSON_OUTSIDE if self._depth else _NOT_SPACE).search(text, at):
                at = found.start()
                self.possible = found[0] in ('{[}]"' if self._depth else "{[")
                self.inside = self.possible and found[0] == '"'
                self._depth += (found[0] in "{[") - (found[0] in "}]")
            else:
                return
            at += 1


class Fences:
    """Whether a text so far ends inside a code fence."""

    def __init__(self) -> None:
        self._fence = ""
        self._unread: list[str] = []
        """From the start of a line."""

    def add(self, text: str) -> None:
        self._unread.append(text)
        if len(self._unread) > _LINE_HEAD:
            self._catch_up()

    @property
    def is_open(self) -> bool:
        self._catch_up()
        return bool(_fence_after(self._fence, self._unread[0]))

    def _catch_up(self) -> None:
        text = "".join(["\n", *self._unread])
        last = text.rfind("\n")
        self._fence = _fence_after_lines(self._fence, text, 0, last)
        self._unread = [text[last + 1 : last + 1 + _LINE_HEAD]]


class Prose:
    def __init__(self, known_markup: Markers) -> None:
        self.residue: dict[str, None] = {}
        """The known markers that were seen outside code, in order."""
        self._known_markup = known_markup
        self._batch: list[str] = []
        self._batch_size = 0
        self._json = _JsonStrings()
        self._fence = ""
        self._tail = ""
        self._awaited_mark = ""
        self.last_visible = ""
        """The last character since any markup that is not whitespace."""
        self._start_line()

    def add(self, text: str) -> None:
        if self._batch_size > _BATCH:
            self.catch_up()
        self._batch.append(text)
        self._batch_size += len(text)

    def catch_up(self, last: bool = False) -> None:
        """Look at the text added so far. Nobody will ask where we are after the `last` of it."""
        if not self._batch:
            return
        done = len(self._tail)
        text = self._tail + "".join(self._batch)
        self._batch.clear()
        self._batch_size = 0
        end = 0
        while (found := self._known_markup.find(text, end, ended=True))[1]:
            marker, end = found[1], found[0] + len(found[1])
            if end > done and marker not in self.residue:
                self._read(text[done:end])
                done = end
                if not (self.in_block or self._runs):
                    self.residue[marker] = None
        if not last:
            self._read(text[done:])
            self._tail = text[1 - self._known_markup.width :]

    def break_line(self) -> None:
        """Markup was taken out here: what follows counts as a new line."""
        self.catch_up()
        self._tail = self.last_visible = ""
        self._end_line()

    @property
    def in_block(self) -> bool:
        """In a code fence or a JSON string. Directly after a closing fence is outside: templates put calls there."""
        return self._json.inside or bool(_fence_after(self._fence, self._head))

    @property
    def in_blockquote(self) -> bool:
        return _BLOCKQUOTE.match(self._head) is not None

    @property
    def in_quotation(self) -> bool:
        """A quote mark on this line is not closed yet."""
        return bool(self._awaited_mark)

    def quote_rest_of_line(self) -> None:
        self._awaited_mark = self._awaited_mark or _LINE_END

    def end_quotation(self) -> None:
        """Undo `quote_rest_of_line`."""
        self._awaited_mark = self._awaited_mark.replace(_LINE_END, "")

    @property
    def open_runs(self) -> list[int]:
        """The lengths of this line's backtick runs that are not closed yet."""
        self._end_run()
        return [] if self._fence else self._runs

    def _start_line(self) -> None:
        self.at_line_start = True
        self._head = ""
        self._previous = ""
        self._awaited_mark = ""
        self._runs: list[int] = []
        self._run = 0

    def _end_line(self) -> None:
        self._fence = _fence_after(self._fence, self._head)
        self._start_line()

    def _read(self, text: str) -> None:
        self._json.read(text)
        self.last_visible = text.rstrip()[-1:] or self.last_visible
        first, last = text.find("\n"), text.rfind("\n")
        if first >= 0:
            self._head += text[: min(first, _LINE_HEAD - len(self._head))]
            self._end_line()
            self._fence = _fence_after_lines(self._fence, text, first, last)
        self._extend_line(text[last + 1 :])

    def _extend_line(self, text: str) -> None:
        self._head += text[: _LINE_HEAD - len(self._head)]
        self.at_line_start = self.at_line_start and not text.strip()
        self._follow_quote_marks(text)
        if text and text[0] != "`":
            self._end_run()
        for ticks in _TICKS.finditer(text) if "`" in text else ():
            self._run += len(ticks[0])
            if ticks.end() < len(text):
                self._end_run()

    def _follow_quote_marks(self, text: str) -> None:
        for mark in _QUOTE_MARK.finditer(text):
            before = text[mark.start() - 1] if mark.start() else self._previous
            if before == "\\":
                continue
            if self._awaited_mark:
                self._awaited_mark = "" if mark[0] == self._awaited_mark else self._awaited_mark
            elif not mark[0].isascii() or before in ("", *" \t([{:=,"):  # not an apostrophe, or inches
                self._awaited_mark = _CLOSING_MARKS.get(mark[0], "")
        self._previous = text[-1:] or self._previous

    def _end_run(self) -> None:
        if self._run in self._runs:
            del self._runs[self._runs.index(self._run) :]
        elif 0 < self._run <= _LONGEST_RUN:
            self._runs.append(self._run)
        self._run = 0


def _fence_after_lines(fence: str, text: str, start: int, end: int) -> str:
    """As `_fence_after`, for the lines between the newlines at `start` and `end`."""
    if fence in ("", _USUAL_FENCE) and "~~~" not in text and "````" not in text:
        # With one kind of fence, a line that names a language leaves it open whatever came before.
        at = end
        while (at := text.rfind(f"\n{_USUAL_FENCE}", start, at)) >= 0 and not _NAMED_FENCE.match(text, at):
            pass
        start = max(start, at)
    for mark in _FENCE_MARK.finditer(text, start, end):
        fence = _fence_after(fence, text[text.rfind("\n", 0, mark.start()) + 1 : mark.end()][:_LINE_HEAD])
    return fence


def _fence_after(fence: str, line: str) -> str:
    """The fence that is open after this line; empty if none is."""
    if fence:
        closing = _FENCE_CLOSE.fullmatch(line)
        return "" if closing and closing[1].startswith(fence) else fence
    opening = _FENCE_OPEN.fullmatch(line)
    return opening[1] or opening[2] if opening else ""
