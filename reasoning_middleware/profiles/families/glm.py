"""Z.ai's GLM."""

from ..family_spec import OPEN, OPEN_BY_DEFAULT, Family, FamilyProfile, History
from ..thinking import ALWAYS, HYBRID, THREE_EFFORTS

_KEEP = ("clear_thinking", False)
_ALIASES = (("medium", "high"), ("xhigh", "max"))
_5_2 = HYBRID.of("glm=5.2", efforts=THREE_EFFORTS, effort_aliases=_ALIASES)

PROFILE = FamilyProfile(
    versions=(
        Family("GLM-5.3 and later", "glm>=5.3", "glm", OPEN),
        Family("GLM-4.7 to 5.2", "glm>=4.7", "glm", OPEN_BY_DEFAULT),
        Family("GLM-4.5, 4.6", "glm", "glm"),
    ),
    signs={"glm-4.6": "</?arg_(?:key|value)>"},
    thinking=(
        ALWAYS.of("glm=5.3", mechanism="effort", efforts=THREE_EFFORTS, effort_aliases=_ALIASES),
        _5_2,
        HYBRID.of("glm>=4.5 glm<5.2"),
    ),
    thinking_in_template=(_5_2._replace(efforts=("high", "max")),),  # it runs any other word as max
    thinking_on={"zai": (_5_2._replace(efforts=("minimal", *THREE_EFFORTS), source="Z.ai: Chat Completion"),)},
    history=(History("glm", "loop", source="Z.ai: Thinking Mode", keep_switch=_KEEP),),
    history_on={"cerebras": (History("glm", "loop", "inline", "pydantic-ai's Cerebras provider", keep_switch=_KEEP),)},
    rewrites_block="glm",
)
