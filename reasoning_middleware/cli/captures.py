"""Tells a server's reply, as curl or a proxy saved it, from a model's own text."""

from __future__ import annotations

import json
import re
from typing import Any, NoReturn

from ..checks import Json

_HTTP_HEAD = re.compile(r"(?:HTTP/\d[^\n]*\n(?:[^\n]+\n)*\n)+")
_EVENT_STREAM = re.compile(r"(?:(?::|event:|id:|retry:)[^\n]*\n+)*data: ?(?:\{|\[DONE\])")


def captured_reply(text: str) -> Json | list[Json] | None:
    """A `chat.completion`, or the chunks of one. None for a model's text. Raises `ValueError` for any other capture."""
    text = text.replace("\r\n", "\n").lstrip()
    text = text[head.end() :] if (head := _HTTP_HEAD.match(text)) else text
    if _EVENT_STREAM.match(text):
        data = [line[5:].strip() for line in text.split("\n") if line.startswith("data:")]
        chunks = [_loaded(each) for each in data if each != "[DONE]"]
        chunks = chunks[:-1] if chunks and chunks[-1] is None else chunks  # the capture was cut
        if not all(isinstance(chunk, dict) for chunk in chunks):
            raise ValueError("This is an SSE capture, but not every event in it is JSON.")
        return chunks if not chunks or _is_chat(chunks[0]) else _refuse(_kind_of(chunks[0]) or "another API's stream")
    body = _loaded(text) or _loaded(text.partition("\n")[0])
    if not isinstance(body, dict):
        return None
    if _is_chat(body):
        lines = [body] if _loaded(text) else [_loaded(line) for line in text.split("\n")]
        return [line for line in lines if isinstance(line, dict)] if "delta" in _first_choice(body) else body
    return _refuse(kind) if (kind := _kind_of(body)) else None


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _first_choice(body: Json) -> Json:
    choices = body.get("choices")
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


def _is_chat(body: Json) -> bool:
    choice = _first_choice(body)
    has_message = isinstance(choice.get("message") or choice.get("delta"), dict)
    return has_message or str(body.get("object")).startswith("chat.completion") or body.get("choices") == []


def _kind_of(body: Json) -> str:
    kind = str(body.get("object") or body.get("type"))
    signs = {
        "a recording. `replay` reads those": {"version", "deployment", "summary"} <= body.keys(),
        "a request. Give it as --tools, and the reply as FILE": {"model", "messages"} <= body.keys(),
        "a reply of the Responses API": kind == "response" or kind.startswith("response."),
        "a reply of the Messages API": kind == "message_start" or (kind == "message" and "stop_reason" in body),
        "a reply of the text completions API": kind == "text_completion",
        "a reply of Ollama's own API": {"model", "created_at", "done"} <= body.keys(),
        "a server's error": kind == "error" or (body.keys() == {"error"} and isinstance(body["error"], dict)),
    }
    return next((name for name, is_shown in signs.items() if is_shown), "")


def _refuse(kind: str) -> NoReturn:
    raise ValueError(f"This is {kind}. `parse` reads a model's text, a chat completion, or a stream of its chunks.")
