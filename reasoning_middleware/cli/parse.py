"""`reasoning-middleware parse`: what the middleware makes of a model's raw output, or of a server's reply."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path

from ..checks import Json, saved_text, without_editors_line_ends
from ..diagnostics import Diagnostic
from ..events import ReasoningText, Text, ToolCall, joined
from ..normalizer import Normalizer
from ..options import DEFAULTS
from ..parsing.choice_parser import ChoiceParser
from ..parsing.parser import plain_context
from ..recording.folding import folded
from ..schema import listed, parameters_by_name
from .captures import captured_reply
from .display import DIM, GREEN, YELLOW, row

Read = tuple[str, str, list[Json], list[Json]]
"""The reasoning, the answer, the calls and the diagnostics."""


def parse(given: Namespace) -> int:
    text, request = _read_text(given.file), _read_request(given.tools) if given.tools else {}
    reply = captured_reply(text)
    reasoning, content, calls, diagnostics = (
        _of_text(text, request, given) if reply is None else _of_reply(reply, request, given)
    )
    if given.json:
        print(
            json.dumps(
                {"reasoning": reasoning, "content": content, "tool_calls": calls, "diagnostics": diagnostics}, indent=2
            )
        )
        return 0
    row("reasoning", reasoning or "(none)", DIM)
    row("text", content or "(none)")
    for call in calls:
        row("call", f"{call['name']} {call['arguments']}", GREEN)
    for diagnostic in diagnostics:
        row("diagnostic", f"{diagnostic['kind']}: {diagnostic['excerpt']}\n{diagnostic['remedy']}", YELLOW)
    if diagnostics and not given.tools:
        row("note", "Calls are read only with --tools FILE.")
    return 0


def _of_text(text: str, request: Json, given: Namespace) -> Read:
    context = plain_context(given.model, request.get("tools"), DEFAULTS.updated({"dialect": given.dialect}))
    parser = ChoiceParser(context, whole=True)
    events = parser.feed(without_editors_line_ends(text)) + parser.finish(given.finish_reason)
    calls = [
        {"id": each.id, "name": each.name, "arguments": each.arguments} for each in events if isinstance(each, ToolCall)
    ]
    diagnostics = [each.to_dict() for each in events if isinstance(each, Diagnostic)]
    return joined(events, ReasoningText), joined(events, Text), calls, diagnostics


def _of_reply(reply: Json | list[Json], request: Json, given: Namespace) -> Read:
    """As the plugin reads it, with the capture's own chunk borders and finish reason."""
    found: list[Diagnostic] = []
    normalizer = Normalizer(dialect=given.dialect, on_diagnostic=found.append)
    first = reply if isinstance(reply, dict) else next(iter(reply), {})
    request = {**request, "model": given.model or request.get("model") or first.get("model")}
    if isinstance(reply, dict):
        chunks = [normalizer.wrap_generate(lambda _: reply, request)]
    else:
        chunks = list(normalizer.wrap_stream(lambda _: reply, request))
    if error := next(filter(None, (chunk.get("error") for chunk in chunks)), None):
        print(f"The stream ends in an error: {error!r}", file=sys.stderr)
    choice = folded([*(choice for chunk in chunks for choice in listed(chunk.get("choices"))), {}])[0]
    return choice["reasoning"], choice["content"], choice["tool_calls"], [each.to_dict() for each in found]


def _read_text(name: str) -> str:
    data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    try:
        return saved_text(data)
    except UnicodeDecodeError as error:
        raise ValueError(f"{'The input' if name == '-' else name} is not UTF-8 text (byte {error.start}).") from None


def _read_request(name: str) -> Json:
    try:
        content = json.loads(_read_text(name))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{name} is not JSON: {error}.") from None
    tools = content.get("tools", content) if isinstance(content, dict) else content
    if not parameters_by_name(tools):
        raise ValueError(
            f'{name} holds no tools. It should be like [{{"type": "function", "function": {{"name": …}}}}].'
        )
    return content if isinstance(content, dict) and "tools" in content else {"tools": tools}
