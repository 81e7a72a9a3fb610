"""Prepares requests for reasoning models and normalizes their replies. Needs only the standard library."""

from .diagnostics import Diagnostic
from .dialects.spec import Dialect
from .events import ReasoningEnd, ReasoningStart, ReasoningText, Text, ToolCall
from .models.capabilities import capabilities
from .normalizer import Normalizer
from .reply.parser import Parser, split_reasoning
from .request.inline import strip_thinking_debt
from .request.thinking import ThinkingOffUnsupported
from .request.trimming import trim_history

__all__ = [
    "Diagnostic",
    "Dialect",
    "Normalizer",
    "Parser",
    "ReasoningEnd",
    "ReasoningStart",
    "ReasoningText",
    "Text",
    "ThinkingOffUnsupported",
    "ToolCall",
    "capabilities",
    "split_reasoning",
    "strip_thinking_debt",
    "trim_history",
]
