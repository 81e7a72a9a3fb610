"""Meta's Llama and Muse."""

from ..family_spec import Family, FamilyProfile

PROFILE = FamilyProfile(
    versions=(
        Family("Muse", "muse", "muse"),
        Family("Llama 4 and later", "llama>=4", "pythonic"),
        Family("Llama 3.2, 3B and smaller", "llama=3.2 size<=3", "pythonic"),
        Family("Llama 3.1 to 3.3", "llama>=3", "llama3"),
    ),
    signs={"llama-4": r"<\|python_(?:start|end)\|>", "muse": "</?atem:"},
    plain="llama<=4",
)
