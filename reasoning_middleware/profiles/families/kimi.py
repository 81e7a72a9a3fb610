"""Moonshot's Kimi."""

from ..family_spec import Family, FamilyProfile, History, Strictness, open_unless
from ..thinking import ALWAYS, EFFORT, HYBRID, THINKING, THREE_EFFORTS, from_source

_GUIDES = "Moonshot's Kimi guides; user reports"
_K3 = EFFORT.of("kimi=3", efforts=THREE_EFFORTS)

PROFILE = FamilyProfile(
    versions=(
        Family("Kimi-VL, Kimi-Dev", "kimi-vl|kimi-dev", "kimi-triangles"),
        Family("Kimi K3 and later", "kimi>=3", "kimi-k3", open_unless(("enable_thinking", False), ("thinking", False))),
        Family("Kimi K2.5 to K2.7", "kimi>=2.5", "kimi-k2", open_unless(("thinking", False))),
        Family("Kimi K2, K2 Thinking", "kimi", "kimi-k2"),
    ),
    signs={"kimi-k2": r"<\|tool_calls?_(?:section_|argument_)?begin\|>", "kimi-k3": r"<\|(?:open|close)\|>"},
    thinking=(
        ALWAYS.of("kimi-dev"),
        ALWAYS.of("kimi=2|kimi-vl thinking|think"),
        _K3,
        ALWAYS.of("kimi=2.7 code"),
        HYBRID.of("kimi=2.5|kimi=2.6", switches=(THINKING,)),
    ),
    thinking_in_template=from_source(
        "Its chat template; vLLM 0.35.0: renderers/kimi_k3.py",
        _K3._replace(mechanism="switch", switches=(THINKING,), effort_key="thinking_effort"),
    ),
    thinking_on={"moonshot": from_source("Moonshot's Kimi guides", _K3._replace(always_on=True))},
    plain="kimi=2",
    history=(
        History("kimi>=2.7", "all", source=_GUIDES, demands="calls"),
        # Whether older calls need their reasoning is unconfirmed, and a missing field is a 400. So they keep it.
        History("kimi>=2", "calls", source=_GUIDES, demands="calls", keep_switch=("keep", "all")),
    ),
    strictness=(
        Strictness("kimi>=3", ("result with no call",)),
        Strictness(
            "kimi=2|kimi=2.5|kimi=2.6|kimi=2.7", ("id not numbered by function",), "Moonshot: Kimi K2's tool call guide"
        ),
    ),
    own_ids="kimi",
)
