"""Hugging Face's SmolLM. Source: SmolLM3's chat template."""

from ..family_spec import LEAVES_OUT, ONE_SYSTEM, Family, FamilyProfile, Strictness, TemplateOff
from ..thinking import HYBRID

PROFILE = FamilyProfile(
    versions=(Family("SmolLM3", "smollm", "hermes"),),
    thinking=(HYBRID.of("smollm=3"),),
    strictness=(Strictness("smollm=3", ONE_SYSTEM, LEAVES_OUT),),
    template_off=(TemplateOff("smollm=3", "/no_think", "\n", marks_old_turns=True),),
    drops_old_calls="smollm=3",
)
