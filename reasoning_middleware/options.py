"""The options, checked once. The names are the same in Python and YAML."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from os import PathLike, fspath
from typing import Any, Literal, NamedTuple, TypedDict, get_args

from .checks import Json, bad_value, refuse_unknown
from .diagnostics import Diagnostic
from .dialects.file_format import to_mapping
from .dialects.registry import built_in_files
from .dialects.spec import Dialect, resolve_dialect
from .profiles.servers import SERVER_NAMES
from .profiles.thinking import EFFORTS

_SWITCH_WORDS = {"true": True, "on": True, "false": False, "off": False}

Check = Callable[[str, Any], Any]


Switch = bool | Literal["true", "false", "on", "off"]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Cause = Literal["refusal", "thinking", "calls", "stalls"]

CAUSES: tuple[Cause, ...] = get_args(Cause)
DEFAULT_CAUSES: tuple[Cause, ...] = ("refusal", "thinking", "calls")
"""What `auto` and `true` stand for. Stalls are left out: docs/evaluation.md shows no gain beyond the noise."""
MOST_ATTEMPTS = 10


class OptionArguments(TypedDict, total=False):
    """The options as a user writes them. docs/reference/options.md says what each means."""

    enabled: Switch
    base_model: str | None
    reasoning_models: list[str] | tuple[str, ...]
    dialect: str | PathLike[str] | Mapping[str, Any] | Dialect | None
    tag_name: str | None
    separator: str
    trim_whitespace: Switch
    start_with_reasoning: Switch | Literal["auto", "hold"]
    reasoning_output: Literal["field", "drop"]
    tool_calls: Switch | Literal["auto"]
    repair_native_calls: Switch
    stream_arguments: Switch
    history: Literal["auto", "strip", "keep"]
    strict_template: Switch
    max_history_messages: int | None
    max_history_tokens: int | None
    thinking: Literal["off", "on"] | Effort | int | None
    enforce_tool_calls: Switch
    server: str
    prompt_tools: Switch | Literal["auto"]
    recover: Switch | Literal["auto"] | list[Cause] | tuple[Cause, ...]
    max_attempts: int
    on_failure: Literal["pass", "raise"]
    on_overflow: Literal["pass", "shrink"]
    on_diagnostic: Callable[[Diagnostic], object] | None
    dry_run: Switch
    record: str | PathLike[str] | None
    record_when: Literal["problem", "always"]
    record_max_mb: int


class Options(NamedTuple):
    """The options once checked, with their defaults."""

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
    stream_arguments: bool = False
    history: Literal["auto", "strip", "keep"] = "auto"
    strict_template: bool = False
    max_history_messages: int | None = None
    max_history_tokens: int | None = None
    thinking: str | int | None = None
    enforce_tool_calls: bool = False
    server: str = "auto"
    prompt_tools: bool | Literal["auto"] = "auto"
    recover: tuple[Cause, ...] | Literal["auto"] = "auto"
    max_attempts: int = 3
    on_failure: Literal["pass", "raise"] = "pass"
    on_overflow: Literal["pass", "shrink"] = "pass"
    on_diagnostic: Callable[[Diagnostic], object] | None = None
    # New fields go last: a pickle holds these by position.
    dry_run: bool = False
    record: str | None = None
    record_when: Literal["problem", "always"] = "problem"
    record_max_mb: int = 1024

    @property
    def acts(self) -> bool:
        """Whether anything may be changed."""
        return self.enabled and not self.dry_run

    def written(self) -> Json:
        """Those that differ from the defaults, as a user writes them in a file."""
        options = self._replace(on_diagnostic=None)._asdict()
        changed = {name: value for name, value in options.items() if value != self._field_defaults[name]}
        return changed | ({"dialect": to_mapping(self.dialect)} if self.dialect else {})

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
    if not isinstance(value, (list, tuple)) or not all(isinstance(item, str) and item.strip() for item in value):
        raise bad_value(name, value, "a list of model names")
    return tuple(value)


def _thinking(name: str, value: Any) -> Any:
    words = ("off", "on", *EFFORTS)
    if isinstance(value, bool):  # YAML reads bare on and off as booleans
        return "on" if value else "off"
    if value in words or _is_count(value):
        return value
    raise bad_value(name, value, f"one of {', '.join(words)}, or a token budget above 0", words)


def _causes(name: str, value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        refuse_unknown(value, CAUSES, f"cause in {name}:")
        return tuple(cause for cause in CAUSES if cause in value)
    if value == "auto":
        return value
    setting = _SWITCH_WORDS.get(value) if isinstance(value, str) else value
    if not isinstance(setting, bool):
        raise bad_value(name, value, f"auto, true, false or a list of {', '.join(CAUSES)}")
    return DEFAULT_CAUSES if setting else ()


def _folder(name: str, value: Any) -> str:
    if not isinstance(value, (str, PathLike)) or not fspath(value).strip():
        raise bad_value(name, value, "the path of a folder")
    return fspath(value)


def _is_attempt_count(value: Any) -> bool:
    return _is_count(value) and value <= MOST_ATTEMPTS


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
    "stream_arguments": switch(),
    "history": _one_of("auto", "strip", "keep"),
    "strict_template": switch(),
    "max_history_messages": check_limit,
    "max_history_tokens": check_limit,
    "thinking": _optional(_thinking),
    "enforce_tool_calls": switch(),
    "server": _one_of(*SERVER_NAMES),
    "prompt_tools": switch("auto"),
    "recover": _causes,
    "max_attempts": _such_that(_is_attempt_count, f"a whole number from 1 to {MOST_ATTEMPTS}"),
    "on_failure": _one_of("pass", "raise"),
    "on_overflow": _one_of("pass", "shrink"),
    "on_diagnostic": _optional(_such_that(callable, "a function (it cannot be set in YAML)")),
    "dry_run": switch(),
    "record": _optional(_folder),
    "record_when": _one_of("problem", "always"),
    "record_max_mb": _such_that(_is_count, "a whole number above 0"),
}
OPTION_NAMES = tuple(_CHECKS)
RECORDING_OPTIONS = ("record", "record_when", "record_max_mb")
"""They change no reply."""
DEFAULTS = Options()
