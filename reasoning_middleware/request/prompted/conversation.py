"""A conversation with its tools, calls and results as text. Each message is written the same way on every turn."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from ...checks import Json
from ...fields import answer_schema, dict_at, without
from ...messages.reasoning import is_text_part
from ...messages.roles import field_of, role_of
from ...messages.tool_choice import IS_ALIAS, demand_in, is_function, may_call, offered_functions
from ...schema import listed
from ..empty_fields import TOOL_FIELDS
from .wording import Wording

_GAP = "\n\n"
_NO_RESULT = "(no result)"
_MUST_CALL = "You must call a function now."
_MUST_CALL_NAMED = "You must call {name} now."
_ONE_CALL = "Make at most one call in a message."
_ANSWER_IN_JSON = "When you answer and make no call, write JSON and nothing else."
_ANSWER_SCHEMA = "That JSON must fit this schema: {schema}"
_GO_ON = "If a step is left, make its call now. If not, answer."
"""Without it SmolLM3 often only announces its next step, which reads as an answer. Our own instructions say as much."""


def with_prompted_tools(request: Json, tool_choice: object, wording: Wording, keeps_format: bool = False) -> Json:
    """`tool_choice` is the client's: a grammar may have put `none` in its place.

    A server that enforces `response_format` would leave no way to write a call, so the format goes into the prompt too.
    """
    functions = offered_functions([tool for tool in listed(request.get("tools")) if not field_of(tool, IS_ALIAS)])
    if not functions or not isinstance(request.get("messages"), list):
        return _as_text(request, wording)
    messages = _as_text(request, wording)["messages"]
    demand = demand_in(tool_choice)
    if not demand.forbids_calls:
        shown = [function for function in functions if function["name"] == demand.name] or functions
        rules = [wording.instructions(shown)]
        if demand.needs_call:
            rules.append(_MUST_CALL_NAMED.format(name=wording.inert(demand.name)) if demand.name else _MUST_CALL)
        if request.get("parallel_tool_calls") is False:
            rules.append(_ONE_CALL)
        if (schema := answer_schema(request)) is not None:
            rules.append(_format_rule(schema, wording))
            request = request if keeps_format else without(request, "response_format")
        messages = _with_system_text(messages, "\n".join(rules))
    # A tool that the provider runs itself cannot be described to the model.
    hosted_tools = [tool for tool in listed(request["tools"]) if not is_function(tool)]
    return {
        **without(request, *TOOL_FIELDS),
        "messages": messages,
        **({"tools": hosted_tools} if hosted_tools else {}),
    }


def with_format_in_prompt(request: Json, wording: Wording) -> Json:
    """In place of `response_format`, while a call is possible."""
    if not may_call(request) or (schema := answer_schema(request)) is None:
        return request
    messages = _with_system_text(listed(request.get("messages")), _format_rule(schema, wording))
    return {**without(request, "response_format"), "messages": messages}


def _format_rule(schema: Json, wording: Wording) -> str:
    return f"{_ANSWER_IN_JSON}\n{_ANSWER_SCHEMA.format(schema=wording.json(schema))}" if schema else _ANSWER_IN_JSON


def with_calls_as_text(request: Json, tool_choice: object, wording: Wording) -> Json:
    """For a template that describes the tools itself, and drops old calls."""
    goes_on = request.get("tools") and not demand_in(tool_choice).forbids_calls
    return _as_text(request, wording, _GO_ON if goes_on else "")


def _as_text(request: Json, wording: Wording, after_results: str = "") -> Json:
    """The same object if the history has no call and no result."""
    messages = listed(request.get("messages"))
    if not any(_calls_in(message) or role_of(message) == "tool" for message in messages):
        return request
    written: list[Any] = []
    open_calls: list[Json] = []
    for is_models, group in groupby(messages, lambda message: role_of(message) == "assistant"):
        run = list(group)
        if is_models:
            open_calls = [call for message in run for call in _calls_in(message)] or open_calls
        elif results := [message for message in run if role_of(message) == "tool"]:
            # A step's results make one turn, even if other messages came between them.
            content = _joined([_results(results, open_calls, wording), after_results], "\n")
            place = run.index(results[0])
            others = [message for message in run[place:] if role_of(message) != "tool"]
            run, open_calls = [*run[:place], {"role": "user", "content": content}, *others], []
        for message in run:
            calls = _calls_in(message)
            written.append(_with_calls_in_content(message, calls, wording) if calls else message)
    return {**request, "messages": _alternating(written)}


def _calls_in(message: Any) -> list[Json]:
    return listed(message.get("tool_calls")) if isinstance(message, dict) else []


def _with_calls_in_content(message: Json, calls: list[Json], wording: Wording) -> Json:
    text = wording.old_calls([(_name_of(call), _arguments_of(call)) for call in calls])
    return {**without(message, "tool_calls"), "content": _joined([message.get("content"), text], "\n")}


def _name_of(call: Json) -> str:
    return str((dict_at(call, "function") or dict_at(call, "custom")).get("name") or "")


def _arguments_of(call: Json) -> Json:
    """Arguments that cannot be read become empty, as they do for a strict template."""
    if custom := dict_at(call, "custom"):
        return {"input": custom.get("input")}
    arguments = dict_at(call, "function").get("arguments")
    try:
        arguments = json.loads(arguments, strict=False) if isinstance(arguments, str) else arguments
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _results(results: list[Json], calls: list[Json], wording: Wording) -> Any:
    """A result's place is all that links it to its call, so they stand in the calls' order, with none left out."""
    waiting: dict[object, list[Json]] = {}
    for result in results:
        waiting.setdefault(result.get("tool_call_id") or None, []).append(result)
    if not any(call.get("id") in waiting for call in calls):  # without ids, the order that they came in is the link
        calls = []
    ordered = []
    for call in calls:
        own = waiting.get(call.get("id")) or waiting.get(None)
        ordered.append((_name_of(call), own.pop(0).get("content") if own else _NO_RESULT))
    ordered += [(str(rest.get("name") or ""), rest.get("content")) for own in waiting.values() for rest in own]
    return _joined([_result(name, content, wording) for name, content in ordered], "\n")


def _result(name: str, content: Any, wording: Wording) -> Any:
    """Parts that are not text, such as images, follow their wrapper."""
    parts = _as_parts(content)
    wrapped = wording.result(name, "\n".join(part["text"] for part in parts if is_text_part(part)))
    others = [part for part in parts if not is_text_part(part)]
    return [*_as_parts(wrapped), *others] if others else wrapped


def _alternating(messages: list[Any]) -> list[Any]:
    """Results have become user turns, and roles must still alternate."""
    merged: list[Any] = []
    for is_users, group in groupby(messages, lambda message: isinstance(message, dict) and role_of(message) == "user"):
        run = list(group)
        if is_users and len(run) > 1:
            run = [{**run[0], "content": _joined((message.get("content") for message in run), _GAP)}]
        merged += run
    return merged


def _with_system_text(messages: list[Any], text: str) -> list[Any]:
    if messages and isinstance(first := messages[0], dict) and role_of(first) == "system":
        # Most chat templates leave a developer message out in silence, and the tools would go with it.
        return [{**first, "role": "system", "content": _joined([first.get("content"), text], _GAP)}, *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def _joined(contents: Iterable[Any], gap: str) -> Any:
    """A string if all are, and else parts."""
    given = [content for content in contents if content]
    if all(isinstance(content, str) for content in given):
        return gap.join(given)
    parts: list[Any] = []
    for content in given:
        # Servers join text parts with nothing between them.
        parts += _as_parts(gap + content if parts and isinstance(content, str) else content)
    return parts


def _as_parts(content: Any) -> list[Any]:
    if not isinstance(content, list | str | None):
        content = json.dumps(content, ensure_ascii=False, default=str)
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in listed(content)]
