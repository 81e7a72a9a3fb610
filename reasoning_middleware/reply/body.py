"""One choice of a whole reply. It goes through the same parser as a stream, which here need not guess."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..checks import Json
from ..diagnostics import Diagnostic
from ..events import Event, ReasoningText, Text, ToolCall, joined
from ..messages.reasoning import BLOCK_FIELDS, is_reasoning_part, is_text_part, reasoning_of, without_reasoning_text
from ..parsing.choice_parser import ChoiceParser
from ..parsing.context import Context
from ..report import Reporter
from .server_calls import CallMerger


def normalize_choice(choice: Json, context: Context, reporter: Reporter, earlier: Iterable[Diagnostic]) -> Json:
    message = choice.get("message")
    if not isinstance(message, dict):
        return choice
    finish_reason = choice.get("finish_reason")
    content, events = _parse(message, context, finish_reason)
    diagnostics = list(earlier)

    def tell(diagnostic: Diagnostic) -> None:
        diagnostics.append(reporter.tell(diagnostic))

    for event in events:
        reporter.tally(event)
        if type(event) is Diagnostic:
            tell(event)
    merger = CallMerger(context, tell, hold=False)
    calls = _merged_calls(merger, events, message.get("tool_calls") or [], finish_reason)

    normalized = without_reasoning_text(message) if context.options.reasoning_output == "drop" else dict(message)
    if reasoning_of(normalized):
        normalized.pop("reasoning_content", None)
        if isinstance(normalized.get("reasoning"), str):
            del normalized["reasoning"]
    if reasoning := joined(events, ReasoningText):
        normalized["reasoning_content"] = reasoning
    if content != message.get("content"):
        normalized["content"] = content or (None if calls else "")
        if context.options.reasoning_output == "drop":
            normalized = without_reasoning_text(normalized)
    if calls:
        normalized["tool_calls"] = calls
    elif message.get("tool_calls"):
        del normalized["tool_calls"]

    result = {**choice, "message": normalized}
    if finish_reason:
        result["finish_reason"] = merger.finish_reason(finish_reason)
    if diagnostics:
        result["diagnostics"] = [*(choice.get("diagnostics") or ()), *(found.to_dict() for found in diagnostics)]
    return result


def _parse(message: Json, context: Context, finish_reason: str | None) -> tuple[Any, list[Event]]:
    """The message's content without its markup, and the events."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    parser = ChoiceParser(context, whole=True)
    if any(map(message.get, BLOCK_FIELDS)) or any(map(is_reasoning_part, parts)):
        parser.note_field()
    events = parser.feed_field(reasoning) if (reasoning := reasoning_of(message)) else []
    texts = [part["text"] for part in parts if is_text_part(part)]
    events += parser.feed(content if isinstance(content, str) else "".join(texts))
    if message.get("tool_calls"):
        events += parser.note_native_call()
    events += parser.finish(finish_reason)
    text = joined(events, Text)
    if isinstance(content, str):
        return text, events
    return _with_text(parts, text) if text != "".join(texts) else content, events


def _with_text(parts: list[Any], text: str) -> list[Any]:
    """Share `text` out among the text parts. Those at either end that it left unchanged keep their place."""
    places = [at for at, part in enumerate(parts) if is_text_part(part)]
    while len(places) > 1 and text.endswith(parts[places[-1]]["text"]):
        text = text.removesuffix(parts[places.pop()]["text"])
    while len(places) > 1 and text.startswith(parts[places[0]]["text"]):
        text = text.removeprefix(parts[places.pop(0)]["text"])
    changed = [{**parts[places[0]], "text": text}] if text else []
    rest = [part for at, part in enumerate(parts) if at > places[0] and at not in places]
    return [*parts[: places[0]], *changed, *rest]


def _merged_calls(merger: CallMerger, events: list[Event], native: list[Json], finish_reason: str | None) -> list[Json]:
    calls = [call for event in events if type(event) is ToolCall for call in merger.from_text(event)]
    calls += merger.from_server([{**call, "index": at} for at, call in enumerate(native)])
    calls += merger.finish(finish_reason)
    # An index belongs to streams. Where a whole reply has them and nothing changed, they stay as they were.
    calls, given = ([_without_index(call) for call in each] for each in (calls, native))
    return native if calls == given else calls


def _without_index(call: Json) -> Json:
    return {key: value for key, value in call.items() if key != "index"}
