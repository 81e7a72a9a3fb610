"""Where dialects come from: the built-in files, read once, and the user's own."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from ..checks import Json, SettingError, bad_value, suggestion
from .file_format import from_mapping
from .spec import Dialect

_LARGEST_FILE = 1 << 20


def _read(path: str) -> Json:
    with open(path, "rb") as file:
        data = file.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise SettingError("it is too large to be a dialect.")
    # Given bytes, json finds the encoding and skips a byte-order mark.
    content = json.loads(data, object_pairs_hook=_without_repeats)
    if not isinstance(content, dict):
        raise SettingError("it must hold a JSON object.")
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = [key for key, _ in pairs]
        raise SettingError(f"the key {max(keys, key=keys.count)!r} is given twice.")
    return mapping


@cache
def built_in_files() -> dict[str, Json]:
    folder = os.path.join(os.path.dirname(__file__), "builtin")
    files = sorted(file for file in os.listdir(folder) if file.endswith(".json"))
    return {file.removesuffix(".json"): _read(os.path.join(folder, file)) for file in files}


def built_in_names() -> list[str]:
    return sorted(built_in_files())


@cache
def built_in(name: str) -> Dialect:
    if name not in (names := built_in_names()):
        raise SettingError(f"There is no dialect {name!r}.{suggestion(name, names)} Built in: {', '.join(names)}.")
    return from_mapping({**built_in_files()[name], "name": name}, built_in)


def load_dialect(source: object) -> Dialect:
    if isinstance(source, Mapping):
        try:
            return from_mapping(source, built_in)
        except SettingError as error:
            raise SettingError(f"dialect: {error}") from None
    if not isinstance(source, str | os.PathLike):
        raise bad_value("dialect", source, "auto, a built-in name, a file's path or a mapping")
    path = os.path.expanduser(source)
    if path in built_in_files() or not (os.path.exists(path) or os.path.dirname(path) or path.endswith(".json")):
        return built_in(path)
    try:
        return from_mapping(_read(path), built_in)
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
