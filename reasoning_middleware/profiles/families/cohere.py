"""Cohere's Command, Aya and North."""

from ..family_spec import ONE_SYSTEM, Family, FamilyProfile, Strictness, open_unless
from ..thinking import HYBRID

_OPEN_UNLESS_OFF = open_unless(("reasoning", False), ("reasoning_effort", "none"))

PROFILE = FamilyProfile(
    versions=(
        Family("Cohere North", "north", "cohere", _OPEN_UNLESS_OFF),
        Family("Command A Plus", "command-a-plus", "cohere", _OPEN_UNLESS_OFF),
        Family("Command R7B, Command A", "command-r7b|command-a", "cohere"),
        Family("Command R, R+", "command-r", "cohere-r"),
    ),
    signs={"command-a": r"<\|(?:START|END)_(?:ACTION|THINKING|RESPONSE)\|>"},
    thinking=(HYBRID.of("north|command-a-plus", switches=(("reasoning", True, False),)),),
    strictness=(Strictness("command-r|command-r7b|aya", (*ONE_SYSTEM, "assistant speaks first", "same role twice")),),
)
