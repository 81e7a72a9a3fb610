"""The usage of an exchange that took several attempts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..checks import Json
from ..request.shrinking import estimated_prompt
from .attempt import Attempt

_SUMMED_KEYS = ("completion_tokens_details", "cost")


def usage_of(attempt: Attempt) -> Json:
    """The server's counts, and estimates where it gave none, as when its stream was closed early."""
    given = {key: value for key, value in (attempt.usage or {}).items() if value is not None}
    prompt = given.get("prompt_tokens") or estimated_prompt(attempt.sent)
    completion, transcript = attempt.spent_tokens, attempt.transcript
    if transcript.reasoning_length and not given.get("completion_tokens"):
        reasoning = completion * transcript.reasoning_length // transcript.length
        given["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return {**given, "prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}


def total_usage(attempts: Sequence[Attempt]) -> Json:
    """Of those that were accepted. `prompt_tokens` stays that of the first, since agents size their context by it."""
    each = [usage_of(attempt) for attempt in attempts]
    total = dict(each[0])
    for later in each[1:]:
        for key in ("completion_tokens", *_SUMMED_KEYS):
            if key in later:
                total[key] = _sum(total.get(key), later[key])
    total["total_tokens"] = total["prompt_tokens"] + total["completion_tokens"]
    if len(each) > 1:
        counts = ("prompt_tokens", "completion_tokens", "total_tokens")
        total["attempts"] = [{key: usage[key] for key in counts} for usage in each]
    return total


def _sum(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _sum(first.get(key), second.get(key)) for key in first | second}
    if isinstance(first, (int, float)) and isinstance(second, (int, float)):
        return first + second
    return second if first is None else first
