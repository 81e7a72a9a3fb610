"""Which servers continue a final assistant message, say that they cut one, and stop when their client leaves."""

from __future__ import annotations

from functools import lru_cache

from .hosts import HOSTS
from .server_spec import Prefill
from .target import Target


@lru_cache(maxsize=1024)
def prefill_of(target: Target) -> Prefill | None:
    """No hosted API has one: none documents a prefix that holds the model's reasoning."""
    prefill = target.server_profile.prefill
    if not prefill or HOSTS[target.host].takes_one_prompt or target.responses_api:
        return None
    is_rewritten = prefill.goes_through_template and target.has(lambda profile: profile.rewrites_block)
    return None if is_rewritten or target.is_among(prefill.closed_for) else prefill


def hides_cut(target: Target) -> bool:
    return HOSTS[target.host].takes_one_prompt


def closing_stops_generation(target: Target) -> bool:
    return not target.is_hosted or HOSTS[target.host].stops_when_closed
