"""A dialect, and where one comes from: a built-in name, a file or a mapping."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cache
from os import PathLike
from typing import Any

from ..checks import SettingError, bad_value, suggestion
from .file_format import from_mapping, to_mapping
from .registry import built_in_files, built_in_names, read_file
from .render import render_calls

# A pickled wrapper looks for its dialect's sections in this module.
from .sections import Calls, Messages, Prompt, Region, Sections, Start, Switch  # noqa: F401


class Dialect(Sections):
    """How a model writes reasoning and calls. Plain data: get one from `Dialect.load`."""

    @staticmethod
    def load(source: str | PathLike[str] | Mapping[str, Any]) -> Dialect:
        """A built-in dialect by name, or one from a file or mapping. Raises `ValueError`, naming the cause."""
        return load_dialect(source)

    def to_dict(self) -> dict[str, Any]:
        """The content of this dialect's file."""
        return to_mapping(self)

    def render_call(self, name: str, arguments: Mapping[str, Any]) -> str:
        """One call, as the model would write it."""
        return self.render_calls([(name, arguments)])

    def render_calls(self, calls: Iterable[tuple[str, Mapping[str, Any]]]) -> str:
        """Parallel calls, each a name and its arguments, as the model would write them."""
        return render_calls(self, list(calls))


@cache
def built_in(name: str) -> Dialect:
    if name not in (names := built_in_names()):
        raise SettingError(f"There is no dialect {name!r}.{suggestion(name, names)} Built in: {', '.join(names)}.")
    return from_mapping(Dialect, {**built_in_files()[name], "name": name}, built_in)


def load_dialect(source: object) -> Dialect:
    if isinstance(source, Mapping):
        try:
            return from_mapping(Dialect, source, built_in)
        except SettingError as error:
            raise SettingError(f"dialect: {error}") from None
    if not isinstance(source, (str, os.PathLike)):
        raise bad_value("dialect", source, "auto, a built-in name, a file's path or a mapping")
    path = os.path.expanduser(source)
    if path in built_in_files() or not (os.path.exists(path) or os.path.dirname(path) or path.endswith(".json")):
        return built_in(path)
    try:
        return from_mapping(Dialect, read_file(path), built_in)
    except OSError as error:
        raise SettingError(f"dialect file {path} cannot be read: {error.strerror}.") from None
    except SettingError as error:
        raise SettingError(f"dialect file {path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise SettingError(f"dialect file {path} is not JSON: {error}.") from None


def resolve_dialect(value: object) -> Dialect | None:
    """The `dialect` option's value, or None for `auto`."""
    if value is None or value == "auto":
        return None
    return value if isinstance(value, Dialect) else load_dialect(value)
