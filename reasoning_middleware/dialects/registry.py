"""Dialect files: the built-in ones, read once, and the user's own."""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any

from ..checks import Json, SettingError

_LARGEST_FILE = 1 << 20


def read_file(path: str) -> Json:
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
    return {file.removesuffix(".json"): read_file(os.path.join(folder, file)) for file in files}


def built_in_names() -> list[str]:
    return sorted(built_in_files())
