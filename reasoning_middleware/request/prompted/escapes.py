"""Markers in a tool's result are written as entities, which models read as the character, and turned back if copied.

The padding tells our entities from those of a real HTML or XML file, which must arrive as they are.
"""

from __future__ import annotations

import json
import re

ENTITY = re.compile(r"&#00([1-9]\d{1,3});")
START_OF_ENTITY = re.compile(r"&(?:#(?:0(?:0\d{0,4})?)?)?\Z")
LONGEST_ENTITY = len("&#001234;")
_IN_JSON = re.compile(r"(?:&|\\u0026)#00([1-9]\d{1,3});")  # servers in Go escape the ampersand


def entity(character: str) -> str:
    return f"&#00{ord(character)};" if ENTITY.fullmatch(f"&#00{ord(character)};") else character


def restored(text: str) -> str:
    return ENTITY.sub(lambda found: chr(int(found[1])), text)


def restored_json(text: str) -> str:
    """In JSON, an entity can stand only inside a string."""
    return _IN_JSON.sub(lambda found: json.dumps(chr(int(found[1])), ensure_ascii=False)[1:-1], text)
