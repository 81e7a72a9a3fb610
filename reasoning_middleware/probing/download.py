"""Fetching one file over HTTP, with a key only for the address that it was named for."""

from __future__ import annotations

from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ..keys import explain_unauthorized, read_key
from .errors import ProbeError, Unauthorized

LARGEST_TEXT = 16 << 20
_TIMEOUT_SECONDS = 20


def download(url: str, key_env: str | None) -> bytes | None:
    key = read_key(key_env)
    try:
        request = Request(url)
        if key:
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with build_opener(_SameOriginKey).open(request, timeout=_TIMEOUT_SECONDS) as response:
            return bytes(response.read(LARGEST_TEXT + 1))
    except HTTPError as error:
        if error.code == 401 and key and _origin(error.url) != _origin(url):
            raise ProbeError(f"{url} redirects to another address, which wants a key. Give that address.") from None
        if error.code == 401:
            raise Unauthorized(f"{url} answered 401. {explain_unauthorized(key_env)}") from None
        if error.code in (403, 404):
            return None
        raise ProbeError(f"{url} answered {error.code}.") from None
    except (OSError, HTTPException, ValueError) as error:
        raise ProbeError(f"{url} cannot be reached: {getattr(error, 'reason', error)}.") from None


class _SameOriginKey(HTTPRedirectHandler):
    """The Hub redirects within itself, where a gated model still needs the key, and to hosts that must not get it."""

    def redirect_request(self, req: Request, *args: Any, **kwargs: Any) -> Request | None:
        redirected = super().redirect_request(req, *args, **kwargs)
        key = req.get_header("Authorization")
        if redirected and key and _origin(redirected.full_url) == _origin(req.full_url):
            redirected.add_unredirected_header("Authorization", key)
        return redirected


def _origin(url: str) -> tuple[str, str]:
    return urlsplit(url)[:2]
