"""A call's arguments as a text for a guardrail, and what it makes of them as JSON again."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

_ESCAPE = re.compile(r"\\(?:u00[01][0-9a-f]|.)")


async def checked_arguments(arguments: str, check: Callable[[str], Awaitable[str]]) -> str | None:
    """None if the guardrails' version is no longer an object, so that the call cannot go out."""
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):  # cut off, or the server's own mistake
        return await check(arguments)
    if (text := await check(_readable(given))) == _readable(given):
        return arguments
    if (masked := _object_in(text)) is None:  # a mask in place of a number needs quotes
        quoted = json.loads(arguments, parse_int=str, parse_float=str)
        masked = _with_numbers(_object_in(await check(_readable(quoted))), quoted, given)
    return None if masked is None else json.dumps(masked, ensure_ascii=False)


def _readable(value: Any) -> str:
    r"""JSON with only quotes and backslashes escaped. After `\n`, a pattern would not see a word begin."""

    def plain(escape: re.Match[str]) -> str:
        return escape[0] if escape[0][1] in '"\\' else str(json.loads(f'"{escape[0]}"'))

    return _ESCAPE.sub(plain, json.dumps(value, ensure_ascii=False))


def _object_in(text: str) -> Any:
    """A notice that a guardrail adds to each answer is no part of the call."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except ValueError:
        return None


def _with_numbers(masked: Any, quoted: Any, given: Any) -> Any:
    """`masked`, with what it has left of `quoted` as it was given."""
    if masked == quoted:
        return given
    if isinstance(masked, dict) and isinstance(quoted, dict):
        return {key: _with_numbers(value, quoted.get(key), given.get(key)) for key, value in masked.items()}
    if isinstance(masked, list) and isinstance(quoted, list) and len(masked) == len(quoted):
        return list(map(_with_numbers, masked, quoted, given))
    return masked
