"""What can be said of a family of models. In each table the first row that matches a name counts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ..dialects.sections import Start, Switch
from .thinking import Thinking

Control = Literal["claude", "gemini", "effort", "type", "dashscope", "openrouter", "template", "think"]
"""The fields in which thinking is asked for. `type` is `thinking.type`; `template` is `chat_template_kwargs`."""

Form = Literal["as_is", "field", "inline", "chunks", "claude", "gemini", "responses"]
"""How old reasoning is sent back."""

Scope = Literal["none", "loop", "since_answer", "calls", "all"]
"""`loop`: after the last user message. `since_answer`: after the last final answer. `calls`: the loop, and any
earlier message that holds a call."""

Fault = Literal[
    "unreadable arguments",
    "call with no result",
    "result with no call",
    "id not numbered by function",
    "id not of nine characters",
    "developer role",
    "repeated system message",
    "late system message",
    "system role",
    "empty assistant message",
    "no user message",
    "assistant speaks first",
    "same role twice",
    "user message after a result",
]


class Family(NamedTuple):
    """The dialect that some versions write, and whether their prompt ends inside a reasoning block."""

    title: str
    models: str
    dialect: str
    start: Start = Start()


class History(NamedTuple):
    models: str
    keep: Scope
    form: Form = "field"
    source: str = ""
    demands: Literal["", "calls", "all"] = ""
    """The messages on which the vendor's API refuses a missing field."""
    template_demands: bool = False
    """The chat template makes that demand, so a server that runs it does too."""
    accepts_empty: bool = False
    keep_switch: tuple[str, bool | str] | None = None
    """A request setting, and the value at which everything is kept."""
    needs_tools: bool = False
    """With no tools in the request, nothing is kept."""
    binds_prefix: bool = False
    """A signed block is valid only after exactly the messages that it followed."""
    tags: tuple[str, str] = ("<think>", "</think>")
    fields: tuple[str, ...] = ()
    """The host's names for the reasoning field. Empty if they are unknown."""


class Strictness(NamedTuple):
    """Histories that are refused. All matching rows count."""

    models: str
    faults: tuple[Fault, ...]
    source: str = "Its chat template raises"


class TemplateOff(NamedTuple):
    """How a model's own chat template turns thinking off. Another template, as an imported GGUF has, does not."""

    models: str = ""
    phrase: str = ""
    """Words in the first system message that the template obeys. Qwen3's are left out: the model itself obeys them."""
    gap: str = "\n\n"
    """What it writes after the empty block."""
    marks_old_turns: bool = False
    """It begins the model's old turns with that block too. Without it there, SmolLM3 makes up its next result."""


class Vendor(NamedTuple):
    """Closed models, whose API parses their output."""

    models: str
    control: Control | None = None
    """The vendor's own thinking fields, where a host takes them."""
    restricts_sampling: bool = False
    """While a model thinks, it takes only a temperature of 1, and no `top_p` below `lowest_top_p`."""
    lowest_top_p: float | None = None
    refuses_default_sampling: bool = False
    """A model that rejects sampling refuses those values too."""


class FamilyProfile(NamedTuple):
    """All that is known of one family. `models` in a row, and each string here, is a rule of names.py."""

    versions: tuple[Family, ...] = ()
    """The last row covers later versions. Sources: the chat templates and parsers that each dialect's file names."""
    vendor: Vendor | None = None
    signs: Mapping[str, str] = {}
    """A name for `base_model`, and a pattern for markup that only this model writes. Sources: the dialect files."""
    thinking: tuple[Thinking, ...] = ()
    """No row reaches past the versions that are documented: a newer model passes through."""
    thinking_in_template: tuple[Thinking, ...] = ()
    """Where the chat template takes other controls than the vendor's API."""
    thinking_on: Mapping[str, tuple[Thinking, ...]] = {}
    """Where a hosted API does."""
    plain: str = ""
    """The models that do not reason, unless a fine-tune's name says that it does."""
    history: tuple[History, ...] = ()
    history_on: Mapping[str, tuple[History, ...]] = {}
    """Where a hosted API reads old reasoning in its own way."""
    strictness: tuple[Strictness, ...] = ()
    own_ids: str = ""
    """The models whose call ids, after a refusal, are numbered by function and not cut to nine characters."""
    template_off: tuple[TemplateOff, ...] = ()
    drops_tools: str = ""
    """Their template has no place for tools, and its own text is long enough to hide that from a token count."""
    drops_old_calls: str = ""
    """Their template writes an assistant's content, and never its `tool_calls`."""
    rewrites_block: str = ""
    """Their template drops a prefill's block, or puts an empty one before it. Notes are sent in its place."""
    refuses_template_kwargs: str = ""
    """They take an effort in place of `chat_template_kwargs`."""


def open_unless(*settings: tuple[str, bool | str]) -> Start:
    return Start(True, tuple(Switch(False, key, value) for key, value in settings))


def open_if(*settings: tuple[str, bool | str]) -> Start:
    return Start(False, tuple(Switch(True, key, value) for key, value in settings))


OPEN = Start(True)
OPEN_BY_DEFAULT = open_unless(("enable_thinking", False))
OPEN_IF_ENABLED = open_if(("enable_thinking", True))

PAIRS: tuple[Fault, ...] = ("call with no result", "result with no call")
ONE_SYSTEM: tuple[Fault, ...] = ("developer role", "repeated system message", "late system message")
ALTERNATION: tuple[Fault, ...] = ("assistant speaks first", "same role twice", "user message after a result")
LEAVES_OUT = "Its chat template leaves such a message out of the prompt"
