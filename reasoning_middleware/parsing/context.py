"""All that is settled before a reply's first character: markers, tools and the starting state."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ..checks import Json
from ..dialects.registry import built_in
from ..dialects.render import fill
from ..dialects.spec import USUAL_ID, Dialect, Region
from ..models.start import is_pre_opened
from ..models.target import Target
from ..options import Options
from ..schema import Toolbox, listed
from .scan.lexicon import Lexicon, lexicon_of

_ID_CHARACTERS = (b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" * 5)[:256]  # one for each byte
_RANDOM_SLOT = re.compile(r"\{random(\d+)\}")


class Context(NamedTuple):
    options: Options
    model: str
    lexicon: Lexicon
    offered: Toolbox
    tools: Toolbox
    """Empty if calls are not to be read out of text."""
    pre_opened: bool
    wants_json: bool
    first_call_index: int
    marks_broken_calls: bool = False
    """An unreadable call comes as `BrokenCall` and not as `Text`."""

    def call_id(self, written_in: Dialect | None, name: str, index: int) -> str:
        """An id that the model accepts back. Under an alias, the markup shows which model it is."""
        formats = (dialect.calls for dialect in (*self.lexicon.own, written_in) if dialect and dialect.calls)
        template = _RANDOM_SLOT.sub(_random_text, next((calls.id for calls in formats), USUAL_ID))
        return fill(template, name=name, index=self.first_call_index + index) if "{" in template else template


def _random_text(slot: re.Match[str]) -> str:
    return os.urandom(int(slot[1])).translate(_ID_CHARACTERS).decode()


def main_dialect(options: Options, target: Target) -> Dialect | None:
    return options.dialect or (built_in(target.family.dialect) if target.family else None)


def starts_in_reasoning(options: Options, target: Target, sent: Json) -> bool:
    start = options.start_with_reasoning
    return start if isinstance(start, bool) else is_pre_opened(target, options.dialect, sent)


@lru_cache(maxsize=64)
def own_lexicon(
    dialect: Dialect | None, tag_name: str | None, reads_calls: bool, result_openers: tuple[str, ...] = ()
) -> Lexicon:
    own = [dialect, *map(built_in, dialect.also)] if dialect else []
    if tag_name:
        own.append(Dialect("tag_name", reasoning=Region((f"<{tag_name}>",), (f"</{tag_name}>",))))
    return lexicon_of(tuple(own), reads_calls, result_openers)


def context_for(
    options: Options, target: Target, model: str, asked: Json, sent: Json, result_openers: tuple[str, ...] = ()
) -> Context:
    """Tools are those that the caller `asked` with; the starting state follows the switches that were `sent`.

    `result_openers` begin a tool's result in the prompt. Where the model writes one itself, its turn ends.
    """
    reads_calls = (
        not target.closed or options.dialect is not None if options.tool_calls == "auto" else options.tool_calls
    )
    choice = asked.get("tool_choice")
    forbidden = (choice.get("type") if isinstance(choice, Mapping) else choice) == "none"
    offered = Toolbox(asked.get("tools"))
    tools = offered if reads_calls and not forbidden else Toolbox(None)
    response_format = asked.get("response_format")
    wants_json = bool(response_format) and response_format != {"type": "text"}
    pre_opened = starts_in_reasoning(options, target, sent)
    openers = tuple(filter(None, map(str.strip, result_openers)))
    lexicon = own_lexicon(main_dialect(options, target), options.tag_name, bool(tools), openers)
    first_call_index = _next_call_index(asked.get("messages")) if tools else 0
    return Context(options, model, lexicon, offered, tools, pre_opened, wants_json, first_call_index)


def _next_call_index(messages: object) -> int:
    """Some models number their calls through the conversation, whose start may have been trimmed away."""
    index = 0
    for message in listed(messages):
        for call in listed(message.get("tool_calls")) if isinstance(message, dict) else ():
            number = str(call.get("id")).rpartition(":")[2] if isinstance(call, dict) else ""
            index = max(index, int(number) if number.isdecimal() and len(number) < 9 else 0) + 1
    return index
