"""A recording is a folder of JSON Lines files, with a line for each turn. See docs/reference/formats.md."""

from __future__ import annotations

from functools import cache

VERSION = 1
FILES = "turns-*.jsonl"


@cache
def plugin_version() -> str:
    from importlib import metadata  # no request pays for this import unless it is recorded

    try:
        return metadata.version("reasoning-middleware")
    except metadata.PackageNotFoundError:  # it runs from a checkout
        return "unknown"
