"""xAI's Grok."""

from ..family_spec import FamilyProfile, Vendor
from ..thinking import ALWAYS, NEVER, from_source

PROFILE = FamilyProfile(
    vendor=Vendor("grok"),
    thinking=from_source(
        "The package xai-sdk 1.21.0; xAI's error texts in user reports",
        NEVER.of("grok non-reasoning"),
        ALWAYS.of("grok=4.20 !multi-agent"),  # it refuses any effort
    ),
)
