"""The largest request that is prepared and checked. Below these limits the work grows in step with its size."""

from __future__ import annotations

from typing import Any

from ..checks import Json

MOST_MESSAGES = 50_000
MOST_TOOLS = 4096
DEEPEST_SCHEMA = 100
"""In levels of JSON objects and arrays."""
_WIDE_LEVEL = 256


def excess_in(request: Json) -> str:
    """Which limit the request passes. Empty if none."""
    for field, most in (("messages", MOST_MESSAGES), ("tools", MOST_TOOLS)):
        if isinstance(given := request.get(field), (list, tuple)) and len(given) > most:
            return f"more than {most:,} {field}"
    level: list[Any] = [[request.get("tools"), request.get("response_format")]]
    for _ in range(DEEPEST_SCHEMA + 1):
        level = [
            member
            for node in level
            for member in (node.values() if type(node) is dict else node)
            if type(member) is dict or type(member) is list
        ]
        if not level:
            return ""
        if len(level) > _WIDE_LEVEL:  # a schema built in Python may share its parts, or hold itself
            level = list({id(node): node for node in level}.values())
    return f"a schema more than {DEEPEST_SCHEMA} levels deep"
