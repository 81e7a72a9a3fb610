"""MiniMax M1 and later."""

from ..family_spec import LEAVES_OUT, ONE_SYSTEM, OPEN, Family, FamilyProfile, History, Strictness, open_if
from ..thinking import ALWAYS, HYBRID

PROFILE = FamilyProfile(
    versions=(
        Family("MiniMax M3 and later", "minimax>=3", "minimax-m3", open_if(("thinking_mode", "enabled"))),
        Family("MiniMax M2", "minimax>=2", "minimax-m2", OPEN),
        Family("MiniMax M1", "minimax", "minimax-m1"),
    ),
    signs={"minimax-m3": r"\]<\]minimax|</?mm:think>", "minimax-m2": "</?minimax:tool_call>"},
    thinking=(
        ALWAYS.of("minimax<3", on_type="adaptive"),
        # Its API refuses `enabled` (CherryHQ/cherry-studio 15787, 16431).
        HYBRID.of("minimax=3", on_type="adaptive", switches=(("thinking_mode", "enabled", "disabled"),)),
    ),
    history=(
        History("minimax>=3", "all", "inline", "MiniMax's guides; vLLM", tags=("<mm:think>", "</mm:think>")),
        History("minimax>=2", "all", "inline", "MiniMax's guides"),
    ),
    strictness=(Strictness("minimax>=2", ("result with no call",)), Strictness("minimax", ONE_SYSTEM, LEAVES_OUT)),
)
