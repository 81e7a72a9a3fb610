"""`enforce_tool_calls`: a GBNF grammar, made from the dialect that the reply will be read by."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from ...checks import Json
from ...dialects.render import call_frame, section_frame
from ...dialects.sections import Calls, written
from ...dialects.spec import Dialect, built_in
from ...fields import output_limit, server_field, set_server_value
from ...options import Options
from ...parsing.calls.syntax import Syntax
from ...parsing.context import main_dialect, starts_in_reasoning
from ...profiles.target import Target
from ...report import Note
from ...schema import parameters_by_name
from .gbnf import Rules, choice, literal, none_of, sequence
from .values import NoGrammar, Values, longest_json

_SPACE = '"\\n"{0,2}'
_OWN_CONSTRAINTS = ("grammar", "json_schema", "response_format", "structured_outputs", "ebnf", "regex")


def enforce_calls(request: Json, target: Target, options: Options, note: Note) -> None:
    """Edit `request`, which must be our own copy."""
    demand = request.get("tool_choice")
    function = demand.get("function", demand) if isinstance(demand, Mapping) else None
    name = function.get("name") if isinstance(function, Mapping) else None
    has_own = any(server_field(request, key) not in (None, {"type": "text"}) for key in _OWN_CONSTRAINTS)
    if has_own or not (demand == "required" or name):
        return
    tools = {key: schema for key, schema in parameters_by_name(request.get("tools")).items() if name in (None, key)}
    # Any model can be held to Hermes, and every reply is read for it.
    dialect = main_dialect(options, target) or built_in("hermes")
    field = target.facts.grammar
    try:
        if field is None:
            raise NoGrammar("this server takes no grammar")
        if not options.tool_calls:
            raise NoGrammar("tool_calls is off, so the call would not be read")
        pre_opened = starts_in_reasoning(options, target, request)
        grammar = grammar_for(dialect, tools, pre_opened, output_limit(request), field.may_start_late)
    except (NoGrammar, RecursionError) as reason:
        note("grammar_unavailable", str(reason))
        return
    set_server_value(request, field.path, grammar)
    request["tool_choice"] = field.tool_choice


def grammar_for(
    dialect: Dialect,
    tools: Mapping[str, object],
    pre_opened: bool,
    max_tokens: int | None,
    may_start_late: bool = False,
) -> str:
    """A grammar for a block of reasoning, if the model wants one, and then exactly one call.

    With `may_start_late`, a block that the prompt opened may be over before the grammar applies.
    """
    calls = dialect.calls
    if calls is None:
        raise NoGrammar(f"the dialect {dialect.name} has no call format")
    if not tools:
        raise NoGrammar("the demanded tool is not among those offered")
    rules = Rules()
    before, _, after = section_frame(dialect, calls)
    call = choice(_call(rules, dialect, calls, name, schema) for name, schema in tools.items())
    room = None if max_tokens is None else _room_for_reasoning(dialect, tools, max_tokens)
    reasoning = _reasoning(rules, dialect, pre_opened, room, may_start_late)
    return rules.written(sequence(reasoning, literal(before), call, literal(after)))


def _call(rules: Rules, dialect: Dialect, calls: Calls, name: str, schema: object) -> str:
    before, after = call_frame(dialect, calls, name, 0)
    if calls.body == "json":
        quoted = json.dumps(name, ensure_ascii=False)
        keyed = f"{json.dumps(calls.name_key)}: {quoted}, {json.dumps(calls.arguments_key)}"
        before, after = f"{before}{{{keyed if calls.name_key else quoted}: ", "}" + after
    elif not re.fullmatch(r"\w[\w.:/-]{0,127}", name):
        raise NoGrammar(f"the dialect {dialect.name} cannot write the tool name {name!r}")
    elif calls.body == "python":
        before, after = f"{before}{name}(", ")" + after
    markers = sorted(Syntax(dialect, calls).value_markers.all) if calls.argument else []
    return rules.add(
        "call", sequence(literal(before), Values(rules, calls, markers, schema).arguments(), literal(after))
    )


def _room_for_reasoning(dialect: Dialect, tools: Mapping[str, object], max_tokens: int) -> int:
    """In characters, each of which is taken for a whole token. At least half the limit is left to the call."""

    def longest_call(name: str, schema: object) -> int:
        properties = schema.get("properties") if isinstance(schema, Mapping) else None
        markup = dialect.render_call(name, dict.fromkeys(properties if isinstance(properties, Mapping) else (), ""))
        return len(markup) + longest_json(schema)

    return max(0, max_tokens - max(max_tokens // 2, *(longest_call(*tool) for tool in tools.items())))


def _reasoning(rules: Rules, dialect: Dialect, pre_opened: bool, room: int | None, may_start_late: bool) -> str:
    own = dialect.reasoning
    region = own if own and not own.first_only else built_in("think").reasoning
    assert region is not None
    closer = dialect.messages.next if dialect.messages else written(region.close)
    # A marker's first character is allowed where it plainly begins none, as in "a < b".
    starts = sorted({closer[0], "<"})
    piece = choice([none_of(starts), *(f"{literal(start)} [ =0-9]" for start in starts)])
    space = "" if dialect.messages else _SPACE
    text = sequence(rules.repeat(piece, 0, room), literal(closer))
    if pre_opened:
        block = f"({text})?" if may_start_late else text
    else:
        block = f"({sequence(space, literal(written(region.open)), text)})?"
    return sequence(block, space)
