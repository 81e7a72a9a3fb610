"""All use of LiteLLM's private API: chat calls, their streams, Responses and logs. Importing it patches nothing."""

from .calls import (
    client,
    configured_deployments,
    find_call,
    goes_native,
    install,
    is_quiet,
    leave_call,
    proxy_config,
    quiet_logging,
    upstream_body,
)
from .self_check import is_supported

__all__ = [
    "client",
    "configured_deployments",
    "find_call",
    "goes_native",
    "install",
    "is_quiet",
    "is_supported",
    "leave_call",
    "proxy_config",
    "quiet_logging",
    "upstream_body",
]
