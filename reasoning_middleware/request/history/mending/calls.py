"""Mending old calls and their results."""

from __future__ import annotations

import hashlib
import json
import re
import string
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from itertools import repeat
from typing import NoReturn

from ....checks import Json
from ....fields import dict_at, without
from ....messages.roles import is_run_by_provider
from .turns import joined_content

NO_RESULT = "(no result: this call was not answered)"
STRAY_RESULT = "Result of an earlier tool call:"

_NINE_CHARACTERS = re.compile(r"[A-Za-z0-9]{9}")
_KIMI_ID = re.compile(r"functions\..+:(\d{1,8})")
_ALPHANUMERIC = string.ascii_letters + string.digits

Place = tuple[int, int]
"""Of a call: its message's position, and its own in that message."""


def with_readable_arguments(messages: list[Json]) -> list[Json]:
    mended = list(messages)
    for at, message in enumerate(messages):
        if "tool_calls" in message and (calls := _calls_of(message)) != (readable := list(map(_readable, calls))):
            mended[at] = {**message, "tool_calls": readable}
    return mended


def _readable(call: Json) -> Json:
    function = call.get("function")
    if not (function and isinstance(function, dict)) or isinstance(arguments := function.get("arguments"), dict):
        return call
    text = _as_json_object(arguments) if isinstance(arguments, str) else "{}"
    return call if text == arguments else {**call, "function": {**function, "arguments": text}}


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_STRICT = json.JSONDecoder(parse_constant=_refuse_constant)
_WITH_RAW_NEWLINES = json.JSONDecoder(parse_constant=_refuse_constant, strict=False)


def _decoded(text: str, decoder: json.JSONDecoder) -> object:
    try:
        return decoder.decode(text)
    except (ValueError, RecursionError):
        return None


def _as_json_object(text: str) -> str:
    if isinstance(_decoded(text, _STRICT), dict):
        return text
    value = _decoded(text, _WITH_RAW_NEWLINES)
    if isinstance(value, str):  # it was encoded twice
        value = _decoded(value, _WITH_RAW_NEWLINES)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else "{}"


def with_every_call_answered(messages: list[Json]) -> list[Json]:
    """Each call's result follows it directly. One that is nowhere in the history is said to be missing."""
    answers = _calls_answered(messages)
    answered = set(answers.values())
    results: defaultdict[int, list[Json]] = defaultdict(list)
    for at, (caller, _) in answers.items():
        results[caller].append(messages[at])
    ordered = []
    for at, message in enumerate(messages):
        if at in answers:
            continue
        ordered += [message, *results.get(at, ())]
        for number, call in enumerate(_calls_of(message)):
            if (at, number) not in answered and not is_run_by_provider(call.get("id")):
                ordered.append({"role": "tool", "tool_call_id": call.get("id"), "content": NO_RESULT})
    return ordered


def with_stray_results_as_text(messages: list[Json]) -> list[Json]:
    answers = _calls_answered(messages)

    def as_text(result: Json) -> Json:
        content = joined_content([STRAY_RESULT, result.get("content")], "\n")
        return {**without(result, "tool_call_id", "name"), "role": "user", "content": content}

    ordered: list[Json] = []
    strays: list[Json] = []  # held until the results around them are over
    last_speaker = -1
    for at, message in enumerate(messages):
        if message["role"] == "assistant":
            last_speaker = at
        if message["role"] != "tool":
            ordered += [*strays, message]
            strays = []
        elif at in answers and answers[at][0] == last_speaker:
            ordered.append(message)
        else:
            strays.append(as_text(message))
    return ordered + strays


def with_kimi_ids(messages: list[Json]) -> list[Json]:
    """Kimi reads the tool's name from the id, and copies the form of the old ones in its next call."""
    next_number = 0

    def kimi_id(call: Json) -> object:
        nonlocal next_number
        own = _KIMI_ID.fullmatch(str(call.get("id")))
        number = int(own[1]) if own else next_number
        next_number = max(next_number, number) + 1
        return call["id"] if own else f"functions.{dict_at(call, 'function').get('name')}:{number}"

    return _with_ids(messages, kimi_id)


def with_nine_character_ids(messages: list[Json]) -> list[Json]:
    uses: Counter[str] = Counter()

    def short_id(call: Json) -> object:
        old = str(call.get("id"))
        uses[old] += 1
        if uses[old] == 1 and _NINE_CHARACTERS.fullmatch(old):
            return call["id"]
        digest = hashlib.sha256(f"{uses[old]} {old}".encode(errors="replace")).digest()
        return "".join(_ALPHANUMERIC[byte % len(_ALPHANUMERIC)] for byte in digest[:9])

    return _with_ids(messages, short_id)


def _with_ids(messages: list[Json], new_id: Callable[[Json], object]) -> list[Json]:
    """`new_id` is asked once for each call, in order. A result takes the id of its call."""
    answers = _calls_answered(messages)
    renamed: list[Json] = []
    for at, message in enumerate(messages):
        if at in answers:
            caller, number = answers[at]
            renamed.append(_with_value(message, "tool_call_id", renamed[caller]["tool_calls"][number]["id"]))
        else:
            renamed.append(_with_calls(message, [_with_value(call, "id", new_id(call)) for call in _calls_of(message)]))
    return renamed


def _calls_answered(messages: list[Json]) -> dict[int, Place]:
    """The call that each result answers, by the result's position.

    Ids may repeat, so a result belongs to the latest message that used its id. One with no id answers the first call
    that is still open.
    """
    answers: dict[int, Place] = {}
    taken: set[Place] = set()
    waiting: dict[str, deque[Place]] = {}
    latest: deque[Place] = deque()
    for at, message in enumerate(messages):
        if calls := _calls_of(message):
            latest = deque((at, number) for number in range(len(calls)))
            by_id: defaultdict[str, deque[Place]] = defaultdict(deque)
            for place, call in zip(latest, calls, strict=True):
                by_id[str(call.get("id"))].append(place)
            waiting.update(by_id)
        elif message["role"] == "tool":
            call_id = message.get("tool_call_id")
            candidates = waiting.get(str(call_id)) if call_id else latest
            while candidates and at not in answers:
                if (place := candidates.popleft()) not in taken:
                    answers[at] = place
                    taken.add(place)
    return answers


def _calls_of(message: Json) -> list[Json]:
    calls = message.get("tool_calls")
    if not isinstance(calls, list) or message["role"] != "assistant":
        return []
    return calls if all(map(isinstance, calls, repeat(dict))) else []


def _with_calls(message: Json, calls: list[Json]) -> Json:
    return _with_value(message, "tool_calls", calls) if calls else message


def _with_value(item: Json, key: str, value: object) -> Json:
    return item if item.get(key) == value else {**item, key: value}
