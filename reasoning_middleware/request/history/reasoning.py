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
    text_in,
)
from ...messages.roles import NO_ANSWER, as_parts, call_ids, has_calls, has_no_answer, loop_start, result_ids, role_of
from ...profiles.family_spec import Form, History
from ...schema import listed
from .inline import InlineReasoning
from .signatures import has_gemini_signature, without_gemini_signatures

_PLACEHOLDER = " "
_EXTRA_FIELDS = (*ALL_REASONING_FIELDS, "reasoningContentBlocks")
# A gateway in OpenRouter's style, with its `reasoning_details`, may stand before the vendor.
_SIGNED_FIELDS: dict[Form, tuple[str, ...]] = {
    "claude": ("thinking_blocks", "reasoning_details"),
    "gemini": ("thinking_blocks", "reasoning_details"),
    "responses": ("reasoning_items",),
}


def with_history_rule(messages: list[Any], rule: History, inline: InlineReasoning) -> list[Any]:
    """A new list. A message that needs no change is the same object."""
    first_kept, keeps_signatures, last = _first_kept(messages, rule), _may_go_to_gemini(rule), len(messages) - 1
    result: list[Any] = []
    for at, message in enumerate(messages):
        if not isinstance(message, dict) or (at == last and _is_prefill(messages, at)):
            result.append(message)
            continue
        changed = message
        if message.get("role") == "assistant":
            is_kept = at >= first_kept or (rule.keep == "calls" and has_calls(message))
            changed = _kept(message, rule, inline) if is_kept else _stripped(message, rule, inline)
            if has_no_answer(changed) and (changed != message or reasoning_of(message)):
                neighbours = [*result[-1:], messages[at + 1]]
                if "assistant" in map(role_of, neighbours):  # roles alternate without it
                    continue
                changed = _with_answer(changed)
        if not keeps_signatures:
            changed = without_gemini_signatures(changed)
        result.append(message if changed is message or changed == message else changed)
    return result


def without_foreign_signatures(messages: list[Any], rule: History) -> list[Any]:
    """The part of the rule that is never waived: what one vendor signed does not go to another."""
    # For a target that we do not know, nothing in the loop is known to be foreign.
    end = _first_kept(messages, rule) if rule.form == "as_is" else len(messages)
    result = list(messages)
    for at, message in enumerate(messages):
        if not isinstance(message, dict) or _is_prefill(messages, at):
            continue
        changed = message
        if message.get("role") == "assistant" and at < end:
            changed = _without_foreign_blocks(message, rule.form)
        if not _may_go_to_gemini(rule):
            changed = without_gemini_signatures(changed)
        result[at] = message if changed == message else changed
    return result


def _without_foreign_blocks(message: Json, form: Form) -> Json:
    is_own = _is_signed_by(message, form)
    own_fields = _SIGNED_FIELDS.get(form, ()) if is_own else ()
    foreign = [
        name for name in BLOCK_FIELDS if name not in own_fields and any(map(is_sealed, listed(message.get(name))))
    ]

    def is_foreign(part: Any) -> bool:
        return is_reasoning_part(part) and is_sealed(part) and not (is_own and _is_vendors(part, form))

    content = message.get("content")
    if isinstance(content, list):
        content = [part for part in content if not is_foreign(part)]
    if not foreign and content == message.get("content"):
        return message
    changed = _rebuilt(message, content, tuple(name for name in ALL_REASONING_FIELDS if name not in foreign))
    return _with_answer(changed) if has_no_answer(changed) else changed


def _is_prefill(messages: list[Any], at: int) -> bool:
    return at == len(messages) - 1 and role_of(messages[at]) == "assistant"


def _may_go_to_gemini(rule: History) -> bool:
    return rule.form == "gemini" or (rule.form == "as_is" and rule.keep != "none")


def _is_signed_by(message: Json, vendor: Form) -> bool:
    """LiteLLM keeps Claude's and Gemini's blocks in one field. Only Gemini signs the rest of the message too."""
    return has_gemini_signature(message) == (vendor == "gemini")


def _first_kept(messages: list[Any], rule: History) -> int:
    if rule.keep == "since_answer":
        earlier = reversed(range(len(messages) - 1))
        answers = (at for at in earlier if role_of(messages[at]) == "assistant" and not call_ids(messages[at]))
        return next(answers, -1) + 1
    if rule.keep == "loop" and rule.form == "claude":
        # A user message directly after a result is merged into it by LiteLLM, and leaves the loop open.
        start = loop_start(messages)
        while start > 1 and result_ids(messages[start - 2]):
            start = loop_start(messages, before=start - 1)
        return start
    if rule.keep == "all":
        return 0
    return len(messages) if rule.keep == "none" else loop_start(messages)


def _stripped(message: Json, rule: History, inline: InlineReasoning) -> Json:
    # Responses refuses an item whose reasoning item is missing, and ignores old reasoning by itself.
    _, content = _split_content(message, inline, "responses" if rule.form == "responses" else None)
    return _rebuilt(message, content, ())


def _kept(message: Json, rule: History, inline: InlineReasoning) -> Json:
    if rule.form == "as_is":
        changed = message
    elif rule.form in _SIGNED_FIELDS:
        changed = _with_own_blocks(message, rule, inline)
    else:
        changed = _with_plain_reasoning(message, rule, inline)
    is_demanded = rule.demands == "all" or (rule.demands == "calls" and has_calls(message))
    return _with_demanded_field(changed, rule) if is_demanded else changed


def _with_plain_reasoning(message: Json, rule: History, inline: InlineReasoning) -> Json:
    content = message.get("content")
    if rule.form == "chunks" and any(map(_is_mistral_chunk, listed(content))):
        return _rebuilt(message, _split_content(message, None, "chunks")[1], ())
    thoughts, plain = _split_content(message, inline, None)
    reasoning = reasoning_of(message) or "\n".join(filter(None, thoughts or _unsigned_texts(message)))
    kept_fields = ("reasoning_details",) if "reasoning_details" in message and _keeps_details(message, rule) else ()
    if rule.form == "field":
        changed = _rebuilt(message, plain, kept_fields)
        for name in _field_names(message, rule):
            if reasoning or message.get(name) == "":
                changed[name] = reasoning
        return changed
    if rule.form == "inline" and thoughts and _starts_with_block(content, rule):
        return _rebuilt(message, content, kept_fields)
    if not reasoning or kept_fields:
        return _rebuilt(message, plain, kept_fields)
    return _rebuilt(message, _with_reasoning_first(plain, reasoning, rule), ())


def _unsigned_texts(message: Json) -> list[str]:
    return [text_in(block) for block in listed(message.get("thinking_blocks")) if not is_sealed(block)]


def _keeps_details(message: Json, rule: History) -> bool:
    """MiniMax, and gateways in OpenRouter's style, return unsigned `reasoning_details` and take them back."""
    details = listed(message.get("reasoning_details"))
    has_own_shape = rule.form == "chunks" or (rule.form == "field" and rule.fields == ("reasoning",))
    return bool(details) and not has_own_shape and not any(map(is_sealed, details))


def _field_names(message: Json, rule: History) -> list[str]:
    if rule.fields:
        return [rule.fields[0]]
    given = [name for name in REASONING_FIELDS if isinstance(message.get(name), str)]
    return [*given, "reasoning_content"] if rule.demands or not given else given


def _with_own_blocks(message: Json, rule: History, inline: InlineReasoning) -> Json:
    """Keep what the target's vendor signed, and nothing else: another's signature, or none, is refused."""
    form = rule.form
    is_own = _is_signed_by(message, form)
    _, plain = _split_content(message, None if rule.binds_prefix else inline, form if is_own else None)
    if form == "responses":
        return _rebuilt(message, plain, ("reasoning_items",))
    if not is_own:
        return _rebuilt(message, plain, ())
    # Gemini's signature is on the message, and covers its blocks.
    signed = [block for block in listed(message.get("thinking_blocks")) if form == "gemini" or is_sealed(block)]
    copies = ("reasoning_content", "reasoningContentBlocks")
    if signed:
        return {**_rebuilt(message, plain, (*copies, "thinking_blocks")), "thinking_blocks": signed}
    if form == "gemini" or any(map(is_reasoning_part, listed(plain))):
        return _rebuilt(message, plain, copies)
    has_signed_details = any(map(is_sealed, listed(message.get("reasoning_details"))))
    return _rebuilt(message, plain, ("reasoning_details",) if has_signed_details else ())


def _rebuilt(message: Json, content: Any, kept_fields: tuple[str, ...]) -> Json:
    changed = dict(message)
    for key in ALL_REASONING_FIELDS:
        if key in changed and key not in kept_fields:
            del changed[key]
    if content != message.get("content"):
        changed["content"] = content or (None if message.get("tool_calls") else "")
    # LiteLLM's own messages carry a second copy here.
    extras = changed.get("provider_specific_fields")
    if isinstance(extras, dict) and (gone := (extras.keys() & _EXTRA_FIELDS) - set(kept_fields)):
        changed["provider_specific_fields"] = {key: value for key, value in extras.items() if key not in gone}
        if not changed["provider_specific_fields"]:
            del changed["provider_specific_fields"]
    return changed


def _split_content(message: Json, inline: InlineReasoning | None, vendor: Form | None) -> tuple[list[str], Any]:
    """The unsigned reasoning in the content, and the content with no reasoning but the `vendor`'s own blocks."""
    content = message.get("content")
    was_split = any(map(message.get, ALL_REASONING_FIELDS))
    if isinstance(content, str):
        return inline.split(content, was_split) if inline else ([], content)
    if not isinstance(content, list):
        return [], content
    thoughts: list[str] = []
    parts = []
    for part in content:
        if is_reasoning_part(part):
            was_split = True
            if vendor and _is_vendors(part, vendor):
                parts.append(part)
            elif not is_sealed(part):
                thoughts.append(text_in(part))
        elif inline and (isinstance(part, str) or is_text_part(part)):
            written = part if isinstance(part, str) else part["text"]
            found, text = inline.split(written, was_split)
            thoughts += found
            was_split = True
            if text.strip() and not inline.reads_anywhere:  # the answer has begun
                inline = None
            if text is written:
                parts.append(part)
            elif text.strip():
                parts.append(text if isinstance(part, str) else {**part, "text": text})
        else:
            parts.append(part)
    return thoughts, parts


def _is_vendors(part: Json, vendor: Form) -> bool:
    if part.get("type") == "reasoning" and ("summary" in part or str(part.get("id")).startswith("rs_")):
        return vendor == "responses"
    if _is_mistral_chunk(part):
        return vendor == "chunks"
    return vendor in ("claude", "gemini") and is_sealed(part)


def _is_mistral_chunk(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("thinking"), list)


def _starts_with_block(content: Any, rule: History) -> bool:
    first = content[0] if isinstance(content, list) else content
    return not is_reasoning_part(first) and rule.tags[1] in text_in(first)


def _with_reasoning_first(content: Any, reasoning: str, rule: History) -> Any:
    if rule.form == "chunks":
        first: Json = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
    else:
        block = f"{rule.tags[0]}\n{reasoning}\n{rule.tags[1]}"
        if not isinstance(content, list):
            return f"{block}\n\n{content}" if content else block
        first = {"type": "text", "text": f"{block}\n\n"}
    return [first, *as_parts(content)]


def _with_demanded_field(message: Json, rule: History) -> Json:
    in_fields = any(map(message.get, ALL_REASONING_FIELDS))
    has_one = in_fields or any(map(is_reasoning_part, listed(message.get("content"))))
    if has_one or (rule.accepts_empty and message.get("reasoning_content") == ""):
        return message
    return {**message, "reasoning_content": _PLACEHOLDER}


def with_demanded_fields(turns: list[Json], rule: History) -> list[Json]:
    """For turns of our own, which hold no call and no reasoning."""
    padding = dict.fromkeys(("reasoning_content", *rule.fields), _PLACEHOLDER) if rule.demands == "all" else {}
    return [
        {**turn, **padding} if turn["role"] == "assistant" and not _is_prefill(turns, at) else turn
        for at, turn in enumerate(turns)
    ]


def _with_answer(message: Json) -> Json:
    return {**message, "content": NO_ANSWER}


def with_both_fields(messages: list[Any]) -> list[Any]:
    """Each kept reasoning under both of its names, for servers that read only one."""
    doubled = list(messages)
    for at, message in enumerate(messages[:-1]):
        if isinstance(message, dict) and message.get("role") == "assistant" and (reasoning := reasoning_of(message)):
            changed = message | dict.fromkeys(REASONING_FIELDS, reasoning)
            doubled[at] = message if changed == message else changed
    return doubled


def without_signed_blocks(messages: list[Any]) -> list[Any]:
    """For a model that binds each block to all that came before it, once some of that has been cut."""

    def unsigned(message: Any) -> Any:
        if not isinstance(message, dict) or message.get("role") != "assistant":
            return message
        changed = _rebuilt(message, _split_content(message, None, None)[1], ())
        if changed == message:
            return message
        return _with_answer(changed) if has_no_answer(changed) else changed

    return list(map(unsigned, messages))
