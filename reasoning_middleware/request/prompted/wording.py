"""One dialect's words for tools, calls and results. Text from outside is written so that it stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ...checks import Json
from ...dialects.render import fill
from ...dialects.sections import Calls, Prompt, written
from ...dialects.spec import Dialect, built_in
from ...parsing.calls.syntax import syntax_of
from ...parsing.scan.lexicon import lexicon_of
from ...profiles.prompting import TURN_MARKER
from .escapes import ENTITY, entity

_EXAMPLE = ("function_name", {"argument_name": "value"})
_TAG = re.compile(r"</?[\w-]+>")
_STARTS_AS_MARKUP = re.compile(r"[^\w`].*\w")


class Wording:
    def __init__(self, dialect: Dialect | None) -> None:
        hermes = built_in("hermes")
        usual, own = hermes.prompt or Prompt(), (dialect.prompt if dialect else None) or Prompt()
        self.dialect = dialect if dialect and dialect.calls else hermes
        self._instructions = own.instructions or usual.instructions
        self._result = own.result or usual.result
        # What could close a result or forge a turn, and what would not survive being copied into a call.
        markers = {*Prompt(result=self._result).result_markers, *_markers_of(hermes), *_markers_of(dialect or hermes)}
        self._in_result = _starts_of(markers, ENTITY.pattern)
        self._in_instructions = _starts_of({*markers, *_TAG.findall(self._instructions)})

    def instructions(self, functions: Sequence[Json]) -> str:
        tools = "\n".join(map(self.json, functions))
        return fill(self._instructions, tools=tools, example=self.example, in_tags=self.in_tags)

    @property
    def in_tags(self) -> str:
        return _in_tags(self.dialect.calls)

    @property
    def example(self) -> str:
        return self.calls([_EXAMPLE])

    def calls(self, calls: Sequence[tuple[str, Json]]) -> str:
        return self.dialect.render_calls(calls)

    def old_calls(self, calls: Sequence[tuple[str, Json]]) -> str:
        """Their values may have been copied from a result, and are written as the model saw them there."""
        return self.calls([(name, self._inert_value(arguments)) for name, arguments in calls])

    def _inert_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._inert_value(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(self._inert_value, value))
        return self.inert(value) if isinstance(value, str) else value

    def result(self, name: str, text: str) -> str:
        return fill(self._result, name=self.inert(name), result=self.inert(text))

    def inert(self, text: str) -> str:
        """`text` with the first character of each marker written as an entity."""
        return self._in_result.sub(lambda start: entity(start[0]), text)

    def json(self, value: Json) -> str:
        """Inside JSON strings an escape does the same, and loses nothing."""
        text = json.dumps(value, ensure_ascii=False, default=str)
        return self._in_instructions.sub(lambda start: f"\\u{ord(start[0]):04x}", text)


def _in_tags(calls: Calls | None) -> str:
    """A small model leaves out tags that it has only seen in an example. Empty unless one pair wraps each call."""
    if calls is None or calls.section_open:
        return ""
    opener, closer = written(calls.open).strip(), written(calls.close).strip()
    return f" inside {opener}{closer} tags" if _TAG.fullmatch(opener) and _TAG.fullmatch(closer) else ""


def _markers_of(dialect: Dialect) -> list[str]:
    syntax = syntax_of(dialect)
    if syntax is None:
        return list(dialect.stop)
    # Values between tags have no escapes of their own.
    in_values = lexicon_of((dialect,), reads_calls=True).in_raw_value(syntax).all if syntax.argument else ()
    return [*dialect.stop, *syntax.markup, *in_values]


def _starts_of(markers: Iterable[str], *patterns: str) -> re.Pattern[str]:
    """Matches each one's first character. Punctuation and everyday words cannot be told from text, and are left."""
    literal = sorted(re.escape(marker) for marker in map(str.strip, markers) if _STARTS_AS_MARKUP.match(marker))
    return re.compile(f"(?={'|'.join([TURN_MARKER.pattern, *patterns, *literal])}).", re.IGNORECASE)


wording_of = lru_cache(maxsize=256)(Wording)


def plain_wording(dialect: Dialect | None) -> Wording:
    """For calls that stand in a message beside the server's own tools. Templates refuse framing in a content."""
    return wording_of(None if dialect and dialect.messages else dialect)
