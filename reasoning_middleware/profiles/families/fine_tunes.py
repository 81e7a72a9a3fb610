"""Fine-tunes that write another dialect than the base whose name they carry."""

from ..family_spec import ONE_SYSTEM, OPEN_BY_DEFAULT, Family, FamilyProfile, Strictness, open_unless
from ..thinking import HYBRID

PROFILE = FamilyProfile(
    versions=(
        Family("Hermes", "hermes|deephermes", "hermes"),
        Family("FireFunction", "firefunction", "phi4-mini"),
        Family("Holo2", "holo=2", "hermes", open_unless(("thinking", False))),
        Family("Ornith, Nanbeige 4.2 and later", "ornith|nanbeige>=4.2", "qwen-xml", OPEN_BY_DEFAULT),
        Family("Ripple", "ripple", "hermes"),
        Family("Functionary", "functionary", "function-tag"),
    ),
    thinking=(HYBRID.of("ornith|nanbeige=4.2"),),
    strictness=(Strictness("ornith", (*ONE_SYSTEM, "no user message")),),
)
