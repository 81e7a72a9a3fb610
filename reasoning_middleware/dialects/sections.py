"""The sections of a dialect: how a family of models writes reasoning and calls. The parser and grammar read these.

Wherever a marker is expected, a list gives other spellings. The first is the one that is written.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

Spellings = tuple[str, ...]

USUAL_ID = "call_{random24}"
BODIES = ("json", "python", "named-json", "literal", "tags", "xml")
SEQUENCE_BODIES = ("json", "python")
"""Bodies in which each call holds its own name, so there is no head."""
_MARKER = r"<[^<>]+>|\[[^\[\]]+\]"


def written(spellings: Spellings) -> str:
    return spellings[0] if spellings else ""


class Region(NamedTuple):
    """Reasoning, or a wrapper around the answer."""

    open: Spellings
    close: Spellings = ()
    first_only: bool = False
    """The opener is an ordinary word: it counts only at the very start of the region's place in the reply."""


class Switch(NamedTuple):
    """A request setting that changes whether the prompt ends inside a reasoning block."""

    pre_opened: bool
    key: str = ""
    """A key of `chat_template_kwargs`, to be compared with `value`."""
    value: bool | int | str | None = None
    phrase: str = ""
    """Or a phrase in a message."""
    after_role: str = ""
    """It counts only if the last message has this role."""


class Start(NamedTuple):
    """Whether the prompt ends inside a reasoning block. The first switch that is set overrides `pre_opened`."""

    pre_opened: bool = False
    switches: tuple[Switch, ...] = ()


class Messages(NamedTuple):
    """Framing: the reply is a series of messages, each with a header that says what it is."""

    start: Spellings
    body: Spellings
    end: Spellings
    first: Spellings = ()
    """How the first header may begin, since the prompt holds its start."""
    recipient: str = "to="
    reasoning: Spellings = ()
    answer: Spellings = ()
    filler: Spellings = ()
    """Words and markers of a header that change nothing."""
    tool_prefix: str = ""
    built_in: Spellings = ()
    """Recipients that are the server's tools, not the caller's."""
    call_header: str = ""
    next: str = ""
    """What is written from one message's end to where the prompt would stop."""


class Calls(NamedTuple):
    """`section_open (open head BODY tail close)+ section_close`. Any part but the body may be absent."""

    body: str
    section_open: Spellings = ()
    open: Spellings = ()
    head: Spellings = ()
    argument: Spellings = ()
    tail: Spellings = ()
    close: Spellings = ()
    section_close: Spellings = ()
    between: str = ""
    array: bool = False
    name_key: str = "name"
    """Empty if the name is itself the key."""
    arguments_key: str = "arguments"
    quote: str = ""
    item_key: str = "item"
    type_labels: tuple[tuple[str, str], ...] = ()
    """What `{type}` is for each JSON type; `other` stands for those not listed."""
    id: str = USUAL_ID
    key_escapes: tuple[tuple[str, str], ...] = ()
    """What is written for each character that a `{key}` cannot hold."""
    wrappers: Spellings = ()
    """Wrong opening tags that models put around a reply which is nothing but a JSON call."""


class Prompt(NamedTuple):
    """The wording of prompted tools. What is left empty is taken from the `hermes` dialect."""

    instructions: str = ""
    """Joined to the system message, with `{tools}`, `{example}` and `{in_tags}` filled in."""
    result: str = ""
    """Wraps the `{result}` of one call, and may show the call's `{name}`."""

    @property
    def result_markers(self) -> tuple[str, str]:
        """The first marker of a result's wrapper, and its last."""
        before, _, after = self.result.partition("{result}")
        before, after = before.partition("{name}")[0].strip(), after.strip()
        opener, closer = re.match(_MARKER, before), re.search(rf"(?:{_MARKER})\Z", after)
        return opener[0] if opener else before, closer[0] if closer else after


@dataclass(frozen=True)
class Sections:
    """All that a dialect holds."""

    name: str = "custom"
    source: str = field(default="", compare=False)
    reasoning: Region | None = None
    start: Start | None = None
    answer: Region | None = None
    messages: Messages | None = None
    calls: Calls | None = None
    stop: Spellings = ()
    respell: tuple[tuple[str, str], ...] = ()
    """Replacements that hosts make inside call markers."""
    own_only: Spellings = ()
    """Markers that are everyday text on other models."""
    also: Spellings = ()
    """Built-in dialects that the same models write."""
    special_tokens: bool = False
    """vLLM and SGLang drop the markers unless asked to keep them."""
    prompt: Prompt | None = None

    def __hash__(self) -> int:
        # Each request looks its dialect up, and hashing every marker would be most of that cost.
        return hash((self.name, self.reasoning and self.reasoning.open, self.calls and self.calls.open))
