"""Anthropic's Claude."""

from ..family_spec import PAIRS, FamilyProfile, History, Strictness, Vendor
from ..thinking import BUDGET, NEVER, Thinking, from_source, span


def _claude(*versions: str, tiers: str = "opus sonnet haiku") -> str:
    return "claude " + "|".join(f"{tier}={version}" for tier in tiers.split() for version in versions)


_BUDGET = BUDGET._replace(output_limit=64000)
_BUDGET_4_5 = _BUDGET._replace(exclusive_sampling=True, structured_output=True)
_BOTH = _BUDGET_4_5._replace(mechanism="both", efforts=("low", "medium", "high", "max"), effort_with_budget=True)
_ADAPTIVE = Thinking("", "adaptive", efforts=span("low", "max"), rejects_sampling=True, structured_output=True)
_GUIDES = "Anthropic: Thinking, Preserved thinking"

PROFILE = FamilyProfile(
    vendor=Vendor("claude", "claude", restricts_sampling=True, lowest_top_p=0.95, refuses_default_sampling=True),
    thinking=from_source(
        "Anthropic: Thinking, Extended thinking, Effort, and the migration guides",
        _BOTH.of(
            "claude mythos-preview",
            always_on=True,
            on_by_default=True,
            rejects_sampling=True,
            exclusive_sampling=False,
        ),
        _ADAPTIVE.of("claude fable|mythos !fable>=6 !mythos>=6", always_on=True),
        _ADAPTIVE.of("claude opus=5.5|opus=5.6|sonnet=5.6", always_on=True),
        _ADAPTIVE.of(_claude("5.5", tiers="sonnet"), off_type="between_tools", highest_effort_when_off="high"),
        _ADAPTIVE.of(_claude("5", tiers="sonnet"), off_type="disabled"),
        _ADAPTIVE.of("claude opus=5|haiku=5.5", off_type="disabled", highest_effort_when_off="high"),
        _ADAPTIVE.of(_claude("4.7", "4.8", tiers="opus"), on_by_default=False, silence_is_off=True),
        _BOTH.of(_claude("4.6", tiers="opus sonnet"), output_limit=128000),
        _BUDGET_4_5.of(_claude("4.5", tiers="opus"), efforts=span("low", "high"), effort_with_budget=True),
        _BUDGET_4_5.of(_claude("4.5")),
        _BUDGET.of(_claude("4.1"), exclusive_sampling=True, predates_adaptive=True, output_limit=32000),
        _BUDGET.of(_claude("4", tiers="opus"), predates_adaptive=True, output_limit=32000),
        _BUDGET.of(_claude("3.7", "4"), predates_adaptive=True),
        NEVER.of(_claude("3", "3.5") + "|claude<3|claude-instant", predates_adaptive=True, structured_output=False),
    ),
    history=(
        History(
            "claude fable>=5.1|mythos>=5.1|opus>=5.5|sonnet>=5.5|haiku>=5.5",
            "all",
            "claude",
            _GUIDES,
            binds_prefix=True,
        ),
        History("claude haiku<=4.5|sonnet<=4.5|opus<=4.1", "loop", "claude", _GUIDES),
        History("claude", "all", "claude", _GUIDES),
    ),
    strictness=(Strictness("claude", PAIRS, "Anthropic: Handle tool calls"),),
)
