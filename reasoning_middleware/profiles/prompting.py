"""What is known of prompts: who cannot be given tools, what a template does of its own, and what marks a turn."""

from __future__ import annotations

import re
from functools import lru_cache

from .families import OPEN_FAMILIES
from .family_spec import TemplateOff
from .hosts import HOSTS
from .names import first_row
from .target import Target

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


def template_off(target: Target) -> TemplateOff:
    return first_row((row for profile in OPEN_FAMILIES for row in profile.template_off), target.name) or TemplateOff()


@lru_cache(maxsize=1024)
def lacks_tools(target: Target) -> bool:
    is_left_out = _runs_its_template(target) and target.has(lambda profile: profile.drops_tools)
    return HOSTS[target.host].takes_one_prompt or is_left_out


def format_excludes_calls(target: Target) -> bool:
    """A self-hosted server holds the whole reply to `response_format`, so the model can write no call."""
    return not target.is_hosted and not target.responses_api


@lru_cache(maxsize=1024)
def drops_old_calls(target: Target) -> bool:
    return _runs_its_template(target) and target.has(lambda profile: profile.drops_old_calls)


def _runs_its_template(target: Target) -> bool:
    return not (target.is_hosted or target.server_profile.has_own_templates)
