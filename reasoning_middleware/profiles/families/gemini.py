"""Google's Gemini."""

from ..family_spec import FamilyProfile, History, Vendor
from ..thinking import NEVER, Thinking, from_source, span

PROFILE = FamilyProfile(
    vendor=Vendor("gemini", "gemini"),
    thinking=from_source(
        "Google: Thinking",
        NEVER.of("gemini<2.5 !thinking"),
        NEVER.of("gemini=2.5 image|tts"),
        Thinking("gemini=2.5 flash-lite", "budget", on_by_default=False, budget_range=(512, 24576)),
        Thinking("gemini=2.5 flash", "budget", budget_range=(1, 24576)),
        Thinking("gemini=2.5 pro", "budget", always_on=True, budget_range=(128, 32768)),
        Thinking("gemini>=3 gemini<=3.6 flash", "level", always_on=True, efforts=span("minimal", "high")),
        Thinking("gemini>=3 gemini<=4", "level", always_on=True, efforts=span("low", "high")),
    ),
    history=(
        History("gemini>=3.5", "all", "gemini", "Google: Thought signatures, What's new in Gemini 3.5"),
        History("gemini", "loop", "gemini", "Google: Thought signatures"),
    ),
)
