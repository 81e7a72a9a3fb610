"""One row for each value of the `server` option, and the signs by which a server gives itself away."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ..checks import Json
from ..fields import dict_at, server_dict, server_field
from .hosts import GrammarField, HostFacts

if TYPE_CHECKING:
    from .target import Target

_TEMPLATE_SERVER = HostFacts("", control="template", effort_sets=("enable_thinking",), may_demand_reasoning=False)
_LLAMA_CPP_GRAMMAR = GrammarField(("grammar",), tool_choice="none")

_UNIDENTIFIED = _TEMPLATE_SERVER._replace(
    source="What vLLM, SGLang, llama.cpp and Ollama all accept",
    effort_none="if_given",  # the only switch that Ollama reads
    may_demand_reasoning=True,  # it may be a gateway to the model's vendor
    reads_thinking_type=True,
    other_budget_fields=("thinking_token_budget", "thinking_budget_tokens", "reasoning_budget_tokens"),
    grammar=_LLAMA_CPP_GRAMMAR,
)

SERVERS: dict[str, HostFacts] = {
    "": _UNIDENTIFIED,
    "self-hosted": _UNIDENTIFIED,
    "vllm": _TEMPLATE_SERVER._replace(
        source="vLLM 0.35.0: chat_completion/protocol.py, input_processor.py; vllm issue 38488",
        other_budget_fields=("thinking_token_budget",),  # refused without --reasoning-parser
        # 0.16 to 0.20 read only the second, and other servers behind `hosted_vllm/` only the first.
        reasoning_fields=("reasoning_content", "reasoning"),
        # Without the second, it puts a space on each side of a special token, also inside argument values.
        decoding_switches=(("skip_special_tokens",), ("spaces_between_special_tokens",)),
        # Under `none`, the parsers of Qwen3-Coder, GLM, Kimi, DeepSeek and MiniMax delete the call.
        grammar=GrammarField(("structured_outputs", "grammar"), tool_choice="auto", may_start_late=True),
    ),
    "sglang": _TEMPLATE_SERVER._replace(
        source="SGLang 1.0.1: openai/protocol.py, serving_chat.py",
        reasoning_fields=("reasoning_content",),
        effort_sets=("enable_thinking", "thinking"),
        reads_thinking_type=True,
        decoding_switches=(("skip_special_tokens",), ("chat_template_kwargs", "spaces_between_special_tokens")),
        grammar=GrammarField(("ebnf",), tool_choice="auto", may_start_late=True),
    ),
    "llama.cpp": _TEMPLATE_SERVER._replace(
        source="llama.cpp: tools/server/server-common.cpp",
        may_ignore_effort=True,  # older builds do
        budget_field="thinking_budget_tokens",
        other_budget_fields=("reasoning_budget_tokens",),  # the newer name, which wins
        reasoning_fields=("reasoning_content",),
        switches_templates_on=True,
        grammar=_LLAMA_CPP_GRAMMAR,
    ),
    # Its OpenAI-style API. Its own is the row of `ollama_chat/`.
    "ollama": HostFacts(
        "Ollama: openai/openai.go",
        efforts=("low", "medium", "high"),
        takes_only_effort=True,
        thinks_by_default=True,
        history_form="field",
        reasoning_fields=("reasoning",),
        may_demand_reasoning=False,
        parses_reasoning=True,
    ),
    "lm-studio": _TEMPLATE_SERVER._replace(
        source="LM Studio's docs; user reports (lmstudio-bug-tracker 1773)",
        effort_none="always",  # it is reported to ignore the template's switch
    ),
}


class _Signs(NamedTuple):
    server: str
    fingerprint: str = "(?!)"
    """A pattern for the start of `system_fingerprint`."""
    fields: tuple[str, ...] = ()
    """Of a reply, or of its first choice."""
    errors: tuple[str, ...] = ()


# SGLang comes before vLLM, some of whose fields it copies.
_SIGNS = (
    _Signs("ollama", "fp_ollama", errors=("does not support tools", "does not support thinking")),
    _Signs(
        "llama.cpp",
        r"b\d+-(?:[0-9a-f]{7,}|unknown)$",
        ("timings",),
        ("exceed_context_size_error", "exceeds the available context size", "requires --jinja flag"),
    ),
    _Signs(
        "sglang", fields=("matched_stop",), errors=("tokens on this server", "exceeds the maximum allowed length (")
    ),
    _Signs(
        "vllm",
        "vllm-",
        ("kv_transfer_params", "prompt_logprobs", "prompt_token_ids", "prompt_text"),
        ("--enable-auto-tool-choice", "requires --tool-call-parser", "is not supported for Mistral tokenizers"),
    ),
    _Signs(
        "lm-studio", errors=("tokens to keep from the initial prompt", "Error rendering prompt with jinja template")
    ),
)


def server_shown_by(evidence: Json | str) -> str:
    """The server that a reply, a chunk or an error's text shows unmistakably. Empty if it shows none.

    Hosted providers run these servers too, so the answer counts only for a target whose `server` is not `hosted`.
    """
    if isinstance(evidence, str):
        return next((signs.server for signs in _SIGNS if any(text in evidence for text in signs.errors)), "")
    fingerprint = evidence.get("system_fingerprint")
    choices = evidence.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    # LiteLLM moves the fields that it does not know.
    places = (evidence, choice, dict_at(choice, "provider_specific_fields"))
    for signs in _SIGNS:
        if isinstance(fingerprint, str) and re.match(signs.fingerprint, fingerprint):
            return signs.server
        if any(field in place for field in signs.fields for place in places):
            return signs.server
    return ""


def takes_grammar(target: Target) -> bool:
    """For certain: the field of a server that nothing has identified is a guess."""
    return target.facts is not _UNIDENTIFIED and target.facts.grammar is not None


def enforces_budget(target: Target, sent: Json) -> bool:
    """Whether the request has the host itself stop the model's thinking at a number of tokens."""
    if target.closed:
        budgets = [dict_at(sent, "thinking").get("budget_tokens"), server_dict(sent, "reasoning").get("max_tokens")]
    else:  # behind a lookalike of a vendor's API, an open model's budget is only a hint
        facts = target.facts
        budgets = [server_field(sent, name) for name in (facts.budget_field, *facts.other_budget_fields)]
    return any(type(budget) is int and budget > 0 for budget in budgets)
