"""Prompted tools: instructions, old calls and results as text, for a server that does not write them itself."""

from .conversation import with_calls_as_text, with_format_in_prompt, with_prompted_tools
from .wording import Wording, plain_wording, wording_of

__all__ = [
    "Wording",
    "plain_wording",
    "with_calls_as_text",
    "with_format_in_prompt",
    "with_prompted_tools",
    "wording_of",
]
