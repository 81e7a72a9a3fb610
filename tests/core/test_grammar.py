"""`enforce_tool_calls`: what a grammar allows, the parser reads, and the schema accepts."""

import random
import re

import jsonschema
import pytest
from llguidance import LLMatcher
from llguidance.gbnf_to_lark import gbnf_to_lark

from reasoning_middleware import Normalizer
from tests.support.replies import ROUNDS, TOOLS, events_of, kinds_of, request_to, summary, tool, whole
from tests.support.soup import DIALECTS

ALPHABET = [*"abcXYZ019 _-.,:;=/\\\"'`<>[]{}()|\n\té長", "\x00"]
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|\{\d*,?\d*\}|[\w-]+|[()|?*+]')
NODE = {
    "type": "object",
    "properties": {"id": {"type": "integer"}, "next": {"$ref": "#/$defs/node"}},
    "required": ["id"],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "title": {"type": "string", "minLength": 2, "maxLength": 6},
        "body": {"type": "string"},
        "unit": {"enum": ['a"b\\c', "é", "two words"]},
        "level": {"type": "integer", "minimum": 1, "maximum": 3},
        "ratio": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "flags": {"type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 3},
        "chain": {"$ref": "#/$defs/node"},
        "both": {"allOf": [{"$ref": "#/$defs/node"}, {"properties": {"x": {"const": 1}}, "required": ["x"]}]},
        "free": {"not": {"type": "number", "const": 0.123}},
    },
    "required": ["title", "level"],
    "$defs": {"node": NODE},
}
OFFERED = [{"type": "function", "function": {"name": "plan-trip", "parameters": SCHEMA}}, tool("berths")]


def sample(grammar, rng):
    """A random text that the grammar allows."""
    rules = {name: TOKEN.findall(body) for name, body in (line.split(" ::= ", 1) for line in grammar.split("\n")[:-1])}

    def alternatives(tokens):
        options = [[]]
        while tokens and (token := tokens.pop(0)) != ")":
            if token == "|":
                options.append([])
            elif token[0] in "?*+{":
                least, comma, most = {"?": "0,1", "*": "0,", "+": "1,"}.get(token, token[1:-1]).partition(",")
                options[-1][-1] = (options[-1][-1], int(least), int(most or (10**6 if comma else least)))
            else:
                options[-1].append(alternatives(tokens) if token == "(" else token)
        return options

    def expand(part, depth):
        if isinstance(part, list):
            return "".join(expand(item, depth) for item in rng.choice(part))
        if isinstance(part, tuple):
            item, least, most = part
            return "".join(expand(item, depth) for _ in range(rng.randint(least, min(most, least + max(0, 9 - depth)))))
        if part[0] == '"':
            return part[1:-1].encode("ascii", "backslashreplace").decode("unicode_escape")
        if part[0] == "[":
            return rng.choice(re.findall(part, "".join(ALPHABET) + "eE+0123456789"))
        return expand(parsed[part], depth + part.startswith("value"))

    parsed = {name: alternatives(tokens) for name, tokens in rules.items()}
    return expand("root", 4)


def grammar_of(model="openai/alias", options=None, **fields):
    request = request_to(model, **{"tools": OFFERED, "tool_choice": "required", **fields})
    return Normalizer(enforce_tool_calls=True, **options or {}).prepare(request)["extra_body"]["grammar"]


@pytest.mark.parametrize("dialect", [dialect for dialect in DIALECTS if dialect.calls], ids=lambda d: d.name)
@pytest.mark.slow
def test_what_the_grammar_allows_the_parser_reads(dialect):
    rng = random.Random(dialect.name)
    for pre_opened in {False, not dialect.messages}:
        options = {"dialect": dialect, "start_with_reasoning": pre_opened}
        grammar = grammar_of(options=options, max_tokens=3000)
        assert LLMatcher.validate_grammar(LLMatcher.grammar_from_lark(gbnf_to_lark(grammar))) == ""
        for _ in range(3 * ROUNDS):
            text = sample(grammar, rng)
            result = summary(events_of([text], tools=OFFERED, **options))
            assert (len(result.calls), result.content, result.diagnostics) == (1, "", []), text
            name, arguments = result.calls[0]
            jsonschema.Draft202012Validator(SCHEMA if name == "plan-trip" else {"maxProperties": 0}).validate(arguments)


def test_a_named_function_is_the_only_one_and_odd_names_are_escaped():
    name = 'say "hi"\\ [now]'
    demand = {"type": "function", "function": {"name": name}}
    grammar = grammar_of(tools=[*OFFERED, tool(name)], tool_choice=demand)
    texts = [sample(grammar, random.Random(seed)) for seed in range(10)]
    assert {summary(events_of([text], tools=OFFERED)).calls[0][0] for text in texts} == {name}


@pytest.mark.parametrize("max_tokens", [16, 200, 1500, 100_000])
def test_reasoning_leaves_half_the_limit_to_the_call_and_stays_within_llama_cpps_repeats(max_tokens):
    grammar = grammar_of(tools=[tool("berths")], max_tokens=max_tokens)
    rules = dict(line.split(" ::= ") for line in grammar.splitlines())

    def longest(text):
        repeats = re.findall(r"(item-\d+)\{(?:\d+,)?(\d+)\}", text)
        return sum(longest(rules[name]) * int(most) for name, most in repeats) if repeats else 1

    assert longest(rules["root"]) <= max_tokens // 2
    assert all(int(most) <= 500 for most in re.findall(r"(\d+)\}", grammar))


def test_the_reply_is_read_although_the_server_is_told_none():
    request, options = request_to("openai/alias", tools=TOOLS, tool_choice="required"), {"enforce_tool_calls": True}
    prepared = Normalizer(**options).prepare(request)
    assert (prepared["tool_choice"], prepared["tools"]) == ("none", TOOLS)
    assert Normalizer(**options).prepare(prepared) == prepared
    assert whole(request, '<tool_call>{"name": "berths"}</tool_call>', options=options)["finish_reason"] == "tool_calls"


@pytest.mark.parametrize(
    "fields", [{}, {"tool_choice": "auto"}, {"tool_choice": "required", "extra_body": {"grammar": 'root ::= "x"'}}]
)
def test_other_requests_are_left_alone(fields):
    request = request_to("openai/alias", tools=TOOLS, **fields)
    assert Normalizer(enforce_tool_calls=True).prepare(request) == request


@pytest.mark.parametrize(
    ("model", "options", "demand"),
    [
        ("openai/alias", {"dialect": "think"}, "required"),
        ("openai/gpt-4o", {}, "required"),
        ("openai/alias", {}, {"type": "function", "function": {"name": "absent"}}),
    ],
)
def test_no_grammar_is_a_diagnostic(model, options, demand):
    request, options = request_to(model, tools=TOOLS, tool_choice=demand), {"enforce_tool_calls": True, **options}
    assert Normalizer(**options).prepare(request) == request
    assert kinds_of(whole(request, "Hi.", options=options)) == ["grammar_unavailable"]
