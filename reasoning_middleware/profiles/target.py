"""Which model a request goes to, and on which host."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from itertools import pairwise
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from .families import FAMILIES, OPEN_FAMILIES, VENDORS
from .family_spec import Family, FamilyProfile, Vendor
from .hosts import HOSTS
from .names import first_row, matches, normalize
from .server_spec import HostFacts, Server
from .servers import SERVERS, UNIDENTIFIED

_LOCAL_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".svc")

NativeApi = Literal["messages", "responses"]


class Target(NamedTuple):
    host: str
    """LiteLLM's name for the provider, known from the prefix or the address. Empty if neither shows one."""
    name: str
    """The model's own name, normalized. Empty of provider, publisher and folders."""
    family: Family | None
    closed: bool
    """A vendor's closed model, whose API parses its output."""
    self_hosted: bool
    """One's own server, but not on a protocol of that server's own. None of them `is_hosted`."""
    responses_api: bool
    """The request goes to OpenAI's Responses API."""
    by_address: bool
    """The host is known only from its address, so the client speaks plain OpenAI to it."""
    server: str = ""
    """A value of the `server` option other than `auto`. Empty if nothing shows what serves the model."""
    prefix: str = ""
    """The provider that the model's name begins with, which is the one that LiteLLM prepares the request for."""

    def is_a(self, rule: str) -> bool:
        return matches(rule, self.name)

    def is_among(self, models: str) -> bool:
        """As `is_a`, but an empty rule names no model."""
        return bool(models) and self.is_a(models)

    def has(self, trait: Callable[[FamilyProfile], str]) -> bool:
        return any(self.is_among(trait(profile)) for profile in OPEN_FAMILIES)

    @property
    def is_hosted(self) -> bool:
        return self.server == "hosted"

    @property
    def vendor(self) -> Vendor | None:
        return first_row(VENDORS, self.name) if self.closed else None

    @property
    def server_profile(self) -> Server:
        """Of a hosted API too, nothing is known."""
        return SERVERS.get(self.server, UNIDENTIFIED)

    @property
    def is_unknown(self) -> bool:
        """The name says nothing of how the model writes."""
        return self.family is None and not self.closed

    @property
    def facts(self) -> HostFacts:
        """The server's row, or else the host's."""
        host = HOSTS[self.host]
        if self.by_address and host.server in SERVERS:  # its makers' cloud, through the OpenAI-style API
            return SERVERS[host.server].facts
        speaks_own_protocol = host.own_protocol and not self.by_address
        return self.server_profile.facts if self.self_hosted and not speaks_own_protocol else host

    def behind(self, api: NativeApi | None) -> Target:
        """The same model on another API than chat. Whoever serves Messages takes Anthropic's fields."""
        if api == "messages":
            return self._replace(host="anthropic", by_address=False)
        return self._replace(responses_api=True) if api else self


@lru_cache(maxsize=1024)
def target_of(model: str, base_model: str | None = None, api_base: str | None = None, server: str = "auto") -> Target:
    prefix, path = _split(model)
    responses_api = path.startswith("responses/")
    host = prefix
    if base_model:
        base_prefix, path = _split(base_model)
        host = prefix if model else base_prefix
    name = _name_in(path)
    family = first_row(FAMILIES, name)
    # An open model may be named after the closed one that it was distilled from.
    has_closed_name = family is None and bool(first_row(VENDORS, name)) and not matches("size>=0", name)

    hostname = _hostname(api_base)
    provider = _provider_at(hostname) if HOSTS[host].server != "hosted" else None
    # Ollama's cloud speaks its own protocol to its own clients.
    by_address = provider not in (None, "openai") and not HOSTS[host].own_protocol
    if provider and by_address:
        host = provider
    if server == "auto":
        server = "hosted" if provider else _usual_server(HOSTS[host], name, has_closed_name, hostname)
    self_hosted = server != "hosted" and not (HOSTS[host].own_protocol and HOSTS[host].server in SERVERS)
    closed = has_closed_name and server == "hosted"
    return Target(host, name, family, closed, self_hosted, responses_api, by_address, server, prefix)


def _usual_server(host: HostFacts, name: str, has_closed_name: bool, hostname: str) -> str:
    if has_closed_name and not host.only_weights:
        return "hosted"
    # At a local address, one of the vendor's own models is more often behind a gateway than on a server.
    is_borrowed_client = bool(host.own_models) and _is_local(hostname) and not matches(host.own_models, name)
    return "" if is_borrowed_client else host.server


def _split(model: str) -> tuple[str, str]:
    first, slash, rest = model.strip().partition("/")
    return (first.lower(), rest) if slash and first.lower() in HOSTS else ("", model)


def _name_in(path: str) -> str:
    segments = [normalize(segment) for segment in re.split(r"[/\\]", path)]
    # A file such as `Qwen3-8B-GGUF/model.gguf` takes its name from its folder, but not from a user's or a checkpoint's.
    names = [
        segment
        for parent, segment in pairwise(["", *segments])
        if parent not in ("home", "users") and not re.fullmatch(r"(global-)?step-?\d+", segment)
    ]
    return next((segment for segment in reversed(names) if _is_known(segment)), segments[-1])


def _is_known(name: str) -> bool:
    return bool(first_row(FAMILIES, name) or first_row(VENDORS, name))


def _hostname(api_base: str | None) -> str:
    if not api_base:
        return ""
    try:
        return urlsplit(api_base if "://" in api_base else f"//{api_base}").hostname or ""
    except ValueError:
        return ""


def _provider_at(hostname: str) -> str | None:
    for name, host in HOSTS.items():
        if any(f".{hostname}".endswith(f".{domain}") for domain in host.domains):
            return name
    return None


def _is_local(hostname: str) -> bool:
    try:
        return not ip_address(hostname).is_global
    except ValueError:
        is_single_label = bool(hostname) and "." not in hostname
        return is_single_label or hostname.endswith(_LOCAL_DOMAINS)
