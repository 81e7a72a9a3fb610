"""DeepSeek R1 and its distills, whose names carry their bases'."""

from ..family_spec import OPEN, Family, FamilyProfile, History
from ..thinking import ALWAYS

_MODELS = "deepseek|distill r1"

PROFILE = FamilyProfile(
    versions=(
        Family("DeepSeek R1-0528", "deepseek r1 0528", "deepseek-v3"),
        Family("DeepSeek R1 and distills", _MODELS, "deepseek-v3", OPEN),
    ),
    thinking=(ALWAYS.of(_MODELS),),
    history=(History(_MODELS, "none", source="DeepSeek's R1 guide"),),
    rewrites_block="r1",
)
