"""ChatOllama parses each string argument that looks like JSON, so a tool that writes a JSON file would get a dict."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from reasoning_middleware.adapter import Toolbox

from ._internals import ollama_arguments


def keep_strings(tools: Toolbox, response: Any) -> None:
    """Edits the server's response before ChatOllama reads it. A string is parsed only if the schema rules one out."""
    message = None if isinstance(response, str) else response.get("message")
    for call in (message and message.get("tool_calls")) or ():
        function = call["function"]
        sent = function["arguments"]
        if not isinstance(sent, Mapping) or (parsed := ollama_arguments(call)) is None:
            continue
        schema = tools.schema(function["name"])
        kept = {key: sent[key] if schema.member(key).allows("string") else value for key, value in parsed.items()}
        if kept != parsed:
            function["arguments"] = json.dumps(kept)  # given as text, they are parsed once and no further
