"""Prepares requests for reasoning models and normalizes their replies."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from .diagnostics import Diagnostic
from .dialects.spec import Dialect
from .events import ReasoningEnd, ReasoningStart, ReasoningText, Text, ToolCall
from .exchange.protocol import NoUsableReply
from .normalizer import Normalizer
from .parsing.choice_parser import split_reasoning
from .parsing.parser import Parser
from .profiles.capabilities import capabilities
from .request.history.inline import strip_thinking_debt
from .request.history.trimming import trim_history
from .request.thinking.control import ThinkingOffUnsupported

if TYPE_CHECKING:
    from .probing import Findings

__all__ = [
    "Diagnostic",
    "Dialect",
    "NoUsableReply",
    "Normalizer",
    "Parser",
    "ReasoningEnd",
    "ReasoningStart",
    "ReasoningText",
    "Text",
    "ThinkingOffUnsupported",
    "ToolCall",
    "capabilities",
    "probe",
    "split_reasoning",
    "strip_thinking_debt",
    "trim_history",
]


def probe(source: str | PathLike[str], *, key_env: str | None = None) -> Findings:
    """Derive a dialect from a chat template. Needs the `probe` extra. Raises `ValueError` if there is no template.

    `source` is a `.jinja` file, a `tokenizer_config.json`, a model folder, a `.gguf`, a Hugging Face id or the URL of
    a llama.cpp server. The result's `dialect` goes into the `dialect` option; its `notes` say what was not derived.
    `key_env` names the variable that holds a key for the Hub or the server. Without it no key is sent.
    """
    from .probing import probe_source  # it brings urllib and subprocess, which no request needs

    return probe_source(source, key_env)
