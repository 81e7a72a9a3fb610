"""What the exchange is told beyond the public events: a result that the model invents, and a broken call's text."""

import pytest

from reasoning_middleware import Dialect, Text, ToolCall
from reasoning_middleware.diagnostics import Diagnostic
from reasoning_middleware.events import BrokenCall, InventedResult
from reasoning_middleware.options import DEFAULTS
from reasoning_middleware.parsing.calls.syntax import syntax_of
from reasoning_middleware.parsing.choice_parser import ChoiceParser
from reasoning_middleware.parsing.context import context_for
from reasoning_middleware.profiles.target import target_of
from tests.support.oracles import WITH_CALLS
from tests.support.replies import TOOLS, events_of, parse, summary

CALL = '<tool_call>\n{"name": "tide", "arguments": {"port": "Oban"}}\n</tool_call>'
OPENERS = ("<tool_response>", "<|tool_response>r", "[TOOL_RESULTS]", "<start_function_response>r", "<|observation|>r")
OPENERS += ("<｜tool▁outputs▁begin｜>", "<|start|>functions.", "<|im_start|>user")
EACH_DIALECT = pytest.mark.parametrize("dialect", WITH_CALLS, ids=lambda dialect: dialect.name)
SYNTAXES = [syntax_of(dialect) for dialect in WITH_CALLS]
RAW_VALUE_CLOSERS = {closer for syntax in SYNTAXES for closer in (*syntax.value_closers.all, *syntax.quote.all)}


def parser_for(dialect="hermes", whole=False):
    request = {"tools": TOOLS}
    options = DEFAULTS.updated({"dialect": dialect, "start_with_reasoning": False})
    context = context_for(options, target_of("m", None), "m", request, request)
    return ChoiceParser(context._replace(marks_broken_calls=True), whole)


def fed(parser, pieces):
    return [event for piece in pieces for event in parser.feed(piece)]


def text_of(events, kind=Text):
    return "".join(event.text for event in events if isinstance(event, kind))


def assert_turn_ends(dialect, before, opener, calls):
    # After a raw value the marker may be data, and only the next call or the reply's end shows that it was not.
    opener += f"Six.\n{before}" if any(closer in before for closer in RAW_VALUE_CLOSERS) else ""
    for whole, pieces in ((False, before + opener), (True, [before + opener])):
        parser = parser_for(dialect, whole)
        events = fed(parser, pieces)
        assert events[-1] == InventedResult()
        assert [event.name for event in events if isinstance(event, ToolCall)] == calls
        assert fed(parser, ["high at six", CALL]) + parser.feed_field("hm") + parser.finish() == []


@EACH_DIALECT
def test_the_turn_ends_after_a_call_in_any_dialect(dialect):
    for opener in OPENERS:
        for gap in ("", "\n"):
            assert_turn_ends(dialect, dialect.render_call("tide", {"port": "Oban"}) + gap, opener, ["tide"])


@pytest.mark.parametrize(
    ("before", "calls"),
    [
        ('{"name": "tide", "arguments": {"port": "Oban"}}\n', ["tide"]),
        ('[tide(port="Oban")]', ["tide"]),
        (CALL.removesuffix("</tool_call>"), ["tide"]),
        (CALL.removesuffix("}\n</tool_call>") + "\n", ["tide"]),
        (CALL + "<|im_end|>\n", ["tide"]),
        ("<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</parameter>\n</function>\n", ["tide"]),
        ('<tool_call>\n{"name": "tide", "arguments": {"port": Oban}}\n', []),
    ],
)
@pytest.mark.parametrize("opener", ["<tool_response>", "[TOOL_RESULTS]"])
def test_the_turn_ends_as_if_it_had_stopped(before, opener, calls):
    assert_turn_ends("hermes", before, opener, calls)


@pytest.mark.parametrize(
    "text",
    [
        "Results come in <tool_response> tags.",
        'It says "<tool_response>".',
        "```\n<tool_response>\n```",
        "<think>\n<tool_response>\n</think>Six.",
        CALL.replace("Oban", "<tool_response>"),
        "<function=tide>\n<parameter=port>\n<tool_response>\n</parameter>\n</function>",
    ],
)
def test_a_marker_that_is_data_ends_nothing(text):
    parser = parser_for()
    assert InventedResult() not in fed(parser, f"{CALL}\n{text}") + parser.finish()


@EACH_DIALECT
def test_a_transcript_in_a_value_never_shortens_it(dialect):
    for opener in ("\n<tool_response>\n", *dialect.stop):
        transcript = dialect.render_call("tide", {"port": "Oban"}) + opener + "Six."
        call = ("save", {"text": transcript, "path": "log.md"})
        assert parse(dialect.render_call(*call), dialect=dialect).calls in ([], [call])


@pytest.mark.parametrize("dialect", [syntax.dialect for syntax in SYNTAXES if syntax.closers], ids=lambda d: d.name)
def test_the_end_of_a_call_and_a_result_in_a_value_never_shorten_it(dialect):
    end = dialect.render_call("save", {"text": "VALUE"}).partition("VALUE")[2]
    for length in range(len(end) + 1):
        call = ("save", {"text": f"a{end[:length]}<tool_response>Six."})
        result = parse(text := dialect.render_call(*call), dialect=dialect)
        assert result.calls in ([], [call])
    assert result.calls or result.content.strip() == text.strip()


@EACH_DIALECT
@pytest.mark.parametrize("finish", ["stop", "length"])
@pytest.mark.parametrize("invented", ["Six", '{"a": "b"}\n</tool_response>\n</tool_call>\nAt six.'])
def test_a_call_stands_when_the_reply_ends_in_its_invented_result(dialect, invented, finish):
    text = dialect.render_call("tide", {"port": "Oban"}) + f"\n<tool_response>\n{invented}"
    result = summary(events_of([text], finish, tools=TOOLS, dialect=dialect))
    assert (result.calls, result.content, result.kinds) == ([("tide", {"port": "Oban"})], "", ["result_invented"])


@pytest.mark.parametrize(("dialect", "token"), [("gemma4", "<|tool_response>"), ("glm", "<|observation|>")])
def test_a_stop_token_that_would_begin_the_result_is_only_that(dialect, token):
    result = parse(Dialect.load(dialect).render_call("tide", {"port": "Oban"}) + token, dialect=dialect)
    assert (len(result.calls), result.content, result.kinds) == (1, "", [])


def test_the_public_parser_tells_of_it_in_a_diagnostic():
    result = parse(f"{CALL}\n<tool_response>\nSix.\n</tool_response>\n{CALL}", "qwen3")
    assert (len(result.calls), result.content, result.kinds) == (1, "", ["result_invented"])


def test_an_unreadable_call_is_marked():
    broken = CALL.replace('"Oban"', "Oban")
    parser = parser_for()
    events = fed(parser, "Looking.\n" + broken) + parser.finish()
    assert (text_of(events), text_of(events, BrokenCall)) == ("Looking.\n", broken)
    assert "call_unreadable" in [event.kind for event in events if isinstance(event, Diagnostic)]
