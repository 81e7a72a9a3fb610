"""Markup that only one family writes, so that a diagnostic can say which model is behind an alias.

Sources: the built-in dialect files.
"""

from __future__ import annotations

import re

from .target import Target, target_of

STRIPPED_HARMONY = re.compile(r"\s*(?:analysis[A-Z]|assistant(?:final|analysis|commentary)|commentary to=functions\.)")
"""How a reply of gpt-oss begins when the server has dropped its special tokens."""

_SIGNS = {
    "gpt-oss-20b": rf"<\|(?:channel|constrain|call|return)\|>|^{STRIPPED_HARMONY.pattern}",
    "gemma-4": r"<\|tool_call>|<tool_call\|>|<\|channel>|<channel\|>|<\|\"\|>",
    "functiongemma": r"<(?:start|end)_function_call>",
    "deepseek-v4": "DSML",
    "deepseek-v3.1": "<｜tool▁",
    "kimi-k2": r"<\|tool_calls?_(?:section_|argument_)?begin\|>",
    "kimi-k3": r"<\|(?:open|close)\|>",
    "glm-4.6": r"</?arg_(?:key|value)>",
    "qwen3-coder": r"<parameter=",
    "minimax-m3": r"\]<\]minimax|</?mm:think>",
    "minimax-m2": r"</?minimax:tool_call>",
    "devstral": r"\[(?:TOOL_CALLS|ARGS|/?THINK)\]",
    "seed-oss": r"</?seed:",
    "command-a": r"<\|(?:START|END)_(?:ACTION|THINKING|RESPONSE)\|>",
    "lfm2": r"<\|tool_call_start\|>",
    "llama-4": r"<\|python_(?:start|end)\|>",
    "hy3": r":opensource>",
    "hy4": r":6124c78e>",
    "apertus": r"<\|(?:tools|inner)_(?:prefix|suffix)\|>",
    "muse": r"</?atem:",
    "longcat": r"</?longcat_tool_call>",
}


def base_model_shown_by(text: str, target: Target) -> str:
    """A name for the model that wrote `text`, if that is another kind than the target is taken for. Else empty."""
    name = next((name for name, sign in _SIGNS.items() if re.search(sign, text)), "")
    shown = target_of(name).family
    is_as_assumed = shown and target.family and shown.dialect.split("-")[0] == target.family.dialect.split("-")[0]
    return "" if is_as_assumed or target.closed else name
