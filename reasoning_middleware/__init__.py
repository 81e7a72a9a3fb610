"""Prepares requests for reasoning models and normalizes their replies. Needs only the standard library."""

from .diagnostics import Diagnostic
from .dialects.spec import Dialect
from .events import ReasoningEnd, ReasoningStart, ReasoningText, Text, ToolCall
from .normalizer import Normalizer
from .reply.parser import Parser, split_reasoning
from .request.thinking import ThinkingOffUnsupported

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
    "split_reasoning",
]
