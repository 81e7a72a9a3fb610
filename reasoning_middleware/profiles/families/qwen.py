"""Alibaba's Qwen and QwQ."""

from ..family_spec import ONE_SYSTEM, OPEN, OPEN_BY_DEFAULT, OPEN_IF_ENABLED, Family, FamilyProfile, History, Strictness
from ..thinking import ALWAYS, HYBRID, NEVER, OPT_IN, from_source, span

_TEMPLATES = "Qwen's chat templates"
_KEEP = ("preserve_thinking", True)
_HOSTED_3_8 = HYBRID.of("qwen=3.8", efforts=span("low", "high"))

PROFILE = FamilyProfile(
    versions=(
        Family("QwQ", "qwq !preview", "hermes", OPEN),
        Family("Qwen3-Coder", "qwen>=3 coder", "qwen-xml"),
        Family("Qwen3.5, 2B and smaller", "qwen=3.5 size<=2", "qwen-xml", OPEN_IF_ENABLED),
        Family("Qwen3.5 and later", "qwen>=3.5", "qwen-xml", OPEN_BY_DEFAULT),
        Family("Qwen3 Thinking", "qwen>=3 thinking", "hermes", OPEN),
        Family("Qwen3, Qwen2.5", "qwen|qwq", "hermes"),
    ),
    signs={"qwen3-coder": "<parameter="},
    thinking=(
        ALWAYS.of("qwq|qvq"),
        ALWAYS.of("qwen=3 thinking|think"),
        NEVER.of("qwen=3 coder|instruct"),
        HYBRID.of("qwen=3.8", efforts=("low", "medium", "xhigh")),
        OPT_IN.of("qwen=3.5 size<=2"),
        HYBRID.of("qwen>=3 qwen<3.8"),
    ),
    thinking_on={
        "cerebras": from_source("The package cerebras-cloud-sdk 2.0.0", _HOSTED_3_8),
        "groq": from_source("The package groq 1.7.0", _HOSTED_3_8),
    },
    plain="qwen<3",
    history=(
        History("qwen>=3.8", "all", source=_TEMPLATES, keep_switch=_KEEP),
        History("qwen>=3.6", "loop", source=_TEMPLATES, keep_switch=_KEEP),
        History("qwen>=3", "loop", source=_TEMPLATES),
    ),
    history_on={
        "fireworks_ai": (History("qwen>=3.6", "all", source="The package fireworks-ai 1.2.44", keep_switch=_KEEP),)
    },
    strictness=(Strictness("qwen>=3.5", (*ONE_SYSTEM, "no user message")),),
    rewrites_block="qwen>=3.8",
)
