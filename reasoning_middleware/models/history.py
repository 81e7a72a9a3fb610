"""Which old reasoning each model needs back, and in what form. The first row that matches counts."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

from ..checks import Json
from .capabilities import thinking_of
from .names import first_row
from .start import server_field, template_kwargs
from .target import CLAUDE, OLLAMA, OPENAI, Target

Scope = Literal["none", "loop", "since_answer", "calls", "all"]
"""`loop`: after the last user message. `since_answer`: after the last final answer. `calls`: the loop, and any
earlier message that holds a call."""

Form = Literal["as_is", "reasoning_content", "reasoning", "inline", "chunks", "claude", "gemini", "responses"]


class History(NamedTuple):
    models: str
    keep: Scope
    form: Form = "reasoning_content"
    source: str = ""
    demands: Literal["", "calls", "all"] = ""
    """The messages on which the vendor's API refuses a missing field."""
    accepts_empty: bool = False
    keep_switch: tuple[str, bool | str] | None = None
    """A request setting, and the value at which everything is kept."""
    needs_tools: bool = False
    """With no tools in the request, nothing is kept."""
    binds_prefix: bool = False
    """A signed block is valid only after exactly the messages that it followed."""
    tags: tuple[str, str] = ("<think>", "</think>")


_ANTHROPIC = "Anthropic: Thinking, Preserved thinking"
_DEEPSEEK = "DeepSeek: Thinking Mode"
_KIMI = "Moonshot's Kimi guides; user reports"
_QWEN = "Qwen's chat templates"

_CLOSED = (
    History(
        "claude fable>=5.1|mythos>=5.1|opus>=5.5|sonnet>=5.5|haiku>=5.5", "all", "claude", _ANTHROPIC, binds_prefix=True
    ),
    History("claude haiku<=4.5|sonnet<=4.5|opus<=4.1", "loop", "claude", _ANTHROPIC),
    History(CLAUDE, "all", "claude", _ANTHROPIC),
    History("gemini>=3.5", "all", "gemini", "Google: Thought signatures, What's new in Gemini 3.5"),
    History("gemini", "loop", "gemini", "Google: Thought signatures"),
    History("gpt>=5.6", "all", "responses", "OpenAI: Reasoning guide"),
    History(OPENAI, "loop", "responses", "OpenAI: Reasoning guide"),
)

_OPEN = (
    History("deepseek|distill r1", "none", source="DeepSeek's R1 guide"),
    History(
        "deepseek>=4|deepseek-flash|deepseek-reasoner|deepseek-chat",
        "all",
        source=_DEEPSEEK,
        demands="all",
        accepts_empty=True,
        needs_tools=True,
    ),
    History(
        "deepseek>=3.2", "loop", source="Vercel's DeepSeek provider; user reports", demands="calls", accepts_empty=True
    ),
    History("kimi>=2.7", "all", source=_KIMI, demands="calls"),
    # Whether older calls need their reasoning is unconfirmed, and a missing field is a 400. So they keep it.
    History("kimi>=2", "calls", source=_KIMI, demands="calls", keep_switch=("keep", "all")),
    History("minimax>=3", "all", "inline", "MiniMax's guides; vLLM", tags=("<mm:think>", "</mm:think>")),
    History("minimax>=2", "all", "inline", "MiniMax's guides"),
    History("glm", "loop", source="Z.ai: Thinking Mode", keep_switch=("clear_thinking", False)),
    History("qwen>=3.8", "all", source=_QWEN, keep_switch=("preserve_thinking", True)),
    History("qwen>=3.6", "loop", source=_QWEN, keep_switch=("preserve_thinking", True)),
    History("qwen>=3", "loop", source=_QWEN),
    History("gpt-oss|gptoss", "since_answer", "reasoning", "OpenAI cookbook: handling raw chain of thought"),
    History(
        "magistral|mistral-medium>=3.5|mistral-small>=4|mistral-small-2603|mistral-large>=4",
        "all",
        source="Mistral: Reasoning",
    ),
    History("mistral|ministral reasoning", "all", source="Mistral: Reasoning"),
    History("gemma>=4", "loop", source="Gemma 4's model card and template"),
    History("k2-horizon", "all", source="Its chat template, which raises on a turn with no reasoning field"),
    History("mimo", "calls", source="User reports that cite Xiaomi's guide", demands="calls"),
)

_UNKNOWN = History("", "loop", "as_is", "The default for an unknown model")
_NOT_REASONING = History("", "none", source="The model does not reason")

# Sources: Vercel's providers and pydantic-ai for Groq and Cerebras; Mistral's and OpenRouter's reasoning guides.
_HOST_FORMS: dict[str, Form] = {
    "groq": "reasoning",
    "cerebras": "reasoning",
    "mistral": "chunks",
    "gemini": "gemini",
    "openrouter": "as_is",
    # Any model behind these APIs returns blocks, and takes them back.
    "anthropic": "as_is",
    "bedrock": "as_is",
    "bedrock_converse": "as_is",
}

BOTH_FIELD_HOSTS = ("hosted_vllm",)
"""vLLM 0.16 to 0.20 reads only `reasoning` (vllm issue 38488); other servers behind the prefix read only the other."""


@lru_cache(maxsize=1024)
def _rule_for(target: Target, reasoning_models: tuple[str, ...]) -> History:
    if not thinking_of(target, reasoning_models).reasoning:
        return _NOT_REASONING
    rule = first_row(_CLOSED if target.closed else _OPEN, target.name) or _UNKNOWN
    if target.host == "openrouter":  # it takes its own reasoning_details back, and does not check a block's prefix
        return rule._replace(form="as_is", binds_prefix=False)
    if rule.form == "responses" and not (target.responses_api or target.is_a("gpt>=5.4|codex|pro")):
        # Chat Completions never reads reasoning. LiteLLM sends the models above to Responses by itself.
        return rule._replace(keep="none")
    if target.closed:
        return rule
    if target.host == "mistral" and rule is _UNKNOWN:  # its plain models refuse thinking chunks
        return _NOT_REASONING
    if target.responses_api:
        return rule._replace(form="responses", demands="")
    if target.host == "cerebras" and target.is_a("glm"):
        return rule._replace(form="inline")
    if not target.self_hosted:
        rule = rule._replace(tags=_UNKNOWN.tags)
    if target.host in ("groq", "cerebras", "hosted_vllm", *OLLAMA):
        rule = rule._replace(demands="")
    if rule.form == "reasoning" and target.host in (*OLLAMA, *BOTH_FIELD_HOSTS):  # the field is renamed further on
        return rule._replace(form="reasoning_content")
    return rule._replace(form=_HOST_FORMS.get(target.host, rule.form))


def history_rule(target: Target, request: Json, reasoning_models: tuple[str, ...] = ()) -> History:
    rule = _rule_for(target, reasoning_models)
    if rule.needs_tools and not request.get("tools"):
        return rule._replace(keep="none", demands="")
    if rule.keep_switch:
        key, keeps_all = rule.keep_switch
        places = (template_kwargs(request), server_field(request, "thinking"), {key: server_field(request, key)})
        given = next((place[key] for place in places if isinstance(place, dict) and place.get(key) is not None), None)
        if given is not None:
            return rule._replace(keep="all" if given == keeps_all else "loop" if rule.keep == "all" else rule.keep)
    return rule
