"""Finished replies on disk, by path and request body. Request headers, and so API keys, never come here."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class KeptReply:
    headers: dict[str, str]
    body: str


class ReplyStore:
    """One server's replies."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, path: str, request: Json) -> KeptReply | None:
        """The reply to this request, or to the same with a lower output limit that it did not reach."""
        if (file := self._file(path, request)).exists():
            return KeptReply(**json.loads(file.read_bytes())["reply"])
        if "max_tokens" in request and (file := self._file(path, _with_any_limit(request))).exists():
            kept = json.loads(file.read_bytes())
            if kept["request"]["max_tokens"] <= request["max_tokens"]:
                return KeptReply(**kept["reply"])
        return None

    def put(self, path: str, request: Json, reply: KeptReply) -> None:
        if not _is_greedy(request):
            return
        text = json.dumps({"path": path, "request": request, "reply": asdict(reply)})
        _write(self._file(path, request), text)
        if "max_tokens" in request and '"length"' not in reply.body:
            _write(self._file(path, _with_any_limit(request)), text)

    def _file(self, path: str, request: Json) -> Path:
        text = json.dumps([path, request])
        # Call ids are drawn at random in each run, and would make every later turn look new.
        for number, call_id in enumerate(_call_ids(request)):
            text = text.replace(json.dumps(call_id), f'"call {number}"')
        # The order of the top-level fields means nothing. Deeper down it shows in the prompt.
        path, fields = json.loads(text)
        digest = hashlib.sha256(json.dumps([path, sorted(fields.items())]).encode()).hexdigest()
        return self._folder / f"{digest[:32]}.json"


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(f".{os.getpid()}")  # another run may be reading the same folder
    partial.write_text(text)
    partial.replace(file)


def _with_any_limit(request: Json) -> Json:
    return {**request, "max_tokens": "any"}


def _is_greedy(request: Json) -> bool:
    settings = request.get("options") or request  # Ollama's are under `options`
    return bool(settings.get("temperature") == 0)


def _call_ids(request: Json) -> list[str]:
    calls = [call for message in request.get("messages", []) for call in message.get("tool_calls") or []]
    return [call["id"] for call in calls if call.get("id")]
