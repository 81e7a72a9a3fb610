"""What each model accepts as a thinking control. The first row that matches counts.

Unlike the dialect table, no row reaches past the versions that are documented: a newer model passes through.
The sources were read in December 2026.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")

BUDGETS = {"minimal": 128, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}
"""The token budget that stands for an effort. These are LiteLLM's, so a request means the same with or without us."""

Mechanism = Literal["budget", "adaptive", "both", "level", "effort", "switch"]
TemplateSwitch = tuple[str, bool | int | str | None, bool | int | str]
"""A key of `chat_template_kwargs`, its value for on (None: leave it out), and its value for off."""


class Thinking(NamedTuple):
    models: str
    mechanism: Mechanism | None = None
    reasoning: bool = True
    always_on: bool = False
    on_by_default: bool = True
    efforts: tuple[str, ...] = ()
    effort_aliases: tuple[tuple[str, str], ...] = ()
    """Efforts that its vendor runs as a higher one, and that one."""
    effort_key: str = "reasoning_effort"
    """The template's name for the effort."""
    budget_range: tuple[int, int | None] | None = None
    switches: tuple[TemplateSwitch, ...] = ()
    on_type: str = "enabled"
    """Its `thinking.type` for on, where the host takes that field from every model."""
    off_type: str = ""
    """Claude's `thinking.type` for off."""
    silence_is_off: bool = False
    """It has no word for off, and does not think unless it is asked to."""
    output_limit: int | None = None
    """The most that it writes, which is what LiteLLM asks for unless there is a budget."""
    highest_effort_when_off: str = "max"
    rejects_sampling: bool = False
    exclusive_sampling: bool = False
    effort_with_budget: bool = False
    structured_output: bool | None = None
    predates_adaptive: bool = False
    source: str = ""

    def nearest_effort(self, effort: str, fallback: tuple[str, ...] = ()) -> str:
        """`fallback` holds the efforts to choose from if the model's own are unknown."""
        return clamp(dict(self.effort_aliases).get(effort, effort), self.efforts or fallback)


def clamp(effort: str, allowed: tuple[str, ...]) -> str:
    """The nearest allowed effort at or below `effort`, else the lowest."""
    if not allowed:
        return effort
    rank = EFFORTS.index(effort) if effort in EFFORTS else -1
    lower = [level for level in allowed if EFFORTS.index(level) <= rank]
    return lower[-1] if lower else allowed[0]


def _from(source: str, *rows: Thinking) -> tuple[Thinking, ...]:
    return tuple(row._replace(source=source) for row in rows)


def _span(lowest: str, highest: str) -> tuple[str, ...]:
    return EFFORTS[EFFORTS.index(lowest) : EFFORTS.index(highest) + 1]


def _claude(*versions: str, tiers: str = "opus sonnet haiku") -> str:
    return "claude " + "|".join(f"{tier}={version}" for tier in tiers.split() for version in versions)


_BUDGET = Thinking(
    "",
    "budget",
    on_by_default=False,
    silence_is_off=True,
    budget_range=(1024, None),
    output_limit=64000,
    structured_output=False,
)
_BUDGET_4_5 = _BUDGET._replace(exclusive_sampling=True, structured_output=True)
_BOTH = _BUDGET_4_5._replace(mechanism="both", efforts=("low", "medium", "high", "max"), effort_with_budget=True)
_ADAPTIVE = Thinking("", "adaptive", efforts=_span("low", "max"), rejects_sampling=True, structured_output=True)
_ALWAYS = Thinking("", always_on=True)
_NEVER = Thinking("", reasoning=False, on_by_default=False)
_EFFORT = Thinking("", "effort", efforts=_span("low", "high"))
_FIXED_EFFORT = _EFFORT._replace(always_on=True, rejects_sampling=True)
_OPT_IN_EFFORT = _EFFORT._replace(on_by_default=False)
_THREE_EFFORTS = ("low", "high", "max")
_MEDIUM_IS_HIGH = (("medium", "high"),)
_GLM_ALIASES = (*_MEDIUM_IS_HIGH, ("xhigh", "max"))
_ENABLE_THINKING: TemplateSwitch = ("enable_thinking", True, False)
_THINKING: TemplateSwitch = ("thinking", True, False)
_HY_SWITCH: TemplateSwitch = ("reasoning_effort", "high", "no_think")
_HYBRID = Thinking("", "switch", switches=(_ENABLE_THINKING,))
_OPT_IN = _HYBRID._replace(on_by_default=False)

LOOKALIKE_OF_CLAUDE = _BUDGET._replace(always_on=True, output_limit=None)
"""An open model behind another vendor's copy of Anthropic's API, which takes the budget form and nothing newer."""

USUAL_SWITCHES = (_ENABLE_THINKING,)

_CLAUDE = _from(
    "Anthropic: Thinking, Extended thinking, Effort, and the migration guides",
    _BOTH._replace(
        models="claude mythos-preview",
        always_on=True,
        on_by_default=True,
        rejects_sampling=True,
        exclusive_sampling=False,
    ),
    _ADAPTIVE._replace(models="claude fable|mythos !fable>=6 !mythos>=6", always_on=True),
    _ADAPTIVE._replace(models="claude opus=5.5|opus=5.6|sonnet=5.6", always_on=True),
    _ADAPTIVE._replace(models=_claude("5.5", tiers="sonnet"), off_type="between_tools", highest_effort_when_off="high"),
    _ADAPTIVE._replace(models=_claude("5", tiers="sonnet"), off_type="disabled"),
    _ADAPTIVE._replace(models="claude opus=5|haiku=5.5", off_type="disabled", highest_effort_when_off="high"),
    _ADAPTIVE._replace(models=_claude("4.7", "4.8", tiers="opus"), on_by_default=False, silence_is_off=True),
    _BOTH._replace(models=_claude("4.6", tiers="opus sonnet"), output_limit=128000),
    _BUDGET_4_5._replace(models=_claude("4.5", tiers="opus"), efforts=_span("low", "high"), effort_with_budget=True),
    _BUDGET_4_5._replace(models=_claude("4.5")),
    _BUDGET._replace(models=_claude("4.1"), exclusive_sampling=True, predates_adaptive=True, output_limit=32000),
    _BUDGET._replace(models=_claude("4", tiers="opus"), predates_adaptive=True, output_limit=32000),
    _BUDGET._replace(models=_claude("3.7", "4"), predates_adaptive=True),
    _NEVER._replace(
        models=_claude("3", "3.5") + "|claude<3|claude-instant", predates_adaptive=True, structured_output=False
    ),
)

_GOOGLE = _from(
    "Google: Thinking",
    _NEVER._replace(models="gemini<2.5 !thinking"),
    _NEVER._replace(models="gemini=2.5 image|tts"),
    Thinking("gemini=2.5 flash-lite", "budget", on_by_default=False, budget_range=(512, 24576)),
    Thinking("gemini=2.5 flash", "budget", budget_range=(1, 24576)),
    Thinking("gemini=2.5 pro", "budget", always_on=True, budget_range=(128, 32768)),
    Thinking("gemini>=3 gemini<=3.6 flash", "level", always_on=True, efforts=_span("minimal", "high")),
    Thinking("gemini>=3 gemini<=4", "level", always_on=True, efforts=_span("low", "high")),
)

_OPENAI = _from(
    "OpenAI: Reasoning guide; the model profiles of LangChain, pydantic-ai and LiteLLM",
    _NEVER._replace(models="gpt<5|chatgpt-4o"),
    _ALWAYS._replace(models="o1-mini|o1-preview"),
    _FIXED_EFFORT._replace(models="o1|o3|o4-mini"),
    _NEVER._replace(models="gpt=5 chat !mini !nano"),
    _FIXED_EFFORT._replace(models="gpt=5 pro", efforts=("high",)),
    _FIXED_EFFORT._replace(models="gpt=5 codex"),
    _FIXED_EFFORT._replace(models="gpt=5", efforts=_span("minimal", "high")),
    _FIXED_EFFORT._replace(models="gpt>=5.1 gpt<=5.3 chat", efforts=("medium",), rejects_sampling=False),
    _FIXED_EFFORT._replace(models="gpt=5.1 codex-max", efforts=_span("low", "xhigh")),
    _FIXED_EFFORT._replace(models="gpt=5.1 codex"),
    _OPT_IN_EFFORT._replace(models="gpt=5.1"),
    _FIXED_EFFORT._replace(models="gpt=5.2|gpt=5.4|gpt=5.5 pro", efforts=_span("medium", "xhigh")),
    _OPT_IN_EFFORT._replace(models="gpt>=5.2 gpt<=5.4", efforts=_span("low", "xhigh")),
    _EFFORT._replace(models="gpt=5.5", efforts=_span("low", "xhigh")),
    _EFFORT._replace(models="gpt=5.6", efforts=_span("low", "max")),
    _EFFORT._replace(models="gpt=6 sol|luna", efforts=_span("low", "max")),
    _EFFORT._replace(models="gpt=6.1 terra", efforts=_span("low", "max")),
    _EFFORT._replace(models="gpt>=6 gpt<7 astra", efforts=_span("low", "max"), always_on=True),
    _EFFORT._replace(models="gpt=6.1|gpt=6.2 sol", efforts=_span("low", "max"), always_on=True),
)

_XAI = _from(
    "The package xai-sdk 1.21.0; xAI's error texts in user reports",
    _NEVER._replace(models="grok non-reasoning"),
    _ALWAYS._replace(models="grok=4.20 !multi-agent"),  # it refuses any effort
)

_DEEPSEEK_V4 = _OPT_IN._replace(
    models="deepseek=4|deepseek-flash|deepseek-reasoner|deepseek-chat",
    efforts=_THREE_EFFORTS,
    effort_aliases=_MEDIUM_IS_HIGH,
    switches=(_THINKING,),
)
_DEEPSEEK_V4_1 = _DEEPSEEK_V4._replace(
    models="deepseek=4.1", on_by_default=True, switches=(_ENABLE_THINKING, _THINKING)
)
_GLM_5_2 = _HYBRID._replace(models="glm=5.2", efforts=_THREE_EFFORTS, effort_aliases=_GLM_ALIASES)
_KIMI_K3 = _EFFORT._replace(models="kimi=3", efforts=_THREE_EFFORTS)

_OPEN_WEIGHTS = _from(
    "The model's chat template, and its vendor's thinking guide",
    _FIXED_EFFORT._replace(models="gpt-oss|gptoss", rejects_sampling=False),
    _OPT_IN._replace(models="gemma=4"),
    _ALWAYS._replace(models="deepseek|distill r1"),
    _DEEPSEEK_V4_1,
    _DEEPSEEK_V4,
    _OPT_IN._replace(models="deepseek=3.1|deepseek=3.2", switches=(_THINKING,)),
    _NEVER._replace(models="deepseek<=3 !v3-v1"),  # Bedrock's deepseek.v3-v1 is V3.1
    _HYBRID._replace(models="nemotron=3|nemotron=3.5|nemotron-nano=3|smollm=3|granite=4.2|hunyuan-a13b"),
    _HYBRID._replace(models="ornith|nanbeige=4.2"),
    _ALWAYS._replace(models="qwq|qvq|magistral|exaone-deep|kimi-dev|step=3.5|lfm2.5-2.6b"),
    _ALWAYS._replace(models="qwen=3|kimi=2|kimi-vl|ernie=4.5|lfm=2.5|olmo<4 thinking|think"),
    _NEVER._replace(models="qwen=3 coder|instruct"),
    _HYBRID._replace(models="qwen=3.8", efforts=("low", "medium", "xhigh")),
    _OPT_IN._replace(models="qwen=3.5 size<=2"),
    _HYBRID._replace(models="qwen>=3 qwen<3.8"),
    _ALWAYS._replace(models="glm=5.3", mechanism="effort", efforts=_THREE_EFFORTS, effort_aliases=_GLM_ALIASES),
    _GLM_5_2,
    _HYBRID._replace(models="glm>=4.5 glm<5.2"),
    _KIMI_K3,
    _ALWAYS._replace(models="kimi=2.7 code"),
    _HYBRID._replace(models="kimi=2.5|kimi=2.6", switches=(_THINKING,)),
    _ALWAYS._replace(models="minimax<3", on_type="adaptive"),
    # Its API refuses `enabled` (CherryHQ/cherry-studio 15787, 16431).
    _HYBRID._replace(models="minimax=3", on_type="adaptive", switches=(("thinking_mode", "enabled", "disabled"),)),
    _HYBRID._replace(models="mimo<3"),
    _OPT_IN._replace(models="apertus"),
    _OPT_IN._replace(models="granite=3.2|granite=3.3", switches=(_THINKING,)),
    _HYBRID._replace(models="hy=4", switches=(_HY_SWITCH,)),
    _OPT_IN._replace(models="hy=3", efforts=("low", "high"), switches=(_HY_SWITCH,)),
    _OPT_IN_EFFORT._replace(
        models="mistral-medium=3.5|mistral-small=4|mistral-small-2603|mistral-large=4", efforts=("high",)
    ),
    _ALWAYS._replace(models="ministral=3 reasoning"),
    _OPT_IN_EFFORT._replace(models="nova=2 lite|pro|omni", silence_is_off=True),
    _HYBRID._replace(models="seed-oss", switches=(("thinking_budget", None, 0),)),
    _HYBRID._replace(models="north|command-a-plus", switches=(("reasoning", True, False),)),
)

# Reasoning models whose controls we do not know. They keep a fine-tune from being taken for its base.
_OTHER_REASONERS = Thinking("reasoning|reasoner|thinking|think|thinker|r1|nemotron|cogito|deephermes|hermes>=4|muse")

_NOT_REASONING = _NEVER._replace(
    models="llama<=4|qwen<3|gemma<4|kimi=2|mixtral|mistral-7b|mistral-nemo|codestral|phi<=4|granite<3.2"
)
_PLAIN_MISTRAL = _NEVER._replace(
    models="devstral|ministral|pixtral|mistral-large<4|mistral-small<4|mistral-medium<3.5|mistral-large-2407"
    "|mistral-large-2411|mistral-large-2512|mistral-small-2501|mistral-small-2503|mistral-small-2506"
)
_PLAIN_NOVA = _NEVER._replace(models="nova-micro|nova-lite|nova-pro|nova-premier")

CLOSED_MODELS = (*_CLAUDE, *_GOOGLE, *_OPENAI, *_XAI)
OPEN_MODELS = (
    *_OPEN_WEIGHTS,
    *_from("The model's name or card", _OTHER_REASONERS, _NOT_REASONING, _PLAIN_MISTRAL, _PLAIN_NOVA),
)

# Where a model takes other controls in one place than elsewhere. These rows come before those above.

IN_TEMPLATES = _from(
    "The model's chat template; vLLM 0.35.0: renderers/kimi_k3.py",
    _GLM_5_2._replace(efforts=("high", "max")),  # the template runs any other word as max
    _KIMI_K3._replace(mechanism="switch", switches=(_THINKING,), effort_key="thinking_effort"),
)

ON_OLLAMA = _from(
    "Ollama: Thinking; model/renderers/qwen35.go",
    _EFFORT._replace(models="qwen=3.8"),
    _HYBRID._replace(models="deepseek r1"),  # its template closes the block, which DeepSeek's own cannot
)

GOOGLE_HOSTS = ("gemini", "vertex_ai", "vertex_ai_beta")
_GEMMA_AT_GOOGLE = _from(
    "Google: Thinking", _OPT_IN._replace(models="gemma=4", mechanism="level", efforts=("minimal", "high"))
)
_QWEN_3_8_HOSTED = _HYBRID._replace(models="qwen=3.8", efforts=_span("low", "high"))

ON_HOSTS: dict[str, tuple[Thinking, ...]] = {
    "cerebras": _from("The package cerebras-cloud-sdk 2.0.0", _QWEN_3_8_HOSTED),
    "deepseek": _from(
        "DeepSeek: Thinking Mode",
        _DEEPSEEK_V4._replace(models="deepseek=4|deepseek-flash|deepseek-reasoner", on_by_default=True),
    ),
    "groq": _from("The package groq 1.7.0", _QWEN_3_8_HOSTED),
    "moonshot": _from("Moonshot's Kimi guides", _KIMI_K3._replace(always_on=True)),
    "zai": _from("Z.ai: Chat Completion", _GLM_5_2._replace(efforts=("minimal", *_THREE_EFFORTS))),
    **dict.fromkeys(GOOGLE_HOSTS, _GEMMA_AT_GOOGLE),
}
