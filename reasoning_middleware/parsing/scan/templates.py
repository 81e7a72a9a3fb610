"""Markup with slots, such as `<invoke name="{name}">`, read leniently as to whitespace and quote marks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from .markers import WINDOW, lead

_SPACE = rf"\s{{0,{WINDOW}}}"
_QUOTE = "[\"']?"
_DOUBLE_QUOTE = '"?'
_OPTIONAL = (_SPACE, _QUOTE, _DOUBLE_QUOTE)
_SLOTS = {
    "{name}": r"\w[\w.:/-]{0,127}",
    "{id}": r"[\w-]{1,64}",
    "{index}": r"\d{1,9}",
    "{key}": r'[^<>"\n/][^<>"\n]{0,127}?',
    "{type}": r"\w[\w-]{0,15}",
}
_TOKEN = re.compile("|".join([*map(re.escape, _SLOTS), r"\s+", "."]), re.DOTALL)
_LENIENT_PART = re.compile(r'[\s{"=>]')


class Template:
    """One spelling. Its regexes are compiled only once a text has begun like it. All their repeats are bounded."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.rigid_start = _LENIENT_PART.split(text, maxsplit=1)[0]
        """What every match begins with."""

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return re.compile("".join(f"(?P<{slot}>{regex})" if slot else regex for regex, slot in self._parts))

    @cached_property
    def unfinished(self) -> re.Pattern[str]:
        """Matches text that ends before it can be told whether it fits."""
        last_part_can_grow = self._parts[-1][0] in _OPTIONAL
        parts = self._parts if last_part_can_grow else self._parts[:-1]
        return re.compile("".join(rf"(?:{regex}|\Z)" for regex, _ in parts) + r"\Z")

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """Each part's regex, and the slot that it fills, if any."""
        parts: list[tuple[str, str]] = []
        tokens = _TOKEN.findall(self.text)
        for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
            for regex in _regexes_for(before, token, after):
                # Two optional parts of a kind in a row would only add backtracking.
                if regex in _OPTIONAL and parts and parts[-1][0] == regex:
                    continue
                slot = token[1:-1] if regex == _SLOTS.get(token) else ""
                is_filled = any(slot == earlier for _, earlier in parts)
                parts.append((regex, "" if is_filled else slot))
        return parts


def _regexes_for(before: str, token: str, after: str) -> list[str]:
    if token in _SLOTS:
        # An apostrophe may be part of a key, so the key's reader takes off those that stand in a pair.
        quote = _DOUBLE_QUOTE if token == "{key}" else _QUOTE
        space_before = [_SPACE] if before and before != '"' else []
        space_after = [_SPACE] if after else []
        return [*space_before, quote, _SLOTS[token], quote, *space_after]
    if token.isspace():
        return [_SPACE]
    if token == '"' and (before in _SLOTS or after in _SLOTS):
        return []
    if token == "=" and after:
        return [_SPACE, "=", _SPACE]
    if token == ">" and (before in _SLOTS or before == '"'):
        return ["/?", ">"]
    return [_SPACE, "<"] if before + token == "><" else [re.escape(token)]


_template = lru_cache(maxsize=1024)(Template)


class Pattern:
    """The spellings of one piece of markup, tried in order."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self.templates = [_template(text) for text in dict.fromkeys(map(str.strip, spellings))]
        self.leads = [marker for template in self.templates if (marker := lead(template.text))]

    def __bool__(self) -> bool:
        return bool(self.templates)
