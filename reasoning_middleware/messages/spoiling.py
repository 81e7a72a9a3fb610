"""How to end a call that has begun to stream, and must never run.

What went out cannot be taken back, and leaving it unfinished is not enough: LangChain closes open strings and
brackets, drops what it cannot read, and runs the rest. It gives up only at a closer that does not match.
"""

from __future__ import annotations

import re

_CLOSERS = {"{": "}", "[": "]"}
_MISMATCHES = {"}": "]", "]": "}"}
_ESCAPE_OR_SIGN = re.compile(r'\\u[0-9a-fA-F]{0,3}\Z|\\["\\]|\\\Z|["{}\[\]]')
_UNICODE_ESCAPE_LENGTH = len(r"\u0000")
_LONGEST_SPOILER = len('0000"]')


def spoiler(arguments: str) -> str:
    """What to append to the arguments so far, be they empty, cut anywhere, whole, or no JSON at all."""
    closers: list[str] = []
    in_string, token, position = False, "", 0
    while found := _ESCAPE_OR_SIGN.search(arguments, position):
        token, position = found[0], found.end()
        if token == '"':
            in_string = not in_string
        elif in_string:
            continue
        elif token in _CLOSERS:
            closers.append(_CLOSERS[token])
        elif closers and token == closers[-1]:
            closers.pop()
        else:
            position = found.start() + 1  # outside a string, a backslash escapes nothing
    mismatch = _MISMATCHES[closers[-1]] if closers else "]"
    return f'{_rest_of_escape(token)}"{mismatch}' if in_string else mismatch


def _rest_of_escape(last_token: str) -> str:
    """A cut escape would swallow the quote that follows it."""
    if last_token == "\\":
        return "\\"
    return "0" * (_UNICODE_ESCAPE_LENGTH - len(last_token)) if last_token.startswith("\\u") else ""


def is_spoiled(arguments: str) -> bool:
    """Whether these end in the spoiler of what comes before it."""
    return any(spoiler(arguments[:-length]) == arguments[-length:] for length in range(1, _LONGEST_SPOILER + 1))
