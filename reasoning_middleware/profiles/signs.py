"""Markup that only one family writes, so that a diagnostic can say which model is behind an alias."""

from __future__ import annotations

import re

from .families import OPEN_FAMILIES, gpt_oss
from .target import Target, target_of

STRIPPED_HARMONY = re.compile(gpt_oss.STRIPPED_HARMONY)
_SIGNS = {name: sign for profile in OPEN_FAMILIES for name, sign in profile.signs.items()}


def base_model_shown_by(text: str, target: Target) -> str:
    """A name for the model that wrote `text`, if that is another kind than the target is taken for. Else empty."""
    name = next((name for name, sign in _SIGNS.items() if re.search(sign, text)), "")
    shown = target_of(name).family
    is_as_assumed = shown and target.family and shown.dialect.split("-")[0] == target.family.dialect.split("-")[0]
    return "" if is_as_assumed or target.closed else name
