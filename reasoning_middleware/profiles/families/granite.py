"""IBM's Granite."""

from ..family_spec import OPEN_BY_DEFAULT, Family, FamilyProfile
from ..thinking import HYBRID, OPT_IN, THINKING

PROFILE = FamilyProfile(
    versions=(
        Family("Granite 20B function calling", "granite functioncalling", "granite-20b"),
        Family("Granite 4.2 and later", "granite>=4.2", "qwen-xml", OPEN_BY_DEFAULT),
        Family("Granite 4.0", "granite>=4", "hermes"),
        Family("Granite 3.3", "granite>=3.3", "granite-33"),
        Family("Granite 3.2", "granite=3.2", "granite-32"),
        Family("Granite 3.0, 3.1", "granite", "granite"),
    ),
    thinking=(HYBRID.of("granite=4.2"), OPT_IN.of("granite=3.2|granite=3.3", switches=(THINKING,))),
    plain="granite<3.2",
    drops_old_calls="granite=3.3",  # its chat template writes only a message's content
)
