"""Call formats that could have written a template's sample calls, the likeliest first. The caller checks each."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from ..dialects.sections import Calls, Messages, Spellings
from .cuts import cuts, is_marker, markers_in, shared_length
from .samples import CALL_IDS, KEY, NAME, NUMBER, OTHER_KEY, OTHER_NAME, PLAIN_CALL, VALUE
from .turns import Turns

_MOST_CUTS = 6


@dataclass(frozen=True)
class _Body:
    """A guess at the body, and the span of one call's text that it accounts for."""

    calls: Calls
    start: int
    end: int


def call_formats(one: str, empty: str | None, two: str | None) -> Iterator[Calls]:
    """From the text of one call, of a call with no arguments, and of two calls."""
    one, empty, two = _with_slots(one), _with_slots(empty or ""), _with_slots(two or "")
    for body in _bodies(one, empty):
        before, core, after = one[: body.start], one[body.start : body.end], one[body.end :]
        if body.calls.body in ("json", "python") and before.rstrip().endswith("[") and after.lstrip().startswith("]"):
            outer = _spelling(before.rstrip()[:-1]), _spelling(after.lstrip()[1:])
            yield body.calls._replace(section_open=outer[0], section_close=outer[1], array=True, between=", ")
            continue
        middle = two.removeprefix(before + core).removesuffix(core + after)
        yield from _framed(body.calls, before, middle if two.count(core) == 2 else after + before, after)


def _with_slots(text: str) -> str:
    text = re.sub(f"{NAME}|{OTHER_NAME}", "{name}", re.sub("|".join(CALL_IDS), "{id}", text))
    return re.sub(r'(?:(?<=="|}:)|(?<=: "))[012](?![\w.])', "{index}", text)


def _spelling(text: str) -> Spellings:
    return (text,) if text.strip() else ()


def _bodies(one: str, empty: str) -> Iterator[_Body]:
    if KEY not in one or VALUE not in one or "{name}" not in one:
        return
    named_at, key_at = (
        one.rindex("{name}", 0, one.index(KEY)) if "{name}" in one[: one.index(KEY)] else -1,
        one.index(KEY),
    )
    for brace in re.finditer(r"\{(?!name\})", one[:key_at]):
        try:
            value, end = json.JSONDecoder().raw_decode(one, brace.start())
        except ValueError:
            continue
        if keys := _json_call_keys(value):
            yield _Body(Calls("json", name_key=keys[0], arguments_key=keys[1]), brace.start(), end)
        elif value == PLAIN_CALL[1] and named_at >= 0:
            yield _Body(Calls("named-json", head=(one[named_at : brace.start()],)), named_at, end)
    if named_at < 0:
        return
    if python := re.compile(rf"\{{name\}}\(\s*{KEY}\s*=.*?{NUMBER}\s*\)", re.DOTALL).match(one, named_at):
        yield _Body(Calls("python"), *python.span())
    if found := re.search(rf"\{{\s*{KEY}\s*:\s*(\S+?){VALUE}\1\s*,.*?{NUMBER}\s*\}}", one, re.DOTALL):
        yield _Body(Calls("literal", head=(one[named_at : found.start()],), quote=found[1]), named_at, found.end())
    yield from _tag_bodies(one, empty, named_at)


def _json_call_keys(value: Any) -> tuple[str, str] | None:
    if value == {"{name}": PLAIN_CALL[1]}:
        return "", "arguments"
    name = next((key for key, member in value.items() if member == "{name}"), None)
    arguments = next(
        (key for key, member in value.items() if member in (PLAIN_CALL[1], json.dumps(PLAIN_CALL[1]))), None
    )
    return (name, arguments) if name and arguments else None


def _tag_bodies(one: str, empty: str, named_at: int) -> Iterator[_Body]:
    parts = re.compile(rf"(.*?){KEY}(.*?){VALUE}(.*?){OTHER_KEY}(.*?){NUMBER}", re.DOTALL).match(one, named_at)
    if not parts:
        return
    to_key, to_string, between, to_number = parts.groups()
    calls = Calls("xml" if KEY in between else "tags")
    if to_string != to_number:  # the tag says the value's type
        words = [re.split(r"(\w+)", text) for text in (to_string, to_number)]
        at = shared_length(*words)
        if len(words[0]) != len(words[1]):
            return
        string, other = words[0][at], words[1][at]
        labels = () if string == "string" else (("string", string), ("other", other))
        calls, to_string = calls._replace(type_labels=labels), "".join([*words[0][:at], "{type}", *words[0][at + 1 :]])
    # The head ends within what it shares with a call that has no arguments.
    shared = shared_length(to_key, empty[named_at:]) if empty else len(to_key)
    for cut in islice(cuts(to_key, len("{name}"), max(shared, len("{name}"))), 2 * _MOST_CUTS):
        head, opener = to_key[:cut], to_key[cut:]
        closer = between.removesuffix(opener)
        end = parts.end() + len(closer.replace(KEY, OTHER_KEY).rstrip())
        if opener.strip() and closer != between and closer.strip():
            argument = f"{opener}{{key}}{to_string}{{value}}{closer.replace(KEY, '{key}')}"
            yield _Body(
                calls._replace(head=(head,), argument=(argument,)),
                named_at,
                end + len(one[end:]) - len(one[end:].lstrip()),
            )


def _framed(calls: Calls, before: str, middle: str, after: str) -> Iterator[Calls]:
    """What stands between two calls is the end of one and the start of the next. The rest belongs to the section."""
    start_of_shared = len(before) - shared_length(before[::-1], middle[::-1])
    starts = cuts(before, start_of_shared, len(before))[:_MOST_CUTS]
    ends = cuts(after, shared_length(after, middle), 0)[:_MOST_CUTS]
    for start, end in product(starts, ends):
        opening, closing = before[start:], after[:end]
        between = middle[len(closing) : len(middle) - len(opening)]
        sectioned = calls._replace(section_open=_spelling(before[:start]), section_close=_spelling(after[end:]))
        yield _with_envelope(sectioned._replace(between=between), opening, closing)


def _with_envelope(calls: Calls, opening: str, closing: str) -> Calls:
    if not calls.head:
        return calls._replace(open=_spelling(opening), close=_spelling(closing))
    # An opener that is a whole marker stands apart from the head, so that a call without it is still read.
    first = next(iter(markers_in(opening + "{name}")), "")
    outer = (
        opening[: len(opening) - len(opening.partition(first)[2].lstrip("\n"))]
        if first in opening and is_marker(first)
        else ""
    )
    outer = outer if outer.rstrip()[-1:] not in '="' else ""
    last = markers_in(closing)[-1] if outer and closing.strip() else ""
    tail = closing[: closing.rindex(last)] if last else closing
    head = opening[len(outer) :] + calls.head[0]
    return calls._replace(
        open=_spelling(outer), head=(head,), tail=_spelling(tail), close=_spelling(closing[len(tail) :])
    )


def framing(turns: Turns, call: str | None) -> tuple[Messages, str] | None:
    """For a template whose turn is a series of messages: its header words, and the call without its header."""
    answer = turns.without_block(turns.before_answer)
    pieces = markers_in(answer)
    if not (turns.restart and pieces and turns.opener.endswith(body := pieces[-1]) and is_marker(body)):
        return None
    header, _, rest = (call or "").partition(body)
    address = re.search(rf"(\w+=)(\S*?){NAME}", header) or re.search(r"(\w+=)()", answer)
    recipient, prefix = address.groups() if address else ("to=", "")
    markers = [piece for piece in markers_in(turns.restart + answer) if is_marker(piece) and piece != body]

    def words(text: str) -> Spellings:
        for known in (*markers, body, recipient, prefix + NAME):
            text = text.replace(known, " ")
        return tuple(text.split())

    messages = Messages(
        start=tuple(markers),
        body=(body,),
        end=tuple(dict.fromkeys([turns.closer, *turns.stops[:1], *(markers_in(rest)[-1:] if rest[:1] == "{" else ())])),
        first=(f" {recipient}", recipient),
        recipient=recipient,
        reasoning=words(turns.opener),
        answer=words(answer) + words(header)[:1],
        filler=words(turns.restart) + words(header)[1:],
        tool_prefix=prefix,
        call_header=header.replace(NAME, "{name}") + body,
        next=turns.closer + turns.restart,
    )
    return messages, rest
