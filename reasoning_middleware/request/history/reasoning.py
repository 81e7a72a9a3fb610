"""Old reasoning: removed, or put in the form that the target reads."""

from __future__ import annotations

from typing import Any

from ...checks import Json
from ...messages.reasoning import (
    ALL_REASONING_FIELDS,
    BLOCK_FIELDS,
    REASONING_FIELDS,
    is_reasoning_part,
    is_sealed,
    is_text_part,
    reasoning_of,
)
from ...messages.roles import call_ids, is_blank, loop_start, result_ids, role_of
from ...models.history import Form, History
from ...schema import listed
from .inline import InlineReasoning
from .signatures import has_gemini_signature, without_gemini_signatures

NO_ANSWER = "(no answer)"
"""Stands in for a message that held only reasoning. Providers refuse an empty one, and some two users in a row."""
_PLACEHOLDER = " "
_EXTRA_FIELDS = (*ALL_REASONING_FIELDS, "reasoningContentBlocks")


def with_history_rule(messages: list[Any], rule: History, inline: InlineReasoning) -> list[Any]:
    """A new list. A message that needs no change is the same object."""
    first_kept = _first_kept(messages, rule)
    result: list[Any] = []
    for at, message in enumerate(messages):
        if not isinstance(message, dict):
            result.append(message)
            continue
        is_prefill = at == len(messages) - 1
        changed = message
        if message.get("role") == "assistant" and not is_prefill:
            has_calls = bool(call_ids(message))
            keeps = at >= first_kept or (rule.keep == "calls" and has_calls)
            changed = _in_form(message, rule, inline) if keeps else _stripped(message, rule, inline)
            if keeps and (rule.demands == "all" or (rule.demands and has_calls)):
                changed = _with_field(changed, rule)
            if (changed != message or reasoning_of(message)) and not has_calls and _has_no_answer(changed):
                if "assistant" in map(role_of, [*result[-1:], messages[at + 1]]):
                    continue
                changed = _with_answer(changed)
        if not (is_prefill and message.get("role") == "assistant") and rule.form != "gemini":
            changed = changed if rule.form == "as_is" and rule.keep != "none" else without_gemini_signatures(changed)
        result.append(message if changed == message else changed)
    return result


def _first_kept(messages: list[Any], rule: History) -> int:
    if rule.keep == "since_answer":
        earlier = reversed(range(len(messages) - 1))
        answers = (at for at in earlier if role_of(messages[at]) == "assistant" and not call_ids(messages[at]))
        return next(answers, -1) + 1
    if rule.keep == "loop" and rule.form == "claude":
        # A user message directly after a result is merged into it on the wire, and leaves the loop open.
        start = loop_start(messages)
        while start > 1 and result_ids(messages[start - 2]):
            start = loop_start(messages, before=start - 1)
        return start
    return 0 if rule.keep == "all" else len(messages) if rule.keep == "none" else loop_start(messages)


def _stripped(message: Json, rule: History, inline: InlineReasoning) -> Json:
    # Responses refuses an item whose reasoning item is missing, and ignores old reasoning by itself.
    _, content = _split_content(message.get("content"), inline, "responses" if rule.form == "responses" else None)
    return _rebuilt(message, content, ())


def _in_form(message: Json, rule: History, inline: InlineReasoning) -> Json:
    form, content = rule.form, message.get("content")
    if form == "as_is":
        return message
    if form in ("claude", "gemini", "responses"):
        return _with_own_blocks(message, rule, inline)
    thoughts, plain = _split_content(content, inline, None)
    unsigned = [_text_of(block) for block in listed(message.get("thinking_blocks")) if not is_sealed(block)]
    reasoning = reasoning_of(message) or "\n".join(filter(None, thoughts or unsigned))
    # MiniMax, and gateways in OpenRouter's style, return these and take them back.
    details = listed(message.get("reasoning_details"))
    keeps_details = bool(details) and form in ("inline", "reasoning_content") and not any(map(is_sealed, details))
    fields = ("reasoning_details",) if keeps_details else ()
    if form in ("reasoning_content", "reasoning"):
        changed = _rebuilt(message, plain, fields)
        return {**changed, form: reasoning} if reasoning or message.get(form) == "" else changed
    if thoughts and _is_in_form(content, rule):
        return _rebuilt(message, content, fields)
    if not reasoning or keeps_details:
        return _rebuilt(message, plain, fields)
    return _rebuilt(message, _with_reasoning_first(plain, reasoning, rule), ())


def _with_own_blocks(message: Json, rule: History, inline: InlineReasoning) -> Json:
    """Keep what the target's vendor signed, and nothing else: another's signature, or none, is refused."""
    form, content = rule.form, message.get("content")
    is_own = has_gemini_signature(message) == (form == "gemini")
    _, plain = _split_content(content, None if rule.binds_prefix else inline, form if is_own else None)
    if form == "responses":
        return _rebuilt(message, plain, ("reasoning_items",))
    blocks = listed(message.get("thinking_blocks"))
    signed = [block for block in blocks if is_own and (form == "gemini" or is_sealed(block))]
    if not (is_own and (signed or form == "gemini" or any(map(is_reasoning_part, listed(plain))))):
        # A gateway in OpenRouter's style may stand before the vendor.
        sealed_details = is_own and any(map(is_sealed, listed(message.get("reasoning_details"))))
        return _rebuilt(message, plain, ("reasoning_details",) if sealed_details else ())
    changed = _rebuilt(
        message, plain, ("reasoning_content", "reasoningContentBlocks", *(["thinking_blocks"] if signed else []))
    )
    return {**changed, "thinking_blocks": signed} if signed else changed


def _rebuilt(message: Json, content: Any, kept_fields: tuple[str, ...]) -> Json:
    changed = {key: value for key, value in message.items() if key not in ALL_REASONING_FIELDS or key in kept_fields}
    if content != message.get("content"):
        changed["content"] = content or (None if message.get("tool_calls") else "")
    # LiteLLM's own messages carry a second copy here.
    extras = changed.get("provider_specific_fields")
    if isinstance(extras, dict) and (gone := (extras.keys() & _EXTRA_FIELDS) - set(kept_fields)):
        changed["provider_specific_fields"] = {key: value for key, value in extras.items() if key not in gone}
        if not changed["provider_specific_fields"]:
            del changed["provider_specific_fields"]
    return changed


def _split_content(content: Any, inline: InlineReasoning | None, vendor: Form | None) -> tuple[list[str], Any]:
    """The unsigned reasoning in the content, and the content with no reasoning but the `vendor`'s own blocks."""
    if isinstance(content, str):
        return inline.split(content) if inline else ([], content)
    if not isinstance(content, list):
        return [], content
    thoughts: list[str] = []
    parts = []
    for part in content:
        if is_reasoning_part(part):
            if vendor and _is_vendors(part, vendor):
                parts.append(part)
            elif not is_sealed(part):
                thoughts.append(_text_of(part))
        elif inline and (isinstance(part, str) or is_text_part(part)):
            written = part if isinstance(part, str) else part["text"]
            found, text = inline.split(written)
            thoughts += found
            if text is written or text.strip():
                parts.append(part if text is written else text if isinstance(part, str) else {**part, "text": text})
        else:
            parts.append(part)
    return thoughts, parts


def _is_vendors(part: Json, vendor: Form) -> bool:
    is_item = part.get("type") == "reasoning" and ("summary" in part or str(part.get("id")).startswith("rs_"))
    return is_item if vendor == "responses" else not is_item and is_sealed(part)


def _text_of(block: Any) -> str:
    if isinstance(block, list):
        return "".join(map(_text_of, block))
    if isinstance(block, dict):
        keys = ("thinking", "reasoning", "text", "reasoningContent", "reasoningText", "reasoning_content")
        return next((_text_of(block[key]) for key in keys if key in block), "")
    return block if isinstance(block, str) else ""


def _is_in_form(content: Any, rule: History) -> bool:
    first = content[0] if isinstance(content, list) else content
    if rule.form == "chunks":
        return isinstance(first, dict) and isinstance(first.get("thinking"), list)
    return not is_reasoning_part(first) and rule.tags[1] in _text_of(first)


def _with_reasoning_first(content: Any, reasoning: str, rule: History) -> Any:
    if rule.form == "chunks":
        first: Json = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
    else:
        block = f"{rule.tags[0]}\n{reasoning}\n{rule.tags[1]}"
        if not isinstance(content, list):
            return f"{block}\n\n{content}" if content else block
        first = {"type": "text", "text": f"{block}\n\n"}
    return [first, *_as_parts(content)]


def _as_parts(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def _with_field(message: Json, rule: History) -> Json:
    has_one = any(message.get(field) for field in ALL_REASONING_FIELDS) or any(
        map(is_reasoning_part, listed(message.get("content")))
    )
    if has_one or (rule.accepts_empty and message.get("reasoning_content") == ""):
        return message
    return {**message, "reasoning_content": _PLACEHOLDER}


def _has_no_answer(message: Json) -> bool:
    return is_blank(message.get("content")) and not any(
        message.get(field) for field in ("audio", "refusal", *BLOCK_FIELDS)
    )


def _with_answer(message: Json) -> Json:
    return {**message, "content": NO_ANSWER}


def with_both_fields(messages: list[Any]) -> list[Any]:
    """Each kept reasoning under both of its names, for servers that read only one."""

    def doubled(message: Any) -> Any:
        reasoning = reasoning_of(message) if isinstance(message, dict) and message.get("role") == "assistant" else ""
        changed = {**message, **dict.fromkeys(REASONING_FIELDS, reasoning)} if reasoning else message
        return message if changed == message else changed

    return [*map(doubled, messages[:-1]), *messages[-1:]]


def without_signed_blocks(messages: list[Any]) -> list[Any]:
    """For a model that binds each block to all that came before it, once some of that has been cut."""

    def unsigned(message: Any) -> Any:
        if not isinstance(message, dict) or message.get("role") != "assistant":
            return message
        changed = _rebuilt(message, _split_content(message.get("content"), None, None)[1], ())
        if changed == message:
            return message
        return _with_answer(changed) if _has_no_answer(changed) and not call_ids(changed) else changed

    return list(map(unsigned, messages))
