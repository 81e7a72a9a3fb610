"""Where rendered text can be cut without splitting a marker, whatever the markers look like."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise


def _closes(character: str) -> bool:
    return character in ">▷" or unicodedata.category(character) in ("Pe", "Pf")


def _opens(character: str) -> bool:
    return character in "<◁" or unicodedata.category(character) in ("Ps", "Pi")


def is_boundary(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    if "\n" in (before, after):
        return True
    # Not inside doubled brackets, nor before the name in "<|open|>call".
    return (_closes(before) and not _closes(after)) or (_opens(after) and (before.isalnum() or before == "`"))


def shared_length(*texts: Sequence[str]) -> int:
    differences = (at for at, column in enumerate(zip(*texts, strict=False)) if len(set(column)) > 1)
    return next(differences, min(map(len, texts)))


def shared_start(*texts: str) -> str:
    """What the texts begin with, less any marker that they only begin alike."""
    shared = texts[0][: shared_length(*texts)]
    if shared in texts:
        return shared
    ends = (at for at in range(len(shared), -1, -1) if all(is_boundary(text, at) or text[at] == " " for text in texts))
    return shared[: next(ends)]


def shared_end(*texts: str) -> str:
    length = shared_length(*(text[::-1] for text in texts))
    if length not in map(len, texts):
        length = next(size for size in range(length, -1, -1) if is_boundary(texts[0], len(texts[0]) - size))
    return texts[0][len(texts[0]) - length :]


def cuts(text: str, start: int, end: int) -> list[int]:
    """The places from `start` to `end`, in that direction: line breaks first, then other boundaries, then the rest."""
    places = range(start, end + 1) if start <= end else range(start, end - 1, -1)

    def rank(at: int) -> int:
        if at == start and at in (0, len(text)):
            return 0
        if text[:at].strip() and text[at - 1] == "\n":
            return 1
        return 2 if is_boundary(text, at) else 3

    return sorted(places, key=rank)


def markers_in(text: str) -> list[str]:
    """The text cut at each boundary, without whitespace."""
    places = [at for at in range(len(text) + 1) if is_boundary(text, at)]
    pieces = (text[start:end].strip() for start, end in pairwise(places))
    return [piece for piece in pieces if piece]


def is_marker(text: str) -> bool:
    return len(text) > 2 and not text[0].isalnum() and bool(re.search(r"\w", text))
