"""OpenAI's closed models."""

from ..family_spec import PAIRS, FamilyProfile, History, Strictness, Vendor
from ..thinking import ALWAYS, EFFORT, NEVER, OPT_IN_EFFORT, from_source, span

_MODELS = "gpt>=3|chatgpt|o1|o3|o4|codex"
_FIXED_EFFORT = EFFORT._replace(always_on=True, rejects_sampling=True)

PROFILE = FamilyProfile(
    vendor=Vendor(_MODELS, "effort", restricts_sampling=True),
    thinking=from_source(
        "OpenAI: Reasoning guide; the model profiles of LangChain, pydantic-ai and LiteLLM",
        NEVER.of("gpt<5|chatgpt-4o"),
        ALWAYS.of("o1-mini|o1-preview"),
        _FIXED_EFFORT.of("o1|o3|o4-mini"),
        NEVER.of("gpt=5 chat !mini !nano"),
        _FIXED_EFFORT.of("gpt=5 pro", efforts=("high",)),
        _FIXED_EFFORT.of("gpt=5 codex"),
        _FIXED_EFFORT.of("gpt=5", efforts=span("minimal", "high")),
        _FIXED_EFFORT.of("gpt>=5.1 gpt<=5.3 chat", efforts=("medium",), rejects_sampling=False),
        _FIXED_EFFORT.of("gpt=5.1 codex-max", efforts=span("low", "xhigh")),
        _FIXED_EFFORT.of("gpt=5.1 codex"),
        OPT_IN_EFFORT.of("gpt=5.1"),
        _FIXED_EFFORT.of("gpt=5.2|gpt=5.4|gpt=5.5 pro", efforts=span("medium", "xhigh")),
        OPT_IN_EFFORT.of("gpt>=5.2 gpt<=5.4", efforts=span("low", "xhigh")),
        EFFORT.of("gpt=5.5", efforts=span("low", "xhigh")),
        EFFORT.of("gpt=5.6", efforts=span("low", "max")),
        EFFORT.of("gpt=6 sol|luna", efforts=span("low", "max")),
        EFFORT.of("gpt=6.1 terra", efforts=span("low", "max")),
        EFFORT.of("gpt>=6 gpt<7 astra", efforts=span("low", "max"), always_on=True),
        EFFORT.of("gpt=6.1|gpt=6.2 sol", efforts=span("low", "max"), always_on=True),
    ),
    history=(
        History("gpt>=5.6", "all", "responses", "OpenAI: Reasoning guide"),
        History(_MODELS, "loop", "responses", "OpenAI: Reasoning guide"),
    ),
    strictness=(Strictness(_MODELS, PAIRS, "OpenAI's error texts"),),
)
