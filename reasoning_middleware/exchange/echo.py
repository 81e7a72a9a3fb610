"""A reply that continues a prefill, made to read as if the model had written it all in one go."""

from __future__ import annotations

from os.path import commonprefix

from ..checks import Json
from ..fields import without
from ..messages.reasoning import REASONING_FIELDS, reasoning_of
from ..models.continuation import prefill_of
from ..models.target import Target
from .plan import Plan
from .prefill import block_markers


class Echo:
    """Some servers repeat a prefill before they continue it: in the content, or parted into reasoning and content."""

    def __init__(self, plan: Plan, target: Target) -> None:
        server = prefill_of(target)
        self._said = plan.said
        prefill = plan.continuation[-1]["content"]
        # With no block before it, a repeated answer cannot be told from one that goes on with the same words.
        is_plain = prefill == plan.said.written
        self._inline = "" if is_plain and not (server and server.echoes) else prefill
        self._new_turn = _NewTurn(server.new_turns if server else ())
        # A server that ignores a prefill begins with a block again, and would repeat what the client has.
        self._new_block = _NewTurn((f"{block_markers(plan, target)[0]}\n",) if plan.said.written else ())
        self._servers_block = _Repeat("".join(block_markers(plan, target)) if server and server.writes_block else "")
        """The empty one that the server put before the prefill."""
        self._in_field = _Repeat(plan.said.reasoning)
        self._in_content: _Repeat | None = None
        self._has_field = False
        self._is_at_start = not plan.said.written

    @property
    def has_started_again(self) -> bool:
        return self._new_turn.has_begun or self._new_block.has_begun

    def removed_from(self, delta: Json, is_last: bool = False) -> Json:
        """The delta or message without its share of the echo. What may yet be a part of it is held until the last."""
        changed = without(delta, *REASONING_FIELDS)
        self._has_field |= bool(reasoning_of(delta))
        if reasoning := self._in_field.feed(reasoning_of(delta), is_last):
            changed["reasoning_content"] = reasoning
        content = delta.get("content") or ""
        if isinstance(content, str) and (content or self._in_content):
            self._in_content = self._in_content or _Repeat(self._said.written if self._has_field else self._inline)
            for stage in (self._new_turn, self._servers_block, self._in_content, self._new_block):
                content = stage.feed(content, is_last)
            changed["content"] = content.lstrip() if self._is_at_start else content
            self._is_at_start = self._is_at_start and not changed["content"]
        return changed


class _NewTurn:
    """Withholds a reply that begins with one of these headers: it continues nothing, and answers nothing."""

    def __init__(self, headers: tuple[str, ...]) -> None:
        self.has_begun = False
        self._headers = headers
        self._held = ""

    def feed(self, text: str, is_last: bool) -> str:
        text, self._held = self._held + text, ""
        self.has_begun = self.has_begun or text.startswith(self._headers)
        if self.has_begun:
            return ""
        if not is_last and any(header.startswith(text) for header in self._headers):
            self._held = text
            return ""
        self._headers = ()
        return text


class _Repeat:
    """Takes a text off the start of a stream, if it is there. A template may have changed its whitespace."""

    def __init__(self, text: str) -> None:
        self._expected = "".join(text.split())
        self._trailing_space = text[len(text.rstrip()) :]
        self._matched = 0
        self._held: list[str] = []

    def feed(self, text: str, is_last: bool) -> str:
        self._held.append(text)
        for at, character in enumerate(text if self._matched < len(self._expected) else ""):
            if character.isspace():
                continue
            if character != self._expected[self._matched]:
                self._expected, self._matched, self._trailing_space = "", 0, ""
                break
            self._matched += 1
            if self._matched == len(self._expected):
                self._held = [text[at + 1 :]]
                break
        if self._matched < len(self._expected):
            if not is_last:
                return ""
            self._trailing_space = ""
        rest, self._held = "".join(self._held), []
        repeated = commonprefix([rest, self._trailing_space])  # noqa: RUF071 (texts, not paths)
        self._trailing_space = self._trailing_space[len(repeated) :] if repeated == rest else ""
        return rest[len(repeated) :]
