"""The key that a command sends. There is no default variable: its key may be meant for another address."""

from __future__ import annotations

import os
import re

_CONVENTIONAL_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")


def read_key(variable: str | None) -> str:
    """The key in the variable that `--key-env` names, or "" if it names none. Raises `ValueError`."""
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not key:
        # `--key-env $KEY` is an easy slip, and its error must not print the key.
        if _CONVENTIONAL_NAME.fullmatch(variable) and variable not in os.environ.values():
            raise ValueError(f"--key-env names {variable}, which is not set or is empty.")
        raise ValueError("--key-env names no variable that is set. Give the variable's name, not its value.")
    if not (key.isascii() and key.isprintable()):
        raise ValueError(f"The key in {variable} has characters that no header can hold.")
    return key


def explain_unauthorized(variable: str | None) -> str:
    """What to tell the user after a 401."""
    if variable is None:
        return "No key was sent. To send one, name the variable that holds it with --key-env."
    return f"The key in {variable}, which --key-env names, was refused."
