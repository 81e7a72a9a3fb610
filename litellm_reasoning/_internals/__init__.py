"""All use of LiteLLM's private API: `calls` for a call, `streams` for its stream. Importing this patches nothing."""

from .calls import (
    can_intercept,
    client,
    configured_deployments,
    find_call,
    goes_native,
    install,
    leave_call,
    quiet_logging,
    upstream_body,
)

__all__ = [
    "can_intercept",
    "client",
    "configured_deployments",
    "find_call",
    "goes_native",
    "install",
    "leave_call",
    "quiet_logging",
    "upstream_body",
]
