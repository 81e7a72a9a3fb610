"""Whether a turn's calls and answer are what the request asked for, and if not, what to tell the model."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..checks import Json
from ..fields import answer_schema
from ..messages.tool_choice import Demand, allowed_names, demand_in, is_function
from ..parsing.calls.coercion import coerced
from ..request.prompted import Wording
from ..schema import Toolbox, listed, parameters_by_name
from .pieces import Call
from .validation import Validator

_UNREADABLE = "A call could not be read. Write each call in exactly this form, outside any code fence:\n{example}"
_MOST_NAMES_SHOWN = 40
_NOT_JSON: Any = object()


class Checker:
    """One serves a turn, so that all of its checks share one time limit."""

    def __init__(self, request: Json, wording: Callable[[], Wording]) -> None:
        self._request = request
        self._wording = wording
        self._validator = Validator()

    @cached_property
    def schemas(self) -> dict[str, object]:
        return parameters_by_name(self._request.get("tools"))

    @cached_property
    def allowed(self) -> list[str]:
        """The names of the functions that may be called."""
        return allowed_names(self._request.get("tool_choice")) or list(self.schemas)

    @cached_property
    def demand(self) -> Demand:
        demand = demand_in(self._request.get("tool_choice"))
        if not demand.needs_call:
            return demand
        # A tool that the provider runs itself meets a demand without a call that we would see.
        can_be_met = demand.name in self.schemas if demand.name else self.schemas and self._offers_only_functions
        return demand if can_be_met else Demand()

    def fault_in(self, call: Call) -> str:
        if call.markup:
            return _UNREADABLE.format(example=self._wording().example)
        fault = self._fault_in(call.name, call.arguments) if self.schemas else ""
        return fault and self._wording().inert(fault)

    def coerce(self, call: Call, tools: Toolbox) -> bool:
        """Give a faulty call's values their schema's types, if that is all that it lacks."""
        name, arguments = coerced(call.name, call.arguments, tools)
        if is_mended := (name, arguments) != (call.name, call.arguments) and not self._fault_in(name, arguments):
            call.name, call.arguments, call.fault = name, arguments, ""
        return is_mended

    def problems_in_answer(self, answer: str) -> list[str]:
        if (schema := answer_schema(self._request)) is None:
            return []
        value = _loaded(answer)
        return ["it is not JSON"] if value is _NOT_JSON else self._validator.problems_with(value, schema)

    @cached_property
    def _offers_only_functions(self) -> bool:
        return all(map(is_function, listed(self._request.get("tools"))))

    @property
    def _names(self) -> str:
        return ", ".join(self.allowed[:_MOST_NAMES_SHOWN])

    def _fault_in(self, name: str, arguments: str) -> str:
        if name not in self.schemas:
            return (
                f"There is no function {name[:80]!r}. There are: {self._names}." if self._offers_only_functions else ""
            )
        if name not in self.allowed:
            return f"You called {name}, but you must call {'one of ' * (len(self.allowed) > 1)}{self._names}."
        if not isinstance(value := _loaded(arguments.strip() or "{}"), dict):
            return f"The arguments of {name} are not a JSON object."
        problems = self._validator.problems_with(value, self.schemas[name])
        return f"The arguments of {name} are wrong: {'; '.join(problems)}." if problems else ""


def _finite(digits: str) -> float:
    if not math.isfinite(number := float(digits)):
        raise ValueError(digits)
    return number


_STRICT_JSON = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _loaded(text: str) -> Any:
    try:
        return _STRICT_JSON.decode(text)
    except (ValueError, RecursionError):
        return _NOT_JSON
