"""Reads the token counts out of a reply as it passes, in OpenAI's format or Ollama's, whole or streamed."""

import json
from typing import Any


class Meter:
    def __init__(self) -> None:
        self.prompt_tokens = 0
        self.saw_last_event = False
        self._reported_completion: int | None = None
        self._events = 0
        self._partial_line = b""

    @property
    def completion_tokens(self) -> int:
        """A stream that was cut reports nothing. Both servers send about one token an event."""
        return self._events if self._reported_completion is None else self._reported_completion

    def read_whole(self, body: bytes) -> None:
        self._read_usage(_json_object(body))

    def read_piece(self, piece: bytes) -> None:
        *lines, self._partial_line = (self._partial_line + piece).split(b"\n")
        for line in lines:
            payload = line.removeprefix(b"data:").strip()
            event = _json_object(payload)
            if event:
                self._events += 1
                self._read_usage(event)
            if payload == b"[DONE]" or event.get("done"):
                self.saw_last_event = True

    def _read_usage(self, event: dict[str, Any]) -> None:
        if usage := event.get("usage"):
            self.prompt_tokens = usage.get("prompt_tokens", 0)
            self._reported_completion = usage.get("completion_tokens")
        elif "eval_count" in event:
            self.prompt_tokens = event.get("prompt_eval_count", 0)
            self._reported_completion = event["eval_count"]
        elif timings := event.get("timings"):  # llama.cpp sends these even when a stream asked for no usage
            self.prompt_tokens = timings.get("prompt_n", 0) + timings.get("cache_n", 0)
            self._reported_completion = timings.get("predicted_n")


def _json_object(text: bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
