"""Ollama, on its OpenAI-style API and on its own."""

from ..server_spec import ErrorTexts, HostFacts, Prefill, Server, Signs
from ..thinking import EFFORT, HYBRID, from_source

_OWN_API = HostFacts(
    "Ollama's API docs and server/routes.go; LiteLLM's Ollama provider",
    domains=("ollama.com",),
    only_weights=True,
    own_protocol=True,
    control="think",
    thinks_by_default=True,
    litellm_passes_level_for="^gpt-oss",
    history_form="field",
    reasoning_fields=("reasoning_content",),  # LiteLLM renames it to `thinking`
    may_demand_reasoning=False,
    parses_reasoning=True,
)

SERVER = Server(
    "ollama",
    HostFacts(
        "Ollama: openai/openai.go",
        efforts=("low", "medium", "high"),
        takes_only_effort=True,
        thinks_by_default=True,
        history_form="field",
        reasoning_fields=("reasoning",),
        may_demand_reasoning=False,
        parses_reasoning=True,
    ),
    Signs("fp_ollama", errors=("does not support tools", "does not support thinking")),
    ErrorTexts(
        no_thinking_switch=("does not support thinking",),
        bad_tool_definition=(r"cannot unmarshal \w+ into Go struct field \S*tool",),
        call_parser_failed=(
            "error parsing tool call|XML syntax error on line|tool call parsing failed|failed to parse (?:JSON|XML)",
        ),
    ),
    Prefill("Ollama's chat handler and renderers; run on SmolLM3-3B", {}, closed_for="glm|nemotron|qwen>=3.8"),
    # Given tools, LiteLLM's route to the generate API forces every reply to be JSON (its utils.py).
    providers={"ollama": _OWN_API._replace(takes_one_prompt=True), "ollama_chat": _OWN_API},
    has_own_templates=True,
    thinking=from_source(
        "Ollama: Thinking; model/renderers/qwen35.go",
        EFFORT.of("qwen=3.8"),
        HYBRID.of("deepseek r1"),  # its template closes the block, which DeepSeek's own cannot
    ),
    counts_whole_prompt=False,  # older versions leave out what was cached, and it refuses tools aloud anyway
)
