"""Printing for a person: labelled rows, colour on a terminal, and no control codes from untrusted text."""

from __future__ import annotations

import json
import os
import re
import sys

from ..dialects.sections import Start, written
from ..dialects.spec import Dialect

DIM, GREEN, YELLOW, BOLD = "2", "32", "33", "1"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LABEL_WIDTH = 13


def row(label: str, text: str, colour: str = "", width: int = _LABEL_WIDTH) -> None:
    text = _inert(text).replace("\n", "\n" + " " * width)
    print(_coloured(_inert(label).ljust(width), BOLD) + _coloured(text, colour))


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def _coloured(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def markers_of(dialect: Dialect | None, otherwise: str) -> str:
    region = dialect.reasoning if dialect else None
    return f"{written(region.open).strip()} … {written(region.close)}" if region else otherwise


def sample_call(dialect: Dialect | None, otherwise: str) -> str:
    return dialect.render_call("get_tide", {"port": "Oban"}) if dialect and dialect.calls else otherwise


def start_of(start: Start) -> str:
    settings = [
        (switch.phrase or f"{switch.key}={as_json(switch.value)}")
        + (f" after a {switch.after_role} message" if switch.after_role else "")
        for switch in start.switches
        if switch.pre_opened != start.pre_opened
    ]
    usual, otherwise = ("yes", "not with") if start.pre_opened else ("no", "yes with")
    return f"{usual}; {otherwise} {' or '.join(settings)}" if settings else usual
