"""All that is settled before a reply's first character: markers, tools and the starting state."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..checks import Json
from ..dialects.render import fill
from ..dialects.sections import USUAL_ID, Region
from ..dialects.spec import Dialect, built_in
from ..fields import output_limit, template_kwargs
from ..messages.reasoning import text_in
from ..messages.roles import role_of
from ..options import Options
from ..profiles.start import can_be_pre_opened, is_pre_opened, is_switched_on
from ..profiles.target import Target
from ..schema import MAPPINGS, Toolbox, listed
from .clients_tags import ClientsTags
from .scan.lexicon import Lexicon, lexicon_of

_ID_CHARACTERS = (b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" * 5)[:256]  # one for each byte
_RANDOM_SLOT = re.compile(r"\{random(\d+)\}")
SMALLEST_LIMIT_FOR_THINKING = 128
"""A client that allows fewer tokens expects an answer at once."""


class Seen(NamedTuple):
    """What a deployment's earlier replies have shown of how they start."""

    starts_in_reasoning: bool | None = None
    lacked_closer: bool = False
    """The last one ended with no closer, so a switch on the server may have turned thinking off."""


class Opening(NamedTuple):
    """Whether the prompt ends inside a reasoning block, and how far that is a guess."""

    is_assumed: bool = False
    is_possible: bool = False
    """A closer with no opener ends reasoning."""
    holds_if_cut: bool = False
    """A reply that the limit cuts before any closer is reasoning."""
    holds_if_stopped: bool = False
    """So is one that a `stop` sequence may have ended."""
    waits: bool = False
    """A stream is held until it shows, where it would otherwise go by the guess."""


class OldCalls:
    """Some models number their calls through the conversation, whose start may have been trimmed away."""

    def __init__(self, messages: object) -> None:
        self._messages = messages

    @cached_property
    def next_index(self) -> int:
        index = 0
        for message in listed(self._messages):
            for call in listed(message.get("tool_calls")) if isinstance(message, dict) else ():
                number = str(call.get("id")).rpartition(":")[2] if isinstance(call, dict) else ""
                index = max(index, int(number) if number.isdecimal() and len(number) < 9 else 0) + 1
        return index


class Context(NamedTuple):
    options: Options
    model: str
    lexicon: Lexicon
    offered: Toolbox
    tools: Toolbox
    """Empty if calls are not to be read out of text."""
    opening: Opening
    reads_tags: bool
    anywhere: Container[Region]
    """The blocks that were asked for. They are read in the answer too."""
    clients_tags: Container[Region]
    has_stop: bool
    """A `stop` sequence may end the reply where the model would have gone on."""
    wants_json: bool
    old_calls: OldCalls
    marks_broken_calls: bool = False
    """An unreadable call comes as `BrokenCall` and not as `Text`, and an invented result as `InventedResult`."""
    random_bytes: Callable[[int], bytes] = os.urandom

    @property
    def manages_calls(self) -> bool:
        """The server's own calls get the care that those from text do. A vendor's API needs none."""
        return bool(self.tools) or self.options.repair_native_calls

    def reading_anywhere(self) -> Context:
        """For a caller who asks for every block, wherever it stands."""
        opening = self.opening._replace(is_possible=self.options.start_with_reasoning is not False)
        every_block = frozenset(self.lexicon.openers.values())
        return self._replace(opening=opening, reads_tags=True, anywhere=every_block, clients_tags=())

    def call_id(self, written_in: Dialect | None, name: str, index: int) -> str:
        """An id that the model accepts back. Under an alias, the markup shows which model it is."""
        formats = (dialect.calls for dialect in (*self.lexicon.own, written_in) if dialect and dialect.calls)
        template = _RANDOM_SLOT.sub(self._random_text, next((calls.id for calls in formats), USUAL_ID))
        return fill(template, name=name, index=self.old_calls.next_index + index) if "{" in template else template

    def _random_text(self, slot: re.Match[str]) -> str:
        return self.random_bytes(int(slot[1])).translate(_ID_CHARACTERS).decode()


def main_dialect(options: Options, target: Target) -> Dialect | None:
    return options.dialect or (built_in(target.family.dialect) if target.family else None)


def starts_in_reasoning(options: Options, target: Target, sent: Json) -> bool:
    start = options.start_with_reasoning
    if start is True:  # which describes the template's default
        return all(template_kwargs(sent).get(key) is not False for key in ("enable_thinking", "thinking"))
    return start is not False and is_pre_opened(target, options.dialect, sent)


@lru_cache(maxsize=64)
def own_lexicon(dialect: Dialect | None, tag_name: str | None, reads_calls: bool) -> Lexicon:
    own = [dialect, *map(built_in, dialect.also)] if dialect else []
    if tag_name:
        own.append(Dialect("tag_name", reasoning=Region((f"<{tag_name}>",), (f"</{tag_name}>",))))
    return lexicon_of(tuple(own), reads_calls)


def context_for(
    options: Options,
    target: Target,
    model: str,
    asked: Json,
    sent: Json,
    seen: Seen = Seen(),  # noqa: B008
) -> Context:
    """Tools are those that the caller `asked` with; the starting state follows the switches that were `sent`."""
    reads_calls = (
        not target.closed or options.dialect is not None if options.tool_calls == "auto" else options.tool_calls
    )
    choice = asked.get("tool_choice")
    forbidden = (choice.get("type") if isinstance(choice, MAPPINGS) else choice) == "none"
    offered = Toolbox(asked.get("tools"))
    tools = offered if reads_calls and not forbidden else Toolbox(None)
    response_format = asked.get("response_format")
    wants_json = bool(response_format) and response_format != {"type": "text"}
    lexicon = own_lexicon(main_dialect(options, target), options.tag_name, bool(tools))
    is_told = options.dialect or options.tag_name or options.start_with_reasoning in (True, "hold")
    return Context(
        options,
        model,
        lexicon,
        offered,
        tools,
        opening=_opening(options, target, output_limit(asked), sent, seen, lexicon),
        reads_tags=not target.closed or bool(is_told),
        anywhere=(lexicon.openers[f"<{options.tag_name}>"],) if options.tag_name else (),
        clients_tags=ClientsTags(asked.get("messages"), target, options, lexicon),
        has_stop=bool(sent.get("stop")),
        wants_json=wants_json,
        old_calls=OldCalls(asked.get("messages") if tools else None),
    )


def _opening(options: Options, target: Target, limit: int | None, sent: Json, seen: Seen, lexicon: Lexicon) -> Opening:
    """`limit` is the client's: one of ours says nothing of what it expects."""
    told, drops = options.start_with_reasoning, options.reasoning_output == "drop"
    if told is False:
        return Opening()
    known = seen.starts_in_reasoning
    if not (starts_in_reasoning(options, target, sent) if known is None else known):
        is_possible = told != "auto" or can_be_pre_opened(target, options.dialect) or _prefills_opener(sent, lexicon)
        return Opening(is_possible=is_possible, waits=told == "hold" or (drops and is_possible))
    is_asked_for = options.thinking not in (None, "off") or is_switched_on(target, options.dialect, sent)
    is_likely = told is True or not seen.lacked_closer
    has_room = (limit or SMALLEST_LIMIT_FOR_THINKING) >= SMALLEST_LIMIT_FOR_THINKING
    is_sure_to_think = bool(has_room or known or told is True or is_asked_for or drops)
    return Opening(
        is_assumed=True,
        is_possible=True,
        holds_if_cut=is_likely and is_sure_to_think,
        holds_if_stopped=is_likely and is_sure_to_think and bool(sent.get("stop")),
        waits=told == "hold" or not is_sure_to_think,
    )


def _prefills_opener(sent: Json, lexicon: Lexicon) -> bool:
    """Whether the client's own prefill ends inside a block."""
    last = next(reversed(listed(sent.get("messages"))), None)
    if not isinstance(last, dict) or role_of(last) != "assistant":
        return False
    text = "".join(map(text_in, listed(last.get("content"))))
    region = lexicon.openers.get(lexicon.block_starts.at(text.lstrip(), 0))
    return region is not None and not any(closer in text for closer in region.close)
