"""Google's Gemma."""

from ...dialects.sections import Start, Switch
from ..family_spec import ALTERNATION, ONE_SYSTEM, Family, FamilyProfile, History, Strictness
from ..thinking import OPT_IN

_OPEN_AFTER_RESULT = Start(False, (Switch(True, "enable_thinking", True, after_role="tool"),))
_AT_GOOGLE = OPT_IN.of("gemma=4", mechanism="level", efforts=("minimal", "high"), source="Google: Thinking")

PROFILE = FamilyProfile(
    versions=(
        Family("FunctionGemma", "functiongemma|function-gemma", "functiongemma"),
        Family("Gemma 4 and later", "gemma>=4|diffusiongemma|diffusion-gemma", "gemma4", _OPEN_AFTER_RESULT),
    ),
    signs={
        "gemma-4": r"<\|tool_call>|<tool_call\|>|<\|channel>|<channel\|>|<\|\"\|>",
        "functiongemma": "<(?:start|end)_function_call>",
    },
    thinking=(OPT_IN.of("gemma=4"),),
    thinking_on=dict.fromkeys(("gemini", "vertex_ai", "vertex_ai_beta"), (_AT_GOOGLE,)),
    plain="gemma<4",
    history=(History("gemma>=4", "loop", source="Gemma 4's model card and template"),),
    strictness=(
        Strictness("gemma<4|medgemma !functiongemma", (*ONE_SYSTEM, *ALTERNATION)),
        Strictness("gemma<3", ("system role",)),
    ),
    rewrites_block="gemma>=4",
)
