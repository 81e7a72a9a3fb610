"""NVIDIA's Nemotron, whose names may carry a base's."""

from ...dialects.sections import Start, Switch
from ..family_spec import LEAVES_OUT, ONE_SYSTEM, OPEN_BY_DEFAULT, Family, FamilyProfile, Strictness
from ..thinking import HYBRID

_OPEN_UNLESS_TOLD = Start(True, (Switch(False, phrase="/no_think"), Switch(True, phrase="/think")))

PROFILE = FamilyProfile(
    versions=(
        Family("Nemotron Nano v2", "nemotron nano v2 !llama", "nemotron-v2", _OPEN_UNLESS_TOLD),
        Family("Nemotron 3 and later", "nemotron>=3 !nemotron=4", "qwen-xml", OPEN_BY_DEFAULT),
        Family(
            "Nemotron 3 and later", "nemotron-nano>=3|nemotron-super>=3|nemotron=4 !340b", "qwen-xml", OPEN_BY_DEFAULT
        ),
        Family("Llama Nemotron", "nemotron", "nemotron-v2"),
    ),
    thinking=(HYBRID.of("nemotron=3|nemotron=3.5|nemotron-nano=3"),),
    strictness=(Strictness("nemotron nano v2 !llama", (*ONE_SYSTEM, "no user message"), LEAVES_OUT),),
)
