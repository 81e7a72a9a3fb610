"""Texts made of markers, halves of markers and pieces of calls, for property tests and the fuzzer."""

from reasoning_middleware import Dialect
from reasoning_middleware.dialects.registry import built_in_names
from reasoning_middleware.parsing.calls.syntax import syntax_of
from tests.support.replies import TOOLS, events_of, pieces, summary

DIALECTS = [Dialect.load(name) for name in built_in_names()]
PLAIN = ["\n", "\n", "\n\n", " ", "  ", "`", "``", "```", "```\n", "```json\n", "~~~\n", '"', "'", "\\", ".", ",", ";"]
PLAIN += ["{", "}", "[", "]", "(", ")", "<", ">", ":", "=", "tide", "port", "é", "3", "null", '{"a": "', "\r\n"]
COMMON = ["<think>", "</think>", "<thinking>", "</thinking>", "<tool_call>", "</tool_call>", "<|im_end|>"]
CALLS = [("tide", {"port": "Oban", "days": 3}), ("berths", {}), ("mix", {"tags": ["a", 1], "extra": {"k": None}})]
SETTINGS = [
    {},
    {},
    {"start_with_reasoning": True},
    {"start_with_reasoning": "hold"},
    {"trim_whitespace": False},
    {"tools": None},
]
FINISHES = ["stop", "stop", "length", None, "error"]


def fragments(dialect):
    found = [*COMMON, *dialect.stop]
    for region in filter(None, (dialect.reasoning, dialect.answer)):
        found += [*region.open, *region.close]
    if messages := dialect.messages:
        found += [*messages.start, *messages.body, *messages.end, *messages.first, *messages.answer, *messages.filler]
    if dialect.calls:
        found += syntax_of(dialect).markup[:12]
        for text in (dialect.render_calls(CALLS), *(dialect.render_call(*call) for call in CALLS)):
            third = len(text) // 3
            found += [text, text[:third], text[third:], text[: 2 * third], text[2 * third :], text[:-1]]
    found += ['{"name": "tide", "arguments": {"port": "Oban"}}', '[tide(port="Oban")]', 'tide{"days": 2}']
    return [text for text in found if text] + PLAIN


FRAGMENTS = [fragments(dialect) for dialect in DIALECTS]


def same_at_these_cuts(text, cuts, finish, **settings):
    settings = {"tools": TOOLS, **settings}
    result = summary(events_of([text], finish, **settings))
    assert summary(events_of(pieces(text, cuts), finish, **settings)) == result, (text, finish, cuts)
    return result
