"""Reads a recording line by line, however large it is."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..checks import Json, saved_encoding
from .format import VERSION

_FIELDS = {"id": str, "time": str, "deployment": str, "model": str, "summary": dict}


class BadRecording(ValueError):
    """The message names the file, the line and the cause."""


class Line(NamedTuple):
    fields: Json
    place: str

    @contextmanager
    def being_read(self) -> Iterator[Json]:
        try:
            yield self.fields
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError) as error:
            raise BadRecording(f"{self.place} is not a recorded turn ({type(error).__name__}: {error}).") from error


def lines_in(path: Path, note: Callable[[str], None], progress: Callable[[float], None]) -> Iterator[Line]:
    """`path` is a file or a folder of them. `progress` gets the share that has been read."""
    try:
        files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
        if not files:
            raise BadRecording(f"{path} holds no recording: it has no .jsonl file.")
        total, done = sum(file.stat().st_size for file in files if file.exists()), 0
        for file in files:
            if file is not path and not file.exists():  # a running recorder has made room
                continue
            for number, text in enumerate(_text_lines(file), 1):
                done += len(text)
                progress(min(1.0, done / (total or 1)))
                if text.strip() and (line := _line(text, f"{file}, line {number}", note)):
                    yield line
    except OSError as error:
        raise BadRecording(f"{error.filename}: {error.strerror}.") from error


def _text_lines(file: Path) -> Iterator[str]:
    with file.open("rb") as start:
        encoding = saved_encoding(start.read(2))
    with file.open(encoding=encoding, errors="replace") as lines:  # a half-written line may end inside a character
        yield from lines


def _line(text: str, place: str, note: Callable[[str], None]) -> Line | None:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.endswith("\n") or not text.startswith("{"):
            raise BadRecording(f"{place} is not JSON: {error}. A recording has one turn on each line.") from None
        note(f"{place} is half written, and was skipped.")
        return None
    version = fields.get("version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise BadRecording(f"{place} has format version {version}. Upgrade reasoning-middleware to read it.")
    if version != VERSION or not all(isinstance(fields.get(name), kind) for name, kind in _FIELDS.items()):
        raise BadRecording(f"{place} is not a recorded turn. For a server's reply, use `parse`.")
    return Line(fields, place)
