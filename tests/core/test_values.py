"""What an argument's value becomes."""

import pytest

from reasoning_middleware import Dialect, ToolCall
from reasoning_middleware.parsing.calls import envelope
from tests.support.replies import TOOLS, events_of, parse, summary, tool

OPTIONAL_TEXT = {"anyOf": [{"type": "string"}, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "written", "value"),
    [
        ("integer", " 42 ", 42),
        ("integer", "007", 7),
        ("integer", "123456789012345678901234567890", 123456789012345678901234567890),
        ("integer", "many", "many"),
        ("integer", "null", None),
        ("number", "-1.5E+3", -1500),
        ("number", ".5", 0.5),
        ("number", "NaN", "NaN"),
        ("boolean", "TRUE", True),
        ("string", "null", "null"),
        ("string", '"quoted"', '"quoted"'),
        ("string", "&lt;b&gt; \\n", "&lt;b&gt; \\n"),
        ("array", "['a', None, True]", ["a", None, True]),
        ("array", "[1, 2", "[1, 2"),
        ("object", "{'k': 1,}", {"k": 1}),
        (OPTIONAL_TEXT, "null", None),
        (OPTIONAL_TEXT, "12", "12"),
        ({"type": ["string", "integer"]}, "12", 12),
        ({"type": ["string", "integer"]}, "012", "012"),
        ({"type": ["string", "integer"]}, "1.5", "1.5"),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"enum": [1, 2]}, "1", 1),
        ({"$ref": "#/$defs/code"}, "12", "12"),
        ({"allOf": [{"$ref": "#/$defs/loop"}]}, "12", 12),
        ({}, '{"k": [1]}', {"k": [1]}),
        ({}, "plain words", "plain words"),
    ],
)
def test_untyped_value_takes_its_type_from_the_schema(schema, written, value):
    offered = tool("f", x=schema)
    offered["function"]["parameters"]["$defs"] = {"code": {"type": "string"}, "loop": {"$ref": "#/$defs/loop"}}
    result = parse(f"<tool_call>\n<function=f>\n<parameter=x>\n{written}\n</parameter>\n</function>", tools=[offered])
    assert result.calls == [("f", {"x": value})]


def arguments_of(text):
    return next(event.arguments for event in events_of([text], tools=TOOLS) if isinstance(event, ToolCall))


@pytest.mark.parametrize("digits", ["1e300", "0.10000000000000000001", "9" * 300])
def test_a_number_keeps_its_digits(digits):
    assert arguments_of(f'<tool_call>{{"name": "mix", "arguments": {{"n": {digits}}}}}') == f'{{"n": {digits}}}'


@pytest.mark.parametrize("value", ["1e400", "-1e999", "9" * 5000, r'"é\ud83c"'], ids=lambda value: value[:9])
def test_a_value_that_a_client_cannot_load_is_unreadable(value):
    text = f'<tool_call>{{"name": "mix", "arguments": {{"n": {value}}}}}</tool_call>'
    result = summary(events_of([text], tools=TOOLS))
    assert (result.calls, result.content, result.kinds[0]) == ([], text, "call_unreadable")


@pytest.mark.parametrize("name", ["hermes", "qwen-xml", "pythonic", "gemma4", "minimax-m3"])
@pytest.mark.parametrize(("depth", "is_read"), [(128, True), (129, False)])
def test_nesting_limit(name, depth, is_read):
    arguments = {"k": 1}
    for _ in range(depth - 2):
        arguments = {"k": arguments}
    text = Dialect.load(name).render_call("mix", {"extra": arguments})
    result = summary(events_of([text], tools=TOOLS, dialect=name))
    assert (bool(result.calls), result.content) == (is_read, "" if is_read else text)
    assert is_read or result.kinds[0] == "call_too_large"


def test_very_deep_nesting_is_text():
    text = f'<tool_call>{{"name": "mix", "arguments": {{"tags": {"[" * 50_000}{"]" * 50_000}}}}}</tool_call>'
    result = summary(events_of([text], tools=TOOLS))
    assert (result.content, result.kinds) == (text, ["call_too_large"])


@pytest.mark.parametrize("name", ["hermes", "qwen-xml", "harmony"])
@pytest.mark.parametrize("size", [1 << 20, 1 << 30])
def test_a_call_over_16_mib_is_text(name, size):
    text = Dialect.load(name).render_call("save", {"text": "x" * envelope.LARGEST_CALL})
    result = summary(events_of([text[at : at + size] for at in range(0, len(text), size)], tools=TOOLS, dialect=name))
    assert (result.content == text, result.calls, result.kinds) == (True, [], ["call_too_large"])
