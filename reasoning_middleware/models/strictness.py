"""Which histories a chat template or a hosted API refuses, and the words in which it does. All matching rows count."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

from .target import CLAUDE, MISTRAL, OPENAI, Target

Fault = Literal[
    "unreadable arguments",
    "call with no result",
    "result with no call",
    "id not in Kimi's form",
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


class Strictness(NamedTuple):
    models: str
    faults: tuple[Fault, ...]
    source: str


_PAIRS: tuple[Fault, ...] = ("call with no result", "result with no call")
_ONE_SYSTEM: tuple[Fault, ...] = ("developer role", "repeated system message", "late system message")
_ALTERNATION: tuple[Fault, ...] = ("assistant speaks first", "same role twice", "user message after a result")

_RAISES = "Its chat template raises"
_LEAVES_OUT = "Its chat template leaves such a message out of the prompt"
_NEWER_MISTRAL = ("mistral-medium>=3.5", "mistral-small>=4", "mistral-small-2603", "mistral-large>=4")
_OLDER_MISTRAL = " ".join([MISTRAL, *(f"!{models}" for models in _NEWER_MISTRAL)])

_IN_TEMPLATES = (
    Strictness("qwen>=3.5|ornith", (*_ONE_SYSTEM, "no user message"), _RAISES),
    Strictness("gemma<4 !functiongemma", (*_ONE_SYSTEM, *_ALTERNATION), _RAISES),
    Strictness("gemma<3", ("system role",), _RAISES),
    Strictness("medgemma", (*_ONE_SYSTEM, *_ALTERNATION), _RAISES),
    Strictness(
        MISTRAL,
        (*_PAIRS, "developer role", "late system message", "empty assistant message", "assistant speaks first"),
        "Its chat template raises, and so does mistral-common's validator",
    ),
    Strictness(_OLDER_MISTRAL, (*_ONE_SYSTEM, *_ALTERNATION, "id not of nine characters"), _RAISES),
    Strictness("command-r|command-r7b|aya", (*_ONE_SYSTEM, "assistant speaks first", "same role twice"), _RAISES),
    Strictness("apertus", _ONE_SYSTEM, _RAISES),
    Strictness("k2-horizon", ("late system message",), _RAISES),
    Strictness("deepseek>=4.1|inkling", ("developer role",), _RAISES),
    Strictness("gpt-oss|gptoss|llm-jp>=4|minimax>=2|kimi>=3", ("result with no call",), _RAISES),
    Strictness("kimi=2|kimi=2.5|kimi=2.6|kimi=2.7", ("id not in Kimi's form",), "Moonshot: Kimi K2's tool call guide"),
    Strictness("minimax|smollm=3|llm-jp>=4", _ONE_SYSTEM, _LEAVES_OUT),
    Strictness("nemotron nano v2 !llama", (*_ONE_SYSTEM, "no user message"), _LEAVES_OUT),
)

_ON_ANY_SERVER = Strictness("", ("unreadable arguments",), "SGLang, llama.cpp and Ollama parse old arguments")

_ON_HOSTS = {
    "dashscope": (Strictness("", _PAIRS, "Its error text in QwenLM/qwen-code 606"),),
    "deepseek": (Strictness("", _PAIRS, "Its error texts in itmisx/deepx-code 94 and agno-agi/agno 3105"),),
    "mistral": (
        Strictness(
            "",
            (*_PAIRS, "late system message", "empty assistant message", "user message after a result"),
            "mistral-common's validator; pydantic-ai's Mistral provider",
        ),
        Strictness(
            "mistral-7b|mixtral|nemo|2407|2409|2410|2411|2501|2503|2506",
            ("id not of nine characters",),
            "mistral-common's validator",
        ),
    ),
    "moonshot": (Strictness("", _PAIRS, "Its error text in MoonshotAI/kimi-cli 1977"),),
}

_CLOSED = (Strictness(f"{CLAUDE}|{OPENAI}", _PAIRS, "Anthropic: Handle tool calls; OpenAI's error texts"),)

# Not "system role": a system message of its own is given up only where the refusal points to it.
_AFTER_A_REFUSAL: tuple[Fault, ...] = (
    "unreadable arguments",
    *_PAIRS,
    *_ONE_SYSTEM,
    *_ALTERNATION,
    "empty assistant message",
    "no user message",
)


@lru_cache(maxsize=1024)
def strictness_of(target: Target) -> tuple[Strictness, ...]:
    rows: tuple[Strictness, ...]
    if target.responses_api:  # the server may hold the start of the history, and with it a result's call
        rows = ()
    elif target.closed:
        rows = _CLOSED
    elif target.server == "hosted":
        rows = _ON_HOSTS.get(target.host, ())
    elif target.server == "ollama":  # it has templates of its own
        rows = (_ON_ANY_SERVER,)
    else:
        rows = (_ON_ANY_SERVER, *_IN_TEMPLATES)
    return tuple(row for row in rows if target.is_a(row.models))


@lru_cache(maxsize=1024)
def faults_to_mend(target: Target, was_refused: bool) -> frozenset[Fault]:
    faults = {fault for row in strictness_of(target) for fault in row.faults}
    if was_refused:
        faults.update(_AFTER_A_REFUSAL)
        if not target.closed:  # a vendor's ids may carry its signature
            faults.add("id not in Kimi's form" if target.is_a("kimi") else "id not of nine characters")
    return frozenset(faults)


NO_SYSTEM_ROLE_TEXTS = ("system role not supported",)
"""Gemma 2's template."""
ONLY_TWO_ROLES_TEXTS = (
    "roles must alternate",
    "only user and assistant roles",
    "must only contain user or assistant roles",
)
"""These mean the same, once nothing else is wrong. Mistral 7B's first templates, as in vllm-project/vllm 2080."""

# In lower case. Sources: the templates in llama.cpp and trl, mistral-common's validator, the servers' code, and the
# hosted APIs' errors in user reports.
REFUSAL_TEXTS = (
    # Order and roles.
    *NO_SYSTEM_ROLE_TEXTS,
    *ONLY_TWO_ROLES_TEXTS,
    "system message must be at the beginning",
    "invalid system message",
    "no user query found",
    "no first user message",
    "must start with a user",
    "unexpected role",
    "unexpected message role",
    "unknown message role",
    "unsupported message role",
    "invalid message role",
    "unknown role",
    "invalid role",
    "roles are supported",
    "successive user or assistant messages",
    "2 or more assistant messages",
    "assistant message must have",
    "'assistant' must not be empty",
    "must have non-empty content",
    "text content blocks must be non-empty",
    # Calls and results.
    "must be followed by tool messages",
    "must be a response to a prece",  # OpenAI spells the rest wrong
    "no previous assistant message with a tool call",
    "tool message outside of assistant",
    "no matching tool_call_id",
    "could not resolve its source function name",
    "need a resolvable tool name",
    "same number of function calls and responses",
    "more tool responses than tool calls",
    "unexpected tool call id",
    "duplicate tool call id",
    "ids were found without `tool_result`",
    "unexpected `tool_use_id`",
    "missing corresponding tool call",
    "number of function response parts",
    "tool call result does not follow",
    # Ids and arguments.
    "alphanumeric strings with length 9",
    "with a length of 9",
    "failed to parse tool call arguments",
    "invalid tool call arguments",
    "arguments must be",
    "arguments to be a dict",
    "invalid function arguments json",
    "must be in json format",
    "can only get item pairs from a mapping",
)
