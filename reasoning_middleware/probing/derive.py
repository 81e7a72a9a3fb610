"""From a template to a dialect. Run as a child process, which is what bounds a template's time and memory."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from difflib import SequenceMatcher

from ..checks import Json, SettingError
from ..dialects.registry import built_in_names
from ..dialects.sections import Calls, Region, written
from ..dialects.spec import Dialect, built_in
from ..events import ReasoningText, Text, ToolCall, joined
from ..parsing.calls.syntax import Syntax
from ..parsing.parser import Parser
from .cuts import is_marker
from .errors import ProbeError
from .formats import call_formats, framing
from .samples import ANSWER, EMPTY_CALL, PLAIN_CALL, RICH_CALL, SECOND_CALL, THOUGHT, TOOLS, UNKNOWN_EOS, Call, Samples
from .sources import Template
from .turns import REASONING_FIELDS, PromptSwitch, Turns

_MEMORY_LIMIT = 1 << 30
_SHORTEST_MARKER = 3
_SAMPLE_TURNS = ([PLAIN_CALL], [EMPTY_CALL], [PLAIN_CALL, SECOND_CALL], [RICH_CALL])

Rendered = list[tuple[Sequence[Call], str]]


def derive(template: Template) -> Json:
    samples = Samples(template)
    turns = Turns(samples)
    notes: list[str] = []
    texts = [_calls_text(samples, turns, calls) for calls in _SAMPLE_TURNS]
    rendered: Rendered = [(calls, text) for calls, text in zip(_SAMPLE_TURNS, texts, strict=True) if text]
    framed = framing(turns, texts[0])
    reasoning = _reasoning(samples, turns, notes)
    start, switches = turns.start(reasoning)
    dialect = Dialect("probed", "Derived from a chat template", reasoning, start, stop=turns.stops)
    dialect = replace(dialect, messages=framed[0]) if framed else replace(dialect, answer=turns.answer)
    if reasoning and not _reads_reasoning(dialect, turns):
        if whole := next(filter(lambda each: _reads_turns(each, samples), map(built_in, built_in_names())), None):
            start, switches = turns.start(whole.reasoning)
            note = f"The markers could not be derived, but the template's turns parse as {whole.name}."
            return _result(replace(whole, start=start), whole, switches, [note])
        notes.append("Could not derive the reasoning markers: the template's reasoning does not parse back.")
        dialect = replace(dialect, reasoning=None, messages=None, start=turns.start(None)[0])

    if framed:
        candidates = _message_bodies(framed[1], (texts[1] or "").partition(framed[0].body[0])[2])
    else:
        candidates = call_formats(texts[0], texts[1], texts[2]) if texts[0] else iter(())
    with_calls = (replace(dialect, calls=calls) for calls in candidates)
    derived = next((found for found in with_calls if _reads_calls(found, rendered)), None)
    known = _known_format(dialect, derived, rendered, samples)
    if known and not derived:
        notes.append(f"The call format could not be derived, but the template holds the markers of {known.name}.")
    elif rendered and not derived:
        notes.append("Could not derive the call format: the template's calls do not parse back.")
    return _result(known or derived or dialect, known, switches, notes)


def _result(dialect: Dialect, known: Dialect | None, switches: list[PromptSwitch], notes: list[str]) -> Json:
    return {
        "dialect": dialect.to_dict(),
        "like": known.name if known else None,
        "switches": [asdict(switch) for switch in switches],
        "notes": notes,
    }


def _calls_text(samples: Samples, turns: Turns, calls: Sequence[Call]) -> str | None:
    """What the model would write for these calls."""
    text = samples.calls(calls)
    if text is None:
        return None
    text = turns.without_block(text)
    if (answer := turns.answer) and text.lstrip().startswith(empty := answer.open[0] + written(answer.close)):
        text = text.lstrip().removeprefix(empty).removeprefix(turns.restart)
    return turns.without_end(text, calls[-1][0]).replace(UNKNOWN_EOS, "").strip("\n")


def _message_bodies(one: str, empty: str) -> Iterator[Calls]:
    return iter([Calls("named-json")]) if one.startswith("{") else call_formats(one, empty, None)


def _reasoning(samples: Samples, turns: Turns, notes: list[str]) -> Region | None:
    if turns.opener.strip() and turns.closer:
        shown = Region((turns.opener,), (turns.closer,))
        return shown._replace(first_only=turns.opener[0].isalnum() and not turns.start(shown)[0].pre_opened)
    for name in built_in_names():
        region = built_in(name).reasoning
        if region and not region.first_only:
            opener, closer = written(region.open), written(region.close)
            half_fits = turns.opener == opener or turns.closer == closer
            is_in_source = opener in samples.source and closer in samples.source
            if half_fits or (is_in_source and not (turns.opener or turns.closer)):
                notes.append(f"The reasoning markers could not be derived, but the template holds those of {name}.")
                return region
    if half := turns.opener or turns.closer:
        notes.append(f"Could not derive the reasoning markers: the template shows only {half}.")
    return None


def _parse(dialect: Dialect, text: str) -> tuple[str, str, list[Call], bool]:
    # Through the file format, so that what is checked is what will be stored.
    parser = Parser(tools=TOOLS, dialect=dialect.to_dict(), start_with_reasoning=False)
    events = parser.feed(text) + parser.finish()
    calls = [(event.name, json.loads(event.arguments)) for event in events if isinstance(event, ToolCall)]
    troubled = any(getattr(event, "kind", "call_repaired") != "call_repaired" for event in events)
    return joined(events, ReasoningText), joined(events, Text).strip(), calls, troubled


def _reads_reasoning(dialect: Dialect, turns: Turns) -> bool:
    assert dialect.reasoning is not None
    block = written(dialect.reasoning.open) + THOUGHT + written(dialect.reasoning.close) + turns.restart
    with suppress(SettingError):
        turn = block + turns.without_block(turns.before_answer) + ANSWER
        return _parse(dialect, turn) == (THOUGHT, ANSWER, [], False)
    return False


def _reads_turns(dialect: Dialect, samples: Samples) -> bool:
    """Whether a reasoned answer and a reasoned call parse back, from the block's opener on."""
    opener = written(dialect.reasoning.open) if dialect.reasoning else ""
    texts = samples.turn({"content": ANSWER, **REASONING_FIELDS}), samples.calls([PLAIN_CALL], REASONING_FIELDS)
    if not (opener and all(text and opener in text for text in texts)):
        return False
    answer, call = (_parse(dialect, text[text.index(opener) :].replace(UNKNOWN_EOS, "")) for text in texts if text)
    return answer == (THOUGHT, ANSWER, [], False) and call == (THOUGHT, "", [PLAIN_CALL], False)


def _reads_calls(dialect: Dialect, rendered: Rendered) -> bool:
    """Whether the template's calls parse back, and so do those that the dialect itself writes."""
    syntax = dialect.calls and Syntax(dialect, dialect.calls)
    if syntax and any(len(marker) < _SHORTEST_MARKER for marker in syntax.triggers + syntax.closers):
        return False  # a fragment of a marker would turn up in ordinary text
    own = [(calls, dialect.render_calls(calls)) for calls, _ in rendered]
    with suppress(SettingError):
        return all(_parse(dialect, text) == ("", "", list(calls), False) for calls, text in rendered + own)
    return False


def _known_format(base: Dialect, derived: Dialect | None, rendered: Rendered, samples: Samples) -> Dialect | None:
    """The built-in call format that the template writes. It knows more: other spellings, ids and stop tokens."""
    held = samples.source + "".join(text for _, text in rendered)
    scored = []
    for known in map(built_in, built_in_names()):
        if not known.calls or (derived and derived.calls and derived.calls.body != known.calls.body):
            continue
        markers = _written_markers(known, known.calls)
        dialect = replace(
            known,
            source=f"Derived from a chat template; calls as in {known.name}",
            reasoning=base.reasoning,
            start=base.start,
            answer=base.answer and (known.answer or base.answer),
            stop=tuple(dict.fromkeys(known.stop + base.stop)),
        )
        if markers and all(marker in held for marker in markers) and _reads_calls(dialect, rendered):
            likeness = sum(
                SequenceMatcher(None, known.render_calls(calls), text).ratio() for calls, text in rendered[:3]
            )
            has_other_parts = known.answer is not None or (known.reasoning is not None and known.reasoning.first_only)
            scored.append(((likeness or len(markers), not has_other_parts), dialect))
    scored.sort(key=lambda entry: entry[0], reverse=True)
    is_tie = len(scored) > 1 and scored[0][0] == scored[1][0] and not rendered
    return scored[0][1] if scored and not is_tie else None


def _written_markers(dialect: Dialect, calls: Calls) -> list[str]:
    syntax = Syntax(dialect, calls)
    parts = (syntax.section_open, syntax.open, syntax.head, syntax.argument, syntax.tail, syntax.close)
    framing_markers = (*dialect.messages.start, *dialect.messages.body) if dialect.messages else ()
    return [
        marker for marker in (*(part.leads[0] for part in parts if part.leads), *framing_markers) if is_marker(marker)
    ]


def main() -> None:
    with suppress(ImportError, ValueError, OSError):  # not every system has this limit; the time limit always holds
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        result = derive(Template(**json.load(sys.stdin)))
    except ProbeError as error:
        result = {"error": str(error)}
    except Exception as error:
        result = {"error": f"The template could not be read: {error!r:.200}"}
    json.dump(result, sys.stdout)
