"""Which histories a chat template or a hosted API refuses, and the words in which it does."""

from __future__ import annotations

from functools import lru_cache

from .families import CLOSED_FAMILIES, OPEN_FAMILIES
from .family_spec import ALTERNATION, ONE_SYSTEM, PAIRS, Fault, Strictness
from .hosts import HOSTS
from .target import Target

_ON_ANY_SERVER = Strictness("", ("unreadable arguments",), "SGLang, llama.cpp and Ollama parse old arguments")

# Not "system role": a system message of its own is given up only where the refusal points to it.
_AFTER_A_REFUSAL: tuple[Fault, ...] = (
    "unreadable arguments",
    *PAIRS,
    *ONE_SYSTEM,
    *ALTERNATION,
    "empty assistant message",
    "no user message",
)


@lru_cache(maxsize=1024)
def strictness_of(target: Target) -> tuple[Strictness, ...]:
    rows: tuple[Strictness, ...]
    if target.responses_api:  # the server may hold the start of the history, and with it a result's call
        rows = ()
    elif target.closed:
        rows = tuple(row for profile in CLOSED_FAMILIES for row in profile.strictness)
    elif target.is_hosted:
        rows = HOSTS[target.host].faults
    elif target.server_profile.has_own_templates:
        rows = (_ON_ANY_SERVER,)
    else:
        rows = (_ON_ANY_SERVER, *(row for profile in OPEN_FAMILIES for row in profile.strictness))
    return tuple(row for row in rows if target.is_a(row.models))


@lru_cache(maxsize=1024)
def faults_to_mend(target: Target, was_refused: bool) -> frozenset[Fault]:
    faults = {fault for row in strictness_of(target) for fault in row.faults}
    if was_refused:
        faults.update(_AFTER_A_REFUSAL)
        if not target.closed:  # a vendor's ids may carry its signature
            has_own_ids = target.has(lambda profile: profile.own_ids)
            faults.add("id not numbered by function" if has_own_ids else "id not of nine characters")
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
