"""Copies for a recording: plain JSON, with no key and no header."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..checks import Json
from ..messages.roles import SOURCE_KEY
from ..request.parameters import REQUEST_FIELDS
from ..schema import listed

_SECRET_NAME = re.compile(
    r"(?:api|access|secret|private)[-_]?key|headers?$|authorization|secret|password|credential|cookie|server_url"
    r"|^(?:(?:access|api|auth|bearer|session|hf)[-_]?)?token$",
    re.IGNORECASE,
)
_SECRET_IN_TEXT = re.compile(
    r"(?<=Bearer )[\w.~+/=-]+|\bsk-[\w-]{8,}|(?<=://)[^/\s@]{1,300}(?=@)|(?<=key=)[\w.-]{8,}|(?<=token=)[\w.-]{8,}"
)
_SHORTEST_KEY = 8
_CONVERSATION = ("messages", "response_format", "guided_json", "json_schema", "structured_outputs", "model", "stream")
"""A name such as `api_key` in these is the conversation's own."""


def plain(value: Any) -> Any:
    """A deep copy, with a pydantic model or class as the core reads it. Nothing is told of any other object."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (dict, Mapping)):
        return {str(key): plain(member) for key, member in value.items() if key != SOURCE_KEY}
    if isinstance(value, (list, tuple)):
        return list(map(plain, value))
    if isinstance(value, type) and (schema_of := getattr(value, "model_json_schema", None)):
        return {"type": "json_schema", "json_schema": {"name": value.__name__, "schema": schema_of()}}
    dump = getattr(value, "model_dump", None)
    return plain(dump(exclude_none=True)) if dump else f"<{type(value).__name__}>"


def safe_request(request: Json) -> Json:
    """Only the fields that the core reads. A caller's request may hold anything beside them."""
    kept = plain({name: value for name, value in request.items() if name in REQUEST_FIELDS or name in _CONVERSATION})
    if tools := listed(kept.get("tools")):
        kept["tools"] = [tool if isinstance(tool, dict) and "function" in tool else safe_fields(tool) for tool in tools]
    return dict(safe_fields(kept, keeps=(*_CONVERSATION, "tools")))


def safe_fields(value: Any, keeps: tuple[str, ...] = ()) -> Any:
    if isinstance(value, list):
        return [safe_fields(member, keeps) for member in value]
    if not isinstance(value, dict):
        return value
    kept = {name: member for name, member in value.items() if not _SECRET_NAME.search(name)}
    return {name: member if name in keeps else safe_fields(member, keeps) for name, member in kept.items()}


def safe_error_text(status: int | None, text: str, keys: Iterable[str]) -> str:
    """Servers quote the key that they refuse, and some quote the whole request."""
    if status in (401, 403):
        return "The key was refused."
    for key in keys:
        text = text.replace(key, "…") if len(key) >= _SHORTEST_KEY else text
    return _SECRET_IN_TEXT.sub("…", text).strip()
