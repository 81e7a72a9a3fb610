"""One file for each server, with a `SERVER`. A new file is found by itself, and gives the `server` option a value."""

from __future__ import annotations

import re
from importlib import import_module
from pkgutil import iter_modules

from ...checks import Json
from ...fields import dict_at
from ..server_spec import Server
from .unidentified import SERVER as UNIDENTIFIED

_FOUND: list[Server] = [import_module(f"{__name__}.{module.name}").SERVER for module in iter_modules(__path__)]
SERVERS = {server.name: server for server in _FOUND}
SERVER_NAMES = ("auto", *SERVERS, "hosted")

__all__ = ["SERVERS", "SERVER_NAMES", "UNIDENTIFIED", "server_shown_by"]


def server_shown_by(evidence: Json | str) -> str:
    """The server that a reply, a chunk or an error's text shows unmistakably. Empty if it shows none.

    Hosted providers run these servers too, so the answer counts only for a target that is not hosted.
    """
    if isinstance(evidence, str):
        return next((server.name for server in _FOUND if any(text in evidence for text in server.signs.errors)), "")
    if isinstance(fingerprint := evidence.get("system_fingerprint"), str):
        for server in _FOUND:
            if re.match(server.signs.fingerprint, fingerprint):
                return server.name
    choices = evidence.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    # LiteLLM moves the fields that it does not know.
    fields = {*evidence, *choice, *dict_at(choice, "provider_specific_fields")}
    # By name SGLang comes before vLLM, some of whose fields it copies.
    return next((server.name for server in _FOUND if not fields.isdisjoint(server.signs.fields)), "")
