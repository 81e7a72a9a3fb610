"""One file for each family of models, with a `PROFILE`. A new file is found by itself."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from ..family_spec import FamilyProfile

_FIRST = (
    "r1",
    "nemotron",
    "smollm",
    "fine_tunes",
    "deepseek",
    "qwen",
    "glm",
    "kimi",
    "minimax",
    "gpt_oss",
    "gemma",
    "mistral",
    "llama",
    "claude",
    "gemini",
)
"""Where a name holds two families' words, the earlier counts: fine-tunes come before the bases that they name."""

_NAMES = dict.fromkeys([*_FIRST, *(module.name for module in iter_modules(__path__))])
_PROFILES: list[FamilyProfile] = [import_module(f"{__name__}.{name}").PROFILE for name in _NAMES]

OPEN_FAMILIES = tuple(profile for profile in _PROFILES if not profile.vendor)
CLOSED_FAMILIES = tuple(profile for profile in _PROFILES if profile.vendor)
FAMILIES = tuple(family for profile in OPEN_FAMILIES for family in profile.versions)
VENDORS = tuple(profile.vendor for profile in _PROFILES if profile.vendor)
