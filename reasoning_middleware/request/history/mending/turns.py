"""Mending the order of roles."""

from __future__ import annotations

from itertools import groupby, pairwise
from typing import Any

from ....checks import Json
from ....messages.reasoning import BLOCK_FIELDS, REASONING_FIELDS
from ....messages.roles import NO_ANSWER, as_parts, has_no_answer
from ....schema import listed

NO_QUESTION = "(no message)"

_SYSTEM_ROLES = ("system", "developer")


def with_developer_as_system(messages: list[Json]) -> list[Json]:
    return [{**message, "role": "system"} if message["role"] == "developer" else message for message in messages]


def with_one_leading_system(messages: list[Json]) -> list[Json]:
    start = _conversation_start(messages)
    return [_merged(messages[:start]), *messages[start:]] if start > 1 else messages


def with_late_system_as_user(messages: list[Json]) -> list[Json]:
    """In its place: moving it to the front would change the start of the prompt on every turn."""
    start = _conversation_start(messages)
    ordered = messages[:start]
    late: list[Json] = []  # held, so that none stands between a call and its results
    for message in messages[start:]:
        if message["role"] in _SYSTEM_ROLES:
            late.append({**message, "role": "user"})
        elif message["role"] == "tool":
            ordered.append(message)
        else:
            ordered += [*late, message]
            late = []
    return ordered + late


def with_system_as_user(messages: list[Json]) -> list[Json]:
    return [{**message, "role": "user"} if message["role"] in _SYSTEM_ROLES else message for message in messages]


def with_a_user_message(messages: list[Json]) -> list[Json]:
    has_one = any(message["role"] == "user" for message in messages)
    return messages if has_one or not messages else _opened_by_user(messages)


def with_user_first(messages: list[Json]) -> list[Json]:
    start = _conversation_start(messages)
    starts_with_assistant = start < len(messages) and messages[start]["role"] == "assistant"
    return _opened_by_user(messages) if starts_with_assistant else messages


def with_runs_merged(messages: list[Json]) -> list[Json]:
    ordered: list[Json] = []
    for role, group in groupby(messages, key=lambda message: message["role"]):
        run = list(group)
        ordered += [_merged(run)] if role in ("user", "assistant") else run
    return ordered


def with_no_empty_answer(messages: list[Json]) -> list[Json]:
    """The last message is left alone, since it is a prefill."""

    def filled(message: Json) -> Json:
        is_empty = message["role"] == "assistant" and has_no_answer(message)
        return {**message, "content": NO_ANSWER} if is_empty else message

    return [*map(filled, messages[:-1]), *messages[-1:]]


def with_answer_after_results(messages: list[Json]) -> list[Json]:
    ordered = messages[:1]
    for previous, message in pairwise(messages):
        if previous["role"] == "tool" and message["role"] == "user":
            ordered.append({"role": "assistant", "content": NO_ANSWER})
        ordered.append(message)
    return ordered


def joined_content(contents: list[Any], separator: str = "\n\n") -> Any:
    """One text if all are texts, and else one list of parts."""
    filled = [content for content in contents if content]
    if not filled:
        return contents[0]
    if all(isinstance(content, str) for content in filled):
        return separator.join(filled)
    return [part for content in filled for part in as_parts(content)]


def _merged(run: list[Json]) -> Json:
    """Where the messages differ in a key that is not joined, the first one's value stands."""
    if len(run) == 1:
        return run[0]
    merged = {key: value for message in reversed(run) for key, value in message.items()}
    for key in ("content", *REASONING_FIELDS):
        if key in merged:
            merged[key] = joined_content([message.get(key) for message in run])
    for key in ("tool_calls", *BLOCK_FIELDS):
        if items := [item for message in run for item in listed(message.get(key))]:
            merged[key] = items
    return merged


def _conversation_start(messages: list[Json]) -> int:
    return next((at for at, message in enumerate(messages) if message["role"] not in _SYSTEM_ROLES), len(messages))


def _opened_by_user(messages: list[Json]) -> list[Json]:
    start = _conversation_start(messages)
    return [*messages[:start], {"role": "user", "content": NO_QUESTION}, *messages[start:]]
