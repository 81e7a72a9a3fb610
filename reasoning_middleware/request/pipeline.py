"""A request's steps, in order: spoiled calls, old reasoning, trimming, mending, thinking control, grammar."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..checks import Json
from ..fields import server_field, server_value, set_server_value
from ..options import Options
from ..parsing.context import main_dialect
from ..profiles.capabilities import thinking_of
from ..profiles.family_spec import History
from ..profiles.history import history_rule
from ..profiles.strictness import faults_to_mend
from ..profiles.target import Target
from ..report import Note
from .empty_fields import without_empty_fields
from .grammar import enforce_calls
from .history.inline import InlineReasoning
from .history.mending import mended
from .history.reasoning import with_both_fields, with_history_rule, without_foreign_signatures, without_signed_blocks
from .history.spoiled_calls import without_spoiled_calls
from .history.trimming import trimmed
from .thinking.control import control_thinking
from .thinking.sampling import drop_sampling, refused_sampling

TokenCounter = Callable[[Any], int]

_STRIP_ALL = History("", "none")


def prepare_request(
    request: Json, target: Target, options: Options, note: Note, count_tokens: TokenCounter | None, mend: bool = False
) -> Json:
    """The request to send, as a new dict. A message that needs no change is the same object.

    With `mend`, the history is mended of every fault, and not only of those that the target is known to refuse.
    """
    mend = mend or options.strict_template
    request = without_empty_fields(request, edits_messages=options.history != "keep")
    prepared = _with_history(request, target, options, note, count_tokens)
    if _has_messages(prepared) and (mend or options.history != "keep"):
        messages = mended(prepared["messages"], faults_to_mend(target, mend), note)
        if messages is not prepared["messages"]:  # there may be a new last user message, or a new assistant message
            prepared["messages"] = with_old_reasoning(messages, request, target, options, is_first_pass=False)
    has_two_fields = len(target.facts.reasoning_fields) > 1
    if options.history == "auto" and has_two_fields and _has_messages(prepared):
        prepared["messages"] = with_both_fields(prepared["messages"])  # after trimming: the copy is not counted
    _set_thinking(prepared, target, options, note)
    if options.enforce_tool_calls:
        enforce_calls(prepared, target, options, note)
    _keep_special_tokens(prepared, target, options)
    return prepared


def prepare_as_asked(
    request: Json, target: Target, options: Options, note: Note, count_tokens: TokenCounter | None
) -> Json:
    """The client's own request, for a host that refused what our defaults made of it.

    The options that the operator set still apply, and one vendor's signed data still does not go to another.
    """
    if options.history == "auto":
        options = options._replace(history="keep")
        takes_any_blocks = target.facts.history_form == "as_is" and not target.closed
        if _has_messages(request) and not takes_any_blocks:
            rule = history_rule(target, request, options.reasoning_models)
            request = {**request, "messages": without_foreign_signatures(list(request["messages"]), rule)}
    prepared = _with_history(request, target, options, note, count_tokens)
    if options.strict_template and _has_messages(prepared):
        prepared["messages"] = mended(prepared["messages"], faults_to_mend(target, was_refused=True), note)
    if options.thinking is not None:
        control_thinking(prepared, target, options, note)
        # Only what the option itself made unacceptable is dropped.
        model = thinking_of(target, options.reasoning_models)
        refused_anyway = refused_sampling(request, target, model)
        refused = [name for name in refused_sampling(prepared, target, model) if name not in refused_anyway]
        drop_sampling(prepared, refused, note)
    if options.enforce_tool_calls:
        enforce_calls(prepared, target, options, note)
    return prepared


def prepare_native_request(
    request: Json, target: Target, options: Options, note: Note, count_tokens: TokenCounter | None
) -> Json:
    """For a Messages or Responses API. Its client knows that API, so only the options that are set change anything."""
    if options.history == "auto":
        options = options._replace(history="keep")
    # In Messages, a later system entry is a reminder that belongs to its turn, and is refused at the front.
    prepared = _with_history(request, target, options, note, count_tokens, keeps_later_system=target.responses_api)
    if options.thinking is not None or prepared != request:  # a loop that has lost its blocks may not think on
        _set_thinking(prepared, target, options, note)
    return prepared


def _has_messages(request: Json) -> bool:
    return isinstance(request.get("messages"), (list, tuple))


def _with_history(
    request: Json,
    target: Target,
    options: Options,
    note: Note,
    count_tokens: TokenCounter | None,
    keeps_later_system: bool = True,
) -> Json:
    if not _has_messages(request):
        return dict(request)
    messages = with_old_reasoning(without_spoiled_calls(request["messages"]), request, target, options)
    if options.max_history_messages or options.max_history_tokens:
        limits = options.max_history_messages, options.max_history_tokens
        shorter = trimmed(messages, *limits, count_tokens, note, keeps_later_system)
        binds_prefix = history_rule(target, request, options.reasoning_models).binds_prefix
        messages = without_signed_blocks(shorter) if binds_prefix and shorter != messages else shorter
    return {**request, "messages": messages}


def with_old_reasoning(
    messages: list[Any], request: Json, target: Target, options: Options, is_first_pass: bool = True
) -> list[Any]:
    if options.history == "keep":
        return messages
    rule = history_rule(target, request, options.reasoning_models) if options.history == "auto" else _STRIP_ALL
    inline = InlineReasoning(target, options, request, reads_lone_closers=is_first_pass)
    return with_history_rule(messages, rule, inline)


def _set_thinking(request: Json, target: Target, options: Options, note: Note) -> None:
    control_thinking(request, target, options, note)
    drop_sampling(request, refused_sampling(request, target, thinking_of(target, options.reasoning_models)), note)


def _keep_special_tokens(request: Json, target: Target, options: Options) -> None:
    """Markers that are special tokens vanish on vLLM and SGLang. Their own parsers ask to keep them in the same way."""
    switches = target.facts.decoding_switches
    dialect = main_dialect(options, target)
    if not (switches and dialect and dialect.special_tokens):
        return
    may_reason = dialect.reasoning and thinking_of(target, options.reasoning_models).reasoning
    may_call = request.get("tools") and options.tool_calls
    if (may_reason or may_call) and server_field(request, "skip_special_tokens") is None:
        for path in switches:
            if server_value(request, path) is None:
                set_server_value(request, path, False)


def history_changes(asked: Json, sent: Json) -> int:
    before, after = asked.get("messages"), sent.get("messages")
    if before is after or not before or after is None:
        return 0
    return len(set(map(id, before)).difference(map(id, after)))
