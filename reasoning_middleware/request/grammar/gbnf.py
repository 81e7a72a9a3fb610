"""Writing GBNF in the subset that llama.cpp accepts."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count

_LONGEST_REPEAT = 500
"""llama.cpp refuses a rule whose repetitions expand to about 2,000."""
_MARKER_HEAD = 10


def literal(text: str) -> str:
    return f'"{_escaped(text, chr(34))}"' if text else ""


def none_of(characters: Iterable[str]) -> str:
    return f"[^{_escaped(''.join(sorted(set(characters))), '[]^-')}]"


def _escaped(text: str, special: str) -> str:
    def escape(character: str) -> str:
        if character in "\\" + special or ord(character) < 0x20 or character == "\x7f":
            return {"\n": "\\n", "\\": "\\\\", '"': '\\"'}.get(character) or f"\\x{ord(character):02X}"
        return character

    return "".join(map(escape, text))


def sequence(*parts: str) -> str:
    return " ".join(filter(None, parts))


def choice(options: Iterable[str]) -> str:
    unique = list(dict.fromkeys(options))
    filled = [option for option in unique if option]
    return f"({' | '.join(filled)}){'?' * (len(filled) < len(unique))}" if filled else ""


class Rules:
    def __init__(self) -> None:
        self._bodies: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._numbers = count(1)

    def reserve(self, kind: str) -> str:
        return f"{kind}-{next(self._numbers)}"

    def define(self, name: str, body: str) -> str:
        self._bodies[name] = body or '""'
        return name

    def add(self, kind: str, body: str) -> str:
        """A name for `body`; the same one each time."""
        if body not in self._names:
            self._names[body] = self.define(self.reserve(kind), body)
        return self._names[body]

    def repeat(self, item: str, least: int, most: int | None) -> str:
        item = self.add("item", item)
        if least > _LONGEST_REPEAT:
            blocks, rest = divmod(least, _LONGEST_REPEAT)
            required = self.repeat(f"{item}{{{_LONGEST_REPEAT}}}", blocks, blocks)
            return sequence(required, self.repeat(item, rest, None if most is None else most - least + rest))
        if most is None or most <= _LONGEST_REPEAT:
            return "" if most == 0 else f"{item}{{{least},{'' if most is None else most}}}"
        # Whole blocks and then a short rest, so that a text has few parses. The bound is rounded down.
        size = min(_LONGEST_REPEAT, (most - least + 1) // 2 or 1)
        whole = self.repeat(f"{item}{{{size}}}", 0, max(0, (most - least + 1) // size - 1))
        return sequence(self.repeat(item, least, least), whole, self.repeat(item, 0, size - 1))

    def text_without(self, markers: Iterable[str]) -> str:
        """A piece of text, one character or more, that can be repeated without ever spelling a marker."""
        heads = {marker[:_MARKER_HEAD] for marker in markers}
        starts = {head[0] for head in heads}

        def leaving(prefix: str) -> str:
            following = {head[len(prefix)] for head in heads if head.startswith(prefix)}
            deeper = [character for character in sorted(following) if prefix + character not in heads]
            options = [sequence(literal(character), leaving(prefix + character)) for character in deeper]
            if len(prefix) == 1 and prefix not in following:  # as in "<<"
                options = [choice([none_of(following | starts), *options])]
                return sequence(f"{literal(prefix)}*", *options)
            return choice([none_of(following | starts), *options])

        return self.add("text", leaving(""))

    def written(self, root: str) -> str:
        return "".join(f"{name} ::= {body}\n" for name, body in {"root": root, **self._bodies}.items())
