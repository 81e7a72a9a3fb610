"""The options, checked once. The names are the same in Python and YAML."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, NamedTuple

from .checks import bad_value, refuse_unknown
from .diagnostics import Diagnostic
from .dialects.registry import built_in_files, resolve_dialect
from .dialects.spec import Dialect
from .models.thinking import EFFORTS

_SWITCH_WORDS = {"true": True, "on": True, "false": False, "off": False}

Check = Callable[[str, Any], Any]


class Options(NamedTuple):
    """docs/options.md says what each means."""

    enabled: bool = True
    base_model: str | None = None
    reasoning_models: tuple[str, ...] = ()
    dialect: Dialect | None = None
    tag_name: str | None = None
    separator: str = "\n"
    trim_whitespace: bool = True
    start_with_reasoning: bool | Literal["auto", "hold"] = "auto"
    reasoning_output: Literal["field", "drop"] = "field"
    tool_calls: bool | Literal["auto"] = "auto"
    repair_native_calls: bool = False
    history: Literal["auto", "strip", "keep"] = "auto"
    max_history_messages: int | None = None
    max_history_tokens: int | None = None
    thinking: str | int | None = None
    enforce_tool_calls: bool = False
    on_diagnostic: Callable[[Diagnostic], object] | None = None

    def updated(self, given: Mapping[str, Any], adapter_options: Collection[str] = ()) -> Options:
        """These options with `given` checked and laid over them. The adapter checks its own options itself."""
        built_in_files()  # read at set-up, so that no request waits for the disk
        if not given:
            return self
        refuse_unknown(given, [*_CHECKS, *adapter_options], "option")
        checked = {name: _CHECKS[name](name, value) for name, value in given.items() if name in _CHECKS}
        return self._replace(**checked)


def switch(*words: str) -> Check:
    """A check for true, false or one of `words`."""

    def check(name: str, value: Any) -> Any:
        if isinstance(value, bool) or value in words:
            return value
        if isinstance(value, str) and value in _SWITCH_WORDS:
            return _SWITCH_WORDS[value]
        raise bad_value(name, value, f"one of {', '.join(['true', 'false', *words])}", ["true", "false", *words])

    return check


def _one_of(*words: str) -> Check:
    def check(name: str, value: Any) -> Any:
        if value not in words:
            raise bad_value(name, value, f"one of {', '.join(words)}", words)
        return value

    return check


def _such_that(holds: Callable[[Any], object], allowed: str) -> Check:
    def check(name: str, value: Any) -> Any:
        if not holds(value):
            raise bad_value(name, value, allowed)
        return value

    return check


def _optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _is_count(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_tag_name(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[^\s<>/`]{1,64}", value))


def _names(name: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) and item.strip() for item in value):
        raise bad_value(name, value, "a list of model names")
    return tuple(value)


def _thinking(name: str, value: Any) -> Any:
    words = ("off", "on", *EFFORTS)
    if isinstance(value, bool):  # YAML reads bare on and off as booleans
        return "on" if value else "off"
    if value in words or _is_count(value):
        return value
    raise bad_value(name, value, f"one of {', '.join(words)}, or a token budget above 0", words)


check_limit = _optional(_such_that(_is_count, "a whole number above 0"))

_CHECKS: dict[str, Check] = {
    "enabled": switch(),
    "base_model": _optional(_such_that(lambda value: isinstance(value, str) and value.strip(), "a model name")),
    "reasoning_models": _names,
    "dialect": lambda _, value: resolve_dialect(value),
    "tag_name": _optional(_such_that(_is_tag_name, "a tag's name without brackets, such as 'scratchpad'")),
    "separator": _such_that(lambda value: isinstance(value, str), "a string"),
    "trim_whitespace": switch(),
    "start_with_reasoning": switch("auto", "hold"),
    "reasoning_output": _one_of("field", "drop"),
    "tool_calls": switch("auto"),
    "repair_native_calls": switch(),
    "history": _one_of("auto", "strip", "keep"),
    "max_history_messages": check_limit,
    "max_history_tokens": check_limit,
    "thinking": _optional(_thinking),
    "enforce_tool_calls": switch(),
    "on_diagnostic": _optional(_such_that(callable, "a function (it cannot be set in YAML)")),
}
OPTION_NAMES = tuple(_CHECKS)
DEFAULTS = Options()
