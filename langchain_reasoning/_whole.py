"""One whole reply through the core."""

from __future__ import annotations

from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.utils.json import parse_partial_json

from reasoning_middleware.adapter import (
    MAY_BE_PARTIAL,
    SOURCE_KEY,
    Body,
    Done,
    Json,
    Metadata,
    Raise,
    Step,
    field_of,
    is_cut_off,
    is_spoiled,
    listed,
)

from ._blocks import blocks_of, call_id_of, is_call, is_standard, reasoning_block, with_call
from ._dropped_field import has_unseen_reasoning
from ._exchange import LangChainExchange
from ._messages import (
    NORMALIZED,
    diagnostics_in,
    ending,
    finish_reason_in,
    langchain_call,
    openai_call,
    reasoning_fields,
    with_reasoning_fields,
)
from ._usage import total_usage, usage_attempts, usage_for_core


def normalize_message(exchange: LangChainExchange, message: AIMessage) -> AIMessage:
    """For a surface that sees only the reply. Raises only `NoUsableReply`."""
    exchange.feed(Metadata(has_reasoning_field=has_unseen_reasoning(message)))
    reply = WholeReply(exchange, [(message, None)], None, maybe_streamed=True)
    if isinstance(step := reply.hand_over(), Raise):
        raise step.error
    return cast(AIMessage, reply.messages(step.reply if isinstance(step, Done) and not exchange.is_dry else None)[0])


class WholeReply:
    """One attempt's messages, each with its generation's info. After a fault of ours they come back as they are.

    `maybe_streamed` says that LangChain may have put them together from chunks, which completes cut-off arguments.
    """

    def __init__(
        self,
        exchange: LangChainExchange,
        generations: list[tuple[BaseMessage, Json | None]],
        llm_output: Json | None,
        maybe_streamed: bool,
    ) -> None:
        self._exchange = exchange
        self._messages = [message for message, _ in generations]
        self._metadata = [
            {**(llm_output or {}), **(info or {}), **each.response_metadata} for each, info in generations
        ]
        self._maybe_streamed = maybe_streamed
        self._choices: list[Json] = []

    def hand_over(self) -> Step:
        try:
            self._choices = [self._choice(index, message) for index, message in enumerate(self._messages)]
            usage = usage_for_core(getattr(self._messages[0], "usage_metadata", None))
        except Exception as error:
            self._exchange.reporter.failure(error)
            return Done()
        metadata = self._metadata[0]
        self._exchange.feed(Metadata(diagnostics=diagnostics_in(metadata), was_normalized=NORMALIZED in metadata))
        return self._exchange.feed(Body({**metadata, "choices": self._choices, "usage": usage}))

    def messages(self, body: Json | None) -> list[BaseMessage]:
        """Copies of the messages that say what the core's final `body` says."""
        try:
            return (
                [self._message(index, choice) for index, choice in enumerate(body["choices"])]
                if body
                else self._messages
            )
        except Exception as error:
            self._exchange.reporter.failure(error)
            return self._messages

    def _choice(self, index: int, message: BaseMessage) -> Json:
        if not isinstance(message, AIMessage):
            return {"index": index}
        finish_reason = finish_reason_in(self._metadata[index])
        doubtful = _may_be_partial(message, self._maybe_streamed) if finish_reason == "length" else []
        calls = [
            {**openai_call(call), SOURCE_KEY: call, MAY_BE_PARTIAL: any(call is each for each in doubtful)}
            for call in (*message.tool_calls, *message.invalid_tool_calls)
        ]
        content: Any = blocks_of(message) if isinstance(message.content, list) else message.content
        raw = {"role": "assistant", "content": content, **reasoning_fields(message)}
        if calls:
            raw["tool_calls"] = calls
        return {"index": index, "message": raw, "finish_reason": finish_reason}

    def _message(self, index: int, choice: Json) -> BaseMessage:
        message, raw = self._messages[index], self._choices[index]
        if not isinstance(message, AIMessage):
            return message
        changes = _payload(message, choice["message"]) if choice["message"] != raw["message"] else {}
        metadata = {**message.response_metadata, **ending(self._metadata[index], choice), **self._exchange.mark}
        if self._exchange.owns_usage:
            changes["usage_metadata"] = total_usage(self._exchange)
            metadata |= usage_attempts(self._exchange)
        return message.model_copy(update={**changes, "response_metadata": metadata})


def _may_be_partial(message: AIMessage, maybe_streamed: bool) -> list[Any]:
    """The calls inside which the token limit may have ended the reply. LangChain keeps valid and invalid ones apart."""
    if NORMALIZED in message.response_metadata and not message.invalid_tool_calls:
        return []
    if NORMALIZED in message.response_metadata and is_spoiled(message.invalid_tool_calls[-1]["args"] or ""):
        return []  # the wrapper has ended the cut call, so the others are whole
    valid, invalid = message.tool_calls[-1:], message.invalid_tool_calls[-1:]
    kept = listed(message.additional_kwargs.get("tool_calls"))
    written = field_of(field_of(kept[-1], "function"), "arguments") if kept else None
    if isinstance(written, str):  # some models keep the text, and with it the order
        last: list[Any] = invalid if invalid and invalid[0]["args"] == written else valid or invalid
        return last if is_cut_off(written, "length") else []
    # Had the message been streamed, LangChain would have completed such a call too.
    was_not_streamed = any(_can_be_completed(call["args"] or "") for call in invalid)
    if valid and _may_have_been_completed(message, maybe_streamed and not was_not_streamed):
        return [*invalid, *valid]
    return invalid


def _can_be_completed(arguments: str) -> bool:
    try:
        return bool(parse_partial_json(arguments))
    except (ValueError, RecursionError):
        return False


def _may_have_been_completed(message: AIMessage, maybe_streamed: bool) -> bool:
    """Whether the last valid call, whose text is no longer there to see, may be what was made of a part of one."""
    if maybe_streamed:
        return True
    if isinstance(message.content, list) and not message.invalid_tool_calls:
        # Such servers parse arguments themselves, and hand over what they had.
        return not message.content or is_call(message.content[-1])
    return not message.tool_calls[-1]["args"]


def _payload(message: AIMessage, clean: Json) -> Json:
    """The fields of `message` that hold its text, reasoning and calls, as the core left them."""
    known: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    entries = clean.get("tool_calls") or []
    calls = list(map(langchain_call, entries))
    extras = with_reasoning_fields(message, clean)
    if calls != known:
        extras.pop("tool_calls", None)
    content = clean.get("content") or message.content[:0]
    if isinstance(content, list) and calls != known:
        content = _with_calls(content, known, entries, calls)
    if is_standard(message):
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        shown = {call_id_of(block) for block in blocks if is_call(block)}
        reasoning = [reasoning_block(text)] if (text := extras.get("reasoning_content")) else []
        content = [*reasoning, *blocks, *(dict(call) for call in calls if call["id"] not in shown)]
    return {
        "content": content,
        "additional_kwargs": extras,
        "tool_calls": [call for call in calls if isinstance(call["args"], dict)],
        "invalid_tool_calls": [call for call in calls if not isinstance(call["args"], dict)],
    }


def _with_calls(content: list[Any], known: list[Any], entries: list[Json], calls: list[Json]) -> list[Any]:
    """A call's block changes with it, and goes if the call was dropped or replaced."""
    by_source = {id(entry.get(SOURCE_KEY)): call for entry, call in zip(entries, calls, strict=True)}
    unmatched = list(known)
    blocks = []
    for block in content:
        source = next((each for each in unmatched if is_call(block) and each["id"] == call_id_of(block)), None)
        if source is None:
            blocks.append(block)
            continue
        unmatched.remove(source)  # some servers give all calls one id
        if call := by_source.get(id(source)):
            blocks.append(block if call == source else with_call(block, call))
    return blocks
