"""Which old reasoning each model needs back, and in what form. The first row that matches counts."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

from ..checks import Json
from ..fields import server_dict, server_field, template_kwargs
from .capabilities import thinking_of
from .hosts import Form
from .names import first_row
from .target import CLAUDE, OPENAI, Target

Scope = Literal["none", "loop", "since_answer", "calls", "all"]
"""`loop`: after the last user message. `since_answer`: after the last final answer. `calls`: the loop, and any
earlier message that holds a call."""


class History(NamedTuple):
    models: str
    keep: Scope
    form: Form = "field"
    source: str = ""
    demands: Literal["", "calls", "all"] = ""
    """The messages on which the vendor's API refuses a missing field."""
    template_demands: bool = False
    """The chat template makes that demand, so a server that runs it does too."""
    accepts_empty: bool = False
    keep_switch: tuple[str, bool | str] | None = None
    """A request setting, and the value at which everything is kept."""
    needs_tools: bool = False
    """With no tools in the request, nothing is kept."""
    binds_prefix: bool = False
    """A signed block is valid only after exactly the messages that it followed."""
    tags: tuple[str, str] = ("<think>", "</think>")
    fields: tuple[str, ...] = ()
    """The host's names for the reasoning field. Empty if they are unknown."""


_ANTHROPIC = "Anthropic: Thinking, Preserved thinking"
_DEEPSEEK = "DeepSeek: Thinking Mode"
_KIMI = "Moonshot's Kimi guides; user reports"
_QWEN = "Qwen's chat templates"
_GLM_SWITCH = ("clear_thinking", False)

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
    History("glm", "loop", source="Z.ai: Thinking Mode", keep_switch=_GLM_SWITCH),
    History("qwen>=3.8", "all", source=_QWEN, keep_switch=("preserve_thinking", True)),
    History("qwen>=3.6", "loop", source=_QWEN, keep_switch=("preserve_thinking", True)),
    History("qwen>=3", "loop", source=_QWEN),
    History("gpt-oss|gptoss", "since_answer", source="OpenAI cookbook: handling raw chain of thought"),
    History(
        "magistral|mistral-medium>=3.5|mistral-small>=4|mistral-small-2603|mistral-large>=4",
        "all",
        source="Mistral: Reasoning",
    ),
    History("mistral|ministral reasoning", "all", source="Mistral: Reasoning"),
    History("gemma>=4", "loop", source="Gemma 4's model card and template"),
    History("k2-horizon", "all", source="Its chat template", demands="all", template_demands=True),
    History("mimo", "calls", source="User reports that cite Xiaomi's guide", demands="calls"),
)

_UNKNOWN = History("", "loop", "as_is", "The default for an unknown model")
_NOT_REASONING = History("", "none", source="The model does not reason")

# Where a host reads a model's history in its own way. These rows come first, and their form stands.
_ON_HOSTS = {
    "cerebras": (History("glm", "loop", "inline", "pydantic-ai's Cerebras provider", keep_switch=_GLM_SWITCH),),
    "fireworks_ai": (
        History("qwen>=3.6", "all", source="The package fireworks-ai 1.2.44", keep_switch=("preserve_thinking", True)),
    ),
}

_SENT_TO_RESPONSES = "gpt>=5.4|codex|pro"
"""LiteLLM may send a chat call for these models to the Responses API."""


@lru_cache(maxsize=1024)
def _rule_for(target: Target, reasoning_models: tuple[str, ...]) -> History:
    if not thinking_of(target, reasoning_models).reasoning:
        return _NOT_REASONING
    rule = first_row(_CLOSED if target.closed else _OPEN, target.name) or _UNKNOWN
    if target.facts.control == "openrouter":  # it takes its own reasoning_details back, and checks no block's prefix
        return rule._replace(form="as_is", binds_prefix=False)
    if not target.closed:
        return _on_its_host(rule, target)
    goes_to_chat = not (target.responses_api or target.is_a(_SENT_TO_RESPONSES))
    if rule.form == "responses" and goes_to_chat:  # Chat Completions never reads reasoning
        return rule._replace(keep="none")
    return rule


def _on_its_host(rule: History, target: Target) -> History:
    facts = target.facts
    if rule is _UNKNOWN and not facts.unknown_models_reason:
        return _NOT_REASONING
    if target.responses_api:
        return rule._replace(form="responses", demands="")
    hosts_own = first_row(_ON_HOSTS.get(target.host, ()), target.name)
    rule = hosts_own or rule._replace(form=facts.history_form or rule.form)
    runs_own_template = target.self_hosted and target.server != "ollama"
    is_demanded = facts.may_demand_reasoning or (rule.template_demands and runs_own_template)
    return rule._replace(
        fields=facts.reasoning_fields,
        demands=rule.demands if is_demanded else "",
        tags=rule.tags if target.self_hosted else _UNKNOWN.tags,  # a hosted API writes the usual tags
    )


def history_rule(target: Target, request: Json, reasoning_models: tuple[str, ...] = ()) -> History:
    rule = _rule_for(target, reasoning_models)
    if rule.needs_tools and not request.get("tools"):
        return rule._replace(keep="none", demands="")
    for key, keeps_all in filter(None, (target.facts.keep_switch, rule.keep_switch)):
        given = _setting(request, key)
        if given == keeps_all and rule is not _NOT_REASONING:
            return rule._replace(keep="all")
        if given is not None and rule.keep == "all":
            return rule._replace(keep="loop")
    return rule


def _setting(request: Json, key: str) -> object:
    """Templates, Z.ai and Alibaba each take such a setting in another place."""
    values = (template_kwargs(request).get(key), server_dict(request, "thinking").get(key), server_field(request, key))
    return next((value for value in values if value is not None), None)
