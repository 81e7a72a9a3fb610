"""DeepSeek V3 and later."""

from ..family_spec import Family, FamilyProfile, History, Strictness, open_if, open_unless
from ..thinking import ENABLE_THINKING, NEVER, OPT_IN, THINKING, THREE_EFFORTS

_GUIDE = "DeepSeek: Thinking Mode"
_OPEN_ON_EITHER = open_if(("thinking", True), ("enable_thinking", True))
_OPEN_UNLESS_EITHER = open_unless(("enable_thinking", False), ("thinking", False))
_V4 = OPT_IN._replace(efforts=THREE_EFFORTS, effort_aliases=(("medium", "high"),), switches=(THINKING,))

PROFILE = FamilyProfile(
    versions=(
        Family("DeepSeek V4.1 and later", "deepseek>=4.1", "dsml", _OPEN_UNLESS_EITHER),
        Family("DeepSeek V4", "deepseek=4|deepseek-flash", "dsml-v4", _OPEN_ON_EITHER),
        Family("DeepSeek V3.2", "deepseek>=3.2 !exp", "dsml-v32", _OPEN_ON_EITHER),
        Family("DeepSeek V3.1, V3.2-Exp", "deepseek>=3.1", "deepseek-v31", open_if(("thinking", True))),
        Family("DeepSeek V3", "deepseek", "deepseek-v3"),
    ),
    signs={"deepseek-v4": "DSML", "deepseek-v3.1": "<｜tool▁"},
    thinking=(
        _V4.of("deepseek=4.1", on_by_default=True, switches=(ENABLE_THINKING, THINKING)),
        _V4.of("deepseek=4|deepseek-flash|deepseek-reasoner|deepseek-chat"),
        OPT_IN.of("deepseek=3.1|deepseek=3.2", switches=(THINKING,)),
        NEVER.of("deepseek<=3 !v3-v1"),  # Bedrock's deepseek.v3-v1 is V3.1
    ),
    thinking_on={
        "deepseek": (_V4.of("deepseek=4|deepseek-flash|deepseek-reasoner", on_by_default=True, source=_GUIDE),)
    },
    history=(
        History(
            "deepseek>=4|deepseek-flash|deepseek-reasoner|deepseek-chat",
            "all",
            source=_GUIDE,
            demands="all",
            accepts_empty=True,
            needs_tools=True,
        ),
        History(
            "deepseek>=3.2",
            "loop",
            source="Vercel's DeepSeek provider; user reports",
            demands="calls",
            accepts_empty=True,
        ),
    ),
    strictness=(Strictness("deepseek>=4.1", ("developer role",)),),
    rewrites_block="deepseek>=3.1",
)
