"""Mistral's models."""

from ..family_spec import ALTERNATION, ONE_SYSTEM, PAIRS, Family, FamilyProfile, History, Strictness
from ..thinking import ALWAYS, EFFORT, OPT_IN_EFFORT

_MODELS = "mistral|ministral|magistral|devstral|codestral|pixtral|mixtral !hermes !deephermes"
_NEWER = "mistral-medium>=3.5|mistral-small>=4|mistral-small-2603|mistral-large>=4"

PROFILE = FamilyProfile(
    versions=(
        Family("Mistral 7B, Nemo, Mixtral", "mixtral|mistral-7b|mistral-nemo", "mistral-json"),
        Family("Later Mistral models", "mistral|magistral|devstral|ministral|codestral|pixtral", "mistral-args"),
    ),
    signs={"devstral": r"\[(?:TOOL_CALLS|ARGS|/?THINK)\]"},
    thinking=(
        ALWAYS.of("magistral"),
        OPT_IN_EFFORT.of("mistral-medium=3.5|mistral-small=4|mistral-small-2603|mistral-large=4", efforts=("high",)),
        ALWAYS.of("ministral=3 reasoning"),
    ),
    thinking_in_template=(EFFORT.of("mistral-large=4", always_on=True),),  # it raises on `none`
    plain="mixtral|mistral-7b|mistral-nemo|codestral|devstral|ministral|pixtral|mistral-large<4|mistral-small<4"
    "|mistral-medium<3.5|mistral-large-2407|mistral-large-2411|mistral-large-2512|mistral-small-2501"
    "|mistral-small-2503|mistral-small-2506",
    history=(
        History(f"magistral|{_NEWER}", "all", source="Mistral: Reasoning"),
        History("mistral|ministral reasoning", "all", source="Mistral: Reasoning"),
    ),
    strictness=(
        Strictness(
            _MODELS,
            (*PAIRS, "developer role", "late system message", "empty assistant message", "assistant speaks first"),
            "Its chat template raises, and so does mistral-common's validator",
        ),
        Strictness(f"{_MODELS} !{_NEWER}", (*ONE_SYSTEM, *ALTERNATION, "id not of nine characters")),
    ),
    refuses_template_kwargs=_MODELS,  # with Mistral's tokenizer (vllm/tokenizers/mistral.py)
)
