"""Errors for settings that a person wrote: each names the key, what is allowed and the nearest spelling."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Any

Json = dict[str, Any]


class SettingError(ValueError):
    """An option or a dialect that cannot be used."""


def suggestion(word: object, allowed: Iterable[str]) -> str:
    from difflib import get_close_matches  # only a mistake pays for the import

    nearest = get_close_matches(str(word).lower(), list(allowed), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def refuse_unknown(given: Iterable[object], allowed: Collection[str], what: str) -> None:
    for name in given:
        if name not in allowed:
            raise SettingError(f"Unknown {what} {name!r}.{suggestion(name, allowed)} Allowed: {', '.join(allowed)}.")


def bad_value(name: str, value: object, allowed: str, words: Iterable[str] = ()) -> SettingError:
    return SettingError(f"{name} must be {allowed}, not {value!r:.80}.{suggestion(value, words)}")


def without_editors_line_ends(text: str) -> str:
    """Text without what an editor or a copy from a terminal adds to every line: a carriage return, or padding.

    Where only some lines have it, it is part of the text.
    """
    if re.match(r"[^\r\n]*\r", text):
        text = re.sub(r"\r\n?", "\n", text)
    *lines, _ = text.split("\n")
    is_padded = len(lines) > 1 and all(line.endswith((" ", "\t")) for line in lines if line)
    return re.sub(r"(?<![ \t])[ \t]+$", "", text, flags=re.MULTILINE) if is_padded else text


def saved_text(data: bytes) -> str:
    """A file's text, however an editor or a Windows shell saved it. Raises `UnicodeDecodeError`."""
    return data.decode(saved_encoding(data))


def saved_encoding(start: bytes) -> str:
    return "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
