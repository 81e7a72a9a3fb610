"""Cutting a request that is too long for its model: old tool results first, and then old turns."""

from __future__ import annotations

from typing import Any

from ..checks import Json
from ..fields import dict_at, merge, server_field, without
from ..messages.roles import role_of
from ..schema import listed
from .history.trimming import estimate_tokens, trimmed

BLANKED = "(This old result was removed to save room.)"
_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")
_LEAST_TOKENS_FIELDS = ("min_tokens", "min_new_tokens")
_STEPS_IN_A_CONTEXT = 8


def estimated_prompt(request: Json) -> int:
    return sum(map(estimate_tokens, [*listed(request.get("messages")), *listed(request.get("tools"))]))


def with_limit(request: Json, limit: int) -> Json:
    """Under the name that the request already uses for it."""
    in_extra_body = [name for name in _LIMIT_FIELDS if dict_at(request, "extra_body").get(name)]
    names = [name for name in _LIMIT_FIELDS if request.get(name)] or ([] if in_extra_body else ["max_tokens"])
    changed = {**request, **dict.fromkeys(names, limit)}
    merge(changed, {"extra_body": dict.fromkeys(in_extra_body, limit)})
    for name in _LEAST_TOKENS_FIELDS:  # servers refuse a minimum above the limit
        if isinstance(least := server_field(changed, name), int) and least > limit:
            changed = without(changed, name) | (
                {"extra_body": without(changed["extra_body"], name)} if changed.get("extra_body") else {}
            )
    return changed


def shrunk(request: Json, excess: int, context: int) -> Json:
    """The request, `excess` estimated tokens shorter if it can be. The task and the newest results always stay."""
    messages = listed(request.get("messages"))
    allowed = sum(map(estimate_tokens, messages)) - excess
    # Whole steps, so that the next turns get the same cut and prompt caches hold.
    step = max(1, context // _STEPS_IN_A_CONTEXT)
    messages = _with_old_results_blanked(messages, -(-excess // step) * step)
    if sum(map(estimate_tokens, messages)) > allowed:
        messages = trimmed(messages, None, max(1, allowed), None, lambda *_: None)
    return {**request, "messages": messages}


def _with_old_results_blanked(messages: list[Any], wanted: int) -> list[Any]:
    newest_step = max((at for at, message in enumerate(messages) if _is_caller(message)), default=0)
    blanked = list(messages)
    for at, message in enumerate(messages[:newest_step]):
        if wanted > 0 and isinstance(message, dict) and role_of(message) == "tool":
            blank = {**message, "content": BLANKED}
            if (saved := estimate_tokens(message) - estimate_tokens(blank)) > 0:
                blanked[at], wanted = blank, wanted - saved
    return blanked


def _is_caller(message: Any) -> bool:
    return isinstance(message, dict) and bool(message.get("tool_calls"))
