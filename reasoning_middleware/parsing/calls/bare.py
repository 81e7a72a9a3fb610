"""A reply that is nothing but a call, in no envelope: JSON, fenced JSON or a Python call list.

Such text is usually an answer, so it is let go at the first sign that it is not a call to an offered tool.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ...dialects.spec import Calls, Dialect, Spellings
from ...schema import Toolbox
from ..scan.lexicon import Lexicon
from ..scan.markers import Pattern
from ..scan.source import Reads, Source
from .codecs.coerce import ARGUMENT_KEYS
from .codecs.literal import take_arguments
from .codecs.sequence import LABEL_KEYS, NAME_KEYS, read_sequence
from .envelope import Envelope, Outcome, read_calls
from .syntax import Syntax
from .values import Unreadable

_PLAIN = Syntax(Dialect("bare"), Calls("json"))
_KEYED = Syntax(Dialect("bare"), Calls("json", name_key=""))
_OBJECT = Pattern(["{"])
_SEMICOLON = Pattern([";"])
_KEY = Pattern(['"{name}":'])
_LABEL = Pattern(['"{name}",'])
_NAME = re.compile(r"[\w.:/-]*")


def read_bare(source: Source, tools: Toolbox, lexicon: Lexicon) -> Reads[Outcome | None]:
    """With None it was not such a reply, and the source has not moved."""
    # A model's own format says which keys it uses, and whether a name alone can lead its arguments.
    calls = next((dialect.calls for dialect in lexicon.own if dialect.calls), None)
    named = calls if calls and calls.body == "named-json" and "{name}" in calls.head else None
    keyed = calls is not None and calls.body == "json" and not calls.name_key
    if source.text[source.position] not in "{[`" and not named:
        return None
    start = source.hold()
    syntax = _KEYED if keyed else _PLAIN
    outcome = yield from read_calls(source, tools, lexicon, [(syntax, lambda envelope: _read(envelope, named))])
    is_cut_call = (
        outcome and outcome.problem == "call_cut_off" and any(map(tools.__contains__, _NAME.findall(outcome.raw)))
    )
    if outcome and outcome.problem and not is_cut_call:
        source.rewind(start)
        outcome = None
    source.release(start)
    return outcome


def _read(envelope: Envelope, named: Calls | None) -> Reads[None]:
    source = envelope.source
    yield from envelope.open_fence()
    character = yield from source.skip_near()
    start = source.offset
    if character in ("{", "["):
        source.position += character == "["
        python = not (yield from envelope.take_next(_OBJECT))
        if not (yield from _at_offered_name(envelope) if python else _looks_like_call(envelope)):
            raise Unreadable
        source.rewind(start)
        yield from read_sequence(envelope, python, bare=True)
        if not python:
            yield from envelope.take_next(_SEMICOLON)
    elif named:
        yield from _read_named(envelope, _after_name(named.head))
    else:
        raise Unreadable
    yield from envelope.close_fence()
    while (yield from source.skip_space()) and not (yield from source.at(envelope.lexicon.results)):
        if not (yield from source.take_marker(envelope.lexicon.trailers)):
            source.starved = False  # a whole call and then text is an answer, however that ends
            raise Unreadable


@lru_cache(maxsize=256)
def _after_name(heads: Spellings) -> Pattern:
    return Pattern(head.removeprefix("{name}") for head in heads if head != "{name}")


def _read_named(envelope: Envelope, after_name: Pattern) -> Reads[None]:
    """`NAME{...}`, which is what remains when a server drops the special tokens around the name, or some of them."""
    source = envelope.source
    while (yield from source.skip_near()) and (name := (yield from _at_offered_name(envelope))):
        source.position += len(name)
        yield from source.take(after_name)
        if (yield from source.peek()) != "{":
            raise Unreadable
        envelope.begun = True
        envelope.add(name, (yield from take_arguments(envelope, name)))
        envelope.confirm()
    if not envelope.calls:
        raise Unreadable


def _at_offered_name(envelope: Envelope) -> Reads[str]:
    source = envelope.source
    yield from source.skip_near()
    while True:
        found = _NAME.match(source.text, source.position, source.position + 256)
        name = found[0] if found else ""
        unfinished = source.position + len(name) == len(source.text) and envelope.tools.has_prefix(name)
        if not unfinished or not (yield from source.more()):
            return name if name in envelope.tools else ""


def _looks_like_call(envelope: Envelope) -> Reads[bool]:
    """Whether the object's first members are those of a call to an offered tool."""
    source = envelope.source
    for _ in range(len(LABEL_KEYS) + 2):
        key = (yield from source.skip_near()) and (yield from source.take(_KEY))
        if not key:
            break
        if key["name"] in ARGUMENT_KEYS or (not envelope.syntax.calls.name_key and key["name"] in envelope.tools):
            return (yield from source.skip_near()) in ("{", '"')
        if key["name"] == "function" and (yield from envelope.take_next(_OBJECT)):
            continue
        if key["name"] not in (*NAME_KEYS, *LABEL_KEYS):
            break
        value = (yield from source.skip_near()) and (yield from source.take(_LABEL))
        if not value or key["name"] in NAME_KEYS:
            return bool(value and envelope.tools.offered_name(value["name"]) in envelope.tools)
    return False
