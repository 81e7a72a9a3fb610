"""The steps that prepare a request, in order: history, trimming, thinking control, grammar."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..checks import Json
from ..fields import merge
from ..models.capabilities import thinking_of
from ..models.history import BOTH_FIELD_HOSTS, History, history_rule
from ..models.start import server_field
from ..models.target import Target
from ..options import Options
from ..parsing.context import main_dialect
from ..report import Note
from .grammar import enforce_calls
from .history.inline import inline_reasoning
from .history.reasoning import with_both_fields, with_history_rule, without_signed_blocks
from .history.trimming import trimmed
from .thinking.control import control_thinking

_STRIP_ALL = History("", "none")
_DECODING_SWITCHES = ("skip_special_tokens", "spaces_between_special_tokens")


def prepare_request(
    request: Json, target: Target, options: Options, note: Note, count_tokens: Callable[[Any], int] | None
) -> Json:
    prepared = _with_history(request, target, options, note, count_tokens)
    control_thinking(prepared, target, options, note)
    if options.enforce_tool_calls:
        enforce_calls(prepared, target, options, note)
    _keep_special_tokens(prepared, target, options)
    return prepared


def prepare_native_request(
    request: Json, target: Target, options: Options, note: Note, count_tokens: Callable[[Any], int] | None
) -> Json:
    """For a Messages or Responses API. Its client knows that API, so only the options that are set change anything."""
    if options.history == "auto" or target.responses_api:  # Responses refuses an item whose reasoning item is gone
        options = options._replace(history="keep")
    # In Messages, a later system entry is a reminder that belongs to its turn, and is refused at the front.
    prepared = _with_history(request, target, options, note, count_tokens, keeps_later_system=target.responses_api)
    if options.thinking is not None or prepared != request:  # a loop that has lost its blocks may not think on
        control_thinking(prepared, target, options, note)
    return prepared


def _with_history(
    request: Json,
    target: Target,
    options: Options,
    note: Note,
    count_tokens: Callable[[Any], int] | None,
    keeps_later_system: bool = True,
) -> Json:
    if not isinstance(request.get("messages"), list | tuple):
        return dict(request)
    messages = list(request["messages"])
    rule = history_rule(target, request, options.reasoning_models)
    if options.history != "keep":
        applied = rule if options.history == "auto" else _STRIP_ALL
        inline = inline_reasoning(target, options.dialect, options.tag_name, options.separator)
        messages = with_history_rule(messages, applied, inline)
    if options.max_history_messages or options.max_history_tokens:
        limits = options.max_history_messages, options.max_history_tokens
        shorter = trimmed(messages, *limits, count_tokens, note, keeps_later_system)
        messages = without_signed_blocks(shorter) if rule.binds_prefix and shorter != messages else shorter
    if options.history == "auto" and target.host in BOTH_FIELD_HOSTS:  # after trimming: the copy is not counted
        messages = with_both_fields(messages)
    return {**request, "messages": messages}


def _keep_special_tokens(request: Json, target: Target, options: Options) -> None:
    """Markers that are special tokens vanish on vLLM and SGLang. Their own parsers ask to keep them in the same way."""
    dialect = main_dialect(options, target)
    if target.host != "hosted_vllm" or not (dialect and dialect.special_tokens):
        return
    may_reason = dialect.reasoning and thinking_of(target, options.reasoning_models).reasoning
    may_call = request.get("tools") and options.tool_calls
    if (may_reason or may_call) and server_field(request, "skip_special_tokens") is None:
        # Without the second, vLLM puts a space on each side of a token, also inside argument values.
        unset = [key for key in _DECODING_SWITCHES if server_field(request, key) is None]
        merge(request, {"extra_body": dict.fromkeys(unset, False)})
