"""The functions that a request offers, and what its `tool_choice` demands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..checks import Json
from ..schema import MAPPINGS, listed

IS_ALIAS = "_is_alias"
"""Marks a tool that is only another name for one: it may be called, and is not shown."""


class Demand(NamedTuple):
    forbids_calls: bool = False
    needs_call: bool = False
    name: str = ""
    """The one tool that may be called, if there is one."""


_NO_DEMAND = Demand()


def demand_in(tool_choice: object) -> Demand:
    if tool_choice is None:
        return _NO_DEMAND
    if not isinstance(tool_choice, Mapping):
        return Demand(forbids_calls=tool_choice == "none", needs_call=tool_choice in ("required", "any"))
    function = tool_choice.get("function", tool_choice)
    name = function.get("name") if isinstance(function, Mapping) else None
    if name and isinstance(name, str):
        return Demand(needs_call=True, name=name)
    kind = tool_choice.get("type")
    return demand_in(kind) if isinstance(kind, str) else Demand()


def may_call(request: Json) -> bool:
    has_function = any(map(is_function, listed(request.get("tools"))))
    return has_function and not demand_in(request.get("tool_choice")).forbids_calls


def allowed_names(tool_choice: object) -> list[str]:
    """Of the only tools that may be called. Empty if any may."""
    if tool_choice is None:
        return []
    if not isinstance(tool_choice, Mapping) or tool_choice.get("type") != "allowed_tools":
        return list(filter(None, [demand_in(tool_choice).name]))
    holder = tool_choice.get("allowed_tools", tool_choice)  # the Responses API has no inner object
    tools = listed(holder.get("tools")) if isinstance(holder, Mapping) else []
    return [name for tool in tools if (name := demand_in(tool).name)]


def is_function(tool: Any) -> bool:
    """The others are run by the provider, or take free text."""
    if not isinstance(tool, MAPPINGS) or tool.get("type") not in (None, "function"):
        return False
    function = tool.get("function", tool)
    return isinstance(function, MAPPINGS) and isinstance(function.get("name"), str)


def offered_functions(tools: object) -> list[Json]:
    """Each with its `name`, and any `description` and `parameters`."""
    functions = []
    for tool in filter(is_function, listed(tools)):
        given = tool.get("function", tool)
        fields = {
            "name": given["name"],
            "description": given.get("description"),
            "parameters": given.get("parameters") or given.get("input_schema"),
        }
        functions.append({key: value for key, value in fields.items() if value})
    return functions
