"""What is known of prompts: who cannot be given tools, what a template does of its own, and what marks a turn."""

from __future__ import annotations

import re
from typing import NamedTuple

from .names import first_row
from .target import Target

_HOSTS_WITHOUT_TOOLS = ("ollama",)
"""LiteLLM's route to Ollama's generate API. Given tools, it forces every reply to be JSON (LiteLLM's utils.py)."""

_DROP_OLD_CALLS = "smollm=3"
"""Source: the model's chat template, which writes an assistant's content and never its `tool_calls`."""

_UNDERCOUNTING_SERVERS = ("ollama",)
"""Its `prompt_eval_count` leaves out what was cached, with no field that says so. It refuses tools aloud anyway."""

TURN_MARKER = re.compile(
    r"<[|｜][^\s<>]{1,64}>|<[^\s<>]{1,64}[|｜]>|<(?:start|end)_of_turn>|<</?SYS>>|<SPECIAL_\d+>|<seed:(?:bos|eos)>"
    r"|\[/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_RESULTS)\]|\[e~\[|\]~b\]"
)
"""The special tokens that begin and end turns. Sources: the chat templates that the dialect files name."""

RESULT_MARKERS = (
    *("<tool_result>", "<tool_output>", "<function_results>", "<|tool_response|>", "<|observation|>"),
    *("<｜tool▁outputs▁begin｜>", "<｜User｜>", "<|start|>functions.", "<|im_system|>", "]~b]tool", "<seed:bos>tool"),
    *("<|im_start|>user", "<|im_start|>tool", "<|im_start|>environment", "<|start_of_role|>tool"),
    *("<|start_header_id|>ipython", "<|header_start|>ipython"),
)
"""How chat templates begin a tool's result, beside the dialects' own wrappers. Sources: as for `TURN_MARKER`."""


class TemplateOff(NamedTuple):
    """How a model's own chat template turns thinking off. Another template, as an imported GGUF has, does not."""

    models: str = ""
    phrase: str = ""
    """Words in the first system message that the template obeys. Qwen3's are left out: the model itself obeys them."""
    gap: str = "\n\n"
    """What it writes after the empty block."""
    marks_old_turns: bool = False
    """It begins the model's old turns with that block too. Without it there, SmolLM3 makes up its next result."""


_TEMPLATES_OFF = (TemplateOff("smollm=3", "/no_think", "\n", marks_old_turns=True),)
"""Source: the model's chat template."""


def template_off(target: Target) -> TemplateOff:
    return first_row(_TEMPLATES_OFF, target.name) or TemplateOff()


def lacks_tools(target: Target) -> bool:
    return target.host in _HOSTS_WITHOUT_TOOLS


def format_excludes_calls(target: Target) -> bool:
    """A self-hosted server holds the whole reply to `response_format`, so the model can write no call."""
    return target.server != "hosted" and not target.responses_api


def drops_old_calls(target: Target) -> bool:
    # Ollama does not use the model's own template.
    return target.server not in ("hosted", "ollama") and target.is_a(_DROP_OLD_CALLS)


def counts_whole_prompt(target: Target) -> bool:
    return target.server not in _UNDERCOUNTING_SERVERS
