"""Which servers continue a final assistant message, say that they cut one, and stop when their client leaves."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .target import Target


class Prefill(NamedTuple):
    source: str
    fields: Mapping[str, Any]
    """For `extra_body`."""
    writes_block: bool = False
    """Where it parts the reasoning off, it writes a prefill's block itself, from `reasoning_content`. With the block in
    the content the prompt has two, and the server reads all the reasoning again in place of using its cache."""
    follows_prompt: bool = False
    """It appends a prefill to the generation prompt, which may have opened the block already."""
    disarms_grammar: bool = False
    """Its grammar waits for the closer that the prefill has spent."""
    closed_for: str = ""
    """The models whose template it cannot continue after a block of ours."""
    new_turns: tuple[str, ...] = ()
    """How a reply begins if the server, set up otherwise, has closed the prefill and left the model to begin a turn."""


_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
_REWRITE_A_BLOCK = "glm|r1|qwen>=3.8|laguna"
"""Their templates drop an inline block, which vLLM then refuses, or put an empty one before it."""
_ROLE_LINES = ("user\n", "assistant\n", "system\n", "model\n")
"""Without `--jinja`, llama.cpp closes every message. It prints no special token, so this is all of a turn's header."""

# Hosted APIs that take a prefix are not here: none documents one that holds the model's reasoning.
_PREFILLS = {
    "vllm": Prefill("vLLM 0.36.0's front end; run with trl 1.20.0's templates", _CONTINUE, closed_for=_REWRITE_A_BLOCK),
    "sglang": Prefill(
        "SGLang 1.0.1: serving_chat.py, reasoner_grammar_backend.py",
        {"continue_final_message": True},
        follows_prompt=True,
        disarms_grammar=True,
    ),
    "llama.cpp": Prefill("llama.cpp's server; run on SmolLM3-3B", {}, writes_block=True, new_turns=_ROLE_LINES),
    "ollama": Prefill(
        "Ollama's chat handler and renderers; run on SmolLM3-3B", {}, closed_for="glm|nemotron|qwen>=3.8"
    ),
}
_WRITE_THEIR_OWN_PROMPT = ("ollama",)
"""LiteLLM routes that turn the messages into one text, which the server then takes for the user's."""

_ALWAYS_SAY_STOP = ("ollama",)
"""LiteLLM routes whose whole replies end on `stop` at the limit too (LiteLLM's ollama/completion/transformation.py)."""

_STOP_WHEN_CLOSED = ("deepseek", "together_ai", "fireworks_ai")
"""Source: OpenRouter's list of the providers that honour a cancelled stream. Self-hosted servers all do."""


def prefill_of(target: Target) -> Prefill | None:
    prefill = None if target.host in _WRITE_THEIR_OWN_PROMPT or target.responses_api else _PREFILLS.get(target.server)
    return None if prefill and prefill.closed_for and target.is_a(prefill.closed_for) else prefill


def hides_cut(target: Target) -> bool:
    return target.host in _ALWAYS_SAY_STOP


def closing_stops_generation(target: Target) -> bool:
    return target.server != "hosted" or target.host in _STOP_WHEN_CLOSED
