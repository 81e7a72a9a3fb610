"""All use of LiteLLM's private API: chat calls, their streams, Responses and logs. Importing it patches nothing."""

from .calls import (
    can_intercept,
    client,
    configured_deployments,
    find_call,
    goes_native,
    install,
    leave_call,
    proxy_config,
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
    "proxy_config",
    "quiet_logging",
    "upstream_body",
]
