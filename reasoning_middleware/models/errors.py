"""What servers' error texts mean.

Sources: the source of vLLM 0.35.0, SGLang 1.0.1, llama.cpp, Ollama and LiteLLM. For LM Studio and the hosted providers,
users' reports.
"""

from __future__ import annotations

import re
from typing import NamedTuple


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


NO_TOOLS = _any_of(
    r"does not support (?:tools|tool use|tool calling|function calling)",  # Ollama, Bedrock
    r"requires --(?:enable-auto-tool-choice|tool-call-parser)",  # vLLM
    r"(?:tools|tool_choice) param requires --jinja",  # llama.cpp, with status 500
    r"No endpoints found that support tool use",  # OpenRouter, with status 404
    r"(?:tool|function) (?:calling|use)`? is not (?:supported|enabled)",  # Groq, LiteLLM
    r"tools (?:are|is) not supported",
    r"does not support parameters: \[[^\]]{0,200}'tools'",  # LiteLLM
)
NO_TOOLS_STATUSES = (400, 404, 422, 500, 501)

NO_THINKING_SWITCH = _any_of(r"does not support thinking")  # Ollama

NO_PREFILL = _any_of(r"prefill|continue_final_message|(?:last|final) (?:message|role)")

BAD_TOOL_CHOICE = _any_of(r"tool[_ ]?choice", r"forced (?:function|tool) (?:call|use)")
BAD_TOOL_DEFINITION = _any_of(
    r"grammar|llguidance|outlines|schema|\$ref|(?:any|one|all)Of|additionalProperties|regex",  # grammar compilers
    r"jinja|(?:chat|prompt) template|template(?: error|:)|UndefinedValue|undefined value",  # templates
    r"\btools(?:\[|\.)\d|'tools', \d|function\.(?:name|parameters)",
    r"(?:function|tool)[_ ](?:name|declaration|definition)",
    r"cannot unmarshal \w+ into Go struct field \S*tool",  # Ollama
)
"""These are broad, since all that a false match costs is one more request for a turn that has failed."""

NO_IMAGE_IN_RESULT = _any_of(r"image[^.]{0,120}\b(?:tool|role)|\btool[^.]{0,120}(?:image|must be a string)")

CALL_PARSER_FAILED = _any_of(
    r"error parsing tool call|XML syntax error on line|tool call parsing failed|failed to parse (?:JSON|XML)",  # Ollama
    r"does not match the expected [\w-]+ format|Failed to parse (?:tool call|input at pos)|Invalid diff",  # llama.cpp
    r"unexpected tokens remaining in message header|Unexpected token \d+ while expecting start token",  # Harmony
    r"tool_use_failed|Failed to call a function|tool call validation failed|output_parse_failed",  # Groq
    r"produced invalid sequence as part of ToolUse",  # Bedrock
    r"Failed to generate a valid tool call",  # LM Studio
)
"""The model wrote a call, and the server's own parser gave up on it."""

REPEATS_A_CHUNK = _any_of(r"repeating the same chunk")  # LiteLLM's guard, at 100 equal chunks

CONTENT_POLICY = _any_of(
    r"content[_ ]?(?:policy|filter|management policy)",
    r"ResponsibleAIPolicyViolation|data_inspection_failed|Content Exists Risk|invalid_prompt|safety system",
)

_OVERFLOW = _any_of(
    r"maximum context length|context[_ ](?:length|window|size)[_ ](?:has been )?exceeded|ContextWindowExceeded",
    r"exceeds? (?:the )?(?:model's )?(?:available |maximum )?(?:context|allowed length)|exceed_context_size",
    r"(?:longer|greater) than the (?:model's )?(?:context length|maximum model length)",
    r"exceeded model token limit|Range of input length should be|reduce the length of the messages",
    r"cannot be greater than max_model_len|max_\w*tokens is too large|n_keep\W+\d+\W+>= n_ctx|Trying to keep the first",
    r"(?:prompt|input) is too long|input token count .{0,20}exceeds",
)
_CONTEXT_SIZES = _any_of(
    r"maximum context length is (\d+)",
    r"(?:context size|allowed length|context length) \((\d+) tokens\)",
    r"model with (\d+) maximum context length",
    r"model token limit: (\d+)",
    r"(?:max_model_len=(?:max_total_tokens=)?|supports at most |n_ctx\W+)(\d+)",
    r"input length should be \[1, (\d+)\]",
    r"tokens > (\d+) maximum",
    r"(?:context length|maximum model length) of (?:only )?(\d+)",
    r"maximum number of tokens allowed \((\d+)\)",
)
_PROMPT_SIZES = _any_of(
    r"(?:prompt contains|request has|messages resulted in)(?: at least)? (\d+)",
    r"(?:request|input length|the input) \((\d+) tokens\)",
    r"(\d+) (?:in the messages|of text input|tokens from the input)",
    r"(?:prompt is too long: |n_keep\W+|Trying to keep the first )(\d+)",
    r"input token count \((\d+)\)",
)
COUNTS_ONLY_TO_THE_LIMIT = _any_of(r"prompt contains at least \d")
"""vLLM stops counting one token past what fits, so the prompt may be any amount longer."""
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
