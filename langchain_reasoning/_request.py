"""What LangChain knows about a call, in the words of the core's request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.utils.function_calling import convert_to_openai_tool

from reasoning_middleware.adapter import DEFAULTS, Json, Options, SettingError

PARAMETER_OPTIONS = ("thinking", "enforce_tool_calls", "prompt_tools", "recover", "max_attempts", "on_overflow")
"""Those that only a surface that owns the call can apply."""
TRIMMING_OPTIONS = ("max_history_messages", "max_history_tokens")

# LangChain's name for a provider, where LiteLLM's is the same, and then where it differs.
_PROVIDERS = {
    **{name: name for name in ("anthropic", "azure", "cerebras", "deepseek", "groq", "mistral")},
    **{name: name for name in ("openai", "openrouter", "xai")},
    "amazon_bedrock": "bedrock",
    "bedrock_converse": "bedrock",
    "fireworks": "fireworks_ai",
    "google_genai": "gemini",
    "google_vertexai": "vertex_ai",
    "ollama": "ollama_chat",
    "together": "together_ai",
}
REPLY_KEYS = ("tools", "tool_choice", "response_format", "format", "extra_body", "chat_template_kwargs")
BASE_URL_FIELDS = ("api_base", "base_url", "openai_api_base", "anthropic_api_url")


def checked_options(
    surface: str, given: Mapping[str, Any], *, cannot: Iterable[str] = (), own: tuple[str, ...] = ()
) -> Options:
    """An option that a surface cannot carry out is refused rather than ignored."""
    options = DEFAULTS.updated(given, own)
    for name in cannot:
        if getattr(options, name) and getattr(options, name) != getattr(DEFAULTS, name):
            raise SettingError(f"{surface} cannot apply {name}. Use with_reasoning(model, {name}=...) instead.")
    return options._replace(prompt_tools=False)


def model_name(provider: str | None, name: str | None) -> str:
    """`provider/model`, or the bare name where the provider says nothing about the server."""
    prefix = _PROVIDERS.get(provider or "")
    return f"{prefix}/{name}" if prefix and name else name or ""


def openai_tools(tools: Iterable[Any]) -> list[Json]:
    """Tools as a provider was given them. One that only the provider can read is left out."""
    converted = []
    for tool in tools:
        with suppress(Exception):
            converted.append(convert_to_openai_tool(tool))
    return converted


def openai_tool_choice(choice: Any) -> Any:
    if isinstance(choice, dict) and choice.get("type") == "tool":
        return {"type": "function", "function": {"name": choice.get("name")}}
    if isinstance(choice, dict) and choice.get("type") in ("auto", "any", "none"):
        choice = choice["type"]
    if choice == "any" or choice is True:
        return "required"
    is_name = isinstance(choice, str) and choice not in ("auto", "none", "required")
    return {"type": "function", "function": {"name": choice}} if is_name else choice


def reply_settings(settings: Mapping[str, Any]) -> Json:
    """The parts of a request that say how to read its reply: those under `REPLY_KEYS`."""
    request = {
        "tools": openai_tools(settings.get("tools") or ()),
        "tool_choice": openai_tool_choice(settings.get("tool_choice")),
        "response_format": _response_format(settings.get("response_format") or settings.get("format")),
        "extra_body": settings.get("extra_body"),
        "chat_template_kwargs": settings.get("chat_template_kwargs"),
    }
    return {key: value for key, value in request.items() if value}


def _response_format(wanted: Any) -> Json | None:
    """Chat models also take a class, a bare schema or the word `json`."""
    if not wanted or (isinstance(wanted, dict) and wanted.get("type") in ("text", "json_object", "json_schema")):
        return wanted or None
    schema = wanted
    with suppress(Exception):  # it is no pydantic class, or has a field with no schema
        schema = wanted.model_json_schema()
    return (
        {"type": "json_schema", "json_schema": {"schema": schema}}
        if isinstance(schema, dict)
        else {"type": "json_object"}
    )
