"""What error texts mean: those that several servers or a hosted API use, and from its file each server's own.

Sources: the source of vLLM 0.35.0, SGLang 1.0.1, llama.cpp, Ollama and LiteLLM. For the hosted APIs, users' reports.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .server_spec import ErrorTexts
from .servers import SERVERS

_OWN = ErrorTexts(*(sum(texts, ()) for texts in zip(*(server.errors for server in SERVERS.values()), strict=True)))


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


NO_TOOLS = _any_of(
    r"does not support (?:tools|tool use|tool calling|function calling)",  # Ollama, Bedrock
    *_OWN.no_tools,
    r"No endpoints found that support tool use",  # OpenRouter, with status 404
    r"(?:tool|function) (?:calling|use)`? is not (?:supported|enabled)",  # Groq, LiteLLM
    r"tools (?:are|is) not supported",
    r"does not support parameters: \[[^\]]{0,200}'tools'",  # LiteLLM
)
NO_TOOLS_STATUSES = (400, 404, 422, 500, 501)

NO_THINKING_SWITCH = _any_of(*_OWN.no_thinking_switch)

NO_PREFILL = _any_of(r"prefill|continue_final_message|(?:last|final) (?:message|role)")

BAD_TOOL_CHOICE = _any_of(r"tool[_ ]?choice", r"forced (?:function|tool) (?:call|use)")
BAD_TOOL_DEFINITION = _any_of(
    r"grammar|llguidance|outlines|schema|\$ref|(?:any|one|all)Of|additionalProperties|regex",  # grammar compilers
    r"jinja|(?:chat|prompt) template|template(?: error|:)|UndefinedValue|undefined value",  # templates
    r"\btools(?:\[|\.)\d|'tools', \d|function\.(?:name|parameters)",
    r"(?:function|tool)[_ ](?:name|declaration|definition)",
    *_OWN.bad_tool_definition,
)
"""These are broad, since all that a false match costs is one more request for a turn that has failed."""

NO_IMAGE_IN_RESULT = _any_of(r"image[^.]{0,120}\b(?:tool|role)|\btool[^.]{0,120}(?:image|must be a string)")

CALL_PARSER_FAILED = _any_of(
    *_OWN.call_parser_failed,
    r"unexpected tokens remaining in message header|Unexpected token \d+ while expecting start token",  # Harmony
    r"tool_use_failed|Failed to call a function|tool call validation failed|output_parse_failed",  # Groq
    r"produced invalid sequence as part of ToolUse",  # Bedrock
)
"""The model wrote a call, and the server's own parser gave up on it."""

REPEATS_A_CHUNK = _any_of(r"repeating the same chunk")  # LiteLLM's guard, at 100 equal chunks

CONTENT_POLICY = _any_of(
    r"content[_ ]?(?:policy|filter|management policy)",
    r"ResponsibleAIPolicyViolation|data_inspection_failed|Content Exists Risk|invalid_prompt|safety system",
)

_OVERFLOW = _any_of(
    r"maximum context length|context[_ ](?:length|window|size)[_ ](?:has been )?exceeded|ContextWindowExceeded",
    r"exceeds? (?:the )?(?:model's )?(?:available |maximum )?(?:context|allowed length)",
    r"(?:longer|greater) than the (?:model's )?(?:context length|maximum model length)",
    r"exceeded model token limit|Range of input length should be|reduce the length of the messages",
    *_OWN.overflow,
    r"(?:prompt|input) is too long|input token count .{0,20}exceeds",
)
_CONTEXT_SIZES = _any_of(
    r"maximum context length is (\d+)",
    r"(?:context size|allowed length|context length) \((\d+) tokens\)",
    r"model with (\d+) maximum context length",
    r"model token limit: (\d+)",
    *_OWN.context_size,
    r"input length should be \[1, (\d+)\]",
    r"tokens > (\d+) maximum",
    r"(?:context length|maximum model length) of (?:only )?(\d+)",
    r"maximum number of tokens allowed \((\d+)\)",
)
_PROMPT_SIZES = _any_of(
    r"(?:prompt contains|request has|messages resulted in)(?: at least)? (\d+)",
    r"(?:request|input length|the input) \((\d+) tokens\)",
    r"(\d+) (?:in the messages|of text input|tokens from the input)",
    r"prompt is too long: (\d+)",
    *_OWN.prompt_size,
    r"input token count \((\d+)\)",
)
COUNTS_ONLY_TO_THE_LIMIT = _any_of(*_OWN.counts_only_to_the_limit)
_TOTAL_SIZES = _any_of(r"requested(?::| about| a total of)? (\d+)(?! output|\d)")


class Overflow(NamedTuple):
    """The numbers that the error gives, in tokens."""

    context_size: int | None
    prompt: int | None
    total: int | None
    """The prompt and the output limit together."""


def overflow_in(text: str) -> Overflow | None:
    if not _OVERFLOW.search(text):
        return None
    return Overflow(_number(_CONTEXT_SIZES, text), _number(_PROMPT_SIZES, text), _number(_TOTAL_SIZES, text))


def is_about_the_content(text: str) -> bool:
    """No other form of the same request would be taken."""
    return bool(_OVERFLOW.search(text) or CONTENT_POLICY.search(text))


def _number(patterns: re.Pattern[str], text: str) -> int | None:
    found = patterns.search(text)
    return int(next(filter(None, found.groups()))[:12]) if found else None
