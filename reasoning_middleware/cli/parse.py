"""`reasoning-middleware parse`: what the middleware makes of a model's raw output."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path

from ..checks import saved_text, without_editors_line_ends
from ..diagnostics import Diagnostic
from ..events import ReasoningText, Text, ToolCall, joined
from ..options import DEFAULTS
from ..parsing.choice_parser import ChoiceParser
from ..parsing.parser import plain_context
from ..schema import parameters_by_name
from .display import DIM, GREEN, YELLOW, row


def parse(given: Namespace) -> int:
    options = DEFAULTS.updated({"dialect": given.dialect})
    context = plain_context(given.model, _read_tools(given.tools) if given.tools else None, options)
    parser = ChoiceParser(context, whole=True)
    events = parser.feed(without_editors_line_ends(_read_text(given.file))) + parser.finish(given.finish_reason)
    reasoning, content = joined(events, ReasoningText), joined(events, Text)
    calls = [event for event in events if isinstance(event, ToolCall)]
    diagnostics = [event for event in events if isinstance(event, Diagnostic)]
    if given.json:
        functions = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in calls]
        found = [diagnostic.to_dict() for diagnostic in diagnostics]
        print(
            json.dumps(
                {"reasoning": reasoning, "content": content, "tool_calls": functions, "diagnostics": found}, indent=2
            )
        )
        return 0
    row("reasoning", reasoning or "(none)", DIM)
    row("text", content or "(none)")
    for call in calls:
        row("call", f"{call.name} {call.arguments}", GREEN)
    for diagnostic in diagnostics:
        row("diagnostic", f"{diagnostic.kind}: {diagnostic.excerpt}\n{diagnostic.remedy}", YELLOW)
    if diagnostics and not given.tools:
        row("note", "Calls are read only with --tools FILE.")
    return 0


def _read_text(name: str) -> str:
    data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    try:
        return saved_text(data)
    except UnicodeDecodeError as error:
        raise ValueError(f"{'The input' if name == '-' else name} is not UTF-8 text (byte {error.start}).") from None


def _read_tools(name: str) -> object:
    try:
        content = json.loads(_read_text(name))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{name} is not JSON: {error}.") from None
    tools = content.get("tools", content) if isinstance(content, dict) else content
    if not parameters_by_name(tools):
        raise ValueError(
            f'{name} holds no tools. It should be like [{{"type": "function", "function": {{"name": …}}}}].'
        )
    return tools
