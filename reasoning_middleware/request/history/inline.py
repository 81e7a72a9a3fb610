"""Reasoning that stands in the text of an old message."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ...dialects.spec import Dialect
from ...events import ReasoningText, Text, joined
from ...models.target import Target
from ...options import Options
from ...parsing.choice_parser import ChoiceParser
from ...parsing.context import context_for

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

    def __init__(self, target: Target, dialect: Dialect | None, tag_name: str | None, separator: str) -> None:
        # A model whose prompt opens the block leaves just a closer, which may stand in mid-line.
        pre_opens = target.family is not None and target.family.start.pre_opened
        options = Options(
            dialect=dialect, tag_name=tag_name, separator=separator, start_with_reasoning="hold" if pre_opens else False
        )
        self._context = context_for(options, target, "", {}, {})._replace(pre_opened=False)
        self._may_hold_block = self._context.lexicon.block_ends.search

    def split(self, text: str) -> tuple[list[str], str]:
        """The reasoning, and the text without it: the same object if there was none."""
        thoughts: list[str] = []
        # Taking one block out may bring the halves of another together.
        while len(thoughts) < _MOST_PASSES and self._may_hold_block(text) and (found := self._closed_blocks(text)):
            thoughts.append(found[0])
            text = found[1]
        return [thought for thought in thoughts if thought], text

    def _closed_blocks(self, text: str) -> tuple[str, str] | None:
        return self._only_leading_block(text) or self._parsed(text)

    def _only_leading_block(self, text: str) -> tuple[str, str] | None:
        """Nearly every old turn is one block and then an answer with no marker, and each request sends it again."""
        lexicon = self._context.lexicon
        opener = lexicon.in_answer.at(text, 0)
        if (region := lexicon.openers.get(opener)) is None:
            return None
        end, closer = lexicon.in_block(region).find(text, len(opener), ended=True)
        if closer is None or closer not in region.close or text[end - 1] == "`":
            return None
        answer = text[end + len(closer) :].lstrip()
        has_marker = lexicon.at_start.at(answer, 0) or lexicon.in_answer.find(answer, 0, ended=True)[1]
        return None if has_marker else (text[len(opener) : end].strip(), answer)

    def _parsed(self, text: str) -> tuple[str, str] | None:
        parser = ChoiceParser(self._context, whole=True)
        events = parser.feed(text) + parser.finish()
        if parser.unclosed_at is not None:
            earlier = self._closed_blocks(text[: parser.unclosed_at])
            return earlier and (earlier[0], earlier[1] + text[parser.unclosed_at :])
        return (joined(events, ReasoningText), joined(events, Text)) if parser.has_block else None


inline_reasoning = lru_cache(maxsize=256)(InlineReasoning)
