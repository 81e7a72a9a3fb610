"""Reasoning that stands in the text of an old message."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ...checks import Json
from ...events import ReasoningText, Text, joined
from ...options import Options
from ...parsing.choice_parser import ChoiceParser
from ...parsing.context import Context, Opening, context_for
from ...parsing.spacing import without_blank_lines
from ...profiles.target import Target

_OPEN, _CLOSE = "<think>", "</think>"
_MOST_PASSES = 4


def strip_thinking_debt(messages: list[Any]) -> int:
    """Remove `reasoning_content` and closed `<think>` blocks from assistant messages, in place.

    Returns how many messages changed. An unclosed block, list content and all other entries are left alone.
    """
    changed = 0
    for message in messages:
        if isinstance(message, dict) and message.get("role") == "assistant":
            had_field = "reasoning_content" in message
            message.pop("reasoning_content", None)
            content = message.get("content")
            plain = _without_think_blocks(content) if isinstance(content, str) else content
            if plain is not content:
                message["content"] = plain
            changed += had_field or plain is not content
    return changed


def _without_think_blocks(text: str) -> str:
    kept, at = [], 0
    while (start := text.find(_OPEN, at)) >= 0 and (end := text.find(_CLOSE, start)) >= 0:
        kept.append(text[at:start])
        at = end + len(_CLOSE)
    return "".join([*kept, text[at:]]).strip() if kept else text


class InlineReasoning:
    """Takes closed blocks of any dialect out of a text, by the same rules as for a reply."""

    def __init__(self, target: Target, options: Options, request: Json, reads_lone_closers: bool) -> None:
        self._target = target
        self._options = options
        self._request = request
        self._reads_lone_closers = reads_lone_closers

    @cached_property
    def _context(self) -> Context:
        given = self._options
        options = Options(
            dialect=given.dialect,
            tag_name=given.tag_name,
            separator=given.separator,
            reasoning_models=given.reasoning_models,
            start_with_reasoning=False if given.start_with_reasoning is False else "auto",
        )
        context = context_for(options, self._target, "", {"messages": self._request.get("messages")}, {})
        context = context.reading_anywhere() if given.history == "strip" else context
        # A model whose prompt opens the block leaves just a closer, which may stand in mid-line.
        family = self._target.family
        pre_opens = given.start_with_reasoning in (True, "hold") or (family is not None and family.start.pre_opened)
        is_possible = self._reads_lone_closers and (pre_opens or context.opening.is_possible)
        # A closed model may be sent the turns of an open one, as in a fallback.
        return context._replace(opening=Opening(is_possible=is_possible, waits=pre_opens), reads_tags=True)

    @property
    def reads_anywhere(self) -> bool:
        return bool(self._context.anywhere)

    def split(self, text: str, was_split: bool = False) -> tuple[list[str], str]:
        """The reasoning, and the text without it: the same object if there was none.

        With `was_split` the message has its reasoning elsewhere, so this text did not begin inside a block.
        """
        context = self._context
        if not context.lexicon.block_ends.search(text):
            return [], text
        thoughts: list[str] = []
        # Taking one block out of the middle may bring the halves of another together.
        for _ in range(_MOST_PASSES if context.anywhere else 1):
            context = context._replace(opening=Opening()) if was_split or thoughts else context
            if not (found := _only_leading_block(text, context) or _parsed(text, context)):
                break
            thoughts.append(found[0])
            text = found[1]
        return [thought for thought in thoughts if thought], text


def _only_leading_block(text: str, context: Context) -> tuple[str, str] | None:
    """Nearly every old turn is one block and then a plain answer, and each request sends it again."""
    lexicon = context.lexicon
    opener = lexicon.at_start.at(text, 0)
    if (region := lexicon.openers.get(opener)) is None or region in context.clients_tags:
        return None
    end, closer = lexicon.in_block(region).find(text, len(opener), ended=True)
    if closer is None or closer not in region.close or text[end - 1] == "`" or closer in lexicon.answer_openers:
        return None
    answer = without_blank_lines(text[end + len(closer) :])
    has_markup = lexicon.at_start.at(answer.lstrip(), 0) or (context.anywhere and lexicon.block_ends.search(answer))
    return None if has_markup or answer.isspace() else (text[len(opener) : end].strip(), answer)


def _parsed(text: str, context: Context) -> tuple[str, str] | None:
    parser = ChoiceParser(context, whole=True)
    events = parser.feed(text) + parser.finish()
    if parser.unclosed_at is not None:
        earlier = _parsed(text[: parser.unclosed_at], context)
        return earlier and (earlier[0], earlier[1] + text[parser.unclosed_at :])
    return (joined(events, ReasoningText), joined(events, Text)) if parser.has_block else None
