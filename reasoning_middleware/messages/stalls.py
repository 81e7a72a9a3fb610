"""The signs that an agent has stalled, in one reply and the conversation before it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import Any

from ..checks import Json
from ..fields import dict_at
from ..schema import listed
from .reasoning import is_text_part, text_in
from .roles import field_of

Made = tuple[str, Json]
"""A call's name and arguments."""

_LONGEST_ENDING = 400
_SENTENCE_END = re.compile(r"(?<=[.!:])\s+")
_INTENT = re.compile(
    r"\b(?:I(?:['’]ll| will|['’]m going to| am going to)|let me|let['’]s)(?: (?:now|first|next|then|also|just))*"
    r" (?!(?:know|be|not|need|wait|have|keep|leave|stop|remember)\b)\w",
    re.IGNORECASE,
)
_WAITS_FOR_USER = re.compile(
    r"\?|\b(?:if|once|when|whenever|after|unless|until|as soon as|should you|please|would|could)\b", re.IGNORECASE
)
_CALL_IN_JSON = re.compile(
    r"""["']name["']\s*:\s*["']([^"'\s]{1,128})["']\s*,\s*["'](?:arguments|parameters)["']\s*:"""
)
_ID_KEY = re.compile(r"(?:^|_)(?:id|ID)s?$|(?<=[a-z])I[dD]s?$")
_CREATES = re.compile(r"(?:^|[_.-])(?:create|add|new|register|insert|make)(?![a-z])")


def announces_call(answer: str) -> bool:
    """Its last sentence says, in English, what it will do next, and nothing near it waits for the user."""
    ending = answer.rstrip()[-_LONGEST_ENDING:]
    last_sentence = _SENTENCE_END.split(ending.rpartition("\n")[2])[-1]
    return bool(_INTENT.search(last_sentence)) and not _WAITS_FOR_USER.search(ending)


def almost_called(answer: str, offered: Container[str]) -> str | None:
    """The tool whose name and arguments stand in the answer."""
    return next((found[1] for found in _CALL_IN_JSON.finditer(answer) if found[1] in offered), None)


def ungiven_id(calls: Iterable[Made], request: Json) -> tuple[str, str] | None:
    """The tool and the argument of an id that stands nowhere in the request."""
    ids = [
        (name, key, str(value).lower())
        for name, arguments in calls
        for key, values in arguments.items()
        if _ID_KEY.search(key) and not _creates(name, key)
        for value in (values if isinstance(values, list) else [values])
        if type(value) in (str, int)
    ]
    if not ids or (given := _text_of(request)) is None:
        return None
    return next(((name, key) for name, key, value in ids if value not in given), None)


def _creates(tool: str, key: str) -> bool:
    """As `create_user` does its `id` or `user_id`."""
    return bool(_CREATES.search(tool)) and _ID_KEY.sub("", key).lower() in tool.lower()


def _text_of(request: Json) -> str | None:
    """None if it has an image or a file, which may show anything."""
    texts = [str(request.get("tools"))]
    for message in listed(request.get("messages")):
        parts = listed(field_of(message, "content"))
        if not all(isinstance(part, str) or is_text_part(part) for part in parts):
            return None
        texts += [*map(text_in, parts), *(str(each.get("arguments")) for each in _functions_in(message))]
    return "\n".join(texts).lower()


def _functions_in(message: Any) -> list[Json]:
    return [dict_at(call, "function") for call in listed(field_of(message, "tool_calls")) if isinstance(call, dict)]
