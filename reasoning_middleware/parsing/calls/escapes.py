"""Backslashes in a string that is not plain JSON. Either all of its escapes are decoded, or none."""

from __future__ import annotations

import re
import unicodedata

from .values import Unreadable

_JSON_ESCAPE = re.compile(r"\\(?:(?P<known>u[0-9a-fA-F]{4}|[\\/\"bfnrt])|(?P<doubtful>x[0-9a-fA-F]{2}|')|.)", re.DOTALL)
# A lone digit is an octal escape to Python, and a group to sed.
_PYTHON_ESCAPE = re.compile(
    r"\\(?:(?P<known>u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|x[0-9a-fA-F]{2}|N\{[A-Za-z0-9 -]+\}|0[0-7]{0,2}|[0-7]{3}"
    r"|[\\'\"abfnrtv])|(?P<doubtful>[1-7\n])|.)",
    re.DOTALL,
)
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_WINDOWS_PATH = re.compile(r"\A[A-Za-z]:\\[nrt][a-z]|\b[A-Za-z]:\\[abfvx0-7]")


def unescaped(text: str, is_python: bool) -> str:
    """The string whose inside is `text`.

    One that holds only unknown escapes, such as a regex, was written with no escaping and stays as it is. In a
    mixture such as "C:\\new\\dir", nobody can tell what the known ones mean.
    """
    regex = _PYTHON_ESCAPE if is_python else _JSON_ESCAPE
    kinds = {escape.lastgroup for escape in regex.finditer(text)}
    if kinds <= {None}:
        return text
    if kinds != {"known"} or _WINDOWS_PATH.search(text):
        raise Unreadable
    plain = regex.sub(lambda escape: _character(escape["known"]), text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # joins surrogate pairs


def _character(code: str) -> str:
    if code[0] in "uUx":
        return chr(int(code[1:], 16))
    if code.isdigit():
        return chr(int(code, 8))
    if code[0] == "N":
        try:
            return unicodedata.lookup(code[2:-1])
        except KeyError:
            raise Unreadable from None
    return _CONTROLS.get(code, code)
