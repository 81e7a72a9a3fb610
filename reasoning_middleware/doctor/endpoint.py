"""An OpenAI-compatible server. Each request is sent once, and no text that comes back holds the key."""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable
from hashlib import sha256
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from ..checks import Json
from ..fields import dict_at, without

FRESH = "Case 000000."
"""A prompt that begins with this gets a number of its own there, so that no prompt cache lowers its count."""
_LARGEST_REPLY = 16 << 20


class Unreachable(Exception):
    pass


class Refused(Exception):
    def __init__(self, status_code: int | None, text: str) -> None:
        super().__init__(text)
        self.status_code = status_code


class Endpoint:
    def __init__(self, url: str, key: str, timeout: float, on_request: Callable[[], object]) -> None:
        self.base_url = _base_url(url)
        self.request_count = 0
        self._key, self._timeout, self._on_request = key, timeout, on_request
        self._salt = secrets.token_hex()
        self._replies: dict[str, str | Refused] = {}

    def whole(self, request: Json) -> Json:
        return _object_in(self._reply_to(request))

    def stream(self, request: Json) -> list[Json]:
        text = self._reply_to(request)
        events = [line[len("data:") :].strip() for line in text.split("\n") if line.startswith("data:")]
        if not events:
            raise Refused(None, f"the reply is no event stream: {text}")
        return [_object_in(event) for event in events if event != "[DONE]"]

    def _reply_to(self, request: Json) -> str:
        body = json.dumps({**without(request, "extra_body"), **dict_at(request, "extra_body")})
        if body not in self._replies:
            number = int(sha256((self._salt + body).encode()).hexdigest(), 16) % 900_000 + 100_000
            self._replies[body] = self._post(body.replace(FRESH, f"Case {number}."))
        if isinstance(reply := self._replies[body], Refused):
            raise reply
        return reply

    def _post(self, body: str) -> str | Refused:
        self.request_count += 1
        self._on_request()
        request = Request(f"{self.base_url}/chat/completions", body.encode(), {"Content-Type": "application/json"})
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with urlopen(request, timeout=self._timeout) as response:
                return self._text(response.read(_LARGEST_REPLY))
        except HTTPError as error:
            return Refused(error.code, self._text(error.read(_LARGEST_REPLY)))
        except (OSError, HTTPException) as error:
            reason = self._text(str(getattr(error, "reason", error)).encode())
            has_answered = bool(self._replies) and not isinstance(
                getattr(error, "reason", None), ConnectionRefusedError
            )
            if has_answered:  # a server that drops one kind of request has a fault, and is still there
                return Refused(None, reason)
            raise Unreachable(f"{self.base_url} cannot be reached: {reason}") from None

    def _text(self, raw: bytes) -> str:
        text = raw.decode(errors="replace")
        return text.replace(self._key, "[key]") if self._key else text


def _base_url(url: str) -> str:
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.username or parts.password or parts.query:
        raise ValueError("The URL holds credentials or a query, which would be printed. Give a key in the environment.")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is no http or https address.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return f"{parts.scheme}://{parts.netloc}{path}"


def _object_in(text: str) -> Json:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or value.get("error"):
        raise Refused(None, text)
    return value
