"""Lossless coercion, and how a schema is read for it."""

import json

import pytest

from reasoning_middleware.parsing.calls.coercion import coerced
from reasoning_middleware.schema import Toolbox
from tests.support.replies import tool

INTEGER = {"type": "integer"}
DEFINITIONS = {"a b": INTEGER, "a/b": INTEGER, "a~b": INTEGER, "named": {"$anchor": "count", **INTEGER}}
DEFINITIONS |= {"loop": {"$ref": "#/$defs/loop"}, "pair": {"anyOf": [{"type": "string"}, INTEGER]}}


def value_of(schema, given, **root):
    offered = tool("f", x=schema)
    offered["function"]["parameters"] |= {"$defs": DEFINITIONS, **root}
    return json.loads(coerced("f", json.dumps({"x": given}), Toolbox([offered]))[1]).get("x", "absent")


@pytest.mark.parametrize(
    ("schema", "given", "value"),
    [
        ("integer", "6", 6),
        ("number", "-1.5e3", -1500.0),
        ("boolean", "False", False),
        ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
        ({"properties": {"n": INTEGER}}, {"n": "1", "other": "1"}, {"n": 1, "other": "1"}),
        ({"prefixItems": [{"type": "string"}], "items": INTEGER}, ["1", "2"], ["1", 2]),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "2", 2),
        ({"allOf": [{"type": ["string", "integer"]}, INTEGER]}, "2", 2),
        ("integer", None, "absent"),
        *(({"$ref": f"#/$defs/{step}"}, "2", 2) for step in ("a%20b", "a~1b", "a~0b", "pair/anyOf/1")),
        ({"$ref": "#count"}, "2", 2),
    ],
)
def test_what_has_one_reading_is_coerced(schema, given, value):
    assert repr(value_of(schema, given)) == repr(value)


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        *(("integer", text) for text in ("02134", "6.5", "six", "", "null", "true", "[1]", "9" * 5000)),
        ("number", "1e999"),
        ("string", 6),
        ("array", "[1, 2"),
        ("array", "soup"),
        ({"type": ["string", "integer"]}, "6"),
        ({"anyOf": [INTEGER, {}]}, "6"),
        ({"type": ["integer", "null"]}, None),
        ({"type": "integer", "nullable": True}, None),
        ({"type": "object", "patternProperties": {"^s": {}}, "additionalProperties": INTEGER}, {"s": "1"}),
        ({"$ref": "#/$defs/loop"}, "6"),
        ({"$ref": "other.json#/$defs/a~1b"}, "6"),
        ({"allOf": [{"anyOf": [INTEGER, INTEGER]}] * 40}, "6"),
        ({"type": 7, "properties": 7, "anyOf": 7, "$ref": 7}, "six"),
    ],
)
def test_anything_else_stays(schema, given):
    assert repr(value_of(schema, given)) == repr(given)


def test_null_stays_for_a_required_key():
    assert value_of("integer", None, required=["x"]) is None


def test_a_name_may_differ_in_case_from_exactly_one_tool():
    tools = Toolbox([tool("tide"), tool("Run"), tool("RUN")])
    assert [coerced(name, "{}", tools)[0] for name in ("Tide", "run", "RUN", "tides")] == [
        "tide",
        "run",
        "RUN",
        "tides",
    ]


@pytest.mark.parametrize("arguments", ['{"days":3}', "", '{"days": "3"', "[]", "{'days': '3'}"])
def test_arguments_that_need_nothing_or_are_no_json_object_keep_their_text(arguments):
    assert coerced("tide", arguments, Toolbox([tool("tide", days="integer")])) == ("tide", arguments)
