"""OpenAI's gpt-oss."""

from ..family_spec import Family, FamilyProfile, History, Strictness
from ..thinking import EFFORT

_MODELS = "gpt-oss|gptoss"
STRIPPED_HARMONY = r"\s*(?:analysis[A-Z]|assistant(?:final|analysis|commentary)|commentary to=functions\.)"
"""How a reply begins when the server has dropped its special tokens."""

PROFILE = FamilyProfile(
    versions=(Family("gpt-oss", _MODELS, "harmony"),),
    signs={"gpt-oss-20b": rf"<\|(?:channel|constrain|call|return)\|>|^{STRIPPED_HARMONY}"},
    thinking=(EFFORT.of(_MODELS, always_on=True),),
    history=(History(_MODELS, "since_answer", source="OpenAI cookbook: handling raw chain of thought"),),
    strictness=(Strictness(_MODELS, ("result with no call",)),),
)
