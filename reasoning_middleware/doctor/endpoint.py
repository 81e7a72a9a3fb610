"""An OpenAI-compatible server. A request that it has answered is not sent again."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Callable
from hashlib import sha256
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ..checks import Json
from ..fields import dict_at, without

FRESH = "Case 000000."
"""A prompt that begins with this gets a number of its own there, so that no prompt cache lowers its count."""
_LARGEST_REPLY = 16 << 20
_BUSY = (408, 429, 502, 503, 504)
_REDIRECTS = (301, 302, 303, 307, 308)
_PAUSES = (0, 1, 4, 15)
_SHORTEST_SECRET = 8


class Unreachable(Exception):
    pass


class Refused(Exception):
    def __init__(self, status_code: int | None, text: str) -> None:
        super().__init__(text)
        self.status_code = status_code

    @property
    def message(self) -> str:
        """The server's words, without the JSON around them."""
        try:
            return str(json.loads(str(self))["error"]["message"])
        except (ValueError, RecursionError, KeyError, TypeError):
            return str(self)


class _NoRedirects(HTTPRedirectHandler):
    """The key is for the given address alone, and the printed config must name the address that was examined."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Endpoint:
    def __init__(self, url: str, key: str, timeout: float, on_request: Callable[[], object]) -> None:
        self.base_url = _base_url(url)
        self.request_count = 0
        self._key, self._timeout, self._on_request = key, timeout, on_request
        self._opener = build_opener(_NoRedirects)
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
            self._replies[body] = self._with_patience(body.replace(FRESH, f"Case {number}."))
        if isinstance(reply := self._replies[body], Refused):
            raise reply
        return reply

    def _with_patience(self, body: str) -> str | Refused:
        """A busy server's refusal says nothing of the request, and must not become a finding."""
        for pause in _PAUSES:
            time.sleep(pause)
            reply = self._post(body)
            if not (isinstance(reply, Refused) and reply.status_code in _BUSY):
                return reply
        raise Unreachable(f"{self.base_url} stays too busy to examine: {reply}")

    def _post(self, body: str) -> str | Refused:
        self.request_count += 1
        self._on_request()
        request = Request(f"{self.base_url}/chat/completions", body.encode(), {"Content-Type": "application/json"})
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            try:
                with self._opener.open(request, timeout=self._timeout) as response:
                    return str(response.read(_LARGEST_REPLY).decode(errors="replace"))
            except HTTPError as error:
                if error.code in _REDIRECTS and (location := error.headers.get("Location")):
                    moved = urljoin(request.full_url, location).partition("?")[0]
                    raise Unreachable(f"{self.base_url} redirects to {moved!r}. Give that address instead.") from None
                return Refused(error.code, _unescaped(error.read(_LARGEST_REPLY).decode(errors="replace")))
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            if self._replies and not isinstance(reason, ConnectionRefusedError):
                return Refused(None, str(reason))  # a server that drops one kind of request has a fault, and is there
            raise Unreachable(f"{self.base_url} cannot be reached: {reason}") from None

    def without_key(self, text: str) -> str:
        """For all that is printed of the server's words. A very short key is a placeholder, and may be any word."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _unescaped(text: str) -> str:
    """JSON in one spelling, so that a key in it can be found."""
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except (ValueError, RecursionError):
        return text


def _base_url(url: str) -> str:
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.username or parts.password or parts.query:
        raise ValueError("The URL holds credentials or a query, which would be printed. Give a key with --key-env.")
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
        raise Refused(None, _unescaped(text))
    return value
