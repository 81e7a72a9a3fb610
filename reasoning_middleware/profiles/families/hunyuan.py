"""Tencent's Hunyuan and Hy."""

from ..family_spec import Family, FamilyProfile, open_if, open_unless
from ..thinking import HYBRID, OPT_IN, TemplateSwitch

_SWITCH: TemplateSwitch = ("reasoning_effort", "high", "no_think")

PROFILE = FamilyProfile(
    versions=(
        # Its markers' suffix differs by checkpoint. For one that no dialect has, `probe` derives it from the template.
        Family("Hy4 and later", "hy>=4|hunyuan>=4", "hy4", open_unless(("reasoning_effort", "no_think"))),
        Family("Hy3", "hy>=3|hunyuan>=3", "hy3", open_if(("reasoning_effort", "low"), ("reasoning_effort", "high"))),
        Family("Hunyuan A13B", "hunyuan", "hunyuan"),
    ),
    signs={"hy3": ":opensource>", "hy4": ":6124c78e>"},
    thinking=(
        HYBRID.of("hunyuan-a13b"),
        HYBRID.of("hy=4", switches=(_SWITCH,)),
        OPT_IN.of("hy=3", efforts=("low", "high"), switches=(_SWITCH,)),
    ),
)
