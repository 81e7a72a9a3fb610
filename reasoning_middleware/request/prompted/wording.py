"""One dialect's words for tools, calls and results. Text from outside is written so that it stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from ...checks import Json
from ...dialects.registry import built_in
from ...dialects.render import fill, section_frame
from ...dialects.spec import Calls, Dialect, Prompt, written
from ...models.prompting import TURN_MARKER
from ...parsing.scan.markers import lead

_EXAMPLE = ("function_name", {"argument_name": "value"})
_TAG = re.compile(r"</?[\w-]+>")
_ENTITIES = {"<": "&lt;"}


class Wording:
    def __init__(self, dialect: Dialect | None) -> None:
        hermes = built_in("hermes")
        usual, own = hermes.prompt or Prompt(), (dialect.prompt if dialect else None) or Prompt()
        self.dialect = dialect if dialect and dialect.calls else hermes
        self._instructions = own.instructions or usual.instructions
        self._result = own.result or usual.result
        opener, closer = _wrapper_markers(self._result)
        self.result_openers = (opener,)
        markers = {opener, closer, *_TAG.findall(self._instructions)}
        for each in (hermes, built_in("think"), dialect or hermes):
            markers.update(_markers_of(each))
        # A marker that is an everyday word cannot be told from text, by the model or by us.
        literal = sorted(re.escape(marker) for marker in map(str.strip, markers) if marker and not marker[0].isalnum())
        self._marker_start = re.compile(f"(?={'|'.join([TURN_MARKER.pattern, *literal])}).", re.IGNORECASE)

    def instructions(self, functions: Sequence[Json]) -> str:
        tools = "\n".join(map(self.json, functions))
        return fill(self._instructions, tools=tools, example=self.example, in_tags=_in_tags(self.dialect.calls))

    @property
    def example(self) -> str:
        return self.calls([_EXAMPLE])

    def calls(self, calls: Sequence[tuple[str, Json]]) -> str:
        return self.dialect.render_calls(calls)

    @property
    def after_calls(self) -> str:
        return section_frame(self.dialect, self.dialect.calls)[2] if self.dialect.calls else ""

    def result(self, name: str, text: str) -> str:
        return fill(self._result, name=self.inert(name), result=self.inert(text))

    def inert(self, text: str) -> str:
        """`text` with the first character of each marker written as an entity, which models read as that character."""
        return self._marker_start.sub(lambda start: _ENTITIES.get(start[0], f"&#{ord(start[0])};"), text)

    def json(self, value: Json) -> str:
        """Inside JSON strings an escape does the same, and loses nothing."""
        text = json.dumps(value, ensure_ascii=False, default=str)
        return self._marker_start.sub(lambda start: f"\\u{ord(start[0]):04x}", text)


def _in_tags(calls: Calls | None) -> str:
    """A small model leaves out tags that it has only seen in an example. Empty unless one pair wraps each call."""
    if calls is None or calls.section_open:
        return ""
    opener, closer = written(calls.open).strip(), written(calls.close).strip()
    return f" inside {opener}{closer} tags" if _TAG.fullmatch(opener) and _TAG.fullmatch(closer) else ""


def _wrapper_markers(template: str) -> tuple[str, str]:
    """The first marker of a result's wrapper, and its last."""
    before, _, after = template.partition("{result}")
    before, after = before.partition("{name}")[0].strip(), after.strip()
    opener, closer = re.match(r"<[^<>]+>|\[[^\[\]]+\]", before), re.search(r"(?:<[^<>]+>|\[[^\[\]]+\])\Z", after)
    return opener[0] if opener else before, closer[0] if closer else after


def _markers_of(dialect: Dialect) -> list[str]:
    """Those that begin or end a block, a call or a turn. The tags inside a call are everyday XML, harmless alone."""
    markers = list(dialect.stop)
    if region := dialect.reasoning:
        markers += [*region.open, *region.close]
    if calls := dialect.calls:
        outer = (*calls.section_open, *calls.open, *calls.close, *calls.section_close) or (*calls.head, *calls.tail)
        markers += [calls.quote, *(marker for marker in map(lead, outer) if marker.strip("`"))]
    return markers


wording_of = lru_cache(maxsize=256)(Wording)


def plain_wording(dialect: Dialect | None) -> Wording:
    """For calls that stand in a message beside the server's own tools. Templates refuse framing in a content."""
    return wording_of(None if dialect and dialect.messages else dialect)
